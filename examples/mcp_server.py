"""An MCP server on standard input and output, for an MCP client to start. Needs the extra `mcp`."""

import asyncio
from datetime import date

from toolwire import create_llm_tools, operation
from toolwire.integrations.mcp import mcp_server, serve_stdio


@operation
def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


toolbox = create_llm_tools(modules={"Calendar": {"days_between": days_between}})

if __name__ == "__main__":
    asyncio.run(serve_stdio(mcp_server(toolbox)))
