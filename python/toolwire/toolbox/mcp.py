"""Another server's tools over MCP: as a module, as a list, and through a proxy."""

from typing import TYPE_CHECKING

from toolwire.extras import require

if not TYPE_CHECKING:
    require("mcp", "mcp")

from toolwire.toolbox._sources.mcp.connection import list_tools
from toolwire.toolbox._sources.mcp.module import mcp_module
from toolwire.toolbox._sources.mcp.proxy import ProxiedCall

__all__ = ["ProxiedCall", "list_tools", "mcp_module"]
