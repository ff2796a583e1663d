"""The public data sets: in the folder that `make corpus` fills, or in the one that
`TOOLWIRE_CORPUS` names.
"""

import json
import lzma
import os
from pathlib import Path

import pytest

FETCHED = Path(__file__).parents[1] / "corpus"


def corpus_root():
    named = os.environ.get("TOOLWIRE_CORPUS")
    if named and not Path(named).is_dir():
        pytest.fail(f"TOOLWIRE_CORPUS names no folder: {named}")
    return Path(named or FETCHED)


def corpus_path(name):
    path = corpus_root() / name
    if not path.exists():
        pytest.skip(f"the corpus has no {name}; see CONTRIBUTING.md")
    return path


def corpus_lines(name):
    return [json.loads(line) for line in corpus_path(name).read_bytes().splitlines()]


def recordings():
    """Exchanges with real providers, each with its `body`, Bedrock's `frames`, or its `events`."""
    with lzma.open(corpus_path("recordings.jsonl.xz")) as lines:
        return [json.loads(line) for line in lines]


def real_tools():
    """The tools with calls, and those of MCP servers if the corpus has them."""
    has_servers = (corpus_root() / "mcp_tools.jsonl").exists()
    return corpus_lines("calls.jsonl") + (corpus_lines("mcp_tools.jsonl") if has_servers else [])
