"""Which fields a call may set, and whether that is enough."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar, get_args, get_origin

from typing_extensions import is_typeddict

from toolwire._declarations.annotations import alias_value, identity, is_alias, options_of, peel
from toolwire._declarations.field import UNSTATED, Field
from toolwire._declarations.functions import is_function
from toolwire._declarations.records import extra_items, fields_of, is_record
from toolwire._errors import SchemaError


def name_of(owner: Any) -> str:
    owner = get_origin(owner) or owner
    return str(
        getattr(owner, "__name__", None) or getattr(owner, "name", None) or type(owner).__name__
    )


def visible_fields(owner: Any, fields: list[Field]) -> list[Field]:
    offered = [field for field in fields if field.settable and not field.injected]
    visible = [field for field in offered if not field.hidden]
    if offered and not visible:
        raise SchemaError(f"{name_of(owner)}: every field is hidden, so a call could set nothing")
    return visible


def records_within(
    annotation: Any, seen: dict[Hashable, Any] | None = None
) -> Iterator[tuple[Any, list[Field]]]:
    """Each record that a value of `annotation` can show, with its fields."""
    seen = {} if seen is None else seen
    bare = peel(annotation)[0]
    if identity(bare) in seen:
        return
    seen[identity(bare)] = bare  # Kept alive, so that no other object reuses its `id`.
    parts = [alias_value(bare)] if is_alias(bare) else list(get_args(bare))
    if isinstance(get_origin(bare) or bare, type) and (fields := fields_of(bare)) is not None:
        yield bare, fields
        parts = [field.annotation for field in fields if not field.hidden]
        parts += [] if (extra := extra_items(bare)) is UNSTATED else [extra]
    elif get_origin(bare) in (type, Callable):
        parts = []
    elif isinstance(bare, TypeVar):
        parts = list(options_of(bare))
    for part in parts:
        yield from records_within(part, seen)


def hidden_within(annotation: Any) -> Iterator[tuple[Any, Field]]:
    """Each hidden field that a value of `annotation` can have, with its class."""
    return (
        (owner, field)
        for owner, fields in records_within(annotation)
        for field in fields
        if field.hidden
    )


def holds_record(value: Any) -> bool:
    if is_record(type(value)):
        return True
    items = value.values() if isinstance(value, dict) else value
    return isinstance(value, dict | list | tuple | set | frozenset) and any(
        map(holds_record, items)
    )


def has_secret_default(field: Field) -> bool:
    """Whether its default may hold the value of a hidden field, and so stays out of documents."""
    if holds_record(field.default):
        return True
    if not isinstance(field.default, dict | list | tuple) or not field.default:
        return False
    return any(hidden_within(field.annotation))


def unbuildable_field(owner: Any, fields: list[Field]) -> Field | None:
    """The first field that the class requires, but that is hidden from a call or optional in it."""
    if is_typeddict(get_origin(owner) or owner):
        return None
    return next(
        (
            each
            for each in fields
            if each.settable and not each.has_default and (each.hidden or each.optional)
        ),
        None,
    )


def why_unbuildable(field: Field) -> str:
    return (
        f"{field.name} {'is hidden' if field.hidden else 'is marked HasDefault'} and has no default"
    )


def check_buildable(owner: Any, fields: list[Field]) -> None:
    if field := unbuildable_field(owner, fields):
        name = name_of(owner)
        advice = (
            "make it a parameter of the handler" if field.injected else f"use CreateDTO[{name}]"
        )
        raise SchemaError(
            f"{name}.{why_unbuildable(field)}, so a call cannot build {name}; {advice}"
        )


def check_suppliable(declaration: Any) -> None:
    """Refuses an injected field of a class.

    Only parameters are supplied, so it would silently keep its default.
    """
    parts = [declaration]
    if is_function(declaration):
        parts = [field.annotation for field in fields_of(declaration) or () if not field.hidden]
        parts.append(extra_items(declaration))
    seen: dict[Hashable, Any] = {}
    for owner, fields in (record for part in parts for record in records_within(part, seen)):
        for field in fields:
            if field.injected and field.settable and not field.sensitive:
                raise SchemaError(
                    f"{name_of(owner)}.{field.name} is injected, "
                    "but nothing can supply the field of a class; "
                    "make it a parameter of the handler"
                )
