"""An HTTP operation as a callable, and as the handler of a tool."""

import logging
import threading
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from toolwire import SchemaError, ToolSpec, Validator, assert_dto, tool_for
from toolwire._tags import ToolMeta
from toolwire.toolbox._operation import Operation
from toolwire.toolbox._runners import ASYNC
from toolwire.toolbox._sources.handler import Handler, Report, Source
from toolwire.toolbox._sources.openapi.document import Node
from toolwire.toolbox._sources.openapi.endpoint import GROUPS, Endpoint, Outgoing
from toolwire.toolbox._sources.openapi.entries import Entry
from toolwire.toolbox._sources.openapi.init import Init, InitSource
from toolwire.toolbox._sources.openapi.linked import linked
from toolwire.toolbox._sources.openapi.schemas import Schemas

Send = Callable[[Outgoing, Init, ToolMeta, Report], Awaitable[Any]]

logger = logging.getLogger("toolwire")
_READING = threading.Lock()
"""Operations share what has been read of their document, and a first direct call can come from any
thread.
"""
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
    """One operation.

    Awaiting a call validates its arguments, sends the request and gives the response's body.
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
        returns: Any = Any,
        declare: Callable[[Node], Any] = dict,
    ) -> None:
        """`declare` makes the declaration of the arguments from their JSON Schema."""
        self._schemas = schemas
        self._entry = entry
        self._operation = operation
        self._send = send
        self._returns = returns
        self._declare = declare
        self._validators: dict[
            tuple[frozenset[str], frozenset[str]], tuple[_HttpHandler, Validator[Any]]
        ] = {}

    def __repr__(self) -> str:
        return f"<RpcMethod {self._entry.method} {self._entry.path}>"

    async def __call__(
        self, *, init: Any = None, meta: Mapping[str, Any] | None = None, **arguments: Any
    ) -> Any:
        """Takes `params`, `query`, `headers` and `body`, as its tool does."""
        call_meta = ToolMeta(meta or {})
        options = await _resolved(Init.source(init), call_meta)
        key = frozenset(options.headers), frozenset(options.query)
        if key not in self._validators:
            handler = _HttpHandler(self, options)
            self._validators[key] = handler, Validator(handler.declaration)
        handler, validator = self._validators[key]
        return await self._request(
            validator.validate(handler.without_empty_groups(arguments)), options, call_meta, None
        )

    @cached_property
    def _endpoint(self) -> Endpoint:
        if self._entry.fault is not None:
            raise SchemaError(self._entry.fault)
        with _READING:
            return Endpoint(self._schemas, self._entry)

    def _handler(self, options: Mapping[str, Any]) -> Handler:
        return _HttpHandler(self, Init.source(options.get("init")))

    async def _request(
        self, arguments: Node, init: InitSource, meta: ToolMeta, report: Report | None
    ) -> Any:
        outgoing = self._endpoint.request(arguments)
        return await self._send(outgoing, await _resolved(init, meta), meta, report or self._log)

    async def _log(self, error: Exception) -> None:
        logger.error(
            "%s %s failed after its response", self._entry.method, self._entry.path, exc_info=error
        )


class _HttpHandler(Handler):
    is_foreign = True
    compiles_lazily = True

    def __init__(self, method: RpcMethod, init: InitSource) -> None:
        self._arguments = method._endpoint.arguments(init if isinstance(init, Init) else Init())
        self._definitions = method._schemas.definitions
        self.operation = replace(
            method._operation, annotations=_ANNOTATIONS.get(method._entry.method, {})
        )
        self.returns = method._returns
        self.prepare = self.without_empty_groups
        self._method = method
        self._init = init
        self._unused = {*GROUPS.values(), "body"} - self._arguments.schema["properties"].keys()

    @cached_property
    def declaration(self) -> Any:
        definitions = self._definitions.reached(self._arguments.uses)
        return self._method._declare(
            self._arguments.schema | ({"$defs": definitions} if definitions else {})
        )

    def spec(self, provider: str, name: str, description: str | None) -> ToolSpec[Any]:
        compile_whole = partial(super().spec, provider, name, description)
        reached = self.declaration.get("$defs", ()) if isinstance(self.declaration, dict) else ()
        if len(reached) < _WORTH_SHARING or (sent := self._definitions.as_sent(provider)) is None:
            return compile_whole()
        own = self._arguments.schema | {"$defs": dict.fromkeys(self._arguments.uses, True)}
        outline = tool_for(own, provider, name, description=description, fallback="json-string")
        return linked(outline, {each: sent[each] for each in reached}, compile_whole)

    def without_empty_groups(self, arguments: Any) -> Any:
        """An empty group that the operation does not have says nothing, so it is no unknown key."""
        data = assert_dto(True, arguments) if isinstance(arguments, str | bytes) else arguments
        if not isinstance(data, dict):
            return arguments
        return {
            key: value
            for key, value in data.items()
            if key not in self._unused or value not in ({}, None)
        }

    def call(self, arguments: Node, meta: ToolMeta, supplied: Mapping[str, Any]) -> Awaitable[Any]:
        return self._method._request(arguments, self._init, meta, self.report)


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


async def _resolved(init: InitSource, meta: ToolMeta) -> Init:
    return init if isinstance(init, Init) else Init.of(await ASYNC.settle(init(meta)))
