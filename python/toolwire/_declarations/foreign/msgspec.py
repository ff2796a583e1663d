"""msgspec's schema, validation and errors."""

import json
import re
from typing import Any, get_origin

import msgspec

from toolwire._declarations.foreign.shared import Foreign, as_clause, restrict
from toolwire._declarations.visibility import records_within
from toolwire._errors import SchemaError, ValidationError
from toolwire._hook_errors import without_values
from toolwire._native import Issue


def from_msgspec(annotation: Any) -> Foreign:
    try:
        (schema,), definitions = msgspec.json.schema_components([annotation], ref_template="#/$defs/{name}")
        decoder = msgspec.json.Decoder(annotation)
    except (TypeError, NameError) as error:
        raise SchemaError(f"msgspec has no JSON Schema for {annotation!r}: {error}") from error
    # The schema does not say which class a definition came from, so they are matched by name and fields.
    unmatched = {name: set(each.get("properties", ())) for name, each in definitions.items()}
    for owner, fields in records_within(annotation):
        name = (get_origin(owner) or owner).__name__
        aliases = {field.alias for field in fields if field.settable}
        same_name = [key for key, each in definitions.items() if each.get("title", "").partition("[")[0] == name]
        matches = [key for key in same_name if "properties" in definitions[key] and aliases <= unmatched[key]]
        if not matches and any(field.hidden for field in fields):
            raise SchemaError(
                f"{name}: its hidden fields cannot be taken out of msgspec's schema; use CreateDTO[{name}]"
            )
        for key in matches:
            restrict(definitions[key], owner, fields, is_open=False)

    def validate(text: str) -> Any:
        try:
            return decoder.decode(text)
        except msgspec.ValidationError as error:
            issue = _msgspec_issue(str(error), json.loads(text))
        raise ValidationError([issue])

    return Foreign(schema, definitions, validate)


def _msgspec_issue(said: str, data: Any) -> Issue:
    message, _, location = said.partition(" - at `")
    path: list[str | int] = []
    # The path ends at a map, where msgspec writes `[...]` for the key.
    for key, index in re.findall(r"\.([^.\[`]+)|\[(\d+)\]", location.partition("[...]")[0]):
        step = key or int(index)
        if not (step in data if isinstance(data, dict) else isinstance(data, list) and step in range(len(data))):
            break
        path.append(step)
        data = data[step]
    if missing := re.fullmatch(r"Object missing required field `(.*)`", message):
        return Issue((*path, missing[1]), "missing", "this key is required")
    if message.startswith("Expected `"):
        return Issue(path, "type" if ", got `" in message else "rule", as_clause(message))
    if message.startswith("Invalid enum value"):
        return Issue(path, "enum", "expected one of the values that the schema lists")
    return Issue(path, "value_error", without_values(message, [data]))
