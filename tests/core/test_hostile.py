"""Each hostile input gets its own error, in a process with 1 GB and a stack of 128 KiB. `benches/`
has the times.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.core.hostile_cases import CASES

# Only so that a hang fails the test instead of stalling it.
PATIENCE = 60

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux enforces a cap on memory"
)


def run_apart(name):
    command = [sys.executable, "-m", "tests.core.hostile_cases", name]
    result = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=PATIENCE
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("name", CASES)
def test_hostile_input(name):
    said, _ = run_apart(name)
    assert CASES[name][1] in said
