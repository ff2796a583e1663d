import re
import shutil
import subprocess
import tomllib

import pytest
import yaml

from tests.examples.offline import ROOT

WORKFLOWS = ROOT / ".github/workflows"


def workflow(name):
    return yaml.safe_load((WORKFLOWS / name).read_text())


def test_every_declared_python_gets_a_wheel_on_every_platform():
    matrix = workflow("release.yml")["jobs"]["wheel"]["strategy"]["matrix"]
    classifiers = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["classifiers"]
    declared = {name.rpartition(" ")[2] for name in classifiers if ":: Python :: 3." in name}

    assert set(matrix["python"]) == declared | {"3.14t"}
    assert {platform["name"] for platform in matrix["platform"]} == {
        f"{system}-{machine}"
        for system in ("linux", "macos", "windows")
        for machine in ("x86_64", "aarch64")
    }


def test_a_pull_request_is_tested_wherever_a_wheel_goes():
    ci, release = workflow("ci.yml"), workflow("release.yml")
    assert "pull_request" in ci[True]  # YAML 1.1 reads the key `on` as a boolean.
    assert (
        ci["jobs"]["core"]["strategy"]["matrix"] == release["jobs"]["wheel"]["strategy"]["matrix"]
    )


@pytest.mark.parametrize("name", ["CONTRIBUTING.md", ".github/workflows/ci.yml", ".ci/run"])
def test_the_named_make_targets_exist(name):
    targets = set(re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    named = set(re.findall(r"(?:^|`|run: )make ([a-z-]+)", (ROOT / name).read_text(), re.MULTILINE))
    assert named
    assert named <= targets


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_finds_nothing():
    result = subprocess.run(
        ["actionlint", *WORKFLOWS.glob("*.yml")], capture_output=True, text=True, timeout=120
    )
    assert (result.returncode, result.stdout) == (0, "")
