"""Loading a large OpenAPI document, and routing among many tools."""

import json
from itertools import cycle, islice

import pytest

from tests.corpus import corpus_lines, corpus_path
from tests.toolbox.support import routing_toolbox
from toolwire import Router, create_llm_tools, rpc_module


def load(path):
    return create_llm_tools({"Box": rpc_module(path, base_url="http://127.0.0.1:9")})


def parse(path):
    return json.loads(path.read_bytes())


@pytest.mark.parametrize("read", [load, parse], ids=["toolwire", "json.loads"])
def test_openapi_load(benchmark, read):
    """From the file to 296 compiled tools, beside parsing it alone."""
    benchmark.group = "openapi-load"
    assert benchmark(read, corpus_path("openapi") / "box.json")


@pytest.mark.parametrize("size", [5000], ids=["toolwire"])
def test_lexical_query(benchmark, size):
    """The routing tools, repeated under numbered names. Each round asks the next real query."""
    benchmark.group = "router-5000-tools"
    repeated = islice(cycle(corpus_lines("routing_tools.jsonl")), size)
    toolbox = routing_toolbox([each | {"name": f"{each['name']}_{n}"} for n, each in enumerate(repeated)], Router())
    queries = cycle([each["query"] for each in corpus_lines("routing_queries.jsonl")])
    toolbox.search(next(queries))  # The first query builds the index.
    assert len(toolbox) == size
    assert len(benchmark(lambda: toolbox.search(next(queries)))) == 20
