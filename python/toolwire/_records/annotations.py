"""Seeing through annotations: wrappers, aliases, type variables and postponed names."""

import inspect
import operator
import sys
import typing
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import InitVar
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin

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
"""What each type variable stands for."""

_CONTAINER_MODULES = ("builtins", "collections", "collections.abc", "pydantic.types")


class Peeled(NamedTuple):
    bare: Any
    metadata: list[Any]
    qualifiers: set[str]


def is_subclass(cls: object, module: str, *names: str) -> bool:
    """Whether `cls` derives from any of some classes of a library, without importing that."""
    library = sys.modules.get(module)
    if library and isinstance(cls, type):
        for name in names:
            if getattr(library, name, None) in cls.__mro__:
                return True
    return False


def is_field_info(value: object) -> bool:
    return is_subclass(type(value), "pydantic.fields", "FieldInfo")


def origin_of(annotation: object) -> Any:
    """The annotation without its type arguments."""
    return get_origin(annotation) or annotation


def is_union(annotation: object) -> bool:
    return is_union_origin(get_origin(annotation))


def is_alias(annotation: object) -> bool:
    return typing_objects.is_typealiastype(origin_of(annotation))


def annotated(annotation: object, metadata: Sequence[Any]) -> Any:
    """`Annotated`, for metadata that may be empty."""
    return Annotated[(annotation, *metadata)] if metadata else annotation


def peel(annotation: Any) -> Peeled:
    """The type inside `Annotated`, qualifiers, `NewType` and `Mapped`, and what was taken off."""
    metadata: list[Any] = []
    qualifiers: set[str] = set()
    while not isinstance(annotation, type) or annotation is InitVar:
        inspected = inspect_annotation(annotation, annotation_source=AnnotationSource.ANY)
        annotation = Any if inspected.type is UNKNOWN else inspected.type
        metadata[:0] = _flattened(inspected.metadata)
        qualifiers |= inspected.qualifiers
        if typing_objects.is_newtype(annotation):
            annotation = annotation.__supertype__
        elif is_subclass(get_origin(annotation), "sqlalchemy.orm", "Mapped"):
            annotation = get_args(annotation)[0]
        else:
            break
    return Peeled(annotation, metadata, qualifiers)


def _flattened(metadata: list[Any]) -> Iterator[Any]:
    for item in metadata:
        if is_field_info(item):
            yield from (item, *item.metadata)
        # The check of a protocol is slow, and most metadata cannot be iterated.
        elif hasattr(item, "__iter__") and isinstance(item, GroupedMetadata):
            yield from _flattened(list(item))
        else:
            yield item


def unwrap(annotation: object) -> tuple[Any, list[Any]]:
    """The bare type and its metadata, as from `peel`, but through type aliases too."""
    bare, metadata, _ = peel(annotation)
    seen = []
    while is_alias(bare) and bare not in seen:
        seen.append(bare)
        bare, inner, _ = peel(alias_value(bare))
        metadata[:0] = inner
    return bare, metadata


def members_of(annotation: object) -> Iterator[tuple[Any, list[Any]]]:
    """The bare type and the metadata of an annotation, and of each member if it is a union."""
    pending = [annotation]
    unions = []
    for member in pending:
        bare, metadata = unwrap(member)
        yield bare, metadata
        if is_union(bare) and bare not in unions:  # A type alias can be a member of itself.
            unions.append(bare)
            pending += get_args(bare)


def alias_value(annotation: object) -> Any:
    alias = origin_of(annotation)
    name = alias.__name__
    try:
        value = alias.__value__
    except NameError as error:
        raise SchemaError(f"{name}: the annotation cannot be resolved: {error}") from error
    value = resolve(value, name, module_names(alias), {name: alias} | type_parameters(alias))
    return substitute(value, dict(zip(alias.__type_params__, get_args(annotation), strict=False)))


def options_of(variable: TypeVar) -> tuple[Any, ...]:
    """What a type variable that nothing has filled in may stand for."""
    return variable.__constraints__ or (variable.__bound__ or Any,)


def module_names(owner: object) -> dict[str, Any]:
    module = sys.modules.get(getattr(owner, "__module__", ""))
    return getattr(module, "__dict__", {})


def type_parameters(owner: object) -> dict[str, Any]:
    """By name, the variables of `class Page[T]` or `def first[T]`."""
    return {variable.__name__: variable for variable in getattr(owner, "__type_params__", ())}


