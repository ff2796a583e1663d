"""An MCP server, written with the official SDK alone, that uses all that a tool can give.

With a port it serves HTTP there, else stdio.
"""

import os
import sys
from pathlib import Path
from typing import Annotated

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel, RootModel

server = MCPServer("gallery", log_level="CRITICAL")
FOR_THE_USER = types.Annotations(audience=["user"], priority=0.5)


class Exhibit(BaseModel):
    room: int
    curator: str | None


@server.tool(
    title="Exhibit",
    icons=[types.Icon(src="data:image/png;base64,AAE=", mime_type="image/png")],
    annotations=types.ToolAnnotations(read_only_hint=True),
    meta={"gallery/floor": 2},
)
async def exhibit(room: int, context: Context) -> Annotated[types.CallToolResult, Exhibit]:
    """Show a room."""
    for step in range(3):
        await context.report_progress(step, 2, f"step {step}")
    note = types.TextResourceContents(uri="notes://1", text="Hi", mime_type="text/plain")
    plan = types.BlobResourceContents(uri="plans://1", blob="AAE=", mime_type="application/pdf")
    blocks = [
        types.TextContent(text="A room.", annotations=FOR_THE_USER, meta={"gallery/wall": 1}),
        types.ImageContent(data="iVBORw0KGgo=", mime_type="image/png"),
        types.AudioContent(data="AAE=", mime_type="audio/wav"),
        types.ResourceLink(name="Guide", uri="notes://2", size=3),
        types.EmbeddedResource(resource=note),
        types.EmbeddedResource(resource=plan),
    ]
    data = {"room": room, "curator": None}
    return types.CallToolResult(content=blocks, structured_content=data, meta={"gallery/by": "a"})


@server.tool()
def rooms() -> RootModel[list[int]]:
    return RootModel[list[int]]([1, 2])


@server.tool()
def closed() -> types.CallToolResult:
    """Fails, with more than text."""
    link = types.ResourceLink(name="Hours", uri="notes://3")
    return types.CallToolResult(content=[types.TextContent(text="Closed."), link], is_error=True)


@server.tool()
def refuse() -> str:
    """Fails in the protocol."""
    raise MCPError(4031, "Members only.", {"join": "notes://4"})


@server.tool()
def pid() -> int:
    """Give the id of the process."""
    return os.getpid()


@server.tool()
async def hang(log: str) -> str:
    """Writes a line for each call, and never ends."""
    with Path(log).open("a") as file:
        file.write("called\n")
    await anyio.sleep_forever()


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", port=int(sys.argv[1]))
    else:
        server.run()
