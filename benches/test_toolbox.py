"""Loading a large OpenAPI document, and routing among many tools."""

import json
import subprocess
import sys
from itertools import cycle, islice

import pytest

from tests.corpus import corpus_lines, corpus_path
from tests.toolbox.support import linked_document, routing_toolbox
from toolwire import Router, create_llm_tools, rpc_module


def load(path):
    return create_llm_tools({"Box": rpc_module(path, base_url="http://127.0.0.1:9")})


def parse(path):
    return json.loads(path.read_bytes())


@pytest.mark.parametrize(
    ("contender", "read"), [("toolwire", load), ("json.loads", parse)], ids=["toolwire", "json"]
)
def test_openapi_load(race, contender, read):
    """From the file to checked tools, beside parsing it alone."""
    path = corpus_path("openapi") / "box.json"
    assert race("loading an OpenAPI document of 296 operations", contender, lambda: read(path))


@pytest.fixture(scope="module", params=[250, 1000])
def linked(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("openapi") / "linked.json"
    path.write_text(json.dumps(linked_document(request.param)))
    return request.param, path


@pytest.mark.parametrize(
    ("contender", "read"), [("toolwire", load), ("json.loads", parse)], ids=["toolwire", "json"]
)
def test_linked_openapi_load(race, linked, contender, read):
    """Every operation reaches every schema, so work that is done for each operation grows with the
    square.
    """
    operations, path = linked
    assert race(
        f"loading {operations:,} operations whose schemas all link", contender, lambda: read(path)
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_linked_openapi_memory(figures, linked):
    operations, path = linked
    code = f"""
import toolwire
toolbox = toolwire.create_llm_tools({{"Api": toolwire.rpc_module({str(path)!r}, "http://127.0.0.1:9")}})
print(len(toolbox), open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""
    tools, kibibytes = map(int, subprocess.check_output([sys.executable, "-c", code]).split())
    assert tools == operations
    figures[f"peak memory of a process that loads {operations:,} linked operations"] = (
        f"{kibibytes * 1024e-6:.0f} MB"
    )


def test_lexical_query(race):
    """The routing tools, repeated under numbered names. A round asks every real query."""
    repeated = islice(cycle(corpus_lines("routing_tools.jsonl")), 5000)
    toolbox = routing_toolbox(
        [each | {"name": f"{each['name']}_{n}"} for n, each in enumerate(repeated)], Router()
    )
    queries = [each["query"] for each in corpus_lines("routing_queries.jsonl")]
    toolbox.search(queries[0])  # The first query builds the index.
    found = race(
        "a lexical query over 5,000 tools",
        "toolwire",
        lambda: [*map(toolbox.search, queries)],
        len(queries),
    )
    assert (len(toolbox), max(map(len, found))) == (5000, 20)
