"""What annotations say about each place of a value: whether it is hidden, and which classes belong
there.
"""

from collections.abc import Awaitable, Coroutine, Iterable, Mapping
from functools import cached_property
from types import UnionType
from typing import Any, NamedTuple, TypeVar, Union, get_args, get_origin

from toolwire._cache import Cache
from toolwire._records import attribute_of
from toolwire._records.annotations import is_subclass, options_of, unwrap
from toolwire._records.sqlalchemy import is_table
from toolwire._results.records import record_fields
from toolwire._tags import Create, Sensitive, Serial, Update, has_tag

_known: "Cache[Marks]" = Cache(8192)


class AsWritten:
    """In a union: the data is serialized already, so the other members hide fields and change
    nothing else.
    """


class Renamed(NamedTuple):
    """In place of an annotation: the field `name` has these marks too."""

    name: str
    marks: "Marks"


def marks_of(
    annotations: Iterable[Any],
    *,
    hidden: bool = False,
    inbound: bool = False,
    lead: "Marks | None" = None,
) -> "Marks":
    """Equal annotations share their marks, so a recursive type has finitely many."""
    distinct = {id(each): each for each in annotations}
    key = (tuple(distinct), hidden, inbound, lead)
    return _known.get(key) or _known.keep(
        key, Marks(list(distinct.values()), hidden, inbound, lead)
    )


