"""`toolwire lint` on a running MCP server."""

import json
import shlex
import subprocess
import sys

import pytest

from tests.integrations.support import COMMAND, over_http
from tests.loopback import Reply, serve


def lint(*arguments):
    """In a process of its own, as a child needs a real standard error."""
    command = [sys.executable, "-m", "toolwire", "lint", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def assert_bad_input(result, fragment):
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1), (
        result.stderr
    )
    assert fragment in result.stderr


def test_a_command_and_a_url_give_the_same_report():
    by_command = lint("--command", shlex.join(COMMAND), "-p", "openai-strict", "--json")
    with over_http() as url:
        by_url = lint(url, "-p", "openai-strict", "--json")
    assert (by_command.returncode, by_url.returncode, by_command.stdout) == (0, 0, by_url.stdout)
    tools = {
        tool["name"]: tool["providers"]["openai-strict"]
        for tool in json.loads(by_url.stdout)["tools"]
    }
    assert list(tools) == ["chart", "refuse", "hang"]
    assert {tuple(note["path"]) for note in tools["chart"]["notes"]} >= {("readings",), ("unit",)}


@pytest.mark.parametrize(
    ("command", "fragment"),
    [
        ("./no-such-program", "No such file"),
        (shlex.join([sys.executable, "-c", "pass"]), "cannot list its tools"),
        ("python 'unclosed", "No closing quotation"),
    ],
)
def test_a_command_that_is_no_server_is_bad_input(command, fragment):
    assert_bad_input(lint("--command", command), fragment)


def test_a_silent_server_is_given_up_on():
    command = shlex.join([sys.executable, "-c", "import sys; sys.stdin.read()"])
    assert_bad_input(lint("--command", command, "--timeout", "0.2"), "after 0.2 seconds")


def test_headers_are_sent_and_a_refusal_is_bad_input():
    with serve(lambda request: Reply(status=401)) as server:
        result = lint(f"{server.url}/mcp", "-H", "Authorization: Bearer hunter2")
    assert_bad_input(result, "cannot list its tools")
    assert "hunter2" not in result.stderr
    assert server.requests[0].headers["Authorization"] == "Bearer hunter2"


@pytest.mark.parametrize(
    "arguments", [[], ["tools.json", "--command", "server"], ["tools.json", "-H", "A: b"]]
)
def test_usage(toolwire, arguments):
    result = toolwire("lint", *arguments)
    assert (result.exit_code, "Usage:" in result.stderr) == (2, True)
