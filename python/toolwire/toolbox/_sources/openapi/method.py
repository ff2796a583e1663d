"""An HTTP operation as a callable, and as the handler of a tool."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from toolwire._contracts import assert_dto
from toolwire._errors import SchemaError
from toolwire._spec import ToolSpec, tool_for
from toolwire._tags import ToolMeta
from toolwire._validator import Validator
from toolwire.toolbox._operation import Operation
from toolwire.toolbox._sources.handler import Handler, Source
from toolwire.toolbox._sources.openapi.document import Node
from toolwire.toolbox._sources.openapi.endpoint import GROUPS, Endpoint
from toolwire.toolbox._sources.openapi.entries import Entry
from toolwire.toolbox._sources.openapi.init import GivenInit, Init, given_init, init_for
from toolwire.toolbox._sources.openapi.linked import linked
from toolwire.toolbox._sources.openapi.messages import Send
from toolwire.toolbox._sources.openapi.numbers import rounded, with_all_digits
from toolwire.toolbox._sources.openapi.outgoing import outgoing_for
from toolwire.toolbox._sources.openapi.schemas import Schemas

logger = logging.getLogger("toolwire")

_READING = threading.Lock()
"""Operations share what has been read of their document, and any thread may read it first."""
_WORTH_SHARING = 16
"""A tool that reaches fewer definitions is quicker to compile whole."""

_READS = {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True}
_REPLACES = {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": True}
_ANNOTATIONS = {
    "GET": _READS,
    "HEAD": _READS,
    "OPTIONS": _READS,
    "QUERY": _READS,
    "PUT": _REPLACES,
    "DELETE": _REPLACES,
    "PATCH": {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": False},
    # A POST may add or cancel, so whether it destroys is left to the client's cautious default.
    "POST": {"readOnlyHint": False, "idempotentHint": False},
}


class RpcMethod(Source):
    """One operation, as an async callable.

    Args:
        schemas: Those of its document.
        entry: The operation in that document.
        operation: What its tool says about itself.
        send: Takes a request to the server.
        declare: Makes the declaration of the arguments from their JSON Schema.
    """

    _is_foreign = True
    _undescribed = (
        "HTTP operations left out for lack of a summary or description: {count}; "
        "include_undescribed=True (--include-undescribed on the command line) offers them"
    )

    def __init__(
        self,
        schemas: Schemas,
        entry: Entry,
        operation: Operation,
        send: Send,
        declare: Callable[[Node], object] = dict,
    ) -> None:
        self._schemas = schemas
        self._entry = entry
        self._operation = operation
        self._send = send
        self._declare = declare
        self._direct_handlers: dict[tuple[frozenset[str], ...], _HttpHandler] = {}
        """By the names of the headers and the query parameters that `init` sets."""

    def __repr__(self) -> str:
        return f"<RpcMethod {self._entry.method} {self._entry.path}>"

    @property
    def server(self) -> str | None:
        """The absolute URL that the document names for this operation; None if it names none."""
        return self._schemas.document.server_of(self._entry.node, self._entry.path_item)

    async def __call__(
        self,
        *,
        init: Mapping[str, Any] | Callable[[ToolMeta], Any] | None = None,
        meta: Mapping[str, Any] | None = None,
        **arguments: Any,
    ) -> Any:
        """Validates the arguments, sends the request and gives the response's body.

        Args:
            init: Headers, query, cookies and time-out to add, or a function from `meta` to them.
            meta: The context of the call.
            **arguments: `params`, `query`, `headers` and `body`, as its tool takes them.

        Raises:
            ValidationError: The arguments do not fit. Nothing was sent.
            ToolError: The request could not be written, or it failed.
        """
        call_meta = ToolMeta(meta or {})
        options = await init_for(given_init(init), call_meta)
        names = (frozenset(options.headers), frozenset(options.query))
        if names not in self._direct_handlers:
            self._direct_handlers[names] = _HttpHandler(self, options)
        handler = self._direct_handlers[names]
        valid = handler.validator.validate(handler.without_empty_groups(rounded(arguments)))
        outgoing = outgoing_for(self._endpoint, with_all_digits(valid, arguments))
        result = await self._send(outgoing, options, call_meta, self._log)
        return result.body

    @cached_property
    def _endpoint(self) -> Endpoint:
        if self._entry.fault is not None:
            raise SchemaError(self._entry.fault)
        with _READING:
            return Endpoint(self._schemas, self._entry)

    def _handler(self, options: Mapping[str, Any]) -> Handler:
        return _HttpHandler(self, given_init(options.get("init")))

    async def _log(self, error: Exception) -> None:
        entry = self._entry
        logger.error("%s %s failed after its response", entry.method, entry.path, exc_info=error)


class _HttpHandler(Handler):
    """An operation under one `init`, which takes the parameters that it sets from the model."""

    is_foreign = True
    compiles_lazily = True

    def __init__(self, method: RpcMethod, init: GivenInit) -> None:
        self._method = method
        self._init = init
        fixed = init if isinstance(init, Init) else Init()
        self._arguments = method._endpoint.arguments(fixed)
        self._definitions = method._schemas.definitions
        self._unused = {*GROUPS.values(), "body"} - self._arguments.schema["properties"].keys()
        annotations = _ANNOTATIONS.get(method._entry.method, {})
        self.operation = replace(method._operation, annotations=annotations)
        self.prepare = self.without_empty_groups
        self.amend = with_all_digits

    @cached_property
    def declaration(self) -> object:
        schema = self._arguments.schema
        if definitions := self._definitions.reached(self._arguments.uses):
            schema = schema | {"$defs": definitions}
        return self._method._declare(schema)

    @cached_property
    def validator(self) -> Validator[Node]:
        return Validator(self.declaration)

    def spec(self, provider: str, name: str, description: str | None) -> ToolSpec[Any]:
        compile_whole = partial(super().spec, provider, name, description)
        if not isinstance(self.declaration, dict):
            return compile_whole()
        reached = self.declaration.get("$defs", ())
        if len(reached) < _WORTH_SHARING:
            return compile_whole()
        shared = self._definitions.as_sent(provider)
        if shared is None:
            return compile_whole()
        own = self._arguments.schema | {"$defs": dict.fromkeys(self._arguments.uses, True)}
        outline = tool_for(own, provider, name, description=description, fallback="json-string")
        return linked(outline, {each: shared[each] for each in reached}, compile_whole)

    def without_empty_groups(self, arguments: object) -> object:
        """An empty group that the operation does not have says nothing, so it is no unknown key."""
        data = arguments
        if isinstance(arguments, str | bytes):
            data = assert_dto(True, arguments)
        if not isinstance(data, dict):
            return arguments
        empty = [key for key in self._unused & data.keys() if data[key] in ({}, None)]
        if not empty:
            return arguments
        return {key: value for key, value in data.items() if key not in empty}

    async def call(self, arguments: Node, meta: ToolMeta, supplied: Mapping[str, Any]) -> Any:
        method = self._method
        outgoing = outgoing_for(method._endpoint, arguments)
        init = await init_for(self._init, meta)
        result = await method._send(outgoing, init, meta, self.report or method._log)
        if result.redirect is None:
            return result.body
        # The page may as well ask for a login, so it must not pass for the write's own answer.
        return {"redirected": result.redirect, "response": result.body}


def by_distinct_name(methods: list[tuple[str, RpcMethod]]) -> dict[str, RpcMethod]:
    """Documents do repeat an operationId; each repeat gets a number."""
    declared = {name for name, _ in methods}
    named: dict[str, RpcMethod] = {}
    numbers: dict[str, int] = {}
    for stem, method in methods:
        name = stem
        while name in named or (name != stem and name in declared):
            numbers[stem] = numbers.get(stem, 1) + 1
            name = f"{stem}_{numbers[stem]}"
        named[name] = method
    return named
