"""Types that Pydantic or msgspec own. Their schema is taken, and their validation has the last word."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, get_args, get_origin

from toolwire._complaints import without_values
from toolwire._declarations.annotations import alias_value, identity, is_alias, peel
from toolwire._declarations.bindings import Schema, bind
from toolwire._declarations.docstrings import docs_of
from toolwire._declarations.field import Field
from toolwire._declarations.records import fields_of, is_record
from toolwire._declarations.visibility import check_buildable, visible_fields
from toolwire._errors import SchemaError, ValidationError
from toolwire._native import Issue


class Foreign(NamedTuple):
    schema: Schema
    definitions: dict[str, Schema]
    validate: Callable[[str], Any]


def _restrict(schema: Schema, owner: Any, fields: list[Field], is_open: bool) -> None:
    """Takes the hidden fields out of the schema of a class, and closes it."""
    check_buildable(owner, fields)
    visible = visible_fields(owner, fields)
    hidden = [name for field in fields if field.hidden for name in (field.name, field.alias, *field.other_aliases)]
    hidden = [name for name in hidden if all(name != field.alias for field in visible)]
    schema["properties"] = {name: each for name, each in schema["properties"].items() if name not in hidden}
    description, described = docs_of(owner)
    schema.pop("description", None)
    if hidden:
        schema.pop("examples", None)
    if description:
        schema["description"] = description
    aliases: dict[str, str] = {}
    for field in visible:
        names = [field.alias, *field.other_aliases]
        shown = next((name for name in (*names, field.name) if name in schema["properties"]), None)
        if shown is not None:
            aliases |= {name: shown for name in names if name != shown}
            if field.name in described:
                schema["properties"][shown].setdefault("description", described[field.name])
    if not is_open:
        schema["additionalProperties"] = False
    bind(schema, hidden=hidden, aliases=aliases)


def from_pydantic(annotation: Any) -> Foreign:
    import pydantic
    from pydantic.json_schema import GenerateJsonSchema

    def restricted(generated: Schema, core_schema: Any) -> Schema:
        cls = core_schema.get("cls")
        if (
            "properties" in generated
            and (fields := fields_of(cls)) is not None
            and not getattr(cls, "__pydantic_root_model__", False)
        ):
            config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})
            _restrict(generated, cls, fields, is_open=config.get("extra") in ("allow", "ignore"))
        return generated

    class Generator(GenerateJsonSchema):
        def model_schema(self, schema: Any) -> Schema:
            return restricted(super().model_schema(schema), schema)

        def dataclass_schema(self, schema: Any) -> Schema:
            return restricted(super().dataclass_schema(schema), schema)

        def typed_dict_schema(self, schema: Any) -> Schema:
            return restricted(super().typed_dict_schema(schema), schema)

        def decimal_schema(self, schema: Any) -> Schema:
            # A string in documents, because SDKs round numbers.
            generated = super().decimal_schema(schema)
            return next((each for each in generated.get("anyOf", []) if each.get("type") == "string"), generated)

        def encode_default(self, dft: Any) -> Any:
            if is_record(type(dft)):
                from pydantic_core import PydanticSerializationError

                raise PydanticSerializationError("an instance may hold hidden fields")
            return super().encode_default(dft)

        def emit_warning(self, kind: Any, detail: str) -> None:
            """A default that is left out of the schema still applies."""

        def field_title_should_be_set(self, schema: Any) -> bool:
            return False

        def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
            return value

    try:
        adapter = pydantic.TypeAdapter(annotation)
        schema = adapter.json_schema(schema_generator=Generator)
    except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation) as error:
        raise SchemaError(f"Pydantic has no JSON Schema for {annotation!r}: {error.message}") from error

    def validate(text: str) -> Any:
        try:
            return adapter.validate_json(text)
        except pydantic.ValidationError as error:
            issues = _closest(error.errors(include_url=False, include_context=False), json.loads(text), ())
        raise ValidationError(issues)

    return Foreign(schema, schema.pop("$defs", {}), validate)


def _closest(errors: list[Any], data: Any, path: tuple[str | int, ...], depth: int = 0) -> list[Issue]:
    """Pydantic's errors below `depth` of their `loc`. A step that is not in the data names a member of a union."""
    issues: list[Issue] = []
    by_step = defaultdict(list)
    for error in errors:
        if len(error["loc"]) > depth:
            by_step[error["loc"][depth]].append(error)
        else:
            issues.append(_pydantic_issue(error, path))
    members = []
    for step, group in by_step.items():
        if (isinstance(data, dict) and step in data) or (isinstance(data, list) and step in range(len(data))):
            issues += _closest(group, data[step], (*path, step), depth + 1)
        elif all(error["type"].startswith("missing") and len(error["loc"]) == depth + 1 for error in group):
            issues.append(Issue((*path, step), "missing", "this key is required"))
        else:
            members.append(_closest(group, data, path, depth + 1))
    if members:
        issues += min(members, key=lambda found: (-min(len(each.path) for each in found), len(found)))
    return issues


