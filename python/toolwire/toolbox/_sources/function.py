"""A Python callable as a handler."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from toolwire._declarations import unbuildable_field, why_unbuildable
from toolwire._declarations.visibility import check_suppliable
from toolwire._declared import is_json_schema
from toolwire._errors import SchemaError
from toolwire._records import fields_of, return_hint
from toolwire._records.functions import signature_of, underlying
from toolwire._records.injected import takes_meta
from toolwire._spec import tool_for
from toolwire._tags import ToolMeta
from toolwire.toolbox._host import injected_in
from toolwire.toolbox._operation import Operation
from toolwire.toolbox._sources.handler import Handler, Source

_Parameters = Mapping[str, inspect.Parameter]

_WITHOUT_ADAPTER = {
    "FastAPI": "offer the route with app_module",
    "MCPServer": "take the Context instead",
}


class FunctionSource(Source):
    """A function of a module or, with `is_listed`, of a list of tools."""

    _undescribed = (
        "handlers left out for lack of a description: {names}; give @operation a summary, "
        "or add a docstring"
    )

    def __init__(
        self, function: Callable[..., Any], operation: Operation, is_listed: bool = False
    ) -> None:
        self._function = function
        self._operation = operation
        self._needs_description = not is_listed

    def _handler(self, options: Mapping[str, Any]) -> Handler:
        return FunctionHandler(self._function, with_docstring(self._operation, self._function))


def with_docstring(operation: Operation, function: Callable[..., Any]) -> Operation:
    """`operation`, described by a docstring unless it has a description."""
    if operation.text:
        return operation
    declaration: object = function
    if operation.parameters is not None:
        declaration = operation.parameters
        if docstring := inspect.getdoc(underlying(function)):
            return replace(operation, description=docstring)
    # The neutral document has the docstring without its sections on parameters.
    neutral = tool_for(declaration, "json-schema", "tool")
    return replace(operation, description=neutral.get("description"))


class FunctionHandler(Handler):
    """Calls a function with its own parameters or, given `operation.parameters`, with one DTO."""

    def __init__(self, function: Callable[..., Any], operation: Operation) -> None:
        self.operation = operation
        self.returns = return_hint(function)
        self.blocks = not inspect.iscoroutinefunction(function)
        self.injected = injected_in(function)
        self._function = function

        parameters = signature_of(function).parameters
        fields = fields_of(function)
        supplied = [field for field in fields if field.injected]
        # The other keys of `**keywords: Unpack[...]` may be absent, so they need no default.
        self._needed = [each for each in fields if each.name in parameters and not each.injected]
        self._meta_names = [field.name for field in supplied if takes_meta(field.annotation)]
        self.takes_meta = bool(self._meta_names)

        self.declaration = function
        self._dto_name: str | None = None
        if operation.parameters is not None:
            self.declaration = operation.parameters
            self._dto_name = _first_free(parameters, {field.name for field in supplied})
        self._positional = _positional_defaults(parameters, self._dto_name)
        if not (self._dto_name or self._positional or self._meta_names or self.injected):
            self.function = function

    def check_runnable(self) -> None:
        if not is_json_schema(self.declaration):
            check_suppliable(self.declaration)
        for each in self.injected:
            if advice := _WITHOUT_ADAPTER.get(each.framework):
                raise SchemaError(
                    f"only {each.framework} can supply the parameter {each.name}; {advice}"
                )
        if self._dto_name is None:
            if unbuildable := unbuildable_field(self.declaration, self._needed):
                reason = why_unbuildable(unbuildable)
                raise SchemaError(f"the parameter {reason}, so a call could not run")
            return
        for field in self._needed:
            if field.name != self._dto_name and not field.has_default:
                raise SchemaError(
                    f"the handler gets one DTO, so its parameter {field.name} needs a default"
                )

    def call(self, arguments: Any, meta: ToolMeta, supplied: Mapping[str, Any]) -> Any:
        if self.function is not None:
            return self.function(**arguments)
        keywords = dict(arguments) if self._dto_name is None else {self._dto_name: arguments}
        for name in self._meta_names:
            keywords[name] = meta
        for each in self.injected:
            if each.name in supplied:
                keywords[each.name] = supplied[each.name]
            elif each.required:
                raise SchemaError(
                    f"the parameter {each.name} is for {each.framework} to supply, and it did not"
                )
        positional = [keywords.pop(name, default) for name, default in self._positional.items()]
        return self._function(*positional, **keywords)


def _first_free(parameters: _Parameters, taken: set[str]) -> str:
    """The name of the parameter that gets the DTO."""
    for name, parameter in parameters.items():
        if name not in taken and parameter.kind is not parameter.VAR_KEYWORD:
            return name
    raise SchemaError("the handler needs a parameter for the DTO")


def _positional_defaults(parameters: _Parameters, dto_name: str | None) -> dict[str, object]:
    """The default of each parameter that is passed by position, as the DTO is where it can be."""
    names = list(parameters)
    count = sum(each.kind is each.POSITIONAL_ONLY for each in parameters.values())
    if dto_name is not None and parameters[dto_name].kind is not inspect.Parameter.KEYWORD_ONLY:
        count = max(count, names.index(dto_name) + 1)
    return {name: parameters[name].default for name in names[:count]}
