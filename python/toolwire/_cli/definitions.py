"""A file of tool definitions, in any provider's envelope."""

from typing import Any, NamedTuple

from toolwire._cli.inputs import BadInput, read_json
from toolwire._native import read_tools


class Definition(NamedTuple):
    name: str
    description: str | None
    schema: dict[str, Any]


def read_definitions(source: str) -> list[Definition]:
    return definitions_in(read_json(source), source)


def definitions_in(document: Any, source: str) -> list[Definition]:
    try:
        functions, built_ins = read_tools(document, "$", None)
    except ValueError as error:
        raise BadInput(source, error) from None
    functions += [function for _, _, held in built_ins for function in held]
    if not functions:
        raise BadInput(source, "holds no tool definitions")
    return [Definition(name, description, schema) for name, description, schema, _ in functions]
