"""Pydantic's rules for the exceptions of validators, applied to the steps of a direct run."""

import contextlib
import json
from typing import Any

from pydantic_core import (
    ErrorDetails,
    PydanticCustomError,
    PydanticKnownError,
    PydanticOmit,
    PydanticUseDefault,
    SchemaError,
    ValidationError,
)

from toolwire._declarations.foreign.direct import Failure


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


def combine(failures: list[Failure], text: bytes) -> BaseException:
    """The one exception that Pydantic would have raised for `text`."""
    data = json.loads(text)
    lines: list[Any] = []
    for path, error, from_validator in failures:
        verdict = judge(error, from_validator)
        if verdict == "default" and path:
            # The field has no default to use.
            lines.append({"loc": tuple(path), "input": None, "type": "missing"})
        elif verdict != "invalid":
            return error
        elif not isinstance(error, ValidationError):
            lines.append({"loc": tuple(path), "input": _at(data, path), **_type_of(error)})
        else:
            lines += [_moved(line, path) for line in error.errors(include_url=False)]
    return ValidationError.from_exception_data("call", lines)


def _moved(line: ErrorDetails, path: list[str | int]) -> dict[str, object]:
    """One of Pydantic's errors, in the form that makes it again below `path`."""
    kind = PydanticCustomError(line["type"], line["msg"], line.get("ctx"))
    return {"loc": (*path, *line["loc"]), "input": line["input"], "type": kind}


def _type_of(error: BaseException) -> dict[str, object]:
    if isinstance(error, PydanticCustomError):
        return {"type": error}
    if isinstance(error, PydanticKnownError):
        return {"type": error.type, "ctx": error.context or {}}
    kind = "value_error" if isinstance(error, ValueError) else "assertion_error"
    return {"type": kind, "ctx": {"error": error}}


def _at(data: Any, path: list[str | int]) -> object:
    with contextlib.suppress(LookupError):
        for step in path:
            data = data[step]
    return data
