"""Declarations that are passed as contracts, compiled once. The two calls themselves are native."""

from collections.abc import Hashable
from threading import Lock
from types import MethodType
from typing import Any, get_args, get_origin

from toolwire import _native
from toolwire._native import assert_dto as assert_dto
from toolwire._native import lenient_parse as lenient_parse
from toolwire._source import is_json_schema
from toolwire._validator import Validator

_CAPACITY = 512

# Classes are their own keys. Every other validator holds its declaration, which keeps the `id`s in its key alive.
_compiled: dict[Hashable, Validator[Any]] = {}
_writing = Lock()


def _identity(annotation: object) -> Hashable:
    """Equal for `list[int]` written twice, but not for `int | str` and `str | int`, where the first member wins."""
    if (origin := get_origin(annotation)) is not None:
        return (id(origin), *map(_identity, get_args(annotation)))
    if isinstance(annotation, MethodType):
        return (id(annotation.__func__), id(annotation.__self__))
    return id(annotation)


def _for_contract(declaration: Any) -> Validator[Any]:
    if is_json_schema(declaration):
        key: Hashable = _native.fingerprint(declaration if isinstance(declaration, dict | bool) else dict(declaration))
    else:
        is_hashed_by_identity = isinstance(declaration, type) and type(declaration).__hash__ is type.__hash__
        key = declaration if is_hashed_by_identity else _identity(declaration)
    validator = _compiled.get(key)
    if validator is None:
        validator = Validator(declaration)
        with _writing:
            if len(_compiled) >= _CAPACITY:
                del _compiled[next(iter(_compiled))]
            _compiled[key] = validator
    return validator


def _for_coerce(coerce: Any) -> Validator[Any] | None:
    """None for a callable that is to be called, not read as a declaration."""
    if callable(coerce):
        from toolwire._declarations import is_type_declaration

        if not is_type_declaration(coerce):
            return None
    return _for_contract(coerce)


_native.set_resolver(_compiled, _for_contract, _for_coerce)
