"""The gateway example in a process of its own, with every upstream at one loopback address."""

import socket
import subprocess
import sys
from contextlib import contextmanager

from tests.examples.offline import ROOT, clean_environment
from tests.examples.scripted_model import environment_for


@contextmanager
def gateway_to(upstream_url):
    """Yields the process, which has a `url`."""
    environment = clean_environment(
        **environment_for(upstream_url), COMPLETIONS_BASE_URL=f"{upstream_url}/v1"
    )
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        command = [sys.executable, "-m", "uvicorn", "examples.gateway.app:app", "--app-dir", ROOT]
        command += ["--fd", str(listener.fileno()), "--log-level", "error"]
        with subprocess.Popen(command, env=environment, pass_fds=[listener.fileno()]) as process:
            process.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            try:
                yield process
            finally:
                process.terminate()
