"""The records of the standard library: typed dicts, dataclasses and named tuples."""

import dataclasses
import inspect
from typing import Any

from typing_extensions import Format, NoExtraItems, get_annotations
from typing_inspection import typing_objects

from toolwire._records.annotations import (
    class_hints,
    module_names,
    origin_of,
    peel,
    resolve,
    substitute,
    variables_by_class,
)
from toolwire._records.model import UNSTATED, Field, Record


def read_typed_dict(owner: object) -> Record:
    cls = origin_of(owner)
    hint = class_hints(owner)
    fields = []
    for name in get_annotations(cls, format=Format.FORWARDREF):
        annotation = hint(name)
        # With postponed annotations, `__required_keys__` has not seen the qualifiers.
        qualifiers = peel(annotation).qualifiers
        is_required = name in cls.__required_keys__ and "not_required" not in qualifiers
        is_required |= "required" in qualifiers
        fields.append(Field(name=name, annotation=annotation, has_default=not is_required))
    return Record(owner, fields, extra=_extra_items(owner))


def _extra_items(owner: object) -> Any:
    for cls, variables in reversed(variables_by_class(owner).items()):
        if getattr(cls, "__closed__", None):
            break
        written = getattr(cls, "__extra_items__", NoExtraItems)
        if written is NoExtraItems:
            continue
        where = f"{cls.__name__}.extra_items"
        resolved = resolve(written, where, module_names(cls), {cls.__name__: cls})
        if typing_objects.is_never(resolved):
            break
        return substitute(resolved, variables)
    return UNSTATED


def read_dataclass(owner: object) -> Record:
    cls = origin_of(owner)
    hint = class_hints(owner)
    stored = dataclasses.fields(cls)
    fields = [
        Field(
            name=name,
            annotation=hint(name),
            has_default=has_dataclass_default(field),
            default=UNSTATED if field.default is dataclasses.MISSING else field.default,
            description=field.metadata.get("description"),
            settable=field.init,
            stored=field in stored,
        )
        for name, field in cls.__dataclass_fields__.items()
        if field in stored or name in init_vars(cls)
    ]
    return Record(owner, fields)


def init_vars(cls: Any) -> list[str]:
    """The names of the `InitVar`s of a dataclass."""
    # `fields()` omits these and ClassVars. Only an InitVar is an argument of `__init__`.
    stored = dataclasses.fields(cls)
    omitted = [name for name, field in cls.__dataclass_fields__.items() if field not in stored]
    return [name for name in omitted if name in inspect.signature(cls.__init__).parameters]


def has_dataclass_default(field: dataclasses.Field[Any]) -> bool:
    missing = dataclasses.MISSING
    return field.default is not missing or field.default_factory is not missing


def is_named_tuple(cls: object) -> bool:
    return isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")


def read_named_tuple(owner: object) -> Record:
    cls = origin_of(owner)
    hint = class_hints(owner)
    fields = [
        Field(
            name=name,
            annotation=hint(name),
            has_default=name in cls._field_defaults,
            default=cls._field_defaults.get(name, UNSTATED),
        )
        for name in cls._fields
    ]
    return Record(owner, fields)
