"""A record and its fields, whichever library declared them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final

from toolwire._records.annotations import metadata_within, origin_of
from toolwire._records.injected import is_injected
from toolwire._tags import HasDefault, PrimaryKey, Sensitive, Serial, has_tag

UNSTATED: Final[Any] = object()
"""A default that is absent, computed, or known only to a database."""

Path = tuple[Any, ...]
"""A key of an object, then the keys or positions that lead further in."""


@dataclass(kw_only=True, slots=True)
class Field:
    """One field. Its marks are read from its annotation, and added to those that it is given."""

    name: str
    annotation: Any
    alias: str = ""
    """Its name in a call."""
    key: str = ""
    """Its name in a result."""
    paths: Sequence[Path] = ()
    """Where other data may hold it, in order: its aliases or its column's name, then its name."""
    has_default: bool = False
    """True if the class or function does not require it."""
    default: Any = UNSTATED
    supply: Callable[[], Any] | None = None
    """Makes the default where the owner cannot, as for a parameter `x: int = pydantic.Field(1)`."""
    description: str | None = None
    settable: bool = True
    """False if the constructor does not take it."""
    stored: bool = True
    """False if only the constructor takes it, as an `InitVar`. No result has it."""
    injected: bool = False
    """True if the application or a framework supplies it."""
    serial: bool = False
    """True if it gets its value from the database, or by injection. A result still shows it."""
    sensitive: bool = False
    primary_key: bool = False
    optional: bool = False
    """True if a call may leave it out."""

    def __post_init__(self) -> None:
        marks = [*metadata_within(self.annotation), self.default]
        self.alias = self.alias or self.name
        self.key = self.key or self.alias
        self.paths = list(dict.fromkeys([*self.paths, (self.alias,), (self.name,)]))
        self.injected |= is_injected(self.annotation, marks)
        self.serial |= self.injected or has_tag(marks, Serial)
        self.sensitive |= has_tag([*marks, self.annotation], Sensitive)
        self.primary_key |= has_tag(marks, PrimaryKey)
        self.optional = self.has_default or has_tag(marks, HasDefault)

    @property
    def hidden(self) -> bool:
        """True if no call may set it."""
        return self.serial or self.sensitive

    @property
    def names(self) -> set[str]:
        """Each key that may hold it, or hold something that does."""
        return {self.key, *(str(path[0]) for path in self.paths)}


@dataclass(slots=True, eq=False)
class Record:
    """A class, a table or a function, with its fields. It may be cached, so do not change it."""

    owner: Any
    """As it was written, with any type arguments."""
    fields: list[Field]
    """All of them, the hidden ones too."""
    computed: Sequence[Field] = ()
    """What only a result has: Pydantic's computed fields, and the tag of a Struct."""
    extra: Any = UNSTATED
    """The annotation of any further keys, if it takes them."""

    @property
    def cls(self) -> Any:
        return origin_of(self.owner)

    @property
    def hides_extra(self) -> bool:
        """True if the annotation of its further keys is marked."""
        return self.extra is not UNSTATED and Field(name="", annotation=self.extra).hidden

    @property
    def members(self) -> list[Field]:
        """The fields that a result has."""
        return [field for field in (*self.fields, *self.computed) if field.stored]

    @property
    def name(self) -> str:
        return name_of(self.owner)


def name_of(owner: object) -> str:
    """The name of a class, a function, a table or a type alias."""
    owner = origin_of(owner)
    name = getattr(owner, "__name__", None) or getattr(owner, "name", None)
    return str(name or type(owner).__name__)
