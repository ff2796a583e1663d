import shutil
import subprocess
import tomllib

import pytest
import yaml

from tests.examples.offline import ROOT

WORKFLOW = ROOT / ".github/workflows/release.yml"


def test_every_declared_python_gets_a_wheel_on_every_platform():
    matrix = yaml.safe_load(WORKFLOW.read_text())["jobs"]["wheel"]["strategy"]["matrix"]
    classifiers = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["classifiers"]
    declared = {name.rpartition(" ")[2] for name in classifiers if ":: Python :: 3." in name}

    assert set(matrix["python"]) == declared | {"3.14t"}
    assert {platform["name"] for platform in matrix["platform"]} == {
        f"{system}-{machine}" for system in ("linux", "macos", "windows") for machine in ("x86_64", "aarch64")
    }


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_finds_nothing():
    result = subprocess.run(["actionlint", WORKFLOW], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout) == (0, "")
