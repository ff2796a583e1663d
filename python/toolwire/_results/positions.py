"""A position in a result: the annotations that shape a value there, and those that only hide."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from typing_extensions import is_typeddict

from toolwire._native import Form, Place, withholds
from toolwire._records import UNSTATED, Record
from toolwire._records.annotations import identity, members_of, origin_of
from toolwire._records.pydantic import is_secret
from toolwire._results.marks import HIDDEN, Below, Marks

T = TypeVar("T")

# Results may hold new classes without end.
_MOST_POSITIONS = 4096


class InModel(NamedTuple):
    """What holds within something that Pydantic has validated."""

    traced: frozenset[tuple[type, Hashable]] = frozenset()
    """The marks that some instance of each class has from its origin."""
    settings: frozenset[tuple[str, Any]] = frozenset()
    """Those of the nearest model that say how to write JSON."""
    is_open: bool = False
    """True if the nearest model takes further keys, as a TypedDict in it then does."""
    by_alias: bool = True


class Positions:
    """The positions of one writer. Equal ones are shared, so a recursive type has finitely many."""

    def __init__(self, form_of: Callable[["Position", type], Form]) -> None:
        self.form_of = form_of
        self._known: dict[Hashable, Position] = {}

    def get(
        self, declared: Iterable[Any], found: Iterable[Any] = (), model: InModel | None = None
    ) -> "Position":
        shaping = {identity(each): each for each in declared}
        hiding = {each if type(each) is Below else identity(each): each for each in found}
        key = (tuple(shaping), frozenset(hiding), model)
        position = self._known.get(key)
        if position is None:
            if len(self._known) >= _MOST_POSITIONS:
                self._known.clear()
            position = Position(self, [*shaping.values()], [*hiding.values()], model)
            self._known[key] = position
        return position


class Position:
    """One position, and the way to those below it.

    Attributes:
        declared: What the handler's annotation says here. It decides what is shown.
        found: What the classes of the values on the way here say. It only hides.
        is_in_model: True inside something that Pydantic has validated.
    """

    def __init__(
        self, shared: Positions, declared: list[Any], found: list[Any], model: InModel | None
    ) -> None:
        self._shared = shared
        self.is_in_model = model is not None
        self.model = model or InModel()
        self.declared = Marks(declared)
        self.found = Marks(found)
        self.hidden = self.declared.hidden or self.found.hidden
        self.has_rules = self.declared.has_rules and not self.is_in_model
        self.masks = any(map(is_secret, self.declared.classes))
        self._remembered: dict[Hashable, Any] = {}

    @cached_property
    def place(self) -> Place:
        """The position as the native passes know it."""
        has_numbers = not {int, float}.isdisjoint(self.declared.classes)
        return Place(
            partial(self._shared.form_of, self),
            passes_scalars=not (self.masks or self.has_rules or self.declared.reshapes),
            has_own_rules=self.has_rules or has_numbers or self.is_in_model,
        )

    @property
    def unless_hidden(self) -> Place | None:
        return None if self.hidden else self.place

    def withholds(self, value: object) -> bool:
        """Whether writing `value` here leaves out something hidden, or media."""
        return self.hidden or withholds(self.place, value)

    def at(self, declared: Iterable[Any], found: Iterable[Any] = ()) -> "Position":
        return self._shared.get(declared, found, self.model if self.is_in_model else None)

    @cached_property
    def plain(self) -> "Position":
        """Where no annotation says anything."""
        return self._shared.get(())

    @cached_property
    def undeclared(self) -> "Position":
        """This position, with an annotation that only hides."""
        return self.at((), [*self.declared.annotations, *self.found.annotations])

    def in_model(self, **changes: Any) -> "Position":
        """This position inside what Pydantic has validated."""
        model = self.model._replace(**changes)
        return self._shared.get(self.declared.annotations, self.found.annotations, model)

    def adding(self, *found: Any) -> "Position":
        """This position, where more annotations hide."""
        return self.at(self.declared.annotations, [*self.found.annotations, *found])

    def as_record(self, cls: Any, kind: type) -> "Position":
        """For an instance of `kind` that is written with the fields of `cls`."""
        # The annotation may give the class type arguments.
        spellings = [record.owner for record in self.declared.records if record.cls is cls]
        found = [member for each in self.found.annotations for member in _narrowed(each, kind)]
        position = self.at(spellings or [cls], found)
        return position if kind is cls else position.adding(kind)

    def item(self, index: int | None = None) -> "Position":
        """The item at `index`, or any past those that a tuple names."""
        return self.at(self.declared.item(index), self.found.item(index))

    @cached_property
    def first_items(self) -> "list[Position]":
        """The items that a tuple says something about."""
        count = max(map(len, self.declared.tuples + self.found.tuples), default=0)
        return list(map(self.item, range(count)))

    def at_index(self, index: int) -> "Position":
        first = self.first_items
        return first[index] if index < len(first) else self.remembered(Position.item, None)

    def field(self, key: str | None) -> "Position":
        """A value of a mapping that keeps its keys."""
        return self.at(self.declared.value(), self.declared.field(key) + self.found.field(key))

    @cached_property
    def entries(self) -> "dict[str | None, Position]":
        """`field` for each key that an annotation names, and under None for any other."""
        return {key: self.field(key) for key in (None, *self.declared.keys(), *self.found.keys())}

    def entry(self, key: Any) -> "Position":
        return self.entries.get(key) or self.entries[None]

    def attribute(self, name: str | None) -> "Position":
        """A field of the declared record. It is hidden if any of its names is."""
        fields = [f for record in self.declared.records for f in record.members if f.name == name]
        if not fields:
            return self.field(name)
        found = [HIDDEN for field in fields if field.sensitive]
        for key in set().union(*(field.names for field in fields)):
            found += self.found.field(key)
        return self.at([field.annotation for field in fields], found)

    def extra_of(self, record: Record) -> object:
        """The annotation of the further keys that a record shows here, or UNSTATED."""
        if record.extra is UNSTATED and self.model.is_open and is_typeddict(record.cls):
            return Any
        return record.extra

    def remembered(self, compute: Callable[["Position", Any], T], argument: object) -> T:
        """`compute(self, argument)`, for code that runs for each value."""
        key = (compute, argument)
        if key not in self._remembered:
            if len(self._remembered) >= _MOST_POSITIONS:
                self._remembered.clear()
            self._remembered[key] = compute(self, argument)
        return self._remembered[key]  # type: ignore[no-any-return]


def _narrowed(annotation: object, kind: type) -> list[object]:
    """Of a union, only the members that an instance of `kind` belongs to, if there are any."""
    if type(annotation) is Below:
        return [annotation]
    own = [bare for bare, _ in members_of(annotation) if origin_of(bare) in kind.__mro__[:-1]]
    return own or [annotation]


def fixed_place(form: Form) -> Place:
    """A place where any value has the same form."""
    return Place(lambda _kind: form, passes_scalars=False)


def always(_value: object) -> bool:
    return True
