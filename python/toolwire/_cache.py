"""The package's caches.

What is compiled from JSON data goes into a `Cache` under the data's content. What is compiled from
a class or a function goes into `cache_of` that object, and so is freed with it. Such an object can
change, so each hit is checked first.
"""

import functools
import os
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

_ATTRIBUTE = "__toolwire__"
_MOST_PER_OWNER = 64
_IMMUTABLE_TYPE = 1 << 8
"""CPython's flag for a class that is written in C and takes no attributes."""

DEFINING_ATTRIBUTES = (
    "__doc__",
    "__name__",
    "__annotations__",
    "__pydantic_core_schema__",
    "__mapper__",
)
"""The attributes of a class that are replaced when it is edited, rebuilt or mapped."""

_writing = threading.RLock()


def _replace_lock() -> None:
    """A forked child has none of the threads that may have held the lock."""
    global _writing
    _writing = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replace_lock)


class Cache(dict[Hashable, T]):
    """A dict that is bounded in entries and in bytes. The oldest entry goes first.

    Read it as a dict, which needs no lock. Write to it with `keep` only.
    """

    __slots__ = ("_free_bytes", "_most_bytes", "_most_entries", "_sizes", "owner")

    def __init__(
        self, most_entries: int, most_bytes: int = 64 * 2**20, owner: object = None
    ) -> None:
        self.owner = owner
        self._sizes: OrderedDict[Hashable, int] = OrderedDict()
        self._most_entries = most_entries
        self._most_bytes = most_bytes
        self._free_bytes = most_bytes

    def keep(self, key: Hashable, value: T, size: int = 0) -> T:
        """Stores `value`, which takes `size` bytes, and returns it."""
        if size > self._most_bytes:
            return value
        with _writing:
            replaced_size = self._sizes.pop(key, 0)
            self._free_bytes += replaced_size - size
            self._sizes[key] = size
            self[key] = value
            while len(self._sizes) > self._most_entries or self._free_bytes < 0:
                oldest, freed = self._sizes.popitem(last=False)
                self._free_bytes += freed
                self.pop(oldest, None)
        return value

    def __reduce_ex__(self, _protocol: object) -> tuple[type, tuple[()]]:
        # An owner may be copied or pickled with its attributes. Its cache stays behind.
        return dict, ()


_of_lasting_owners: Cache[Cache[Any]] = Cache(256)


def is_standard(owner: object) -> bool:
    """Whether a class or a function belongs to the standard library, or is as fixed."""
    if isinstance(owner, type) and owner.__flags__ & _IMMUTABLE_TYPE:
        return True
    module = getattr(owner, "__module__", None)
    if not isinstance(module, str):
        return False
    package = module.partition(".")[0]
    if package not in sys.stdlib_module_names:
        return False
    # A class that `make_dataclass` or `type` made may name a module that does not hold it.
    name = getattr(owner, "__name__", "")
    return getattr(sys.modules.get(module), name, None) is owner


def cache_of(owner: object) -> Cache[Any]:
    """The cache that lives as long as `owner`, which is a class, a function or a table.

    It is an attribute of the owner, so its values may refer to the owner without keeping it alive.
    """
    cache = getattr(owner, _ATTRIBUTE, None)
    # A subclass inherits the attribute, and `functools.wraps` copies it.
    if type(cache) is Cache and cache.owner is owner:
        return cache
    cache = _of_lasting_owners.get(id(owner))
    if cache is None:
        cache = Cache(_MOST_PER_OWNER, owner=owner)
        if not _attach(cache, owner):
            _of_lasting_owners.keep(id(owner), cache)
    return cache


def _attach(cache: Cache[Any], owner: object) -> bool:
    """False for an owner that takes no attribute, or that should get none."""
    # An attribute of a protocol would become one of its members.
    if is_standard(owner) or getattr(owner, "_is_protocol", False):
        return False
    try:
        if isinstance(owner, type):
            type.__setattr__(owner, _ATTRIBUTE, cache)
        else:
            object.__setattr__(owner, _ATTRIBUTE, cache)
    except (TypeError, AttributeError):
        return False
    return True


def per_class(read: Callable[[Any], T]) -> Callable[[Any], T]:
    """Caches a function of one class, until that class is edited, rebuilt or freed.

    Only the class's own attributes are checked. So the result must not hold what was read from the
    classes of its fields, or what a user's callback returned.
    """

    @functools.wraps(read)
    def cached(cls: object) -> T:
        if not isinstance(cls, type):
            return read(cls)
        cache = cache_of(cls)
        entry: tuple[list[int], list[object], T] | None = cache.get(read)
        if entry is not None:
            ids, _, value = entry
            if ids == list(map(id, _definition_of(cls))):
                return value
        value = read(cls)
        # Taken afterwards, as reading a class may complete it. The entry keeps the ids in use.
        definition = _definition_of(cls)
        cache.keep(read, (list(map(id, definition)), definition, value))
        return value

    return cached


def _definition_of(cls: type) -> list[object]:
    return list(map(vars(cls).get, DEFINING_ATTRIBUTES))
