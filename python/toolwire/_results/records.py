"""Objects with named fields, read alike whichever library defines them."""

from functools import lru_cache
from typing import Any, NamedTuple

from toolwire._records import record_of

Path = tuple[str | int, ...]


class RecordField(NamedTuple):
    name: str
    paths: tuple[Path, ...]
    """Where an object of another class may hold it, in order: its aliases, its column's name, its
    own name.
    """
    key: str
    """Its name in JSON that is written."""
    annotation: Any
    sensitive: bool = False
    serial: bool = False
    is_required: bool = False

    @property
    def names(self) -> set[str]:
        """Each key that may hold it, or hold something that does."""
        return {self.key, *(str(path[0]) for path in self.paths)}


def record_fields(owner: Any) -> tuple[RecordField, ...] | None:
    """The fields of the type `owner`, computed ones included, or None if it is no record."""
    try:
        hash(owner)
    except TypeError:
        return _read_fields(owner)
    return _known_fields(owner)


def _read_fields(owner: Any) -> tuple[RecordField, ...] | None:
    if (record := record_of(owner)) is None:
        return None
    return tuple(
        RecordField(
            f.name,
            tuple(f.paths),
            f.key,
            f.annotation,
            f.sensitive,
            f.serial,
            not f.optional and f in record.fields,
        )
        for f in (*record.fields, *record.computed)
    )


_known_fields = lru_cache(maxsize=1024)(_read_fields)
