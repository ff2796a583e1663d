"""The records of msgspec."""

from typing import Any, Literal

from toolwire._errors import SchemaError
from toolwire._records.annotations import class_hints, origin_of
from toolwire._records.model import UNSTATED, Field, Record, name_of


def read(owner: Any) -> Record:
    import msgspec

    try:
        declared = msgspec.structs.fields(owner)
    except NameError as error:
        # Resolve the annotations one by one, so that the error names the field at fault.
        for name in origin_of(owner).__struct_fields__:
            class_hints(owner)(name)
        raise SchemaError(f"{name_of(owner)}: an annotation cannot be resolved: {error}") from error
    fields = [
        Field(
            name=field.name,
            alias=field.encode_name,
            annotation=field.type,
            has_default=not field.required,
            default=UNSTATED if field.default is msgspec.NODEFAULT else field.default,
        )
        for field in declared
    ]
    config = origin_of(owner).__struct_config__
    if config.tag is None:
        return Record(owner, fields)
    choice = Literal[config.tag]  # type: ignore[name-defined]
    tag = Field(name=config.tag_field, annotation=choice, has_default=True, default=config.tag)
    return Record(owner, fields, [tag])
