"""The public data sets, found through `TOOLWIRE_CORPUS`."""

import json
import os
from pathlib import Path

import pytest


def corpus_path(name):
    root = os.environ.get("TOOLWIRE_CORPUS")
    if not root:
        pytest.skip("set TOOLWIRE_CORPUS to the folder of public test data")
    return Path(root) / name


def corpus_lines(name):
    return [json.loads(line) for line in corpus_path(name).read_bytes().splitlines()]


def reported_faults(kind):
    return {case["id"]: case for case in corpus_lines("reported_faults.jsonl") if case["kind"] == kind}
