"""Pydantic's errors as issues, and its rules for the exceptions of the steps of a direct run."""

import contextlib
import json
import re
from collections import defaultdict
from typing import Any, get_args

from pydantic_core import (
    PydanticKnownError,
    PydanticOmit,
    PydanticUseDefault,
    SchemaError,
    SchemaValidator,
    ValidationError,
    core_schema,
)

from toolwire import _errors
from toolwire._declarations.foreign.adoption import as_clause, has_step
from toolwire._declarations.foreign.direct import Failure
from toolwire._declarations.secrets import Secrets
from toolwire._masking import without_values
from toolwire._native import Issue


def issues_in(secrets: Secrets, error: BaseException, data: Any) -> list[Issue] | None:
    """What an exception from Pydantic finds wrong with `data`. None if it is no complaint."""
    if not isinstance(error, ValidationError):
        return secrets.issues_from(error, [data])
    return _issues(secrets, error.errors(include_url=False), data)


def _issues(secrets: Secrets, errors: list[Any], data: Any) -> list[Issue]:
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


def judge(error: BaseException, from_validator: bool) -> str:
    """How Pydantic goes on after this exception. `Steps` knows the answers."""
    if isinstance(error, ValidationError):
        return "invalid"
    if from_validator and isinstance(error, ValueError | AssertionError):
        return "invalid"
    # A signal that leaves one of Pydantic's own readers has become a `SchemaError`.
    said = str(error) if isinstance(error, SchemaError) else ""
    if isinstance(error, PydanticOmit) or "Uncaught Omit" in said:
        return "omit"
    if isinstance(error, PydanticUseDefault) or "Uncaught `PydanticUseDefault`" in said:
        return "default"
    return "fatal"


def combine(secrets: Secrets, failures: list[Failure], text: bytes) -> BaseException:
    """One exception with the issues that Pydantic would have found in `text`."""
    data = json.loads(text)
    errors = []
    for path, error, from_validator in failures:
        verdict = judge(error, from_validator)
        if verdict == "default" and path:
            error = PydanticKnownError("missing")  # The field has no default to use.
        elif verdict != "invalid":
            return error
        for each in _errors_of(error, _at(data, path)):
            errors.append(each | {"loc": (*path, *each["loc"])})
    return _errors.ValidationError(_issues(secrets, errors, data))


def _errors_of(error: BaseException, value: object) -> list[Any]:
    """What Pydantic reports when a validator of `value` raises `error`."""

    def fail(_value: object) -> None:
        raise error

    try:
        SchemaValidator(core_schema.no_info_plain_validator_function(fail)).validate_python(value)
    except ValidationError as raised:
        return raised.errors(include_url=False)
    raise error


def _at(data: Any, path: list[str | int]) -> object:
    with contextlib.suppress(LookupError):
        for step in path:
            data = data[step]
    return data
