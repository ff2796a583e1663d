"""A scripted model for the frameworks, and the weather server in a child process."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.examples.scripted_model import in_order, scripted_model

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


@contextmanager
def model_saying(*turns):
    """Yields a scripted model, which the frameworks' own clients find through the environment."""
    with scripted_model(in_order(*turns)) as model, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("LANGCHAIN_", "OPENAI_"))]:
            patch.delenv(name)
        for name, value in model.environment.items():
            patch.setenv(name, value)
        yield model
