"""The fields of whatever has some: classes of each library, tables and functions."""

import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_args, get_origin

from typing_extensions import Format, get_annotations, is_typeddict
from typing_inspection import typing_objects

from toolwire._declarations import tables
from toolwire._declarations.annotations import (
    Variables,
    is_field_info,
    is_subclass,
    is_union,
    module_names,
    peel,
    resolve,
    substitute,
    unwrap,
    variables_by_class,
)
from toolwire._declarations.field import UNSTATED, Field
from toolwire._errors import SchemaError
from toolwire._tags import ToolMeta


def is_function(owner: object) -> bool:
    is_annotation = (
        isinstance(owner, type) or get_origin(owner) is not None or type(owner).__module__.startswith("typing")
    )
    return callable(owner) and not is_annotation


def is_named_tuple(cls: object) -> bool:
    return isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")


def _reader_for(owner: Any) -> Callable[[Any], Iterator[Field]] | None:
    cls = get_origin(owner) or owner
    if tables.is_table(cls):
        return _table_fields
    if is_function(owner):
        return _parameters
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
    """All fields, the hidden ones too; None for what is no record."""
    reader = _reader_for(owner)
    return None if reader is None else [_with_field_info(field) for field in reader(owner)]


def _class_hints(owner: Any) -> Callable[[str], Any]:
    """Resolves a field's annotation in the class that declares it, and fills in that class's type variables."""
    cls = get_origin(owner) or owner
    variables = variables_by_class(owner)
    # The bases of a TypedDict are not in its MRO, and it repeats their annotations: there, the oldest class declares.
    classes = list(variables) if is_typeddict(cls) else cls.__mro__
    declared = [(base, get_annotations(base, format=Format.FORWARDREF)) for base in classes]
    latest = dict(declared)[cls]

    def hint(name: str) -> Any:
        for base, annotations in declared:
            if name in annotations and annotations[name] == latest.get(name, annotations[name]):
                own = {variable.__name__: variable for variable in getattr(base, "__type_params__", ())}
                nested = {
                    key: value for key, value in vars(base).items() if inspect.isclass(value) and key not in annotations
                }
                names = nested | own | {cls.__name__: cls, base.__name__: base}
                resolved = resolve(annotations[name], f"{cls.__name__}.{name}", module_names(base), names)
                return substitute(resolved, variables.get(base, {}))
        return Any

    return hint


def _with_field_info(field: Field) -> Field:
    """Reads `x: int = pydantic.Field(...)` outside a model, where Python takes it for the default itself."""
    info = field.default
    if not is_field_info(info):
        return field
    return dataclasses.replace(
        field,
        annotation=Annotated[field.annotation, info],
        has_default=not info.is_required(),
        default=UNSTATED if info.is_required() or info.default_factory else info.default,
        supply=None if info.is_required() else functools.partial(info.get_default, call_default_factory=True),
    )


def _typed_dict_fields(owner: Any) -> Iterator[Field]:
    cls, hint = get_origin(owner) or owner, _class_hints(owner)
    for name in get_annotations(cls, format=Format.FORWARDREF):
        # With postponed annotations, `__required_keys__` has not seen the qualifiers.
        qualifiers = peel(annotation := hint(name))[2]
        required = "required" in qualifiers or (name in cls.__required_keys__ and "not_required" not in qualifiers)
        yield Field(name=name, annotation=annotation, has_default=not required)


def _dataclass_fields(owner: Any) -> Iterator[Field]:
    cls, hint = get_origin(owner) or owner, _class_hints(owner)
    stored = dataclasses.fields(cls)
    for name, field in cls.__dataclass_fields__.items():
        # Of the others, an InitVar is an argument and a ClassVar is not.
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

    cls, hint = get_origin(owner) or owner, _class_hints(owner)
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
    cls, hint = get_origin(owner) or owner, _class_hints(owner)
    for name in cls._fields:
        default = cls._field_defaults.get(name, UNSTATED)
        yield Field(name=name, annotation=hint(name), has_default=default is not UNSTATED, default=default)


