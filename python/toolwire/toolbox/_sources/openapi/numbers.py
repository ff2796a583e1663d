"""JSON whose numbers keep their digits: one that no float can hold is a `Decimal`."""

import json
from collections.abc import Iterable
from decimal import Decimal
from secrets import token_hex
from typing import Any

from toolwire._errors import ValidationError
from toolwire._native import Issue

Location = tuple[str | int, ...]


def read_json(text: str | bytes | bytearray) -> Any:
    return json.loads(text, parse_float=read_number)


def read_number(literal: str) -> float | Decimal:
    number = float(literal)
    if repr(number) == literal:
        return number
    try:
        exact = Decimal(literal)
    except ArithmeticError:
        raise ValueError("the exponent of a number is too large") from None
    return number if exact == Decimal(repr(number)) else exact


def to_json(value: object, *, ensure_ascii: bool = False) -> str:
    """Compact JSON, in which a `Decimal` is a number."""
    # `json` cannot write given digits. They go in as a marked string, whose quotes are then cut.
    mark = token_hex(16)
    text = json.dumps(
        value,
        ensure_ascii=ensure_ascii,
        separators=(",", ":"),
        default=lambda number: f"{mark}{Decimal(number)}{mark}",
    )
    return text.replace(f'"{mark}', "").replace(f'{mark}"', "")


def rounded(value: object) -> Any:
    """`value` with a float for each `Decimal`, as a validator takes it."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return float(value) if isinstance(value, Decimal) else value


def with_all_digits(arguments: object, sent: object) -> Any:
    """Validated `arguments`, with the digits that reading them as floats has lost.

    Args:
        arguments: In the declared form.
        sent: What they were read from: JSON text, or data.

    Raises:
        ValidationError: Such a number is in a part that the provider's dialect rewrote.
    """
    if isinstance(sent, bytes | bytearray | memoryview):
        sent = bytes(sent).decode()
    return _restored(arguments, sent, ())


def exact_numbers(value: object, path: Location = ()) -> list[Location]:
    """Where `value` has a `Decimal`."""
    if isinstance(value, dict | list):
        found = []
        for key, item in entries_in(value):
            found += exact_numbers(item, (*path, key))
        return found
    if isinstance(value, Decimal):
        return [path]
    return []


def entries_in(container: dict[str, Any] | list[Any]) -> Iterable[tuple[str | int, Any]]:
    """Each value of an object or a list, with its key or its index."""
    if isinstance(container, dict):
        return container.items()
    return enumerate(container)


def _restored(value: object, sent: object, path: Location) -> Any:
    if isinstance(sent, str) and not isinstance(value, str):
        try:
            sent = read_json(sent)  # The whole call, or a part that was sent as JSON in a string.
        except ValueError:
            return value
    if isinstance(sent, Decimal) and isinstance(value, int | float):
        return sent
    if isinstance(sent, list) and isinstance(value, list) and len(sent) == len(value):
        return [_restored(item, sent[at], (*path, at)) for at, item in enumerate(value)]
    if isinstance(sent, dict) and isinstance(value, dict):
        value = {key: _restored(item, sent.get(key), (*path, key)) for key, item in value.items()}
        sent = {key: item for key, item in sent.items() if key not in value}
    if lost := exact_numbers(sent, path):
        message = "this number would be rounded; give at most 15 significant digits"
        raise ValidationError([Issue(lost[0], "too_precise", message)])
    return value
