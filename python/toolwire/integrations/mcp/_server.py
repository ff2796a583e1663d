"""A toolbox as a low-level server of the MCP SDK."""

import asyncio
import hashlib
import inspect
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import mcp_types as types
from mcp import MCPError
from mcp.server import Server
from mcp.server.mcpserver.exceptions import ToolError as SdkToolError
from mcp.server.request_state import (
    RequestStateBoundary,
    RequestStateSecurity,
    authenticated_principal,
)
from mcp.shared.inbound import validate_mcp_param_headers
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from toolwire import Router, SchemaError, ValidationError, Validator, __version__
from toolwire.integrations._adapter import Meta, call_meta
from toolwire.integrations.mcp import _search
from toolwire.integrations.mcp._definitions import (
    definition_of,
    for_older_clients,
    has_object_output,
)
from toolwire.integrations.mcp._host import (
    MCP,
    RequestContext,
    check_contexts,
    check_input_requests,
    contexts_for,
)
from toolwire.toolbox import Reply, Tool, Toolbox
from toolwire.toolbox.mcp import ProxiedCall

ToolboxOf = Callable[[RequestContext], Toolbox | Awaitable[Toolbox]]
MetaOf = Callable[[RequestContext], Meta | Awaitable[Meta]]
Result = types.CallToolResult | types.InputRequiredResult

_UNFITTING = "The tool did run, but its result does not fit its output schema. The result follows."

logger = logging.getLogger("toolwire")


def mcp_server(
    toolbox: Toolbox | ToolboxOf,
    *,
    name: str = "toolwire",
    meta: MetaOf | None = None,
    search: bool = False,
    request_state_security: RequestStateSecurity | None = None,
) -> Server[Any]:
    """A low-level server that lists and calls the toolbox's tools.

    Nothing of the client's request reaches a handler but its arguments, unless it takes the SDK's
    `Context`.

    Args:
        toolbox: What is served; or a sync or async function of the SDK's request context, which
            gives the toolbox of that request's user.
        name: What the server calls itself.
        meta: A sync or async function of the SDK's request context, which gives a call's meta.
        search: List only `find_tools` and `call_tool`, through which a client reaches the others.
            It needs the extra `router`.
        request_state_security: The keys that seal a handler's request state. The default key is
            this process's own, so servers that share their clients need to be given one.

    Raises:
        SchemaError: A handler needs the context of another framework.
    """
    if isinstance(toolbox, Toolbox):
        for tool in toolbox:
            check_contexts(tool)
    elif not callable(toolbox):
        raise TypeError(f"expected a toolbox or a function, not a {type(toolbox).__name__}")
    if search:
        Router()  # Without its extra, fail now and not at the first search.
    service = _Service(toolbox, meta, search)
    server: Server[Any] = Server(
        name,
        version=__version__,
        on_list_tools=service.list_tools,
        on_call_tool=service.call_tool,
        get_tool_input_schema=service.input_schema,
    )
    if request_state_security is None:
        request_state_security = RequestStateSecurity.ephemeral()
        request_state_security.bind_principal = _principal
    server.middleware.append(RequestStateBoundary(request_state_security, default_audience=name))
    return server


