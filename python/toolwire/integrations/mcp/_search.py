"""The two tools that a server with `search=True` lists in place of its own."""

import json
from dataclasses import dataclass, field
from typing import Annotated, Any

import mcp_types as types
from annotated_types import Interval

from toolwire import assert_dto, tool_for


@dataclass
class FindTools:
    """Find the tools for a task. Gives the name, description and input schema of each, best first.

    Args:
        query: What you want to do, in a few words.
        limit: How many tools to give.
    """

    query: str
    limit: Annotated[int, Interval(ge=1, le=50)] = 10


@dataclass
class CallTool:
    """Call a tool that find_tools gave.

    Args:
        name: The tool's name.
        arguments: What the tool's input schema asks for.
    """

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)


FIND = tool_for(FindTools, "mcp", "find_tools")
CALL = tool_for(CallTool, "mcp", "call_tool")

LISTED = (
    types.Tool(**FIND, annotations=types.ToolAnnotations(read_only_hint=True)),
    types.Tool(**CALL),
)

_FOUND_FIELDS = {"name", "title", "description", "input_schema", "annotations"}


def request_of(params: types.CallToolRequestParams) -> FindTools | CallTool | None:
    """The validated call; None if it names neither tool."""
    arguments = params.arguments or {}
    if params.name == FIND.name:
        return assert_dto(FIND, arguments)
    if params.name == CALL.name:
        return assert_dto(CALL, arguments)
    return None


def result_of(found: list[types.Tool]) -> types.CallToolResult:
    """The answer to `find_tools`."""
    tools = [
        definition.model_dump(include=_FOUND_FIELDS, by_alias=True, exclude_none=True)
        for definition in found
    ]
    data = {"tools": tools}
    text = types.TextContent(text=json.dumps(data, ensure_ascii=False))
    return types.CallToolResult(content=[text], structured_content=data)
