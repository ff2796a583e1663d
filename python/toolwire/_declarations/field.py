"""One field of a record, whichever library declared it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Final

from toolwire._declarations.annotations import metadata_within
from toolwire._declarations.injected import is_injected
from toolwire._tags import HasDefault, PrimaryKey, Sensitive, Serial, has_tag

UNSTATED: Final[Any] = object()
"""A default that is absent, computed, or known only to a database."""


@dataclass(kw_only=True, slots=True)
class Field:
    name: str
    annotation: Any
    alias: str = ""
    """Its name in JSON."""
    has_default: bool = False
    """True if the class or function does not require it."""
    default: Any = UNSTATED
    supply: Callable[[], Any] | None = None
    """Makes the default where the owner cannot, as for `x: int = pydantic.Field(1)` in a function.
    """
    description: str | None = None
    settable: bool = True
    injected: bool = False
    """True if the application or a framework supplies it."""
    serial: bool = False
    """True if it gets its value elsewhere: from the database, or by injection.

    A result still shows it.
    """
    sensitive: bool = False
    primary_key: bool = False
    optional: bool = field(init=False)

    def __post_init__(self) -> None:
        tags = metadata_within(self.annotation)
        self.alias = self.alias or self.name
        self.injected |= is_injected(self.annotation, [*tags, self.default])
        self.serial |= self.injected or has_tag(tags, Serial)
        self.sensitive |= has_tag(tags, Sensitive)
        self.primary_key |= has_tag(tags, PrimaryKey)
        self.optional = self.has_default or has_tag(tags, HasDefault)

    @property
    def hidden(self) -> bool:
        """True if no call may set it."""
        return self.serial or self.sensitive
