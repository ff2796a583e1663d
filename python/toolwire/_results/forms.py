"""How the instances of one class are written at one place of a result.

The native writer reads these by position.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from toolwire import _native

_MOST_CLASSES = 256

Form = tuple[Any, ...]
SCALAR: Form = (0,)
"""A `str`, `int`, `float`, `bool` or `None`, or an instance of a subclass."""
DATE: Form = (1,)
PLACED: Form = (6,)


class Place(_native.Place):
    """One position in a result. It compiles a form for each class that turns up there, once."""

    __slots__ = ("_compile", "is_in_model", "masks")
    is_in_model: bool
    """True if a Pydantic model's schema says how a value is written here."""
    masks: bool
    """True if a secret type is declared here, so that a plain value is written as the mask."""
    _compile: Callable[[type], Form]

    def __new__(
        cls,
        compile: Callable[[type], Form],
        passes_scalars: bool = True,
        is_in_model: bool = False,
        masks: bool = False,
    ) -> Self:
        self = super().__new__(cls, passes_scalars and not masks)
        self._compile = compile
        self.is_in_model = is_in_model
        self.masks = masks
        return self

    def __init__(self, *_arguments: object, **_options: object) -> None: ...

    def __missing__(self, kind: type) -> Form:
        if len(self) >= _MOST_CLASSES:
            self.clear()
        return self.setdefault(kind, self._compile(kind))  # type: ignore[no-any-return]


def place_with(form: Form) -> Place:
    """A place for values whose form is settled."""
    return Place(lambda _kind: form)


class Placed(NamedTuple):
    """What a conversion gives for a value that belongs to another place than its own."""

    value: Any
    place: Place


class Items(NamedTuple):
    """An array. Here and in `Entries`, a place that is None is hidden."""

    tag: int
    positions: tuple[Place | None, ...]
    rest: Place | None


class Entries(NamedTuple):
    """An object, from a mapping."""

    tag: int
    named: dict[Any, Place | None]
    rest: Place | None
    keys: Place


class Shown(NamedTuple):
    """One attribute of a record."""

    spelling: str
    """The key and its colon, as JSON text."""
    name: str
    place: Place
    is_needed: bool
    """True if an object without this attribute is an error."""
    key: str


class Fields(NamedTuple):
    """An object, from attributes. A hidden field is not listed, so it is never read."""

    tag: int
    shown: tuple[Shown, ...]
    absent: object
    """A sentinel, such as msgspec's `UNSET`. A field that holds it is left out."""
    withholds: bool
    """True if the object has fields that are not shown."""


class Converted(NamedTuple):
    """Whatever `convert` makes of the value, written at `place`."""

    tag: int
    convert: Callable[[Any], Any]
    place: Place
    withholds: Callable[[Any], bool] | None
    """Says whether the conversion leaves out something hidden. None if it never does."""


class Attached(NamedTuple):
    """Media. `describe` gives its type, its data, and the JSON text that stands in its place."""

    tag: int
    describe: Callable[[Any], tuple[str, bytes, str]]


def items(rest: Place | None, positions: Iterable[Place | None] = ()) -> Items:
    return Items(2, tuple(positions), rest)


def entries(named: Mapping[Any, Place | None], rest: Place | None, keys: Place) -> Entries:
    return Entries(3, dict(named), rest, keys)


def shown(key: str, name: str, place: Place, *, is_needed: bool = False) -> Shown:
    return Shown(f"{json.dumps(key, ensure_ascii=False)}: ", name, place, is_needed, key)


def fields(listed: Iterable[Shown], *, withholds: bool, absent: object = NotImplemented) -> Fields:
    return Fields(4, tuple(listed), absent, withholds)


def converted(
    convert: Callable[[Any], Any], place: Place, withholds: Callable[[Any], bool] | None = None
) -> Converted:
    return Converted(5, convert, place, withholds)


def attached(describe: Callable[[Any], tuple[str, bytes, str]]) -> Attached:
    return Attached(7, describe)


@dataclass(frozen=True)
class Refusal:
    """A conversion that fails.

    An unknown object is never shown by its `repr`, which could hold anything.
    """

    reason: str

    def __call__(self, _value: object) -> Any:
        raise TypeError(self.reason)
