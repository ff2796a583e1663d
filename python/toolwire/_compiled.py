"""Compiles a Python declaration once, for as long as it stays as it is."""

from collections.abc import Callable, Hashable
from functools import partial
from types import FunctionType, MethodType
from typing import Any, TypeVar, get_args, get_origin

from toolwire._cache import Cache, cache_of, is_standard
from toolwire._native import Fingerprint, Snapshot

T = TypeVar("T")

_SEEN = "__toolwire_seen__"
"""Marks a closure or a partial, which is cached from its second use on."""

_BYTES_PER_CONTENT_BYTE = 32
"""A definition is held as a key, as the core's trees, and as the dict that is sent."""

_Entry = tuple[Snapshot, Any, object]
"""The declaration's snapshot, what was compiled, and the declaration, whose ids are in the key.

The extension reads the first two items.
"""

_without_owner: Cache[_Entry] = Cache(512)
"""For annotations of built-in types alone, such as `list[int]`."""


def size_of_content(content: Fingerprint) -> int:
    """About how many bytes a compiled definition takes, apart from its plan."""
    return _BYTES_PER_CONTENT_BYTE * len(content)


def compiled_once(
    declaration: object,
    compile: Callable[[], T],
    size_of: Callable[[T], int],
    purpose: Hashable = None,
) -> T:
    """The result of `compile`, which is called again only if the declaration may have changed.

    `purpose` tells apart the things that are compiled from one declaration.
    """
    parts: list[object] = []
    key = _identity(declaration, parts)
    if purpose is not None:
        key = (key, purpose)
    cache = _cache_for(parts)
    if cache is None:
        return compile()
    entry = cache.get(key)
    compiled: T
    if entry is not None:
        stored_snapshot, compiled, _ = entry
        if stored_snapshot.is_current():
            return compiled

    # Imported on first use, as it brings in `inspect` and more.
    from toolwire._declarations.snapshot import snapshot_of

    # Taken first, so that a change during compilation is noticed at the next call.
    snapshot = snapshot_of(declaration)
    compiled = compile()
    if snapshot is not None:
        cache.keep(key, (snapshot, compiled, declaration), size_of(compiled))
    return compiled


def _identity(declaration: object, parts: list[object]) -> Hashable:
    """A key for a declaration. The objects that it is made of are added to `parts`.

    It is equal for `list[int]` written twice, but not for `int | str` and `str | int`, where the
    first member wins.
    """
    origin = get_origin(declaration)
    if origin is not None:
        return tuple(_identity(part, parts) for part in (origin, *get_args(declaration)))
    if isinstance(declaration, MethodType) and isinstance(declaration.__self__, type):
        parts += [declaration.__self__, declaration.__func__]
        return (id(declaration.__self__), id(declaration.__func__))
    parts.append(declaration)
    return id(declaration)


def _cache_for(parts: list[object]) -> Cache[_Entry] | None:
    """The cache of the part that is likeliest to be freed first; None if no cache may hold them."""
    owners = []
    for part in parts:
        if _may_hold_a_request(part):
            return None
        if _can_own(part):
            owners.append(part)
    if not owners:
        return _without_owner
    return cache_of(max(owners, key=_is_local))


def _may_hold_a_request(part: object) -> bool:
    """True for a callable that may have been made for one request, around its data or connection.

    That is to be freed at once, and a cache on it would make it wait for the garbage collector.
    """
    is_closure = isinstance(part, FunctionType) and part.__closure__ and _is_local(part)
    if is_closure or isinstance(part, partial):
        was_seen = _SEEN in vars(part)
        vars(part)[_SEEN] = True
        return not was_seen
    if isinstance(part, type | FunctionType) or type(part).__module__.startswith("typing"):
        return False
    return callable(part)


def _can_own(part: object) -> bool:
    """True for a user's class, function, table or partial, on which a cache can be kept."""
    if isinstance(part, type | FunctionType):
        return not is_standard(part) and not str(part.__module__).startswith("toolwire.")
    is_table = type(part).__module__.startswith("sqlalchemy.")
    return is_table or isinstance(part, partial)


def _is_local(part: object) -> bool:
    """True for what was defined inside a function."""
    return "<locals>" in getattr(part, "__qualname__", "")