class Marks:
    """What some annotations say about one place. In a union, one member's mark is enough.

    `Sensitive` hides a place; in arguments (`inbound`), `Serial` does too. Places below are read on
    demand.

    Every annotation may hide. Those of `lead` alone choose the class that a value is written as, if
    they name one: the class of a value that was found must not widen what the handler's annotation
    shows.
    """

    def __init__(
        self, annotations: list[Any], hidden: bool, inbound: bool, lead: "Marks | None"
    ) -> None:
        self.hidden = hidden
        self.only_hides = inbound
        """True if no value here is to be masked or converted."""
        self.place: Any = None
        """The compiled place, kept here for `places`."""
        self._inbound = inbound
        self._annotations = annotations
        self._lead = lead
        self._records: list[Any] = []
        self._classes: list[type] = []
        self._elements: list[Any] = []
        self._positions: list[list[Any]] = []
        self._fields: dict[str, list[Any]] = {}
        self._hidden_keys: set[str | int] = set()
        seen: list[Any] = []
        for annotation in annotations:
            self._read(annotation, seen)

    @property
    def keys(self) -> list[str]:
        """Each name that some record has for a field here."""
        return list(self._fields)

    @cached_property
    def element(self) -> "Marks":
        """The marks of an item of a collection, or a value of a mapping."""
        return marks_of(
            self._elements, inbound=self._inbound, lead=self._lead and self._lead.element
        )

    @cached_property
    def positions(self) -> "list[Marks]":
        """The marks of the first items, where a tuple says what stands at each position."""
        lead = self._lead
        return [
            self._below(own, index, lead and lead.item(index))
            for index, own in enumerate(self._positions)
        ]

    def item(self, index: int) -> "Marks":
        return (
            self.positions[index]
            if -len(self.positions) <= index < len(self.positions)
            else self.element
        )

    def field(self, key: str) -> "Marks":
        if key not in self._fields:
            return self.element
        return self._below(self._fields[key], key, self._lead and self._lead.field(key))

    def _below(self, annotations: list[Any], key: str | int, lead: "Marks | None") -> "Marks":
        hidden = key in self._hidden_keys
        return marks_of(
            annotations + self._elements, hidden=hidden, inbound=self._inbound, lead=lead
        )

    def with_hints(self, *hints: Any) -> "Marks":
        """These marks and, say, those of the class of the value that was found here."""
        return marks_of(
            [*self._annotations, *hints], inbound=self._inbound, lead=self._lead or self
        )

    def as_record(self, shape: type, kind: type) -> "Marks":
        """The marks of an instance of `kind` that is written with the fields of `shape`."""
        lead = marks_of(self.spellings_of(shape))
        return marks_of([*self._annotations, shape, kind], inbound=self._inbound, lead=lead)

    def spellings_of(self, shape: type) -> list[Any]:
        """`shape` as it is annotated here, with its type arguments."""
        return [each for each in self._shaping._records if (get_origin(each) or each) is shape] or [
            shape
        ]

    @property
    def _shaping(self) -> "Marks":
        return self._lead if self._lead and self._lead._records else self

    @cached_property
    def classes(self) -> list[type]:
        """The classes that a value here is said to have. `object` stands for any."""
        return (
            self._lead._classes
            if self._lead and set(self._lead._classes) - {object}
            else self._classes
        )

    @cached_property
    def shapes(self) -> list[type]:
        """The record classes that are named here."""
        return list(dict.fromkeys(each for each in self._shaping._classes if record_fields(each)))

    def classes_for(self, kind: type) -> list[type]:
        """The record classes whose fields an instance of `kind` may be written with."""
        base = next((base for base in kind.__mro__ if base in self._shaping._classes), None)
        if base is not None and record_fields(base):
            return [base]
        return (self.shapes if base is None else []) or (
            [] if record_fields(kind) is None else [kind]
        )

    @cached_property
    def hides_below(self) -> bool:
        """Whether the annotations hide anything, here or at any depth."""
        pending, seen = [self], {self}
        while pending:
            marks = pending.pop()
            if marks.hidden:
                return True
            below = {marks.element, *marks.positions, *map(marks.field, marks.keys)} - seen
            pending += below
            seen |= below
        return False

    def _read(self, annotation: Any, seen: list[Any]) -> None:
        if type(annotation) is Renamed:
            self._fields.setdefault(annotation.name, []).extend(annotation.marks._annotations)
            self._hidden_keys |= {annotation.name} if annotation.marks.hidden else set()
            return
        bare, metadata = unwrap(annotation)
        self.hidden |= has_tag(metadata, Sensitive) or (self._inbound and has_tag(metadata, Serial))
        if bare in seen:
            return
        seen.append(bare)
        origin, arguments = get_origin(bare), get_args(bare)
        if isinstance(bare, TypeVar):
            origin, arguments = Union, options_of(bare)
        if origin in (Union, UnionType, Awaitable, Coroutine, Create, Update):
            for member in arguments:
                self._read(member, seen)
        elif bare is AsWritten:
            self.only_hides = True
            self._elements.append(AsWritten)
        elif bare is Any or any(
            is_subclass(type(item), "pydantic", "SerializeAsAny") for item in metadata
        ):
            self._classes.append(object)
            if bare is not Any:
                self._read_fields(bare)
        elif isinstance(owner := origin or bare, type) or is_table(bare):
            self._classes += [owner] if isinstance(owner, type) else []
            self._records += [bare] if isinstance(owner, type) and record_fields(bare) else []
            if is_subclass(bare, "pydantic", "RootModel"):
                self._read((record_fields(bare) or ())[0].annotation, seen)
            elif record_fields(bare) is not None:
                self._read_fields(bare)
            elif origin is tuple and ... not in arguments:
                self._add_positions(arguments)
            else:
                # A container class may have its item types in a generic base.
                bases = [
                    base for each in owner.__mro__ for base in vars(each).get("__orig_bases__", ())
                ]
                filled = [
                    own
                    for base in bases
                    if not getattr(base, "__parameters__", ())
                    for own in get_args(base)
                ]
                if (
                    issubclass(owner, Mapping)
                    and len(arguments) == 2
                    and arguments[0] in (str, int)
                ):
                    arguments = arguments[
                        1:
                    ]  # Such a key hides nothing, and says nothing of the values.
                self._elements += [*arguments, *(own for own in filled if own is not Any)]

    def _read_fields(self, owner: Any) -> None:
        fields = record_fields(owner) or ()
        for name in getattr(getattr(owner, "__mapper__", None), "attrs", {}).keys():  # noqa: SIM118
            if attribute_of(owner, name).sensitive:
                self._fields.setdefault(name, [])
                self._hidden_keys.add(name)
        is_tuple = isinstance(kind := get_origin(owner) or owner, type) and issubclass(kind, tuple)
        if is_tuple:
            self._add_positions([field.annotation for field in fields])
        for index, field in enumerate(fields):
            keys = field.names
            for key in keys:
                self._fields.setdefault(key, []).append(field.annotation)
            if field.sensitive or (self._inbound and field.serial):
                self._hidden_keys |= {*keys, index} if is_tuple else keys

    def _add_positions(self, annotations: Iterable[Any]) -> None:
        for index, annotation in enumerate(annotations):
            if index == len(self._positions):
                self._positions.append([])
            self._positions[index].append(annotation)
