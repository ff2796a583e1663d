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


@pytest.mark.parametrize(("contender", "read"), [("toolwire", load), ("json.loads", parse)], ids=["toolwire", "json"])
def test_openapi_load(race, contender, read):
    """From the file to compiled tools, beside parsing it alone."""
    path = corpus_path("openapi") / "box.json"
    assert race("loading an OpenAPI document of 296 operations", contender, lambda: read(path))


def test_lexical_query(race):
    """The routing tools, repeated under numbered names. A round asks every real query."""
    repeated = islice(cycle(corpus_lines("routing_tools.jsonl")), 5000)
    toolbox = routing_toolbox([each | {"name": f"{each['name']}_{n}"} for n, each in enumerate(repeated)], Router())
    queries = [each["query"] for each in corpus_lines("routing_queries.jsonl")]
    toolbox.search(queries[0])  # The first query builds the index.
    found = race("a lexical query over 5,000 tools", "toolwire", lambda: [*map(toolbox.search, queries)], len(queries))
    assert (len(toolbox), {*map(len, found)}) == (5000, {20})
