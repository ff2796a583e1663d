"""A result as the model reads it, before a provider's envelope."""

from collections.abc import Callable
from functools import partial
from typing import Any

from toolwire._native import Answer, Form, Placed, redact_result, write_result
from toolwire._records.functions import is_function, return_hint
from toolwire._results.forms import form_of
from toolwire._results.positions import Positions, fixed_place
from toolwire._results.schema import schema_for

_NOTHING = fixed_place(Form.converted(lambda _value: Placed(None, None), fixed_place(Form.PLACED)))


class Writer:
    """Writes the results of one return annotation. Each class is compiled when it is first seen.

    With `only_hides`, the annotation takes out what it marks `Sensitive`, and changes nothing else.
    """

    def __init__(self, annotation: Any = Any, *, only_hides: bool = False) -> None:
        self._annotation = annotation
        position = Positions(form_of).get([annotation])
        if only_hides:
            position = position.undeclared
        self.place = position.unless_hidden or _NOTHING

    def write(self, value: object, max_chars: int | None = None, /) -> Answer:
        """Raises `TypeError` or `ValueError` for a result that cannot be shown."""
        answer = write_result(self.place, with_media, value)
        return answer if max_chars is None else _shortened(answer, max_chars)

    def bound(self, max_chars: int | None) -> Callable[[object], Answer]:
        """`write` with this limit. The usual case has no Python frame."""
        if max_chars is None:
            return partial(write_result, self.place, with_media)
        return lambda value: self.write(value, max_chars)

    def redact(self, value: object) -> Any:
        """`value` itself if the model may see all of it, or else a copy made of dicts and lists."""
        return redact_result(self.place, value)

    def schema(self) -> dict[str, Any] | None:
        """The JSON Schema of what `write` gives. None where that is not known."""
        return schema_for(self._annotation)


def with_media(value: object, answer: Answer) -> Answer:
    """A list of texts and media keeps its order. Any other result comes whole, before its media."""
    media = answer.pieces
    listed = answer.data if isinstance(value, list | tuple) else [answer.data]
    described = [item for item in listed if not isinstance(item, str)]
    is_flat = len(described) == len(media) and all(
        isinstance(item, dict) and item.keys() == {"media_type", "size"} for item in described
    )
    if not is_flat:
        return Answer(answer.text, True, False, [answer.text, *media])
    remaining = iter(media)
    pieces = [item if isinstance(item, str) else next(remaining) for item in listed]
    kept = [piece for piece in pieces if not isinstance(piece, str) or piece.strip()]
    return Answer(answer.text, True, False, kept)


def _shortened(answer: Answer, most: int) -> Answer:
    if len(text := answer.text) <= most:
        return answer
    text = f"{text[:most]}\n[{len(text) - most} more characters were left out.]"
    media = [piece for piece in answer.pieces if not isinstance(piece, str)]
    return Answer(text, False, answer.failed, [text, *media] if media else [])


_FOR_PLAIN_DATA = Writer()


def writer_for(declaration: object) -> Writer:
    """The writer for a tool's results. Only a function has a return annotation.

    It is never shared, as a writer keeps alive the classes that it has written.
    """
    return Writer(return_hint(declaration) if is_function(declaration) else Any)


def plain_data(value: object) -> Any:
    """`value` as dicts, lists and scalars."""
    return _FOR_PLAIN_DATA.write(value).data
