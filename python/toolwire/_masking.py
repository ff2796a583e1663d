"""Takes the values that a validator's message quotes out of that message."""

import re
import traceback
from collections import defaultdict
from collections.abc import Iterable, Iterator
from types import FrameType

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


def frames_of(error: object) -> list[FrameType]:
    """The frames that an exception has passed through; none for any other object."""
    trace = getattr(error, "__traceback__", None)
    return [frame for frame, _ in traceback.walk_tb(trace)]


def without_values(message: str, values: Iterable[object], error: object = None) -> str:
    """The start of `message`, with a placeholder wherever it quotes a part of `values`.

    A word of the rule stays, even if a value equals it. `error` is the validator's own exception,
    which leads to its code.
    """
    by_initial = defaultdict(list)
    for spelling in _longest_first(_spellings(values)):
        if spelling:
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
    for frame in frames_of(error):
        for text in _fixed_texts(frame):
            start = message.find(text)
            if start >= 0:
                spans.append((start, start + len(text)))
    return spans


def _fixed_texts(frame: FrameType) -> Iterator[str]:
    """The strings that a frame's code holds or names as globals, cut at their placeholders."""
    named = map(frame.f_globals.get, frame.f_code.co_names)
    for constant in (*frame.f_code.co_consts, *named):
        if isinstance(constant, str):
            yield from filter(None, _PLACEHOLDER.split(constant))


def _is_inside(span: _Span, others: list[_Span]) -> bool:
    """A constant that equals the value does not count: the code may have compared the two."""
    start, end = span
    for other_start, other_end in others:
        if other_start <= start and end <= other_end and (other_start, other_end) != span:
            return True
    return False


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
    for spelling in _longest_first(_spellings(secrets)):
        if spelling not in message:
            continue
        pattern = re.escape(spelling)
        if len(spelling) < _SHORTEST_SECRET:
            pattern = _WORD_START.pattern + pattern + _WORD_END.pattern
        message = re.sub(pattern, "<value>", message)
    return message


def _longest_first(spellings: Iterable[str]) -> list[str]:
    """In this order, a value is masked whole although a shorter one is a part of it."""
    return sorted(set(spellings), key=len, reverse=True)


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
