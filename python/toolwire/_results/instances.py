"""An instance of a Pydantic class with the values of some other object, for that class's
serializers to write.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from toolwire._results import sources
from toolwire._results.records import RecordField, record_fields


def stored_fields(owner: Any) -> list[RecordField]:
    return [
        field for field in record_fields(owner) or () if field.name in owner.__pydantic_fields__
    ]


def as_instance(owner: Any, fields: Iterable[RecordField], source: Any) -> Any:
    """Reads `fields` from `source`. Nothing is validated."""
    found = {}
    for field in fields:
        if (value := sources.read(source, field)) is not sources.ABSENT:
            found[field.name] = value
        elif field.is_required:
            raise TypeError(
                f"a {type(source).__qualname__} lacks the field {field.name!r} of "
                f"{owner.__qualname__}"
            )
    return instance_of(owner, found)


def instance_of(owner: Any, found: Mapping[str, Any]) -> Any:
    """A field that is not in `found` has its default.

    One that is `HIDDEN` there is not set at all.
    """
    if issubclass(owner, BaseModel):
        instance = owner.model_construct()
        stored = vars(instance)
        given = {**stored, **found}
        stored.clear()
        for name in owner.model_fields:
            if given.get(name, sources.HIDDEN) is not sources.HIDDEN:
                stored[name] = given[name]
        return instance
    instance = object.__new__(owner)
    for name, info in owner.__pydantic_fields__.items():
        # A dataclass's serializer reads every field, and a default would show through from the
        # class.
        value = (
            found[name] if name in found else None if info.is_required() else _default(info, found)
        )
        object.__setattr__(instance, name, None if value is sources.HIDDEN else value)
    return instance


def _default(info: Any, found: Mapping[str, Any]) -> Any:
    return info.get_default(call_default_factory=True, validated_data=dict(found))
