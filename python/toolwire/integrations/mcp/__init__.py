"""A toolbox as a server of the official MCP SDK, and another server's tools as a module."""

from typing import TYPE_CHECKING

from toolwire.extras import require

if not TYPE_CHECKING:
    require("mcp", "mcp")

from toolwire.integrations.mcp._guard import checked_token
from toolwire.integrations.mcp._server import mcp_server
from toolwire.integrations.mcp._transports import serve_http, serve_stdio
from toolwire.toolbox.mcp import mcp_module

__all__ = ["checked_token", "mcp_module", "mcp_server", "serve_http", "serve_stdio"]
