"""Exceptions from a user's validators, as issues that state the rule and quote no value."""

import re
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import FrameType

from toolwire._errors import ValidationError
from toolwire._native import Issue

_LONGEST_MESSAGE = 500
_WORD_START = re.compile(r"(?<![\w<])")
_WORD_END = re.compile(r"(?![\w>])")
# A shorter secret would often match inside an unrelated word.
_SHORTEST_SECRET = 6

_NUMBER = r"[$€£]?-?\d+(?:[.,]\d+)*"
_BOUND = re.compile(
    r"(?:\b(?:below|above|under|over|within|than|least|most|up to|exceeds?|"
    r"(?:max|min|maximum|minimum|limit)(?: is| of|:)?)|[<>≤≥]=?)"
    rf" {_NUMBER}|\bbetween {_NUMBER} and {_NUMBER}",
    re.IGNORECASE,
)
"""A number that a message gives as a limit, wherever the validator took it from."""
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[\d.]*[sdrf]")

_Span = tuple[int, int]


def issues_from(
    error: BaseException, values: Sequence[object], mask: Callable[[str], str] = str
) -> list[Issue] | None:
    """The issues that a hook's `error` reports about `values`; None if it is a bug.

    `mask` sees the whole message first.
    """
    if isinstance(error, ValidationError):
        return error.issues
    if is_bug(error):
        return None
    said = str(error)
    path: tuple[str, ...] = ()
    alias = _attrs_alias(error)
    if alias is not None:
        said = str(error.args[0])
        path = (alias,)
    message = without_values(mask(said), values, error)
    return [Issue(path, "value_error", message or "invalid value")]


def is_bug(error: BaseException) -> bool:
    """Whether an exception is no complaint about a value, so that the model must not read it."""
    if not isinstance(error, TypeError):
        return not isinstance(error, ValueError | AssertionError)
    if _attrs_alias(error) is not None:
        return False
    # Without a user's code, it comes from building a value, such as a set of unhashable items.
    modules = [str(frame.f_globals.get("__name__")) for frame in _frames_of(error)]
    return not all(module.startswith("toolwire.") for module in modules)


def _attrs_alias(error: BaseException) -> str | None:
    """The validators of attrs raise with their message, the attribute, and the value."""
    alias = getattr(error.args[1], "alias", None) if len(error.args) > 1 else None
    return alias if isinstance(alias, str) else None


def _frames_of(error: object) -> list[FrameType]:
    return [frame for frame, _ in traceback.walk_tb(getattr(error, "__traceback__", None))]


def without_values(message: str, values: Iterable[object], error: object = None) -> str:
    """The start of `message`, with a placeholder wherever it quotes a part of `values`.

    A word of the rule stays, even if a value equals it. `error` is the validator's own exception,
    which leads to its code.
    """
    by_initial = defaultdict(list)
    for spelling in sorted(filter(None, set(_spellings(values))), key=len, reverse=True):
        by_initial[spelling[0]].append(spelling)
    rules = _rule_spans(message[: 2 * _LONGEST_MESSAGE], error)
    shown = ""
    start = 0
    while start < len(message) and len(shown) < _LONGEST_MESSAGE:
        quoted = _quoted_at(message, start, by_initial[message[start]])
        end = start + len(quoted)
        if quoted and not _is_inside((start, end), rules):
            shown += "<value>"
            start = end
        else:
            shown += message[start]
            start += 1
    return shown[:_LONGEST_MESSAGE]


def _rule_spans(message: str, error: object) -> list[_Span]:
    """Where `message` has a limit, or text that stands in the code that raised `error`."""
    spans = [match.span() for match in _BOUND.finditer(message)]
    for frame in _frames_of(error):
        named = map(frame.f_globals.get, frame.f_code.co_names)
        for constant in (*frame.f_code.co_consts, *named):
            if not isinstance(constant, str):
                continue
            for text in filter(None, _PLACEHOLDER.split(constant)):
                start = message.find(text)
                if start >= 0:
                    spans.append((start, start + len(text)))
    return spans


def _is_inside(span: _Span, others: list[_Span]) -> bool:
    """A constant that equals the value does not count: the code may have compared the two."""
    return any(other[0] <= span[0] and span[1] <= other[1] and other != span for other in others)


def _quoted_at(message: str, start: int, spellings: list[str]) -> str:
    """The first of `spellings` that matches at `start`. A short one must match whole words."""
    starts_word = _WORD_START.match(message, start)
    for spelling in spellings:
        is_long = len(spelling) > _LONGEST_MESSAGE
        if not (is_long or starts_word):
            break
        if not message.startswith(spelling, start):
            continue
        if is_long or _WORD_END.match(message, start + len(spelling)):
            return spelling
    return ""


def without_secrets(message: str, secrets: Iterable[object]) -> str:
    """Like `without_values`, also where a secret is only a part of a word, or of the rule."""
    for spelling in sorted(set(_spellings(secrets)), key=len, reverse=True):
        if spelling not in message:
            continue
        pattern = re.escape(spelling)
        if len(spelling) < _SHORTEST_SECRET:
            pattern = _WORD_START.pattern + pattern + _WORD_END.pattern
        message = re.sub(pattern, "<value>", message)
    return message


def _spellings(values: Iterable[object]) -> Iterator[str]:
    """Each way that a message may write one of `values`, or an item of one."""
    pending = list(values)
    seen = set()
    for value in pending:
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            pending.extend(value.values())
        elif isinstance(value, list | tuple | set | frozenset):
            pending.extend(value)
        elif isinstance(value, str):
            yield repr(value)
            # Unquoted, a very short string is more likely a word of the message itself.
            if len(value) > 2:
                yield value
        elif value is not None and not isinstance(value, bool):
            yield from (repr(value), str(value))
