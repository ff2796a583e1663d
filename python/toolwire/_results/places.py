"""The form of each class at a place that annotations describe."""

from collections.abc import Mapping
from datetime import date
from enum import Enum
from functools import partial
from operator import attrgetter
from sys import modules
from types import NoneType
from typing import Any

from toolwire._declarations import is_subclass
from toolwire._results import forms, media, values
from toolwire._results.forms import Form, Place, Placed
from toolwire._results.marks import Marks, marks_of
from toolwire._results.records import RecordField, is_row, record_fields, visible_columns
from toolwire._results.redact import always, holds_hidden, never, redact


def place_of(marks: Marks) -> Place:
    if marks.place is None:
        marks.place = Place(partial(_form, marks))
    place: Place = marks.place
    return place


def unless_hidden(marks: Marks) -> Place | None:
    return None if marks.hidden else place_of(marks)


def without_marked(value: Any, marks: Marks) -> Any:
    """`value` itself if the marks hide nothing in it; else a copy without what they hide."""
    return None if marks.hidden else redact(value, place_of(marks))


def _form(marks: Marks, kind: type) -> Form:
    if (form := _leaf_form(kind)) is not None:
        return form
    here = place_of(marks)
    if issubclass(kind, Enum):
        return forms.converted(attrgetter("value"), here)
    if convert := values.table_conversion(kind):
        return forms.converted(convert, here)
    if is_row(kind):
        return forms.converted(partial(_row, marks), here, partial(_withholds_columns, marks))
    if record_fields(kind) is None:
        own = marks.with_class(kind)
        if issubclass(kind, Mapping):
            named = {key: unless_hidden(own.field(key)) for key in own.keys}
            return forms.entries(named, unless_hidden(own.element), PLAIN)
        if values.is_sequence(kind):
            return forms.items(unless_hidden(own.element), map(unless_hidden, own.positions))
    match marks.classes_for(kind):
        case [shape]:
            return _record_form(marks, kind, shape)
        case []:
            return forms.converted(
                forms.Refusal(f"a result of type {kind.__qualname__} cannot be written as JSON"), here
            )
        case shapes:
            options = [(shape, Place(partial(_record_form, marks, shape=shape))) for shape in shapes]
            return forms.converted(partial(_first_fit, options), here, always)


def _leaf_form(kind: type) -> Form | None:
    if kind is Placed:
        return forms.PLACED
    if kind is date:
        return forms.DATE
    if issubclass(kind, media.Media | media.Binary):
        return forms.attached(media.description)
    if media.is_mcp_block(kind):
        return forms.converted(media.from_mcp, PLAIN, never)
    if issubclass(kind, Enum):
        return None
    if issubclass(kind, str | int | float | NoneType):
        return forms.SCALAR
    convert = values.scalar_conversion(kind)
    return convert and forms.converted(convert, PLAIN, never)


def _record_form(marks: Marks, kind: type, shape: type) -> Form:
    """The fields of the class `shape`, read from an instance of `kind`. What either class hides is hidden."""
    marks = marks.with_class(shape).with_class(kind)
    if is_subclass(shape, "pydantic", "BaseModel"):
        from toolwire._results.models import model_form

        return model_form(marks, kind, shape, place_of)
    fields = record_fields(shape) or ()
    is_foreign = shape not in kind.__mro__
    listed = [
        forms.shown(field.key, field.name, place, is_needed=is_foreign and field.is_required)
        for field in fields
        if (place := unless_hidden(marks.field(field.name))) is not None
    ]
    has_more = is_foreign or len(record_fields(kind) or ()) > len(fields)
    unset = getattr(modules.get("msgspec"), "UNSET", NotImplemented)
    return forms.fields(listed, withholds=has_more or len(listed) < len(fields), absent=unset)


def _fits(value: Any, fields: tuple[RecordField, ...]) -> bool:
    return all(field.is_held_by(value) for field in fields if field.is_required and not field.sensitive)


def _first_fit(options: list[tuple[type, Place]], value: Any) -> Placed:
    """Of the classes of a union, the first whose fields the value has."""
    for shape, place in options:
        if _fits(value, record_fields(shape) or ()):
            return Placed(value, place)
    names = " or ".join(shape.__qualname__ for shape, _ in options)
    raise TypeError(f"a result of type {type(value).__qualname__} lacks the fields of {names}")


def _row(marks: Marks, row: Any) -> dict[str, Any]:
    columns = visible_columns(row)
    if isinstance(row, Mapping) or not (shapes := marks.classes_for(type(row))):
        return columns
    fields = next((own for shape in shapes if _fits(row, own := record_fields(shape) or ())), None)
    if fields is None:
        raise TypeError(f"a row in the result lacks the fields of {shapes[0].__qualname__}")
    named = [(field, field.name if field.name in columns else field.alias) for field in fields]
    return {field.key: columns[name] for field, name in named if name in columns}


def _withholds_columns(marks: Marks, row: Any) -> bool:
    shown = _row(marks, row)
    return len(shown) < len(row) or holds_hidden(shown, place_of(marks))


PLAIN = place_of(marks_of([]))
"""A place that no annotation describes."""
