"""The form of each class at a place that annotations describe."""

from collections.abc import Iterable, Mapping
from datetime import date
from enum import Enum
from functools import partial
from operator import attrgetter
from sys import modules
from types import NoneType
from typing import Any

from toolwire._records import is_subclass
from toolwire._results import forms, media, rows, sources, values
from toolwire._results.core_schemas import has_own_rules, is_pydantic
from toolwire._results.forms import Form, Place, Placed
from toolwire._results.marks import Marks, marks_of
from toolwire._results.records import record_fields
from toolwire._results.redact import always, holds_hidden, never, redact


def place_of(marks: Marks) -> Place:
    if marks.place is None:
        masks = not marks.only_hides and any(map(values.is_secret, marks.classes))
        marks.place = Place(partial(_form, marks), masks=masks)
    place: Place = marks.place
    return place


def unless_hidden(marks: Marks) -> Place | None:
    return None if marks.hidden else place_of(marks)


def without_marked(value: Any, marks: Marks) -> Any:
    """`value` itself if the marks hide nothing in it; else a copy without what they hide."""
    return None if marks.hidden else redact(value, place_of(marks))


def _form(marks: Marks, kind: type) -> Form:
    if (form := _declared_form(marks, kind) or _leaf_form(kind)) is not None:
        return form
    here = place_of(marks)
    if issubclass(kind, Enum):
        return forms.converted(attrgetter("value"), here)
    if convert := values.table_conversion(
        kind, {key for key in marks.element.keys if marks.element.field(key).hidden}
    ):
        return forms.converted(convert, here)
    if rows.is_row(kind):
        return _row_form(marks, kind)
    if rows.is_scalar_result(kind):
        return forms.converted(rows.visible_scalars, forms.place_with(_items_form(marks)), always)
    if record_fields(kind) is None:
        if issubclass(kind, Mapping):
            return _mapping_form(marks.with_hints(kind))
        if values.is_sequence(kind):
            return _items_form(marks.with_hints(kind))
    match marks.classes_for(kind):
        case [shape]:
            return _record_form(marks, kind, shape)
        case []:
            return forms.converted(
                forms.Refusal(f"a result of type {kind.__qualname__} cannot be written as JSON"),
                here,
            )
        case shapes:
            options = [
                (shape, Place(partial(_record_form, marks, shape=shape))) for shape in shapes
            ]
            return forms.converted(partial(_first_fit, options), here, always)


def _declared_form(marks: Marks, kind: type) -> Form | None:
    """For a value that stands in for the declared class: a string for a secret, a `Decimal` for a
    float.
    """
    if marks.only_hides or kind in (NoneType, Placed):
        return None
    if (
        place_of(marks).masks
        and not values.is_secret(kind)
        and not set(marks.classes) & set(kind.__mro__[:-1])
    ):
        return forms.converted(values.mask, PLAIN, always)
    convert = values.number_conversion(kind, marks.classes)
    return convert and forms.converted(convert, PLAIN, never)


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


def _container(form: Form, below: Iterable[Place | None]) -> Form:
    """The native check takes every scalar as shown, so a container that may mask one is checked in
    Python.
    """
    if not any(place is not None and place.masks for place in below):
        return form
    inner = forms.place_with(form)
    return forms.converted(lambda value: value, inner, partial(holds_hidden, place=inner))


def _items_form(marks: Marks) -> Form:
    form = forms.items(unless_hidden(marks.element), map(unless_hidden, marks.positions))
    return _container(form, [form.rest, *form.positions])


def _mapping_form(marks: Marks) -> Form:
    named = {key: unless_hidden(marks.field(key)) for key in marks.keys}
    rest = unless_hidden(marks.element)
    form = _container(forms.entries(named, rest, PLAIN), [rest, *named.values()])
    if marks.only_hides or not any(map(is_pydantic, marks.shapes)):
        return form
    from toolwire._results.mappings import with_rules

    return with_rules(form, marks, place_of)


