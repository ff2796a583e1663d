"""Compiles the declarations that are passed to `assert_dto` and `lenient_parse`.

The two functions themselves are native.
"""

from collections.abc import Mapping
from functools import partial
from types import MethodType
from typing import Any

from toolwire import _native
from toolwire._cache import Cache
from toolwire._compiled import compiled_once, size_of_content
from toolwire._declared import is_json_schema
from toolwire._native import assert_dto as assert_dto
from toolwire._native import lenient_parse as lenient_parse
from toolwire._validator import Validator

_by_content: Cache[Validator[Any]] = Cache(512)


def _for_contract(declaration: Any) -> Validator[Any]:
    """The validator of a declaration, compiled at its first use."""
    if is_json_schema(declaration):
        return _for_schema(declaration)
    if isinstance(declaration, MethodType):
        declaration = _without_instance(declaration)
    return compiled_once(declaration, partial(Validator, declaration), Validator._plan_bytes)


def _for_schema(schema: Mapping[str, Any] | bool) -> Validator[Any]:
    """The validator of a JSON Schema, cached by the schema's content."""
    if not isinstance(schema, dict | bool):
        schema = dict(schema)
    content = _native.fingerprint(schema)
    if content is None:
        return Validator(schema)
    validator = _by_content.get(content)
    if validator is None:
        validator = Validator(schema)
        size = size_of_content(content) + validator._plan_bytes()
        _by_content.keep(content, validator, size)
    return validator


def _without_instance(method: MethodType) -> MethodType:
    """A method with the same parameters, which a cache can hold without holding the instance."""
    instance = method.__self__
    has_own_type_arguments = hasattr(instance, "__orig_class__")
    if isinstance(instance, type) or has_own_type_arguments:
        return method
    return MethodType(method.__func__, type(instance))


def _for_coerce(coerce: object) -> Validator[Any] | None:
    """None for a callable that is to be called, not read as a declaration."""
    if callable(coerce):
        from toolwire._declarations import is_type_declaration

        if not is_type_declaration(coerce):
            return None
    return _for_contract(coerce)


_native.set_resolver(_for_contract, _for_coerce)