def _pydantic_issue(error: Any, path: tuple[str | int, ...]) -> Issue:
    message, given = error["msg"], error["input"]
    if error["type"] in ("value_error", "assertion_error", "union_tag_invalid") or not _is_pydantic_own(error["type"]):
        message = without_values(message, [given])
    # Parsers name the character that they stopped at.
    message = re.sub(r",? found `.*`.*", "", message)
    return Issue(path, error["type"], message[:1].lower() + message[1:])


def _is_pydantic_own(code: str) -> bool:
    from pydantic_core import core_schema

    return code in get_args(core_schema.ErrorType)


def from_msgspec(annotation: Any) -> Foreign:
    import msgspec

    try:
        (schema,), definitions = msgspec.json.schema_components([annotation], ref_template="#/$defs/{name}")
        decoder = msgspec.json.Decoder(annotation)
    except (TypeError, NameError) as error:
        raise SchemaError(f"msgspec has no JSON Schema for {annotation!r}: {error}") from error
    # The schema does not say which class a definition came from, so they are matched by name and fields.
    unmatched = {name: set(each.get("properties", ())) for name, each in definitions.items()}
    for owner, fields in _records_within(annotation, set()):
        name = (get_origin(owner) or owner).__name__
        aliases = {field.alias for field in fields if field.settable}
        same_name = [key for key, each in definitions.items() if each.get("title", "").partition("[")[0] == name]
        matches = [key for key in same_name if "properties" in definitions[key] and aliases <= unmatched[key]]
        if not matches and any(field.hidden for field in fields):
            raise SchemaError(
                f"{name}: its hidden fields cannot be taken out of msgspec's schema; use CreateDTO[{name}]"
            )
        for key in matches:
            _restrict(definitions[key], owner, fields, is_open=False)

    def validate(text: str) -> Any:
        try:
            return decoder.decode(text)
        except msgspec.ValidationError as error:
            issue = _msgspec_issue(str(error), json.loads(text))
        raise ValidationError([issue])

    return Foreign(schema, definitions, validate)


def _records_within(annotation: Any, seen: set[Hashable]) -> Iterator[tuple[Any, list[Field]]]:
    bare = peel(annotation)[0]
    if identity(bare) in seen:
        return
    seen.add(identity(bare))
    parts = [alias_value(bare)] if is_alias(bare) else list(get_args(bare))
    if isinstance(get_origin(bare) or bare, type) and (fields := fields_of(bare)) is not None:
        yield bare, fields
        parts = [field.annotation for field in fields if not field.hidden]
    for part in parts:
        yield from _records_within(part, seen)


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
        return Issue(path, "type" if ", got `" in message else "rule", message[:1].lower() + message[1:])
    return Issue(path, "value_error", without_values(message, [data]))