def _record_form(marks: Marks, kind: type, shape: type) -> Form:
    """The fields of the class `shape`, read from an instance of `kind`.

    What either class hides is hidden.
    """
    is_foreign = shape not in kind.__mro__
    if (
        is_subclass(shape, "pydantic", "BaseModel")
        or has_own_rules(shape)
        or (is_foreign and is_pydantic(shape))
    ):
        from toolwire._results.models import model_form

        return model_form(marks, kind, shape, place_of)
    marks, fields = marks.as_record(shape, kind), record_fields(shape) or ()
    listed = [
        forms.shown(field.key, field.name, place, is_needed=is_foreign and field.is_required)
        for field in fields
        if (place := unless_hidden(marks.field(field.name))) is not None
    ]
    withholds = (
        is_foreign or len(record_fields(kind) or ()) > len(fields) or len(listed) < len(fields)
    )
    unset = getattr(modules.get("msgspec"), "UNSET", NotImplemented)
    form = forms.fields(
        [*_tag(shape if is_foreign else kind), *listed], withholds=withholds, absent=unset
    )
    return _container(form, [field.place for field in listed])


def _tag(owner: Any) -> list[forms.Shown]:
    """A Struct's tag is no attribute of an instance, so `__class__` is read and the tag is written
    for it.
    """
    if (
        not is_subclass(owner, "msgspec", "Struct")
        or (config := owner.__struct_config__).tag is None
    ):
        return []
    form = forms.converted(lambda _class: config.tag, PLAIN, never)
    return [forms.shown(config.tag_field, "__class__", Place(lambda _kind: form, is_in_model=True))]


def _first_fit(options: list[tuple[type, Place]], value: Any) -> Placed:
    """Of the classes of a union, the first whose fields the value has."""
    for shape, place in options:
        if sources.fits(value, shape):
            return Placed(value, place)
    names = " or ".join(shape.__qualname__ for shape, _ in options)
    raise TypeError(f"a result of type {type(value).__qualname__} lacks the fields of {names}")


def _row_form(marks: Marks, kind: type) -> Form:
    shapes = [] if issubclass(kind, Mapping) else marks.classes_for(kind)
    is_listed = not (shapes or issubclass(kind, Mapping)) and any(
        each in (tuple, list) for each in marks.classes
    )
    if is_listed and is_subclass(kind, "sqlite3", "Row"):
        return _items_form(marks)
    here = place_of(marks)
    if shapes:
        shaped = partial(_shaped_row, shapes)
        return forms.converted(
            shaped, here, lambda row: len(own := shaped(row)) < len(row) or holds_hidden(own, here)
        )
    return forms.converted(
        partial(_whole_row, marks, is_listed), here, partial(_withholds_columns, marks)
    )


def _withholds_columns(marks: Marks, row: Any) -> bool:
    names, cells, hidden = rows.columns_of(row)
    below = [(cell, marks.item(index)) for index, cell in enumerate(cells)]
    if hidden or any(own.hidden or holds_hidden(cell, place_of(own)) for cell, own in below):
        return True
    return bool(marks.keys) and holds_hidden(dict(zip(names, cells, strict=True)), place_of(marks))


def _whole_row(marks: Marks, is_listed: bool, row: Any) -> Any:
    """The columns by their names.

    Where those are not distinct, a row that is annotated as a tuple is one.
    """
    columns = rows.columns_of(row)
    names, cells, hidden = columns
    is_ambiguous = None in names or len(set(names)) < len(names)
    if is_ambiguous and not is_listed:
        for position in set(range(len(names))) - hidden:
            columns.position(names[position])
    if not (marks.positions or (is_ambiguous and is_listed)):
        return {
            name: cell
            for index, (name, cell) in enumerate(zip(names, cells, strict=True))
            if index not in hidden
        }
    shown = [
        index for index in range(len(cells)) if index not in hidden and not marks.item(index).hidden
    ]
    placed = [Placed(cells[index], place_of(marks.item(index))) for index in shown]
    if is_ambiguous and is_listed:
        return Placed(placed, PLAIN)
    return {names[index]: cell for index, cell in zip(shown, placed, strict=True)}


def _shaped_row(shapes: list[type], row: Any) -> dict[str, Any]:
    """The columns that the first class that fits has fields for."""
    shape = next((shape for shape in shapes if sources.fits(row, shape)), None)
    if shape is None:
        raise TypeError(f"a row in the result lacks the fields of {shapes[0].__qualname__}")
    found = ((field.key, sources.read(row, field)) for field in record_fields(shape) or ())
    return {
        key: cell
        for key, cell in found
        if cell is not sources.ABSENT and cell is not sources.HIDDEN
    }


PLAIN = place_of(marks_of([]))
"""A place that no annotation describes."""
