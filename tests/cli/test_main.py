import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest

from tests.cli.samples import assert_bad_input, write_lines
from toolwire import __version__

COMMANDS = ["schema", "lint", "check", "serve"]


def version_of(*program):
    return subprocess.check_output([*program, "--version"], text=True, timeout=60)


def test_the_package_runs_as_a_module():
    assert version_of(sys.executable, "-m", "toolwire") == f"toolwire {__version__}\n"


@pytest.mark.skipif(
    not any(distributions(name="toolwire")), reason="toolwire is on the path, but not installed"
)
def test_the_installed_command():
    assert version_of(Path(sys.executable).with_name("toolwire")) == f"toolwire {__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_usage(toolwire, command):
    assert command in toolwire("--help").stdout
    assert toolwire(command, "--help").stdout.startswith(f"Usage: toolwire {command}")
    assert toolwire(command).exit_code == 2


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "content",
    [
        b"",
        b'{"name": "a", ',
        b"\x89PNG\r\n\x1a\n\x00",
        '{"name": "café"}'.encode("cp1252"),
        b"[" * 100_000,
        b"5",
        None,
    ],
    ids=["empty", "truncated", "binary", "cp1252", "deep", "number", "missing"],
)
def test_a_file_that_cannot_be_read_is_named(toolwire, command, content):
    if content is not None:
        Path("input.json").write_bytes(content)
    rest = [write_lines("calls.jsonl")] if command == "check" else []
    assert_bad_input(toolwire(command, "input.json", *rest), "input.json: ")


@pytest.mark.parametrize("command", ["schema", "lint", "serve"])
def test_a_directory_is_named(toolwire, command):
    Path("folder").mkdir()
    assert_bad_input(toolwire(command, "folder"), "folder", "directory")
