"""Exceptions from a user's validators, as issues that quote no value."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from toolwire._errors import ValidationError
from toolwire._native import Issue

_LONGEST_MESSAGE = 500
_WORD_START, _WORD_END = re.compile(r"(?<![\w<])"), re.compile(r"(?![\w>])")
# A shorter secret would often match inside an unrelated word.
_SHORTEST_SECRET = 6


def issues_from(
    error: BaseException, values: Sequence[object], mask: Callable[[str], str] = str
) -> list[Issue] | None:
    """The issues that a hook's `error` reports about `values`; None if it is not a validation
    error.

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
    """The start of `message`, with a placeholder wherever it repeats one of `values` or a part of
    one.
    """
    by_initial = defaultdict(list)
    for spelling in sorted(filter(None, set(_spellings(values))), key=len, reverse=True):
        by_initial[spelling[0]].append(spelling)
    shown, start = "", 0
    while start < len(message) and len(shown) < _LONGEST_MESSAGE:
        quoted = _quoted_at(message, start, by_initial[message[start]])
        shown += "<value>" if quoted else message[start]
        start += len(quoted) or 1
    return shown[:_LONGEST_MESSAGE]


def _quoted_at(message: str, start: int, spellings: list[str]) -> str:
    """The first of `spellings` that matches at `start`. A short one must match whole words."""
    starts_word = _WORD_START.match(message, start)
    for spelling in spellings:
        is_long = len(spelling) > _LONGEST_MESSAGE
        if not (is_long or starts_word):
            break
        if message.startswith(spelling, start) and (
            is_long or _WORD_END.match(message, start + len(spelling))
        ):
            return spelling
    return ""


def without_secrets(message: str, secrets: Iterable[object]) -> str:
    """Like `without_values`, also where a secret is only a part of a word."""
    for spelling in sorted(set(_spellings(secrets)), key=len, reverse=True):
        edge = (
            (_WORD_START.pattern, _WORD_END.pattern)
            if len(spelling) < _SHORTEST_SECRET
            else ("", "")
        )
        if spelling in message:
            message = re.sub(re.escape(spelling).join(edge), "<value>", message)
    return message


def _spellings(values: Iterable[object]) -> Iterator[str]:
    pending, seen = list(values), set()
    for value in pending:
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            pending.extend(value.values())
        elif isinstance(value, list | tuple | set | frozenset):
            pending.extend(value)
        elif isinstance(value, str):
            # Unquoted, a very short string is more likely a word of the message itself.
            yield from (repr(value), value) if len(value) > 2 else (repr(value),)
        elif value is not None and not isinstance(value, bool):
            yield from (repr(value), str(value))
