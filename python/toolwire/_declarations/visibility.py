"""Which fields a call may set, and whether that is enough."""

from typing import Any, get_origin

from typing_extensions import is_typeddict

from toolwire._declarations.field import Field
from toolwire._errors import SchemaError


def name_of(owner: Any) -> str:
    owner = get_origin(owner) or owner
    return str(getattr(owner, "__name__", None) or getattr(owner, "name", None) or type(owner).__name__)


def visible_fields(owner: Any, fields: list[Field]) -> list[Field]:
    offered = [field for field in fields if field.settable and not field.injected]
    visible = [field for field in offered if not field.hidden]
    if offered and not visible:
        raise SchemaError(f"{name_of(owner)}: every field is hidden, so a call could set nothing")
    return visible


def unbuildable_field(owner: Any, fields: list[Field]) -> Field | None:
    """A field that the class needs and that a call may not, or need not, give."""
    if is_typeddict(get_origin(owner) or owner):
        return None
    return next(
        (each for each in fields if each.settable and not each.has_default and (each.hidden or each.optional)), None
    )


def check_buildable(owner: Any, fields: list[Field]) -> None:
    if field := unbuildable_field(owner, fields):
        name, why = name_of(owner), "is hidden" if field.hidden else "is marked HasDefault"
        raise SchemaError(
            f"{name}.{field.name} {why} and has no default, so a call cannot build {name}; use CreateDTO[{name}]"
        )
