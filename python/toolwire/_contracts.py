"""Declarations that are passed as contracts, compiled once. The two calls themselves are native."""

from collections.abc import Hashable
from typing import Any

from toolwire import _native
from toolwire._cache import Cache
from toolwire._native import assert_dto as assert_dto
from toolwire._native import lenient_parse as lenient_parse
from toolwire._source import is_json_schema
from toolwire._validator import Validator

# A class is its own key, so that the native calls can look it up.
_compiled: Cache[Validator[Any]] = Cache(512)


def _for_contract(declaration: Any) -> Validator[Any]:
    key: Hashable
    size = 0
    if is_json_schema(declaration):
        key = content = _native.fingerprint(
            declaration if isinstance(declaration, dict | bool) else dict(declaration)
        )
        if content is None:
            return Validator(declaration)
        size = len(content)
    else:
        from toolwire._records.annotations import identity

        is_hashed_by_identity = (
            isinstance(declaration, type) and type(declaration).__hash__ is type.__hash__
        )
        key = declaration if is_hashed_by_identity else identity(declaration)
    return _compiled.get(key) or _compiled.keep(key, Validator(declaration), size)


def _for_coerce(coerce: Any) -> Validator[Any] | None:
    """None for a callable that is to be called, not read as a declaration."""
    if callable(coerce):
        from toolwire._declarations import is_type_declaration

        if not is_type_declaration(coerce):
            return None
    return _for_contract(coerce)


_native.set_resolver(_compiled, _for_contract, _for_coerce)
