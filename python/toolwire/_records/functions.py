"""The parameters and annotations of a callable."""

import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeGuard, get_args, get_origin

from typing_extensions import Format, get_annotations
from typing_inspection import typing_objects

from toolwire._errors import SchemaError
from toolwire._records.annotations import (
    Variables,
    class_hints,
    is_field_info,
    resolve,
    substitute,
    type_parameters,
    unwrap,
    variables_by_class,
)
from toolwire._records.model import UNSTATED, Field


def is_function(owner: object) -> TypeGuard[Callable[..., object]]:
    """True for a callable that is no annotation."""
    if isinstance(owner, type) or get_origin(owner) is not None:
        return False
    return callable(owner) and not type(owner).__module__.startswith("typing")


def underlying(function: Callable[..., object]) -> Any:
    """The function whose name, docstring and globals a callable has."""
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    return function if inspect.isroutine(function) else type(function).__call__


def signature_of(function: Callable[..., object]) -> inspect.Signature:
    try:
        if sys.version_info >= (3, 14):
            return inspect.signature(function, annotation_format=Format.FORWARDREF)
        return inspect.signature(function)
    except ValueError:
        # The cause is dropped: it quotes a partial's `repr`, which shows bound values that may be
        # secret.
        raise SchemaError(
            f"the parameters of {underlying(function).__name__} cannot be read"
        ) from None


def _function_hint(function: Callable[..., object], name: str, annotation: object) -> Any:
    if annotation is inspect.Parameter.empty:
        return Any
    inner = underlying(function)
    names = type_parameters(inner)
    variables: Variables = {}
    if (owner := getattr(function, "__self__", None)) is not None:
        cls = owner if isinstance(owner, type) else type(owner)
        declaring = next((base for base in cls.__mro__ if inner.__name__ in vars(base)), cls)
        names = {cls.__name__: cls} | type_parameters(declaring) | names
        variables = variables_by_class(getattr(owner, "__orig_class__", cls)).get(declaring, {})
    where = f"{inner.__name__}.{name}"
    resolved = resolve(annotation, where, getattr(inner, "__globals__", {}), names)
    return substitute(resolved, variables)


def return_hint(function: Callable[..., object]) -> Any:
    """The resolved return annotation of a callable, or `Any`."""
    return _function_hint(function, "return", signature_of(function).return_annotation)


def attribute_hint(cls: type, name: str, descriptor: object) -> Any:
    """The annotation of an attribute or, if `descriptor` is a property, of its getter.

    A name that is imported for type checkers only is no error, unless a tag stands beside it.
    """
    getter = getattr(descriptor, "fget", None) or getattr(descriptor, "func", None)
    try:
        if inspect.isfunction(getter) and (hint := return_hint(getter)) is not Any:
            return hint
        return class_hints(cls)(name)
    except SchemaError:
        written = [
            get_annotations(base, format=Format.FORWARDREF).get(name) for base in cls.__mro__
        ]
        if inspect.isfunction(getter):
            written.append(signature_of(getter).return_annotation)
        if re.search("Sensitive|Serial|Injected", str(written)):
            raise
        return Any


def unpacked_keywords(function: Callable[..., object]) -> Any:
    """The `X` of `**keywords: Unpack[X]`, or None.

    Any other annotation there need not even resolve.
    """
    for name, parameter in signature_of(function).parameters.items():
        written = parameter.annotation
        is_unpack = "Unpack[" in str(written) or typing_objects.is_unpack(get_origin(written))
        if parameter.kind is parameter.VAR_KEYWORD and is_unpack:
            return get_args(_function_hint(function, name, written))[0]
    return None


def bound_names(function: Callable[..., object]) -> set[str]:
    """The parameters that a partial binds, however deep among wrappers it is."""
    names: set[str] = set()
    for layer in _layers(function):
        if isinstance(layer, functools.partial):
            names |= layer.keywords.keys()
            # `signature` omits bound positional arguments, except after `update_wrapper`.
            if layer.args and hasattr(layer, "__wrapped__"):
                names |= signature_of(layer.func).bind_partial(*layer.args).arguments.keys()
        elif isinstance(layer, functools.partialmethod):
            names |= layer.keywords.keys()
    return names


def _layers(function: Callable[..., object]) -> Iterable[Any]:
    """A callable, and each one that its signature may have come from."""
    found: dict[int, Any] = {}
    pending: list[Any] = [function]
    while pending:
        layer = pending.pop()
        if layer is None or id(layer) in found:
            continue
        found[id(layer)] = layer
        pending += [
            inspect.getattr_static(layer, name, None)
            for name in ("_partialmethod", "__partialmethod__")
        ]
        pending += [getattr(layer, name, None) for name in ("__wrapped__", "__func__")]
        if isinstance(layer, functools.partial | functools.partialmethod):
            pending.append(layer.func)
        elif not inspect.isroutine(layer):
            pending.append(inspect.getattr_static(type(layer), "__call__", None))
        attributes: Any = getattr(layer, "__dict__", {})
        if "__signature__" in attributes and "__wrapped__" not in attributes:
            # A copied signature does not name its source, so everything that the wrapper holds is
            # searched.
            if inspect.isfunction(layer):
                attributes = inspect.getclosurevars(layer).nonlocals
            pending += filter(is_function, attributes.values())
    return found.values()


def parameters_of(function: Callable[..., object]) -> Iterator[Field]:
    bound = bound_names(function)
    for name, parameter in signature_of(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) or name in bound:
            continue
        annotation = _function_hint(function, name, parameter.annotation)
        _, metadata = unwrap(annotation)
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
        )