class _Service:
    """The handlers of one server's requests."""

    def __init__(self, toolbox: Toolbox | ToolboxOf, meta: MetaOf | None, search: bool) -> None:
        self._toolbox = toolbox
        self._meta = meta
        self._search = search
        self._definitions: WeakKeyDictionary[Tool, types.Tool] = WeakKeyDictionary()
        self._output_validators: WeakKeyDictionary[Tool, Validator[Any]] = WeakKeyDictionary()

    def input_schema(self, name: str) -> dict[str, Any] | None:
        """The SDK checks a call's headers against this. Without it, it lists every tool."""
        if self._search or not isinstance(self._toolbox, Toolbox):
            return None
        tool = _tool_named(self._toolbox, name)
        return None if tool is None else self._definition(tool).input_schema

    async def list_tools(
        self, context: RequestContext, params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        if params is not None and params.cursor is not None:
            raise MCPError(types.INVALID_PARAMS, "Invalid cursor: the list has one page")
        with _withholding_exceptions():
            toolbox = await self._toolbox_for(context)
            if self._search:
                return types.ListToolsResult(tools=list(_search.LISTED))
            definitions = [self._definition(tool) for tool in toolbox.offered("mcp")]
            if not _is_modern(context):
                definitions = [for_older_clients(each) for each in definitions]
            return types.ListToolsResult(tools=definitions)

    async def call_tool(
        self, context: RequestContext, params: types.CallToolRequestParams
    ) -> Result:
        with _withholding_exceptions():
            toolbox = await self._toolbox_for(context)
            if self._search:
                return await self._call_through_search(toolbox, context, params)
            tool = _tool_named(toolbox, params.name)
            if tool is None:
                raise MCPError(types.INVALID_PARAMS, _unknown(params.name))
            if toolbox is not self._toolbox:
                _check_headers(self._definition(tool), context, params)
            return await self._run(tool, params.arguments, context, params)

    async def _call_through_search(
        self, toolbox: Toolbox, context: RequestContext, params: types.CallToolRequestParams
    ) -> Result:
        try:
            request = _search.request_of(params)
        except ValidationError as error:
            return _failure(str(error))
        if request is None:
            raise MCPError(types.INVALID_PARAMS, _unknown(params.name))
        if isinstance(request, _search.FindTools):
            # The first search builds the index, which may run an embedding model.
            found = await asyncio.to_thread(toolbox.search, request.query, request.limit)
            listed = [tool for tool in found if _tool_named(toolbox, tool.name) is not None]
            return _search.result_of([self._definition(tool) for tool in listed])
        tool = _tool_named(toolbox, request.name)
        if tool is None:
            return _failure(f"{_unknown(request.name)}. Look for one with {_search.FIND.name}.")
        return await self._run(tool, request.arguments, context, params)

    async def _run(
        self,
        tool: Tool,
        arguments: dict[str, Any] | None,
        context: RequestContext,
        params: types.CallToolRequestParams,
    ) -> Result:
        definition = self._definition(tool)
        supplied = contexts_for(tool, context, params)
        proxied = ProxiedCall(context.session.report_progress)
        if isinstance(tool.origin, types.Tool):
            supplied[ProxiedCall.KEY] = proxied
        meta = await call_meta(self._meta, context)
        try:
            reply = await tool.reply(arguments, meta, provider="mcp", host=MCP, supplied=supplied)
        except SdkToolError as error:
            return _failure(str(error))

        upstream = await proxied.untouched_outcome(reply)
        if isinstance(upstream, MCPError):
            raise upstream
        if upstream is not None:
            return _passed_on(upstream, definition, context)
        if isinstance(reply.own, types.InputRequiredResult):
            check_input_requests(reply.own, context)
            return reply.own
        return self._held_to_schema(tool, _result_of(reply, definition))

    def _held_to_schema(self, tool: Tool, result: types.CallToolResult) -> types.CallToolResult:
        """A client raises for a success that breaks the output schema, and drops its content."""
        schema = self._definition(tool).output_schema
        if schema is None or result.is_error or tool.is_foreign:
            return result
        if tool not in self._output_validators:
            self._output_validators[tool] = Validator(schema)
        try:
            self._output_validators[tool].validate(result.structured_content)
        except ValidationError as error:
            if error.issues[0].code == "limit_exceeded":  # The limit is ours, and not the client's.
                return result
            logger.error("the result of %s does not fit its annotation: %s", tool.name, error)
            content = [types.TextContent(text=_UNFITTING), *result.content]
            return types.CallToolResult(content=content, is_error=True)
        return result

    async def _toolbox_for(self, context: RequestContext) -> Toolbox:
        if isinstance(self._toolbox, Toolbox):
            return self._toolbox
        toolbox = self._toolbox(context)
        if inspect.isawaitable(toolbox):
            toolbox = await toolbox
        if not isinstance(toolbox, Toolbox):
            raise TypeError(f"expected a toolbox for the request, not a {type(toolbox).__name__}")
        return toolbox

    def _definition(self, tool: Tool) -> types.Tool:
        if tool not in self._definitions:
            self._definitions[tool] = definition_of(tool)
        return self._definitions[tool]


def _tool_named(toolbox: Toolbox, name: str) -> Tool | None:
    """None unless the toolbox lists such a tool for MCP."""
    if name not in toolbox:
        return None
    try:
        toolbox[name].spec("mcp")
    except SchemaError:
        return None
    return toolbox[name]


def _result_of(reply: Reply, definition: types.Tool) -> types.CallToolResult:
    own = None
    if reply.own is not None:
        own = reply.own.model_dump(by_alias=True, exclude_none=True)
    result = reply.as_mcp(own, has_schema=definition.output_schema is not None)
    return types.CallToolResult.model_validate(result)


def _passed_on(
    result: types.CallToolResult, definition: types.Tool, context: RequestContext
) -> types.CallToolResult:
    """Another server's result, as this server's own."""
    meta = dict(result.meta or {})
    meta.pop(types.SERVER_INFO_META_KEY, None)
    changes: dict[str, Any] = {"meta": meta or None}
    structured = result.structured_content
    if not _is_modern(context):
        is_object = structured is None or isinstance(structured, dict)
        if not (is_object and (result.is_error or has_object_output(definition))):
            changes["structured_content"] = {"result": structured}
    return result.model_copy(update=changes)


def _check_headers(
    definition: types.Tool, context: RequestContext, params: types.CallToolRequestParams
) -> None:
    """The SDK's check that headers agree with arguments, for a tool that it cannot look up."""
    if context.request is None or not _is_modern(context):
        return
    arguments = params.arguments or {}
    headers = context.request.headers
    rejection = validate_mcp_param_headers(definition.input_schema, arguments, headers)
    if rejection is not None:
        raise MCPError(rejection.code, rejection.message, rejection.data)


def _principal(context: RequestContext) -> str | None:
    """Whom a request state belongs to: the SDK's authenticated user, or else the credentials."""
    if (principal := authenticated_principal(context)) is not None:
        return principal
    if context.request is None:
        return None
    credentials = context.request.headers.get("authorization", "")
    return hashlib.sha256(credentials.encode()).hexdigest()


@contextmanager
def _withholding_exceptions() -> Iterator[None]:
    """The SDK would send the text of an unexpected exception to an older client."""
    try:
        yield
    except MCPError:
        raise
    except Exception as error:
        logger.exception("an MCP request failed")
        raise MCPError(types.INTERNAL_ERROR, "Internal server error") from error


def _is_modern(context: RequestContext) -> bool:
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS


def _unknown(name: str) -> str:
    return f"Unknown tool {name[:128]!r}"


def _failure(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)
