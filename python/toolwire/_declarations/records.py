"""The fields of a record: a class of any supported library, a table or a function."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_origin

from typing_extensions import Format, NoExtraItems, get_annotations, is_typeddict
from typing_inspection import typing_objects

from toolwire._declarations import tables
from toolwire._declarations.annotations import (
    class_hints,
    is_field_info,
    is_subclass,
    module_names,
    peel,
    resolve,
    substitute,
    variables_by_class,
)
from toolwire._declarations.field import UNSTATED, Field
from toolwire._declarations.functions import (
    bound_names,
    is_function,
    parameters_of,
    unpacked_keywords,
)
from toolwire._errors import SchemaError


def is_named_tuple(cls: object) -> bool:
    return isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")


def _reader_for(owner: Any) -> Callable[[Any], Iterator[Field]] | None:
    cls = get_origin(owner) or owner
    if tables.is_table(cls):
        return _table_fields
    if is_function(owner):
        return _function_fields
    if not isinstance(cls, type):
        return None
    if is_typeddict(cls):
        return _typed_dict_fields
    if hasattr(cls, "__pydantic_fields__"):
        return _pydantic_fields
    if is_subclass(cls, "msgspec", "Struct"):
        return _struct_fields
    if dataclasses.is_dataclass(cls):
        return _dataclass_fields
    if hasattr(cls, "__attrs_attrs__"):
        return _attrs_fields
    return _named_tuple_fields if is_named_tuple(cls) else None


def is_record(owner: object) -> bool:
    return _reader_for(owner) is not None


def fields_of(owner: Any) -> list[Field] | None:
    """All fields, the hidden ones too; None if it is not a record."""
    reader = _reader_for(owner)
    return None if reader is None else [_with_field_info(field) for field in reader(owner)]


def _stated_default(info: Any) -> Any:
    return UNSTATED if info.is_required() or info.default_factory else info.default


def _with_field_info(field: Field) -> Field:
    """Reads `x: int = pydantic.Field(...)` outside a model, where Python takes it for the default
    itself.
    """
    info = field.default
    if not is_field_info(info):
        return field
    return dataclasses.replace(
        field,
        annotation=Annotated[field.annotation, info],
        has_default=not info.is_required(),
        default=_stated_default(info),
        supply=None
        if info.is_required()
        else functools.partial(info.get_default, call_default_factory=True),
    )


def _typed_dict_fields(owner: Any) -> Iterator[Field]:
    cls, hint = get_origin(owner) or owner, class_hints(owner)
    for name in get_annotations(cls, format=Format.FORWARDREF):
        # With postponed annotations, `__required_keys__` has not seen the qualifiers.
        qualifiers = peel(annotation := hint(name))[2]
        required = "required" in qualifiers or (
            name in cls.__required_keys__ and "not_required" not in qualifiers
        )
        yield Field(name=name, annotation=annotation, has_default=not required)


def _dataclass_fields(owner: Any) -> Iterator[Field]:
    cls, hint = get_origin(owner) or owner, class_hints(owner)
    stored = dataclasses.fields(cls)
    for name, field in cls.__dataclass_fields__.items():
        # `fields()` omits InitVars and ClassVars. Only an InitVar is an argument of `__init__`.
        if field in stored or name in inspect.signature(cls.__init__).parameters:
            has_value = field.default is not dataclasses.MISSING
            yield Field(
                name=name,
                annotation=hint(name),
                has_default=has_value or field.default_factory is not dataclasses.MISSING,
                default=field.default if has_value else UNSTATED,
                description=field.metadata.get("description"),
                settable=field.init,
            )


def _attrs_fields(owner: Any) -> Iterator[Field]:
    import attr

    cls, hint = get_origin(owner) or owner, class_hints(owner)
    for field in cls.__attrs_attrs__:
        annotation = hint(field.name)
        yield Field(
            name=field.name,
            alias=field.alias,
            annotation=field.type if annotation is Any and field.type else annotation,
            has_default=field.default is not attr.NOTHING,
            default=UNSTATED if field.default is attr.NOTHING else field.default,
            description=field.metadata.get("description"),
            settable=field.init,
        )


def _named_tuple_fields(owner: Any) -> Iterator[Field]:
    cls, hint = get_origin(owner) or owner, class_hints(owner)
    for name in cls._fields:
        default = cls._field_defaults.get(name, UNSTATED)
        yield Field(
            name=name, annotation=hint(name), has_default=default is not UNSTATED, default=default
        )


def _struct_fields(owner: Any) -> Iterator[Field]:
    import msgspec

    try:
        fields = msgspec.structs.fields(owner)
    except NameError as error:
        # Resolve the annotations one by one, so that the error names the field at fault.
        cls, hint = get_origin(owner) or owner, class_hints(owner)
        for name in cls.__struct_fields__:
            hint(name)
        raise SchemaError(f"{cls.__name__}: an annotation cannot be resolved: {error}") from error
    for field in fields:
        default = UNSTATED if field.default is msgspec.NODEFAULT else field.default
        yield Field(
            name=field.name,
            alias=field.encode_name,
            annotation=field.type,
            has_default=not field.required,
            default=default,
        )


def _pydantic_fields(owner: Any) -> Iterator[Field]:
    cls = get_origin(owner) or owner
    if not getattr(cls, "__pydantic_complete__", True) and hasattr(cls, "model_rebuild"):
        cls.model_rebuild(raise_errors=False)
    config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})
    for name, info in cls.__pydantic_fields__.items():
        choices = getattr(
            info.validation_alias, "choices", [info.validation_alias or info.alias or name]
        )
        # An AliasPath is reached through its first key.
        aliases = [choice if isinstance(choice, str) else str(choice.path[0]) for choice in choices]
        if config.get("validate_by_alias") is False:
            aliases = [name]
        yield Field(
            name=name,
            alias=aliases[0],
            annotation=Annotated[(info.annotation, *info.metadata)]
            if info.metadata
            else info.annotation,
            has_default=not info.is_required(),
            default=_stated_default(info),
            description=info.description,
        )


def _table_fields(owner: Any) -> Iterator[Field]:
    if hasattr(owner, "__pydantic_fields__"):
        return tables.sqlmodel_fields(owner, _pydantic_fields(owner))
    return tables.column_fields(
        owner, class_hints(owner) if isinstance(owner, type) else lambda name: Any
    )


def _function_fields(function: Any) -> Iterator[Field]:
    yield from parameters_of(function)
    bound = bound_names(function)
    yield from (
        field for field in fields_of(unpacked_keywords(function)) or () if field.name not in bound
    )


def extra_items(owner: Any) -> Any:
    """The type of the further keys of a TypedDict, or of a function that unpacks one; UNSTATED if
    it takes none.
    """
    owner = unpacked_keywords(owner) if is_function(owner) else owner
    if not is_typeddict(get_origin(owner) or owner):
        return UNSTATED
    for cls, variables in reversed(variables_by_class(owner).items()):
        if getattr(cls, "__closed__", None):
            break
        written = getattr(cls, "__extra_items__", NoExtraItems)
        if written is not NoExtraItems:
            resolved = resolve(
                written, f"{cls.__name__}.extra_items", module_names(cls), {cls.__name__: cls}
            )
            return (
                UNSTATED if typing_objects.is_never(resolved) else substitute(resolved, variables)
            )
    return UNSTATED
