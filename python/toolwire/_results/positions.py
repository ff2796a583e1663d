"""A position in a result: the annotations that shape a value there, and those that only hide."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any

from toolwire._native import Form, Place, withholds
from toolwire._records.annotations import identity
from toolwire._records.pydantic import is_secret
from toolwire._results.marks import HIDDEN, Below, Marks

# Results may hold new classes without end.
_MOST_POSITIONS = 4096


class Positions:
    """The positions of one writer. Equal ones are shared, so a recursive type has finitely many."""

    def __init__(self, form_of: Callable[["Position", type], Form]) -> None:
        self.form_of = form_of
        self._known: dict[Hashable, Position] = {}

    def get(self, declared: Iterable[Any], found: Iterable[Any], is_validated: bool) -> "Position":
        shaping = {identity(each): each for each in declared}
        hiding = {each if type(each) is Below else identity(each): each for each in found}
        key = (tuple(shaping), frozenset(hiding), is_validated)
        position = self._known.get(key)
        if position is None:
            if len(self._known) >= _MOST_POSITIONS:
                self._known.clear()
            marks = Marks([*shaping.values()]), Marks([*hiding.values()])
            position = self._known[key] = Position(self, *marks, is_validated)
        return position


class Position:
    """One position, and the way to those below it.

    Attributes:
        declared: What the handler's annotation says here. It decides what is shown.
        found: What the classes of the values on the way here say. It only hides.
        is_validated: True inside something that Pydantic has validated already.
        places: The native places that write values here by one of Pydantic's core schemas.
    """

    def __init__(
        self, shared: Positions, declared: Marks, found: Marks, is_validated: bool
    ) -> None:
        self._shared = shared
        self.declared = declared
        self.found = found
        self.is_validated = is_validated
        self.hidden = declared.hidden or found.hidden
        self.has_rules = declared.has_rules and not is_validated
        self.masks = any(map(is_secret, declared.classes))
        self.places: dict[Hashable, Place] = {}
        self._below: dict[tuple[object, object], Position] = {}

    def form(self, kind: type) -> Form:
        """How an instance of `kind` is written here."""
        return self._shared.form_of(self, kind)

    @cached_property
    def place(self) -> Place:
        """The position as the native passes know it."""
        has_numbers = not {int, float}.isdisjoint(self.declared.classes)
        return Place(
            self.form,
            passes_scalars=not (self.masks or self.has_rules),
            has_own_rules=self.has_rules or has_numbers,
        )

    @property
    def unless_hidden(self) -> Place | None:
        return None if self.hidden else self.place

    def withholds(self, value: object) -> bool:
        """Whether writing `value` here leaves out something hidden, or media."""
        return self.hidden or withholds(self.place, value)

    def at(self, declared: Iterable[Any], found: Iterable[Any] = ()) -> "Position":
        return self._shared.get(declared, found, self.is_validated)

    @cached_property
    def plain(self) -> "Position":
        """Where no annotation says anything."""
        return self._shared.get((), (), True)

    @cached_property
    def undeclared(self) -> "Position":
        """This position, with an annotation that only hides."""
        return self.at((), [*self.declared.annotations, *self.found.annotations])

    def validated(self, is_validated: bool, found: Iterable[Any] = ()) -> "Position":
        found = [*self.found.annotations, *found]
        return self._shared.get(self.declared.annotations, found, is_validated)

    def adding(self, *found: Any) -> "Position":
        """This position, where more annotations hide."""
        return self.validated(self.is_validated, found)

    def as_record(self, cls: Any, kind: type) -> "Position":
        """For an instance of `kind` that is written with the fields of `cls`."""
        # The annotation may give the class type arguments.
        spellings = [record.owner for record in self.declared.records if record.cls is cls]
        position = self.at(spellings or [cls], self.found.annotations)
        return position if kind is cls else position.adding(kind)

    def item(self, index: int | None = None) -> "Position":
        """The item at `index`, or any past those that a tuple names."""
        return self.at(self.declared.item(index), self.found.item(index))

    @cached_property
    def first_items(self) -> "list[Position]":
        """The items that a tuple says something about."""
        count = max(map(len, self.declared.tuples + self.found.tuples), default=0)
        return list(map(self.item, range(count)))

    def field(self, key: str | None) -> "Position":
        """A value of a mapping that keeps its keys."""
        return self.at(self.declared.value(), self.declared.field(key) + self.found.field(key))

    @cached_property
    def entries(self) -> "dict[str | None, Position]":
        """`field` for each key that an annotation names, and under None for any other."""
        return {key: self.field(key) for key in (None, *self.declared.keys(), *self.found.keys())}

    def entry(self, key: Any) -> "Position":
        return self.entries.get(key) or self.entries[None]

    def attribute(self, name: str) -> "Position":
        """A field of the declared record. It is hidden if any of its names is."""
        fields = [f for record in self.declared.records for f in record.members if f.name == name]
        if not fields:
            return self.field(name)
        found = [HIDDEN for field in fields if field.sensitive]
        for key in set().union(*(field.names for field in fields)):
            found += self.found.field(key)
        return self.at([field.annotation for field in fields], found)

    def remembered(self, way: Callable[["Position", Any], "Position"], step: Any) -> "Position":
        """`way(self, step)`, for code that runs for each value."""
        if (way, step) not in self._below:
            self._below[way, step] = way(self, step)
        return self._below[way, step]


def fixed_place(form: Form) -> Place:
    """A place where any value has the same form."""
    return Place(lambda _kind: form, passes_scalars=False)
