"""The MCP SDK as a framework: its contexts, its exceptions and its own kinds of result."""

from collections.abc import Callable
from typing import Any, get_args

import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp.server.mcpserver import Audio, Context, Image
from mcp.server.mcpserver.exceptions import ToolError as SdkToolError

from toolwire import SchemaError
from toolwire.integrations._adapter import check_supplied
from toolwire.toolbox import Host, Reply, Tool

RequestContext = ServerRequestContext[Any]


class _Mcp(Host):
    framework = "MCP"
    signals = (MCPError, SdkToolError)
    results = (
        types.CallToolResult,
        types.InputRequiredResult,
        Image,
        Audio,
        *get_args(types.ContentBlock),
    )

    def adopt(self, result: Any, write: Callable[[object], Reply]) -> object:
        if isinstance(result, types.InputRequiredResult):
            return result
        if isinstance(result, types.CallToolResult):
            if result.structured_content is None:
                return result
            shown = write(result.structured_content).data
            return result.model_copy(update={"structured_content": shown})
        items = [result] if isinstance(result, self.results) else result
        blocks = []
        for item in items:
            blocks += self._blocks(item, write)
        return types.CallToolResult(content=blocks)

    def _blocks(self, item: object, write: Callable[[object], Reply]) -> list[Any]:
        if isinstance(item, Image):
            return [item.to_image_content()]
        if isinstance(item, Audio):
            return [item.to_audio_content()]
        if isinstance(item, self.results):
            return [item]
        return list(write(item).as_mcp()["content"])


MCP = _Mcp()


def check_contexts(tool: Tool) -> None:
    """Refuses a tool that needs a parameter which this server cannot supply."""
    check_supplied(tool, MCP)
    for parameter in tool.injected:
        is_ours = parameter.framework == MCP.framework
        if is_ours and not issubclass(parameter.mark, Context | ServerRequestContext):
            raise SchemaError(
                f"{tool.name}: annotate {parameter.name} with mcp.server.mcpserver.Context"
            )


def contexts_for(
    tool: Tool, context: RequestContext, params: types.CallToolRequestParams
) -> dict[str, Any]:
    """The values of the tool's injected parameters, by name."""
    supplied: dict[str, Any] = {}
    for parameter in tool.injected:
        if parameter.mark is ServerRequestContext:
            supplied[parameter.name] = context
        elif parameter.framework == MCP.framework:
            supplied[parameter.name] = Context(request_context=context, input_params=params)
    return supplied


def check_input_requests(result: types.InputRequiredResult, context: RequestContext) -> None:
    """A server must not ask for input of a kind that the client has not declared."""
    for request in (result.input_requests or {}).values():
        needed = types.ClientCapabilities.model_validate(_capability_for(request))
        if not context.session.check_client_capability(needed):
            required = needed.model_dump(by_alias=True, exclude_none=True)
            raise MCPError(
                types.MISSING_REQUIRED_CLIENT_CAPABILITY,
                f"The tool needs a client that takes {request.method}",
                {"requiredCapabilities": required},
            )


def _capability_for(request: types.InputRequest) -> dict[str, Any]:
    if isinstance(request, types.ElicitRequest):
        return {"elicitation": {request.params.mode or "form": {}}}
    if isinstance(request, types.CreateMessageRequest):
        uses_tools = request.params.tools is not None or request.params.tool_choice is not None
        return {"sampling": {"tools": {}} if uses_tools else {}}
    return {"roots": {}}
