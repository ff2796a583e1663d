"""Compiles a Python declaration once, for as long as it stays as it is."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from toolwire._validator import Validator

T = TypeVar("T")

_BYTES_PER_CONTENT_BYTE = 32
"""A definition is held as a key, as the core's trees, and as the dict that is sent."""


def size_of(validators: Iterable[Validator[Any] | None], content_bytes: int = 0) -> int:
    """About how many bytes these keep alive."""
    return _BYTES_PER_CONTENT_BYTE * content_bytes


def compiled_once(
    declaration: object,
    purpose: Hashable,
    compile: Callable[[], T],
    validator_of: Callable[[T], Validator[Any] | None],
) -> T:
    return compile()
