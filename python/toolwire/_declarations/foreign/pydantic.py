"""Pydantic's validation and errors."""

import re
from collections import defaultdict
from typing import Any, get_args

import pydantic
from pydantic_core import core_schema

from toolwire._declarations.bindings import Hooks
from toolwire._declarations.foreign.pydantic_direct import direct_schema
from toolwire._declarations.foreign.pydantic_schema import json_schema
from toolwire._declarations.foreign.shared import Foreign, as_clause, has_step
from toolwire._declarations.secrets import Secrets
from toolwire._declarations.unsupported import NoJsonForm
from toolwire._errors import SchemaError
from toolwire._masking import without_values
from toolwire._native import Issue
from toolwire._records.standard import is_named_tuple


def from_pydantic(annotation: Any, where: str, hooks: Hooks) -> Foreign:
    try:
        adapter = pydantic.TypeAdapter(annotation)
        # Builds what the class has put off, and raises if a name is still undefined.
        adapter.rebuild()
    except pydantic.PydanticSchemaGenerationError as error:
        raise NoJsonForm(where, f"Pydantic cannot read it: {error.message}") from error
    except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation) as error:
        raise SchemaError(f"{where}: Pydantic cannot read it: {error.message}") from error
    secrets = Secrets(annotation)
    for record, _ in secrets.hidden:
        if is_named_tuple(record.cls):
            raise SchemaError(
                f"{record.name}: Pydantic reads it by position, so none of its fields can be hidden"
            )
    direct = direct_schema(adapter, secrets, where, hooks)
    schema = direct or json_schema(adapter.core_schema, secrets, where)
    definitions = schema.pop("$defs", {})
    read = adapter.validator.validate_json
    return Foreign(schema, definitions, read, issues_in, secrets, is_direct=direct is not None)


def issues_in(secrets: Secrets, error: BaseException, data: Any) -> list[Issue] | None:
    """What an exception from Pydantic finds wrong with `data`. None if it is no complaint."""
    if not isinstance(error, pydantic.ValidationError):
        return secrets.issues_from(error, [data])
    errors = error.errors(include_url=False)
    for each in errors:
        if _is_from_user(each["type"]):
            each["msg"] = secrets.masked(each["msg"], each.get("ctx", {}).get("error"))
    return _closest(errors, data, ())


def _closest(
    errors: list[Any], data: Any, path: tuple[str | int, ...], depth: int = 0
) -> list[Issue]:
    """Pydantic's errors below `depth` of their `loc`.

    A step that is not in the data names a member of a union.
    """
    issues: list[Issue] = []
    by_step = defaultdict(list)
    for error in errors:
        if len(error["loc"]) > depth:
            by_step[error["loc"][depth]].append(error)
        else:
            issues.append(_pydantic_issue(error, path))
    members = []
    for step, group in by_step.items():
        is_last = all(len(error["loc"]) == depth + 1 for error in group)
        if has_step(data, step):
            issues += _closest(group, data[step], (*path, step), depth + 1)
        elif is_last and all(error["type"].startswith("missing") for error in group):
            issues.append(Issue((*path, step), "missing", "this key is required"))
        else:
            members.append(_closest(group, data, path, depth + 1))
    return issues + min(members, key=_distance, default=[])


def _distance(issues: list[Issue]) -> tuple[int, int]:
    """Of a union, the closest member fails deepest, and then has the fewest issues."""
    return -min(len(issue.path) for issue in issues), len(issues)


def _pydantic_issue(error: Any, path: tuple[str | int, ...]) -> Issue:
    message = error["msg"]
    if _is_from_user(error["type"]) or error["type"] == "union_tag_invalid":
        message = without_values(message, [error["input"]], error.get("ctx", {}).get("error"))
    # Parsers name the character that they stopped at.
    message = re.sub(r"[,:]? found `.*`.*", "", message)
    return Issue(path, error["type"], as_clause(message))


def _is_from_user(code: str) -> bool:
    """Whether the user's code wrote the message of an error of this type."""
    return code in ("value_error", "assertion_error") or code not in get_args(core_schema.ErrorType)
