"""Keys that a file has more than once in one object. The last one counts."""

from collections import Counter
from typing import Any


class _Repeating(dict[str, Any]):
    repeated: list[str]


def mapping_of(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) == len(pairs):
        return mapping
    return with_repeats(mapping, [key for key, _ in pairs])


def with_repeats(mapping: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    """`mapping`, which remembers those of its `keys`, as written, that repeat."""
    if len(set(keys)) == len(keys):
        return mapping
    marked = _Repeating(mapping)
    marked.repeated = [key for key, count in Counter(keys).items() if count > 1]
    return marked


def repeated_in(mapping: dict[str, Any]) -> list[str]:
    return mapping.repeated if isinstance(mapping, _Repeating) else []
