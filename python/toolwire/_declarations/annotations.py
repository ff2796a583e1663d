"""Seeing through annotations: wrappers, aliases, type variables and postponed names."""

import inspect
import sys
import typing
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import InitVar
from types import SimpleNamespace
from typing import Any, TypeVar, get_args, get_origin

from annotated_types import GroupedMetadata
from typing_extensions import Format, get_annotations, is_typeddict
from typing_inspection import typing_objects
from typing_inspection.introspection import (
    UNKNOWN,
    AnnotationSource,
    inspect_annotation,
    is_union_origin,
)

from toolwire._errors import SchemaError

Variables = Mapping[Any, Any]


def is_subclass(cls: object, module: str, name: str) -> bool:
    """Whether `cls` derives from a class of an optional library, without importing that."""
    base = getattr(sys.modules.get(module), name, None)
    return isinstance(cls, type) and base in cls.__mro__


def is_field_info(value: object) -> bool:
    return is_subclass(type(value), "pydantic.fields", "FieldInfo")


def is_union(annotation: object) -> bool:
    return is_union_origin(get_origin(annotation))


def is_alias(annotation: object) -> bool:
    return typing_objects.is_typealiastype(get_origin(annotation) or annotation)


def peel(annotation: Any) -> tuple[Any, list[Any], set[str]]:
    """The type inside `Annotated`, qualifiers and `NewType`; then the metadata, and
    the qualifiers.
    """
    metadata: list[Any] = []
    qualifiers: set[str] = set()
    while True:
        inspected = inspect_annotation(annotation, annotation_source=AnnotationSource.ANY)
        annotation = Any if inspected.type is UNKNOWN else inspected.type
        metadata[:0] = _flattened(inspected.metadata)
        qualifiers |= inspected.qualifiers
        if typing_objects.is_newtype(annotation):
            annotation = annotation.__supertype__
        elif is_subclass(get_origin(annotation), "sqlalchemy.orm", "Mapped"):
            annotation = get_args(annotation)[0]
        else:
            return annotation, metadata, qualifiers


def _flattened(metadata: list[Any]) -> Iterator[Any]:
    for item in metadata:
        if is_field_info(item):
            yield from (item, *item.metadata)
        elif isinstance(item, GroupedMetadata):
            yield from _flattened(list(item))
        else:
            yield item


def unwrap(annotation: Any) -> tuple[Any, list[Any]]:
    """Like `peel`, through type aliases too."""
    bare, metadata, _ = peel(annotation)
    seen = []
    while is_alias(bare) and bare not in seen:
        seen.append(bare)
        bare, inner, _ = peel(alias_value(bare))
        metadata[:0] = inner
    return bare, metadata


def alias_value(annotation: Any) -> Any:
    alias = get_origin(annotation) or annotation
    try:
        value = alias.__value__
    except NameError as error:
        raise SchemaError(
            f"{alias.__name__}: the annotation cannot be resolved: {error}"
        ) from error
    names = {alias.__name__: alias} | {
        variable.__name__: variable for variable in alias.__type_params__
    }
    value = resolve(value, alias.__name__, module_names(alias), names)
    return substitute(value, dict(zip(alias.__type_params__, get_args(annotation), strict=False)))


def options_of(variable: Any) -> tuple[Any, ...]:
    """What a type variable that nothing has filled in may stand for."""
    return variable.__constraints__ or (variable.__bound__ or Any,)


def module_names(owner: object) -> dict[str, Any]:
    module = sys.modules.get(getattr(owner, "__module__", ""))
    return vars(module) if module else {}


def resolve(
    annotation: Any, where: str, global_names: dict[str, Any], local_names: Mapping[str, Any]
) -> Any:
    """One annotation at a time, so that a name that cannot be found is blamed on its own field."""
    if isinstance(annotation, InitVar):
        annotation = annotation.type
    if isinstance(annotation, type):
        return annotation
    if isinstance(annotation, str):
        annotation = typing.ForwardRef(annotation, is_argument=False, is_class=True)
    holder = SimpleNamespace(__annotations__={"field": annotation})
    try:
        return typing.get_type_hints(holder, global_names, dict(local_names), include_extras=True)[
            "field"
        ]
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        raise SchemaError(f"{where}: the annotation cannot be resolved: {error}") from error


def substitute(annotation: Any, variables: Variables) -> Any:
    if isinstance(annotation, TypeVar):
        return variables.get(annotation, annotation)
    parameters = (
        getattr(annotation, "__parameters__", ()) if variables and get_origin(annotation) else ()
    )
    return (
        annotation[tuple(variables.get(variable, variable) for variable in parameters)]
        if parameters
        else annotation
    )


def variables_by_class(annotation: Any) -> dict[type, Variables]:
    """For a class, parametrised or not, and each generic base of it: what its type variables stand
    for.
    """
    cls = get_origin(annotation) or annotation
    own = dict(zip(getattr(cls, "__parameters__", ()), get_args(annotation), strict=False))
    found: dict[type, Variables] = {cls: own}
    for base in vars(cls).get("__orig_bases__", cls.__bases__):
        if isinstance(origin := get_origin(base) or base, type) and origin is not typing.Generic:
            found = variables_by_class(substitute(base, own)) | found
    return found


def class_hints(owner: Any) -> Callable[[str], Any]:
    """Resolves a field's annotation in the class that declares it, and fills in that class's type
    variables.
    """
    cls = get_origin(owner) or owner
    variables = variables_by_class(owner)
    # A TypedDict copies its bases' annotations and keeps them out of its MRO, so the oldest base
    # with a field owns it.
    classes = list(variables) if is_typeddict(cls) else cls.__mro__
    declared = [(base, get_annotations(base, format=Format.FORWARDREF)) for base in classes]
    latest = dict(declared)[cls]

    def hint(name: str) -> Any:
        for base, annotations in declared:
            if name in annotations and annotations[name] == latest.get(name, annotations[name]):
                own = {
                    variable.__name__: variable for variable in getattr(base, "__type_params__", ())
                }
                nested = {
                    key: value
                    for key, value in vars(base).items()
                    if inspect.isclass(value) and key not in annotations
                }
                names = nested | own | {cls.__name__: cls, base.__name__: base}
                resolved = resolve(
                    annotations[name], f"{cls.__name__}.{name}", module_names(base), names
                )
                return substitute(resolved, variables.get(base, {}))
        return Any

    return hint


def identity(annotation: Any) -> Hashable:
    """Hashable even where the annotation is not, and sensitive to the order of a union."""
    origin = get_origin(annotation)
    return id(annotation) if origin is None else (id(origin), *map(identity, get_args(annotation)))


def metadata_within(annotation: Any, seen: set[Hashable] | None = None) -> list[Any]:
    """The metadata of an annotation and of its arguments, as in `Annotated[str,
    Sensitive] | None`.
    """
    seen = set() if seen is None else seen
    bare, metadata, _ = peel(annotation)
    if is_alias(bare):
        alias = get_origin(bare) or bare
        inner = [*get_args(bare), *(() if alias in seen else [alias_value(alias)])]
        seen.add(alias)
    else:
        is_builtin = getattr(get_origin(bare), "__module__", "") in (
            "builtins",
            "collections",
            "collections.abc",
        )
        inner = list(get_args(bare)) if is_union(bare) or is_builtin else []
    return metadata + [item for argument in inner for item in metadata_within(argument, seen)]
