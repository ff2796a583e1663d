"""Pydantic's serializers: where one has to write a value, and what it says that it writes."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from toolwire._errors import SchemaError
from toolwire._native import write_result
from toolwire._records import return_hint
from toolwire._records.core_schemas import CoreSchema, Node, nodes_within
from toolwire._records.pydantic import is_pydantic, model_serializers
from toolwire._results.media import Media
from toolwire._results.positions import Position

# The options with which a dataclass or a TypedDict is written otherwise than it is declared.
_FIELD_OPTIONS = ("serialization_alias", "serialization_exclude_if", "computed_fields")


class Serializer:
    """The serializer of one node of a core schema.

    Attributes:
        nodes: That node and those within it, down to the models, which speak for themselves.
        is_custom: False if the result rule writes the same as Pydantic would.
    """

    def __init__(self, core: CoreSchema, node: Node, config: Any = None) -> None:
        self.core = core
        self._node = node
        self._config = config
        self.nodes = list(nodes_within(node, core.target, _speaks_for_itself))
        self.is_custom = any(map(_is_custom, self.nodes))

    def dumper(self, position: Position) -> Callable[..., Any]:
        """Gives JSON data. The rule writes the classes that Pydantic does not know, as numpy's."""
        from pydantic_core import SchemaSerializer, core_schema

        whole = core_schema.definitions_schema(self._node, list(self.core.definitions.values()))
        plain = position.plain.place
        return partial(
            SchemaSerializer(whole, self._config).to_python,
            mode="json",
            by_alias=position.model.by_alias,
            warnings=False,
            fallback=lambda value: write_result(plain, None, value).data,
        )

    def returned(self) -> list[Any]:
        """What the functions in it say that they return."""
        annotations = []
        for node in nodes_within(self._node, self.core.target):
            serialization = node.get("serialization", {})
            stated = nodes_within(serialization.get("return_schema", {}), self.core.target)
            annotations += [each["cls"] for each in stated if "cls" in each]
            # Pydantic may have found a local name that is out of reach here.
            with suppress(SchemaError, KeyError):
                annotations.append(return_hint(serialization["function"]))
        return annotations


def _speaks_for_itself(node: Node) -> bool:
    return is_pydantic(node.get("cls")) or node.get("cls") is Media


def _is_custom(node: Node) -> bool:
    if any(map(node.get, _FIELD_OPTIONS)):
        return True
    if node["type"] == "model" and not is_pydantic(node["cls"]):
        return True  # `BaseModel` itself, which shows no field.
    serialization = node.get("serialization", {"type": "any"})
    function = serialization.get("function")
    if function and function in model_serializers(node.get("cls")):
        return False
    module = getattr(function, "__module__", None) or ""
    if not module.startswith("pydantic."):
        return bool(serialization["type"] != "any")
    # Pydantic's own wrappers hand on the items of a container, and the rule masks a secret itself.
    return serialization["type"] != "function-wrap" and "secret" not in function.__name__
