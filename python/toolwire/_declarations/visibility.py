"""Which fields a call may set, and whether that is enough to build their class."""

from typing import Any

from typing_extensions import is_typeddict

from toolwire._errors import SchemaError
from toolwire._records import Field, Record, hidden_within, is_record, record_of, records_within
from toolwire._records.annotations import origin_of
from toolwire._records.functions import is_function
from toolwire._records.reading import visible_annotations


def visible_fields(record: Record) -> list[Field]:
    offered = [field for field in record.fields if field.settable and not field.injected]
    visible = [field for field in offered if not field.hidden]
    if offered and not visible:
        raise SchemaError(f"{record.name}: every field is hidden, so a call could set nothing")
    return visible


def holds_record(value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if is_record(type(value)):
        return True
    return isinstance(value, list | tuple | set | frozenset) and any(map(holds_record, value))


def has_secret_default(field: Field) -> bool:
    """Whether its default may hold the value of a hidden field, and so stays out of documents."""
    if holds_record(field.default):
        return True
    if not isinstance(field.default, dict | list | tuple) or not field.default:
        return False
    return any(hidden_within(field.annotation))


def unbuildable_field(owner: Any, fields: list[Field]) -> Field | None:
    """The first field that the class requires, but that is hidden from a call or optional in it."""
    if is_typeddict(origin_of(owner)):
        return None
    for field in fields:
        if field.settable and not field.has_default and (field.hidden or field.optional):
            return field
    return None


def why_unbuildable(field: Field) -> str:
    mark = "hidden" if field.hidden else "marked HasDefault"
    return f"{field.name} is {mark} and has no default"


def check_buildable(record: Record) -> None:
    if field := unbuildable_field(record.owner, record.fields):
        name = record.name
        advice = f"use CreateDTO[{name}]"
        if field.injected:
            advice = "make it a parameter of the handler"
        raise SchemaError(
            f"{name}.{why_unbuildable(field)}, so a call cannot build {name}; {advice}"
        )


def check_suppliable(declaration: Any) -> None:
    """Refuses an injected field of a class, which would silently keep its default."""
    if is_function(declaration) and (parameters := record_of(declaration)):
        declaration = tuple[visible_annotations(parameters)]  # type: ignore[misc]
    for record in records_within(declaration):
        for field in record.fields:
            if field.injected and field.settable and not field.sensitive:
                raise SchemaError(
                    f"{record.name}.{field.name} is injected, "
                    "but nothing can supply the field of a class; "
                    "make it a parameter of the handler"
                )