def resolve(
    annotation: object, where: str, global_names: dict[str, Any], local_names: dict[str, Any]
) -> Any:
    """Resolves one annotation at a time, so that an unknown name is blamed on its own field."""
    if isinstance(annotation, InitVar):
        annotation = annotation.type
    if isinstance(annotation, type):
        return annotation
    if isinstance(annotation, str):
        annotation = typing.ForwardRef(annotation, is_argument=False, is_class=True)
    holder = SimpleNamespace(__annotations__={"field": annotation})
    try:
        hints = typing.get_type_hints(holder, global_names, local_names, include_extras=True)
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        raise SchemaError(f"{where}: the annotation cannot be resolved: {error}") from error
    return hints["field"]


def substitute(annotation: Any, variables: Variables) -> Any:
    if isinstance(annotation, TypeVar):
        return variables.get(annotation, annotation)
    parameters = getattr(annotation, "__parameters__", ())
    if variables and parameters and get_origin(annotation):
        return annotation[tuple(variables.get(variable, variable) for variable in parameters)]
    return annotation


def replacing(annotation: object, replace: Callable[[Any], Any]) -> Any:
    """The annotation with `replace` applied to each of its innermost parts."""
    arguments = get_args(annotation)
    if not arguments:
        return replace(annotation)
    replaced = tuple(replacing(argument, replace) for argument in arguments)
    if all(map(operator.is_, replaced, arguments)):
        return annotation
    origin: Any = typing.Union if is_union(annotation) else get_origin(annotation)
    # A qualifier such as `NotRequired` takes no tuple.
    return origin[replaced if len(replaced) > 1 else replaced[0]]


def variables_by_class(annotation: object) -> dict[type, Variables]:
    """What the type variables of a class stand for, and those of each of its bases."""
    cls = origin_of(annotation)
    own = dict(zip(getattr(cls, "__parameters__", ()), get_args(annotation), strict=False))
    found: dict[type, Variables] = {cls: own}
    for base in vars(cls).get("__orig_bases__", cls.__bases__):
        origin = origin_of(base)
        if isinstance(origin, type) and origin is not typing.Generic:
            found = variables_by_class(substitute(base, own)) | found
    return found


def class_hints(owner: object) -> Callable[[str], Any]:
    """A function from a field's name to its annotation, resolved in the class that declares it."""
    cls = origin_of(owner)
    variables = variables_by_class(owner)
    # A TypedDict copies its bases' annotations and keeps them out of its MRO, so the oldest base
    # with a field owns it.
    classes = variables if is_typeddict(cls) else cls.__mro__
    declared = {base: get_annotations(base, format=Format.FORWARDREF) for base in classes}

    def hint(name: str) -> Any:
        for base, written in declared.items():
            if name not in written or written[name] != declared[cls].get(name, written[name]):
                continue
            names = {
                key: value
                for key, value in vars(base).items()
                if inspect.isclass(value) and key not in written
            }
            names |= type_parameters(base) | {cls.__name__: cls, base.__name__: base}
            resolved = resolve(written[name], f"{cls.__name__}.{name}", module_names(base), names)
            return substitute(resolved, variables.get(base, {}))
        return Any

    return hint


def identity(annotation: object) -> Hashable:
    """A key that is hashable where the annotation is not, and tells `a | b` from `b | a`."""
    origin = get_origin(annotation)
    if origin is None:
        return id(annotation)
    return (id(origin), *map(identity, get_args(annotation)))


def metadata_within(annotation: object, aliases: tuple[Any, ...] = ()) -> list[Any]:
    """The metadata of an annotation and of its arguments, as in `list[Annotated[str, Sensitive]]`.

    `aliases` are the type aliases that it stands in.
    """
    bare, metadata, _ = peel(annotation)
    origin = origin_of(bare)
    inner = get_args(bare)
    if is_alias(bare):
        if origin not in aliases:
            metadata += metadata_within(alias_value(origin), (*aliases, origin))
    elif isinstance(bare, TypeVar):
        inner = (*options_of(bare), getattr(bare, "__default__", Any))
    elif not (is_union(bare) or getattr(origin, "__module__", "") in _CONTAINER_MODULES):
        return metadata
    for argument in inner:
        metadata += metadata_within(argument, aliases)
    return metadata