def _struct_fields(owner: Any) -> Iterator[Field]:
    import msgspec

    for field in msgspec.structs.fields(owner):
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
        choices = getattr(info.validation_alias, "choices", [info.validation_alias or info.alias or name])
        # An AliasPath is reached through its first key.
        aliases = [choice if isinstance(choice, str) else str(choice.path[0]) for choice in choices]
        if config.get("validate_by_alias") is False:
            aliases = [name]
        elif config.get("populate_by_name") or config.get("validate_by_name"):
            aliases.append(name)
        yield Field(
            name=name,
            alias=aliases[0],
            other_aliases=aliases[1:],
            annotation=Annotated[(info.annotation, *info.metadata)] if info.metadata else info.annotation,
            has_default=not info.is_required(),
            default=UNSTATED if info.is_required() or info.default_factory else info.default,
            description=info.description,
        )


def _table_fields(owner: Any) -> Iterator[Field]:
    if hasattr(owner, "__pydantic_fields__"):
        return tables.sqlmodel_fields(owner, _pydantic_fields(owner))
    return tables.column_fields(owner, _class_hints(owner) if isinstance(owner, type) else lambda name: Any)


def underlying(function: Any) -> Any:
    """The function whose name, docstring and globals a callable has."""
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    return function if inspect.isroutine(function) else type(function).__call__


def _signature(function: Any) -> inspect.Signature:
    try:
        if sys.version_info >= (3, 14):
            return inspect.signature(function, annotation_format=Format.FORWARDREF)
        return inspect.signature(function)
    except ValueError as error:
        raise SchemaError(f"the parameters of {function!r} cannot be read") from error


def _function_hint(function: Any, name: str, annotation: Any) -> Any:
    if annotation is inspect.Parameter.empty:
        return Any
    inner = underlying(function)
    names = {variable.__name__: variable for variable in getattr(inner, "__type_params__", ())}
    variables: Variables = {}
    if (owner := getattr(function, "__self__", None)) is not None:
        cls = owner if isinstance(owner, type) else type(owner)
        declaring = next((base for base in cls.__mro__ if inner.__name__ in vars(base)), cls)
        names = (
            {cls.__name__: cls} | {each.__name__: each for each in getattr(declaring, "__type_params__", ())} | names
        )
        variables = variables_by_class(getattr(owner, "__orig_class__", cls)).get(declaring, {})
    resolved = resolve(annotation, f"{inner.__name__}.{name}", getattr(inner, "__globals__", {}), names)
    return substitute(resolved, variables)


def hints_of(function: Any) -> dict[str, Any]:
    """The resolved annotations of a callable, "return" included."""
    signature = _signature(function)
    written = {name: parameter.annotation for name, parameter in signature.parameters.items()}
    written["return"] = signature.return_annotation
    return {name: _function_hint(function, name, hint) for name, hint in written.items() if hint is not signature.empty}


def _unpacked(function: Any, keywords: inspect.Parameter) -> Iterator[Field]:
    """The fields of `**keywords: Unpack[SomeTypedDict]`. Any other annotation there need not even resolve."""
    if "Unpack" in str(keywords.annotation) or typing_objects.is_unpack(get_origin(keywords.annotation)):
        for owner in get_args(_function_hint(function, keywords.name, keywords.annotation)):
            yield from fields_of(owner) or ()


def _parameters(function: Any) -> Iterator[Field]:
    bound = function.keywords if isinstance(function, functools.partial) else {}
    for name, parameter in _signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from (field for field in _unpacked(function, parameter) if field.name not in bound)
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) or name in bound:
            continue
        annotation = _function_hint(function, name, parameter.annotation)
        bare, metadata = unwrap(annotation)
        default = UNSTATED if parameter.default is parameter.empty else parameter.default
        infos = list(filter(is_field_info, [default, *reversed(metadata)]))
        if default is UNSTATED:
            default = next((info for info in infos if not info.is_required()), UNSTATED)
        yield Field(
            name=name,
            alias=next((info.alias for info in infos if info.alias), name),
            annotation=annotation,
            has_default=default is not UNSTATED,
            default=default,
            injected=ToolMeta in (get_args(bare) if is_union(bare) else (bare,)),
        )
