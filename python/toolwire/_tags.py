"""What a declaration can say beyond its types."""

from collections.abc import Iterable
from enum import Enum
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Final, TypeVar


class Tag(Enum):
    """A mark on a field, written as in `Annotated[int, Serial]`."""

    SERIAL = "Serial"
    PRIMARY_KEY = "PrimaryKey"
    HAS_DEFAULT = "HasDefault"
    SENSITIVE = "Sensitive"

    def __repr__(self) -> str:
        return self.value


Serial: Final = Tag.SERIAL
"""The database assigns this field. A model never sees it and cannot set it."""
PrimaryKey: Final = Tag.PRIMARY_KEY
"""This field identifies the row, so `UpdateDTO` leaves it out."""
HasDefault: Final = Tag.HAS_DEFAULT
"""This field may be left out."""
Sensitive: Final = Tag.SENSITIVE
"""A model never sees this field, in a definition or in a result, and cannot set it."""


def has_tag(metadata: Iterable[object], tag: Tag) -> bool:
    """Compares by identity, as other metadata may have any `==`."""
    return any(item is tag for item in metadata)


class ToolMeta(dict[str, Any]):
    """Annotates the parameter of a handler that receives the call's `meta`.

    It is never shown to a model.
    """


class Create:
    """`CreateDTO[X]`: a dict of the fields of `X` that a new row is given."""

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]


class Update:
    """`UpdateDTO[X]`: a dict of the fields of `X` that a call changes in a row."""

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]


if TYPE_CHECKING:
    from typing_extensions import TypeAliasType

    _T = TypeVar("_T")
    _FieldOf = TypeAliasType("_FieldOf", Any, type_params=(_T,))
    # Type checkers do not see tags, so to them both are `dict[str, Any]`.
    CreateDTO = dict[str, _FieldOf[_T]]
    """`CreateDTO[X]` is a dict of the fields that a new row of `X` is given.

    `X` is a record class or a table. Its `Serial` and `Sensitive` fields are left out, and a field
    with a default is optional.
    """
    UpdateDTO = dict[str, _FieldOf[_T]]
    """`UpdateDTO[X]` is a dict of the fields that a call changes in a row of `X`.

    It has the fields of `CreateDTO[X]` without the primary keys. Each is optional, and no default
    is filled in: an absent field keeps its value, and null clears it.
    """
else:
    CreateDTO = Create
    UpdateDTO = Update
