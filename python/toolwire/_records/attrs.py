"""The records of attrs."""

from typing import Any

from toolwire._records.annotations import class_hints, origin_of
from toolwire._records.model import UNSTATED, Field, Record


def read(owner: object) -> Record:
    import attr

    hint = class_hints(owner)
    fields = []
    for field in attr.fields(origin_of(owner)):
        annotation = hint(field.name)
        if annotation is Any and field.type:
            annotation = field.type
        has_default = field.default is not attr.NOTHING
        is_stated = has_default and not isinstance(field.default, attr.Factory)  # type: ignore[arg-type]
        fields.append(
            Field(
                name=field.name,
                alias=field.alias,
                annotation=annotation,
                has_default=has_default,
                default=field.default if is_stated else UNSTATED,
                description=field.metadata.get("description"),
                settable=field.init,
            )
        )
    return Record(owner, fields)
