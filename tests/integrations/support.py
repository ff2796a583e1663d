"""A scripted model for the frameworks, and the weather server in a child process."""

import asyncio
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from unittest import mock

import pytest
import uvicorn

from tests.examples.scripted_model import in_order, scripted_model
from toolwire.integrations.mcp import serve_http

COMMAND = [sys.executable, "-P", str(Path(__file__).with_name("weather_server.py"))]
PNG = b"\x89PNG\r\n\x1a\n\xfb\xff\xfe"
"""What the weather server draws."""


@contextmanager
def over_http():
    """Yields the weather server's URL."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen(
            [*COMMAND, str(listener.fileno())], pass_fds=[listener.fileno()]
        ) as process,
    ):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        listener.close()
        try:
            yield url
        finally:
            process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


async def until_listening(port):
    async with asyncio.timeout(60):
        while True:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                return
            await asyncio.sleep(0.02)


@asynccontextmanager
async def served(server, **options):
    """Yields the URL of `server` under `serve_http`, on this event loop."""
    port = free_port()
    running = []
    serve = uvicorn.Server.serve

    def remembered(self):
        running.append(self)
        return serve(self)

    with mock.patch.object(uvicorn.Server, "serve", remembered):
        serving = asyncio.create_task(serve_http(server, port=port, **options))
        await asyncio.sleep(0)
    await until_listening(port)
    try:
        yield f"http://127.0.0.1:{port}/mcp"
    finally:
        running[0].should_exit = True
        await serving


@contextmanager
def model_saying(*turns):
    """Yields a scripted model, which the frameworks' own clients find through the environment."""
    with scripted_model(in_order(*turns)) as model, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("LANGCHAIN_", "OPENAI_"))]:
            patch.delenv(name)
        for name, value in model.environment.items():
            patch.setenv(name, value)
        yield model
