"""The result rule: how an instance of each class is written at a position."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from enum import Enum
from functools import partial
from operator import attrgetter
from types import NoneType
from typing import Any

from typing_extensions import is_typeddict

from toolwire._native import Attribute, Form, Place, Placed
from toolwire._records import UNSTATED, Field, Record, is_record, is_subclass, record_of, rows
from toolwire._records.pydantic import is_polymorphic, is_pydantic, is_secret
from toolwire._results import media, models, sources, values
from toolwire._results.origins import PLAIN, traced
from toolwire._results.positions import Position, always, fixed_place
from toolwire._results.responses import Validation


def form_of(position: Position, kind: type) -> Form:
    """How an instance of `kind` is written at `position`."""
    return traced(_form, position, kind)


def _form(position: Position, kind: type) -> Form:
    if kind is Placed:
        return Form.PLACED
    if issubclass(kind, media.Media | media.Binary):
        return Form.attached(media.description)
    if kind is sources.Unlabelled:
        return Form.spelled(sources.Unlabelled.refuse, position.plain.place)
    if media.is_mcp_block(kind):
        return Form.spelled(media.from_mcp, position.plain.place)
    if rows.is_scalar_result(kind):
        return Form.converted(sources.scalars, position.place, withholds=always)
    if convert := values.table_conversion(kind, lambda name: position.item().entry(name).hidden):
        return Form.converted(convert, position.place)
    if position.has_rules:
        return Validation(position).form(kind)
    if position.is_in_model:
        if position.declared.serializes_as_any:
            return _form(position.undeclared, kind)
        if form := models.form_within(position, kind):
            return form
    elif position.declared.reshapes and kind is not NoneType and values.is_leaf(kind):
        return Validation(position).scalar_form
    if form := _leaf_form(position, kind):
        return form
    if rows.is_row(kind) and not position.declared.has_only_models:
        return Form.converted(partial(_row, position), position.place)
    # Pydantic writes a named tuple as an array.
    is_array = position.is_in_model and (position.declared.tuples or not position.declared.records)
    if values.is_sequence(kind) and not rows.is_row(kind) and (is_array or not is_record(kind)):
        return _sequence_form(position.adding(kind), kind)
    return _object_form(position, kind)


def _sequence_form(position: Position, kind: type) -> Form:
    declared = position.declared
    first = [each.unless_hidden for each in position.first_items]
    # A named tuple shows its fields and no others.
    is_full = declared.tuples and not declared.classes
    items = Form.items(first, None if is_full else position.item().unless_hidden)
    allows_items = declared.tuples or declared.has_sequence or object in declared.classes
    if allows_items or not declared.records or not issubclass(kind, Sequence):
        return items
    as_items = fixed_place(items)
    as_record = Place(partial(_object_form, position))

    def choose(value: Sequence[object]) -> Placed:
        """One record is declared. The sequence may hold several, or be one, or be its cells."""
        has_cells = any(isinstance(item, str | int | float) for item in value)
        has_fields = kind not in PLAIN and sources.fitting(value, declared.records)
        return Placed(value, as_record if has_cells or has_fields else as_items)

    return Form.converted(choose, position.plain.place)


def _leaf_form(position: Position, kind: type) -> Form | None:
    """The form of a value without parts. None for any other."""
    plain = position.plain.place
    classes = position.declared.classes
    is_declared = kind is NoneType or not set(classes).isdisjoint(kind.__mro__[:-1])
    if position.masks and not (is_declared or is_secret(kind)):
        return Form.converted(values.mask, plain, withholds=always)
    if issubclass(kind, Enum):
        return Form.converted(attrgetter("value"), position.place)
    if issubclass(kind, str | int | float | NoneType):
        return Form.SCALAR
    if is_subclass(kind, "msgspec", "UnsetType"):
        return Form.ABSENT
    if kind is date:
        return Form.DATE
    convert = values.number_conversion(kind, classes) or values.scalar_conversion(kind)
    return convert and Form.spelled(convert, plain)


def _row(position: Position, row: Any) -> Any:
    """A row of a query, with its columns by name.

    Where it is annotated as a tuple, its columns follow the annotation by position.
    """
    if not position.declared.records and (label := rows.untraced_label(row)):
        raise TypeError(
            f"the column {label!r} of a Bundle or an unpickled row may be made from a Sensitive "
            "one; name the fields to show in the return annotation"
        )
    if isinstance(row, Mapping) or not position.declared.has_sequence:
        named, marks = sources.named_cells(row)
        return Placed(named, position.adding(*marks).place if marks else position.place)
    names, cells, hidden = rows.columns_of(row)
    placed = [
        Placed(cell, position.at_index(index).unless_hidden) for index, cell in enumerate(cells)
    ]
    for index in hidden:
        placed[index] = Placed(None, None)
    is_named = None not in names and len(set(names)) == len(names)
    if is_named and not is_subclass(type(row), "sqlite3", "Row"):
        return Placed(dict(zip(names, placed, strict=True)), position.plain.place)
    return Placed(placed, position.plain.place)


def _object_form(position: Position, kind: type) -> Form:
    """The form of a record, a mapping or an object of an unknown class."""
    declared = position.declared
    if any(is_subclass(cls, "pydantic.v1", "BaseModel") for cls in declared.classes):
        return Form.refused(TypeError, "a result cannot be annotated with a model of Pydantic 1")
    by_class = declared.by_class
    base = next((cls for cls in kind.__mro__[:-1] if cls in (*by_class, *declared.classes)), None)
    if base in by_class:
        return _record_form(position, by_class[base], kind)
    is_mapping = issubclass(kind, Mapping) and not is_record(kind)
    is_allowed = base is not None or object in declared.classes
    is_allowed |= is_mapping and declared.has_mapping
    if not declared.records:
        if declared.has_sequence and not is_allowed:
            # One record in place of a list must not show more than an item would.
            return Form.converted(lambda value: value, position.item().place)
        return _own_form(position, kind)
    if base is not None and not is_mapping:
        return _own_form(position, kind)
    if len(declared.records) == 1 and not is_allowed:
        return _record_form(position, declared.records[0], kind)
    return Form.converted(_chooser(position, is_allowed), position.place)


def _chooser(position: Position, is_allowed: bool) -> Callable[[Any], Placed]:
    """A function that gives a value to the member of a union that it fits.

    `is_allowed` says that the union also takes the value as it is.
    """
    records = position.declared.records
    own = Place(partial(_own_form, position))
    by_pydantic = None
    if all(is_pydantic(record.cls) for record in records) and not position.declared.is_dto:
        owners = [record.owner for record in records]
        by_pydantic = Place(Validation(position.at(owners, position.found.annotations)).form)

    def choose(value: Any) -> Placed:
        fitting = sources.fitting(value, records)
        if position.is_in_model:
            # Pydantic has chosen already. What is still a dict is no model and no dataclass.
            dicts = [each for each in fitting or records if _is_whole_typed_dict(value, each)]
            if dicts or is_allowed:
                fitting = dicts
        if not fitting and is_allowed:
            return Placed(value, own)
        if by_pydantic:
            return Placed(value, by_pydantic)
        best, *others = fitting or records
        # The value may as well be meant as one of the others, so what they hide is hidden.
        chosen = position.at([best.owner], position.found.annotations)
        return Placed(value, chosen.adding(*(other.owner for other in others)).place)

    return choose


def _is_whole_typed_dict(value: object, record: Record) -> bool:
    names = {field.name for field in record.fields}
    return is_typeddict(record.cls) and isinstance(value, dict) and value.keys() <= names


def _own_form(position: Position, kind: type) -> Form:
    """The form of a value that no declared record shapes."""
    if record := record_of(kind):
        if is_pydantic(kind):
            position = position.in_model()  # It was validated when it was made.
        return _record_form(position.undeclared, record, kind)
    if not issubclass(kind, Mapping):
        if position.is_in_model:
            return models.spelled(position)
        # Its `repr` could hold anything.
        reason = f"a result of type {kind.__qualname__} cannot be written as JSON"
        return Form.refused(TypeError, reason)
    named = {key: each.unless_hidden for key, each in position.adding(kind).entries.items()}
    keys = models.key_place(position) if position.is_in_model else position.plain.place
    return Form.entries(keys, named, named.pop(None))


def _record_form(position: Position, record: Record, kind: type) -> Form:
    """The fields of `record` and no others, read from an instance of `kind`."""
    is_dto = position.declared.is_dto
    position = position.as_record(record.cls, kind)
    is_instance = record.cls in kind.__mro__
    if is_pydantic(record.cls) and not is_dto:
        if kind is not record.cls and is_instance and is_polymorphic(record.cls):
            return _own_form(position, kind)
        validation = Validation(position)
        if is_instance:
            return validation.instance_form(record, kind)
        return validation.form(kind)
    places = {field.name: position.attribute(field.name).unless_hidden for field in record.members}
    # An instance has its fields, and a DTO may lack any.
    required = []
    if not (is_instance or is_dto):
        required = [each for each in record.fields if places.get(each.name) and not each.optional]
    if issubclass(kind, Mapping) and not is_instance:
        return _keys_form(position, record, places, required)
    actual = record_of(kind) if is_instance else None
    # The only computed field here is a Struct's tag. No instance holds it, so the class is read.
    shown = [
        Attribute(tag.key, "__class__", _constant(tag.default, position), False)
        for tag in (actual or record).computed
    ]
    for field in record.fields:
        if place := places.get(field.name):
            shown.append(Attribute(field.key, field.name, place, field in required))
    return Form.fields(shown, withholds=actual is None or len(shown) < len(actual.members))


def _keys_form(
    position: Position, record: Record, places: dict[str, Place | None], required: list[Field]
) -> Form:
    """The form of a mapping that holds the fields of `record`, under any of their names."""
    named: dict[Any, Place | None] = {}
    rest = None
    if (extra := position.extra_of(record)) is not UNSTATED:
        named = {key: None for key, each in position.entries.items() if each.hidden}
        rest = position.at([extra], position.found.field(None)).unless_hidden
    for field in record.members:
        named |= dict.fromkeys(field.names, places[field.name])
    keys = [(field.name, *field.names) for field in required]
    return Form.entries(position.plain.place, named, rest, keys)


def _constant(value: object, position: Position) -> Place:
    form = Form.spelled(lambda _value: value, position.plain.place)
    return Place(lambda _kind: form, has_own_rules=True)
