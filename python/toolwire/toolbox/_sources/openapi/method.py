"""An HTTP operation as a callable, and as the handler of a tool."""

import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from toolwire import SchemaError, Validator, assert_dto
from toolwire._tags import ToolMeta
from toolwire.toolbox._operation import Operation
from toolwire.toolbox._runners import ASYNC, Runner
from toolwire.toolbox._sources.handler import Handler
from toolwire.toolbox._sources.openapi.document import Node, expect
from toolwire.toolbox._sources.openapi.endpoint import GROUPS, Endpoint, Outgoing
from toolwire.toolbox._sources.openapi.init import Init, InitSource
from toolwire.toolbox._sources.openapi.schemas import Schemas

Send = Callable[[Outgoing, Init, ToolMeta], Awaitable[Any]]

_METHODS = frozenset({"get", "put", "post", "delete", "options", "head", "patch", "trace"})


@dataclass(frozen=True, slots=True)
class Entry:
    """An operation as its document lists it, not yet read."""

    path: str
    method: str
    path_item: Node
    node: Node
    fault: str | None = None
    """Why it is already known to be unusable."""

    @property
    def name(self) -> str:
        made_up = "_".join(re.findall(r"\w+", f"{self.method.lower()} {self.path}"))
        return str(self.node.get("operationId") or made_up)


class RpcMethod:
    """One operation. Awaiting a call validates its arguments, sends the request and gives the response's body."""

    def __init__(self, schemas: Schemas, entry: Entry, send: Send, returns: Any = Any) -> None:
        self._schemas = schemas
        self._entry = entry
        self._send = send
        self._returns = returns
        # A fault is reported through `skipped`, which lists described operations only.
        self._operation = Operation.from_openapi(entry.node or {"summary": entry.fault})
        self._validators: dict[tuple[frozenset[str], frozenset[str]], tuple[Handler, Validator[Any]]] = {}

    def __repr__(self) -> str:
        return f"<RpcMethod {self._entry.method} {self._entry.path}>"

    async def __call__(self, *, init: Any = None, meta: Mapping[str, Any] | None = None, **arguments: Any) -> Any:
        """Takes `params`, `query`, `headers` and `body`, as its tool does."""
        call_meta = ToolMeta(meta or {})
        options = await _resolved(Init.source(init), call_meta)
        key = frozenset(options.headers), frozenset(options.query)
        if key not in self._validators:
            handler = self._handler(options)
            self._validators[key] = handler, Validator(handler.declaration)
        handler, validator = self._validators[key]
        return await self._request(validator.validate(handler.prepare(arguments)), options, call_meta)

    @cached_property
    def _endpoint(self) -> Endpoint:
        entry = self._entry
        if entry.fault is not None:
            raise SchemaError(entry.fault)
        return Endpoint(self._schemas, entry.path, entry.method, entry.path_item, entry.node)

    def _handler(self, init: InitSource) -> Handler:
        return _HttpHandler(self, init)

    async def _request(self, arguments: Node, init: InitSource, meta: ToolMeta) -> Any:
        return await self._send(self._endpoint.request(arguments), await _resolved(init, meta), meta)


class _HttpHandler(Handler):
    def __init__(self, method: RpcMethod, init: InitSource) -> None:
        self.operation = method._operation
        self.declaration = method._endpoint.schema(init if isinstance(init, Init) else Init())
        self.returns = method._returns
        self.http_method = method._entry.method
        self._method = method
        self._init = init
        self._unused = {*GROUPS.values(), "body"} - self.declaration["properties"].keys()

    def prepare(self, arguments: Any) -> Any:
        """An empty group that the operation does not have says nothing, so it is no unknown key."""
        data = assert_dto(True, arguments) if isinstance(arguments, str | bytes) else arguments
        if not isinstance(data, dict):
            return arguments
        return {key: value for key, value in data.items() if key not in self._unused or value not in ({}, None)}

    async def run(self, arguments: Node, meta: ToolMeta, runner: Runner) -> Any:
        return await runner.work(self._method._request, arguments, self._init, meta)


def entries_of(schemas: Schemas) -> Iterator[Entry]:
    document = schemas.document
    for path, node in expect(document.root.get("paths"), dict, "paths").items():
        if str(path).startswith("x-"):
            continue
        try:
            path_item = document.resolve(node, "a path item")
        except SchemaError as error:
            yield Entry(str(path), "", {}, {}, str(error))
            continue
        for method in filter(_METHODS.__contains__, path_item):
            try:
                yield Entry(str(path), method.upper(), path_item, document.resolve(path_item[method], "an operation"))
            except SchemaError as error:
                yield Entry(str(path), method.upper(), {}, {}, str(error))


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
