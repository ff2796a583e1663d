"""The parameters and annotations of a callable."""

import functools
import inspect
import sys
from collections.abc import Iterator
from typing import Any, get_args, get_origin

from typing_extensions import Format
from typing_inspection import typing_objects

from toolwire._declarations.annotations import (
    Variables,
    is_field_info,
    is_union,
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


def unpacked_keywords(function: Any) -> Any:
    """The `X` of `**keywords: Unpack[X]`, or None. Any other annotation there need not even resolve."""
    for name, parameter in _signature(function).parameters.items():
        written = parameter.annotation
        is_unpack = "Unpack[" in str(written) or typing_objects.is_unpack(get_origin(written))
        if parameter.kind is parameter.VAR_KEYWORD and is_unpack:
            return get_args(_function_hint(function, name, written))[0]
    return None


def is_bound(function: Any, keyword: str) -> bool:
    return isinstance(function, functools.partial) and keyword in function.keywords


def parameters_of(function: Any) -> Iterator[Field]:
    for name, parameter in _signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) or is_bound(function, name):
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
