"""An MCP server written with the official SDK alone.

With a file descriptor it serves HTTP there, else stdio.
"""

import os
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations

PNG = b"\x89PNG\r\n\x1a\n\xfb\xff\xfe"

server = MCPServer("weather", log_level="CRITICAL")


@server.tool(title="Chart", annotations=ToolAnnotations(read_only_hint=True))
def chart(readings: dict[str, float], unit: str = "C"):
    """Draw some readings."""
    return [f"{readings} in {unit}", Image(data=PNG, format="png")]


@server.tool()
def refuse() -> str:
    """Always fails."""
    raise ToolError("No such city.")


@server.tool()
async def hang(pid_file: str) -> str:
    """Says that it has begun, and never ends."""
    Path(pid_file).write_text(f"{os.getpid()}\n")
    await anyio.sleep_forever()


if __name__ == "__main__":
    if sys.argv[1:]:
        uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="critical")
    else:
        server.run()
