"""Serving over standard input and output, and over HTTP."""

from collections.abc import Iterable
from typing import Any

import uvicorn
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings

from toolwire.integrations.mcp._guard import Guard, checked_token


async def serve_stdio(server: Server[Any]) -> None:
    """Run `server` for one client on standard input and output, until it leaves."""
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


async def serve_http(
    server: Server[Any],
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    allowed_hosts: Iterable[str] = (),
) -> None:
    """Serve streamable HTTP at `/mcp`, until interrupted.

    A request's `Host` and `Origin` are always checked, so that no foreign web page can call a tool.

    Args:
        server: What `mcp_server` gave.
        host: The address to listen on.
        port: The port to listen on.
        token: The bearer token that each request must carry. Defaults to the environment's
            `TOOLWIRE_TOKEN`. Any `host` but loopback needs one.
        allowed_hosts: The DNS names that clients and web pages may use, besides the machine's own.

    Raises:
        ValueError: The token is missing or cannot be sent in a header.
    """
    token = checked_token(host, token)
    # The SDK's own check takes a fixed list, which cannot say "any IP address".
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(transport_security=unchecked)
    app.add_middleware(Guard, host=host, token=token, allowed_hosts=allowed_hosts)
    config = uvicorn.Config(app, host=host, port=port, log_level="warning")
    await uvicorn.Server(config).serve()
