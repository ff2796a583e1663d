"""Exceptions from a user's validators, as issues that quote no value."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from toolwire._errors import ValidationError
from toolwire._native import Issue

_LONGEST_MESSAGE = 500
_MOST_VALUES = 10_000
# Anything shorter is likely to be a part of an innocent word.
_SHORTEST_SECRET = 6


def issues_from(error: BaseException, values: Sequence[object], mask: Callable[[str], str] = str) -> list[Issue] | None:
    """What a hook that was given `values` finds wrong with them; None if `error` is a failure of its own.

    `mask` sees the whole message first.
    """
    if isinstance(error, ValidationError):
        return error.issues
    if not isinstance(error, ValueError | TypeError | AssertionError):
        return None
    said, path = str(error), ()
    # The validators of attrs raise with their message, the attribute, and the value.
    if len(error.args) > 1 and isinstance(alias := getattr(error.args[1], "alias", None), str):
        said, path = str(error.args[0]), (alias,)  # type: ignore[assignment]
    return [Issue(path, "value_error", without_values(mask(said), values) or "invalid value")]


def without_values(message: str, values: Iterable[object]) -> str:
    """`message`, with a placeholder wherever it repeats one of `values` or a part of one."""
    spellings = {spelling for spelling in _spellings(values) if spelling in message}
    for spelling in sorted(spellings, key=len, reverse=True):
        if len(spelling) > _LONGEST_MESSAGE:
            message = message.replace(spelling, "<value>")
        else:
            message = re.sub(rf"(?<![\w<]){re.escape(spelling)}(?![\w>])", "<value>", message)
    return message[:_LONGEST_MESSAGE]


def without_secrets(message: str, secrets: Iterable[object]) -> str:
    """Like `without_values`, also where a secret is only a part of a word."""
    for spelling in sorted(set(_spellings(secrets)), key=len, reverse=True):
        edge = (r"(?<![\w<])", r"(?![\w>])") if len(spelling) < _SHORTEST_SECRET else ("", "")
        if spelling in message:
            message = re.sub(re.escape(spelling).join(edge), "<value>", message)
    return message


def _spellings(values: Iterable[object]) -> Iterator[str]:
    pending = list(values)
    for _ in range(_MOST_VALUES):
        if not pending:
            return
        value = pending.pop()
        if isinstance(value, dict):
            pending.extend(value.values())
        elif isinstance(value, list | tuple | set | frozenset):
            pending.extend(value)
        elif isinstance(value, str):
            # Unquoted, a very short string is more likely a word of the message itself.
            yield from (repr(value), value) if len(value) > 2 else (repr(value),)
        elif value is not None and not isinstance(value, bool):
            yield from (repr(value), str(value))
