"""`toolwire serve`: a back end as an MCP server."""

import socket
from contextlib import suppress

import click

from toolwire._cli.inputs import STDIN, BadInput
from toolwire._cli.options import header_option
from toolwire._cli.terminal import counted, show


@click.command()
@click.argument("source")
@click.option(
    "--base-url", metavar="URL", help="Where requests go, in place of the document's own server."
)
@header_option("Sent with every request, and never shown to the model. May be repeated.")
@click.option(
    "--root",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False),
    help="Lets a $ref of the document reach the files inside this folder.",
)
@click.option(
    "--include-undescribed",
    is_flag=True,
    help="Also serve operations with no summary or description.",
)
@click.option(
    "--http", is_flag=True, help="Serve streamable HTTP at /mcp, not standard input and output."
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="With --http. Any address but loopback needs a token.",
)
@click.option(
    "--token",
    help="With --http, the bearer token that clients must send. Defaults to TOOLWIRE_TOKEN.",
)
@click.option(
    "--allowed-host",
    "allowed_hosts",
    metavar="NAME",
    multiple=True,
    help="With --http, a DNS name that clients may reach the server by. May be repeated.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="With --http; 0 picks one.",
)
def serve(
    source: str,
    base_url: str | None,
    headers: dict[str, str],
    root: str | None,
    include_undescribed: bool,
    http: bool,
    host: str,
    token: str | None,
    allowed_hosts: tuple[str, ...],
    port: int,
) -> None:
    """Serve a back end's tools over MCP.

    SOURCE is an OpenAPI document in JSON or YAML, or module:name for a toolbox or a FastAPI app.
    """
    if source == STDIN and not http:
        raise click.UsageError(
            "Standard input carries the protocol. Add --http to read the document from it."
        )
    # The other commands start faster without these.
    import asyncio

    from toolwire._cli.backend import load_backend, running

    try:
        toolbox, lifespan = load_backend(source, base_url, headers, root, include_undescribed)
        from toolwire.integrations.mcp import checked_token, mcp_server, serve_http, serve_stdio
    except ModuleNotFoundError as error:
        raise BadInput(source, error) from None

    tools = counted(len(toolbox.specs("mcp")), "tool")
    where = "standard input and output"
    if http:
        try:
            token = checked_token(host, token)
        except ValueError as error:
            raise BadInput("--token", error) from None
        port = _free_port(host, port)
        where = _url_of(host, port)

    async def run() -> None:
        async with running(source, lifespan):
            show([f"Serving {tools} on {where}"], err=True)
            server = mcp_server(toolbox)
            if http:
                await serve_http(
                    server, host=host, port=port, token=token, allowed_hosts=allowed_hosts
                )
            else:
                await serve_stdio(server)

    with suppress(KeyboardInterrupt):
        asyncio.run(run())


def _url_of(host: str, port: int) -> str:
    if ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{port}/mcp"


def _free_port(host: str, port: int) -> int:
    """Tries the address first, so that one in use is bad input and not a crash of the server."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise BadInput(f"{host}:{port}", error.strerror) from None
