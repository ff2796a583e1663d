"""The records of Pydantic: its models and its dataclasses. Pydantic is not imported."""

import dataclasses
import functools
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Union

from toolwire._records.annotations import (
    annotated,
    is_field_info,
    is_subclass,
    origin_of,
    substitute,
    variables_by_class,
)
from toolwire._records.functions import attribute_hint
from toolwire._records.model import UNSTATED, Field, Path, Record

if TYPE_CHECKING:
    from pydantic.fields import ComputedFieldInfo, FieldInfo


def is_pydantic(cls: object) -> bool:
    """True for a model and for a Pydantic dataclass."""
    return hasattr(cls, "__pydantic_fields__")


def is_secret(cls: type) -> bool:
    """True for the types whose text is a mask."""
    return is_subclass(cls, "pydantic.types", "SecretStr", "SecretBytes", "Secret")


def missing() -> object:
    """The value of a field that Pydantic leaves out of a dump, from 2.12 on."""
    return getattr(sys.modules.get("pydantic_core"), "MISSING", None)


def config_of(cls: type) -> Mapping[str, Any]:
    return getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})


def is_polymorphic(cls: type) -> bool:
    """True if an instance of a subclass is written with its own fields."""
    return bool(config_of(cls).get("polymorphic_serialization"))


def model_serializers(cls: Any) -> list[Any]:
    """The functions that write an instance as a whole."""
    if not is_pydantic(cls):
        return []
    return [each.func for each in cls.__pydantic_decorators__.model_serializers.values()]


def has_validators(cls: Any) -> bool:
    found = cls.__pydantic_decorators__
    return any(
        [found.field_validators, found.model_validators, found.validators, found.root_validators]
    )


def reads_any_input(cls: Any) -> bool:
    """True if a validator of the class gets the input before Pydantic has looked at it."""
    if not is_pydantic(cls):
        return False
    validators = cls.__pydantic_decorators__.model_validators.values()
    return any(each.info.mode != "after" for each in validators)


def is_custom_type(cls: object) -> bool:
    """True for a user's class that tells Pydantic how to read and write it."""
    method = getattr(cls, "__get_pydantic_core_schema__", None)
    return callable(method) and not method.__module__.startswith("pydantic.")


def read(owner: object) -> Record:
    cls = origin_of(owner)
    if hasattr(cls, "model_rebuild"):
        cls.model_rebuild(raise_errors=False)  # This does nothing to a model that is complete.
    elif not cls.__pydantic_complete__:
        sys.modules["pydantic.dataclasses"].rebuild_dataclass(cls, raise_errors=False)
    config = config_of(cls)
    variables = variables_by_class(owner)[cls]
    record = Record(owner, [])
    for name, info in cls.__pydantic_fields__.items():
        paths = [(name,)] if config.get("validate_by_alias") is False else _paths(name, info)
        field = Field(
            name=name,
            alias=str(paths[0][0]),  # An AliasPath is reached through its first key.
            key=info.serialization_alias or name,
            annotation=annotated(substitute(info.annotation, variables), info.metadata),
            has_default=not info.is_required(),
            default=_stated_default(info),
            description=info.description,
            paths=paths,
        )
        record.fields.append(field)
    computed = cls.__pydantic_decorators__.computed_fields
    record.computed = [_computed_field(cls, name, each.info) for name, each in computed.items()]
    if config.get("extra") == "allow":
        # The annotation is `dict[str, T]`.
        written = attribute_hint(cls, "__pydantic_extra__", None)
        is_typed = getattr(written, "__origin__", None) is dict
        record.extra = written.__args__[1] if is_typed else Any
    return record


def _paths(name: str, info: "FieldInfo") -> list[Path]:
    alias = info.validation_alias or info.alias or name
    choices = getattr(alias, "choices", [alias])
    return [tuple(getattr(choice, "path", [choice])) for choice in choices]


def _computed_field(cls: type, name: str, info: "ComputedFieldInfo") -> Field:
    # The getter's annotation and the stated `return_type` may each carry a mark.
    hints = [attribute_hint(cls, name, info.wrapped_property), info.return_type]
    stated = [hint for hint in hints if hint is not Any and repr(hint) != "PydanticUndefined"]
    annotation: Any = Union[tuple(stated or [Any])]  # noqa: UP007
    return Field(name=name, key=info.alias or name, annotation=annotation, has_default=True)


def _stated_default(info: "FieldInfo") -> object:
    if info.is_required() or info.default_factory:
        return UNSTATED
    return info.default


def with_field_info(field: Field) -> Field:
    """Reads `x: int = pydantic.Field(...)` outside a model, where it passes for the default."""
    info = field.default
    if not is_field_info(info):
        return field
    field = dataclasses.replace(
        field,
        annotation=Annotated[field.annotation, info],
        has_default=not info.is_required(),
        default=_stated_default(info),
    )
    if field.has_default:
        field.supply = functools.partial(info.get_default, call_default_factory=True)
    return field
