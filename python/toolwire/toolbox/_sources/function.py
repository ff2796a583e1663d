"""A Python callable as a handler."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from toolwire._declarations import unbuildable_field, why_unbuildable
from toolwire._declarations.visibility import check_suppliable
from toolwire._errors import SchemaError
from toolwire._records import Field, fields_of, return_hint
from toolwire._records.functions import underlying
from toolwire._records.injected import supplier_of, takes_meta
from toolwire._source import is_json_schema
from toolwire._spec import tool_for
from toolwire._tags import ToolMeta
from toolwire.toolbox._host import Injected
from toolwire.toolbox._operation import Operation
from toolwire.toolbox._sources.handler import Handler, Source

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
        operation = self._operation
        if not operation.text:
            operation = replace(operation, description=self._docstring())
        return FunctionHandler(self._function, operation)

    def _docstring(self) -> str | None:
        declaration = self._operation.parameters
        if declaration is not None and (own := inspect.getdoc(underlying(self._function))):
            return own
        # The neutral document has the docstring without its sections on parameters.
        neutral = tool_for(
            self._function if declaration is None else declaration, "json-schema", "tool"
        )
        description: str | None = neutral.get("description")
        return description


class FunctionHandler(Handler):
    """Calls a sync or async function with its own parameters or, given `operation.parameters`, with
    one DTO.
    """

    def __init__(self, function: Callable[..., Any], operation: Operation) -> None:
        self.operation = operation
        self.declaration = function if operation.parameters is None else operation.parameters
        self.returns = return_hint(function)
        self._function = function
        self.blocks = not inspect.iscoroutinefunction(function)

        parameters = inspect.signature(function).parameters
        # The other keys of `**keywords: Unpack[...]` may be absent, so they need no default.
        self._fields = [
            field
            for field in fields_of(function) or ()
            if field.name in parameters or field.injected
        ]
        self._meta_names = [
            field.name for field in self._fields if field.injected and takes_meta(field.annotation)
        ]
        self.takes_meta = bool(self._meta_names)
        self.injected = tuple(
            each for field in self._fields if field.injected and (each := _injected(field))
        )

        self._dto_name: str | None = None
        positional = [
            name for name, each in parameters.items() if each.kind is each.POSITIONAL_ONLY
        ]
        if operation.parameters is not None:
            self._dto_name = self._first_free(parameters)
            if parameters[self._dto_name].kind is not inspect.Parameter.KEYWORD_ONLY:
                names = list(parameters)
                positional = names[: max(names.index(self._dto_name) + 1, len(positional))]
        self._positional = {name: parameters[name].default for name in positional}
        takes_arguments_alone = not (
            self._dto_name or self._positional or self._meta_names or self.injected
        )
        self.function = function if takes_arguments_alone else None

    def check_runnable(self) -> None:
        if not is_json_schema(self.declaration):
            check_suppliable(self.declaration)
        for each in self.injected:
            if advice := _WITHOUT_ADAPTER.get(each.framework):
                raise SchemaError(
                    f"only {each.framework} can supply the parameter {each.name}; {advice}"
                )
        needed = [field for field in self._fields if not field.injected]
        if self._dto_name is None:
            if field := unbuildable_field(self.declaration, needed):
                raise SchemaError(
                    f"the parameter {why_unbuildable(field)}, so a call could not run"
                )
        elif field := next(
            (each for each in needed if each.name != self._dto_name and not each.has_default), None
        ):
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

    def _first_free(self, parameters: Mapping[str, inspect.Parameter]) -> str:
        taken = {field.name for field in self._fields if field.injected}
        for name, each in parameters.items():
            if name not in taken and each.kind is not each.VAR_KEYWORD:
                return name
        raise SchemaError("the handler needs a parameter for the DTO")


def _injected(field: Field) -> Injected | None:
    if (supplier := supplier_of(field.annotation, field.default)) is None:
        return None
    return Injected(
        field.name, *supplier, required=not field.has_default or field.default is supplier.mark
    )
