"""msgspec's schema, validation and errors."""

import re
from typing import Any

import msgspec
import msgspec.inspect

from toolwire._declarations.bindings import Hooks, Schema
from toolwire._declarations.definitions import target_of
from toolwire._declarations.foreign.adoption import Foreign, as_clause, has_step
from toolwire._declarations.foreign.fields import restrict
from toolwire._declarations.foreign.msgspec.direct import bind_direct
from toolwire._declarations.secrets import Secrets
from toolwire._errors import SchemaError
from toolwire._hook_errors import is_bug
from toolwire._masking import without_values
from toolwire._native import Issue
from toolwire._records import Record, records_within


def from_msgspec(annotation: Any, where: str, hooks: Hooks) -> Foreign:
    try:
        info = msgspec.inspect.type_info(annotation)
        records = list(records_within(annotation))
        # Asked for each class too, msgspec says which definition is whose.
        (schema, *references), definitions = msgspec.json.schema_components(
            [annotation, *(record.owner for record in records)]
        )
        decoder = msgspec.json.Decoder(annotation)
    except (TypeError, NameError) as error:
        raise SchemaError(
            f"{_culprit(annotation) or where}: msgspec has no JSON Schema for it: {error}"
        ) from error
    secrets = Secrets(annotation)
    for record, reference in zip(records, references, strict=True):
        _restrict(definitions[target_of(reference)], record, secrets)
    is_direct = bind_direct(info, schema, definitions, hooks)
    return Foreign(schema, definitions, decoder.decode, _issues_in, secrets, is_direct)


def _restrict(definition: Schema, record: Record, secrets: Secrets) -> None:
    if "properties" in definition:
        # Only a Struct has aliases for msgspec.
        is_struct = issubclass(record.cls, msgspec.Struct)
        paths = {each.name: [(each.alias if is_struct else each.name,)] for each in record.fields}
        restrict(definition, record, paths, secrets, is_open=False)
    elif any(field.hidden for field in record.fields):
        raise SchemaError(
            f"{record.name}: msgspec reads it by position, so no field can be hidden; "
            f"use CreateDTO[{record.name}]"
        )


def _issues_in(secrets: Secrets, error: BaseException, data: Any) -> list[Issue] | None:
    if not isinstance(error, msgspec.ValidationError):
        return secrets.issues_from(error, [data])
    said = str(error)
    # The cause is what a `__post_init__` raised.
    cause = error.__cause__
    if cause is not None:
        if is_bug(cause):
            raise cause from None
        said = secrets.masked(said, cause)
    return [_msgspec_issue(said, data, cause)]


def _culprit(annotation: Any) -> str | None:
    """The innermost field that msgspec has no schema for. Its own error does not say."""
    for record in reversed(list(records_within(annotation))):
        for field in record.fields:
            try:
                msgspec.json.schema(field.annotation)
            except (TypeError, NameError):
                return f"{record.name}.{field.name}"
    return None


def _msgspec_issue(said: str, data: Any, cause: BaseException | None) -> Issue:
    message, _, location = said.partition(" - at `")
    path: list[str | int] = []
    # The path ends at a map, where msgspec writes `[...]` for the key.
    for key, index in re.findall(r"\.([^.\[`]+)|\[(\d+)\]", location.partition("[...]")[0]):
        step = key or int(index)
        if not has_step(data, step):
            break
        path.append(step)
        data = data[step]
    if missing := re.fullmatch(r"Object missing required field `(.*)`", message):
        return Issue((*path, missing[1]), "missing", "this key is required")
    if message.startswith("Expected `"):
        return Issue(path, "type" if ", got `" in message else "rule", as_clause(message))
    if message.startswith("Invalid enum value"):
        return Issue(path, "enum", "expected one of the values that the schema lists")
    return Issue(path, "value_error", without_values(message, [data], cause))
