import sys

import pytest
from click.testing import CliRunner

from toolwire._cli import main


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("shop", None)


@pytest.fixture
def toolwire():
    """Runs the command in process. An exception, which would be a traceback, fails the test."""
    return lambda *arguments, stdin=None: CliRunner().invoke(
        main, arguments, input=stdin, catch_exceptions=False, prog_name="toolwire"
    )
