"""What was compiled lately, by what it was compiled from."""

from collections.abc import Hashable
from threading import Lock
from types import MethodType
from typing import Generic, TypeVar, get_args, get_origin

T = TypeVar("T")


class Cache(Generic[T]):
    """Bounded in its count of entries and in their summed size. The oldest entry goes first."""

    def __init__(self, most_entries: int, most_bytes: int = 8 * 2**20) -> None:
        self.entries: dict[Hashable, T] = {}
        """Read this directly: a hit needs no lock."""
        self._sizes: dict[Hashable, int] = {}
        self._most_entries, self._room = most_entries, most_bytes
        self._writing = Lock()

    def keep(self, key: Hashable, value: T, size: int = 0) -> T:
        with self._writing:
            self._room += self._sizes.get(key, 0) - size
            self.entries[key], self._sizes[key] = value, size
            while len(self.entries) > self._most_entries or self._room < 0:
                oldest = next(iter(self._sizes))
                self._room += self._sizes.pop(oldest)
                del self.entries[oldest]
        return value


def identity(declaration: object) -> Hashable:
    """A key for a Python declaration.

    The cached value must hold the declaration, to keep the `id`s in its key alive.

    It is equal for `list[int]` written twice, but not for `int | str` and `str | int`, where the
    first member wins.
    """
    if (origin := get_origin(declaration)) is not None:
        return (id(origin), *map(identity, get_args(declaration)))
    if isinstance(declaration, MethodType):
        return (id(declaration.__func__), id(declaration.__self__))
    return id(declaration)
