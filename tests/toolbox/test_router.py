"""Choosing tools for a query."""

import pickle
from typing import Literal

import pytest

from tests.corpus import corpus_lines
from tests.examples.offline import ROOT, run_blocks
from tests.toolbox.support import chat_response, routing_toolbox
from toolwire import Router, create_llm_tools, operation


class Office:
    @operation("Send a message")
    def sendEmail(self, recipient: str): ...

    @operation("Reserve a table")
    def book(self, cuisine: Literal["thai", "greek"]): ...

    @operation("查询天气")
    def weather(self, postal_code: str): ...


def names(tools):
    return [tool.name for tool in tools]


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("my EMAILS", "O_sendEmail"),
        ("reserving tables", "O_book"),
        ("something Thai", "O_book"),
        ("postal", "O_weather"),
        ("wether by postcode", "O_weather"),
        ("今天天气怎么样", "O_weather"),
    ],
)
def test_search_reads_names_descriptions_and_parameters(query, name):
    assert names(create_llm_tools({"O": Office()}).search(query, 1)) == [name]


@pytest.mark.parametrize("query", ["", "the", "zzz", "thanks, bye"])
def test_a_query_that_matches_nothing_finds_nothing(query):
    toolbox = create_llm_tools({"O": Office()}, router=Router(k=2))
    assert toolbox.search(query) == []
    assert toolbox.specs("openai", query) == []
    assert create_llm_tools({}, router=Router()).search(query) == []


def test_some_tools_are_always_offered_unless_they_are_filtered_out():
    router = pickle.loads(pickle.dumps(Router(k=1, always=["O_weather"])))
    toolbox = create_llm_tools({"O": Office()}, router=router)
    assert names(toolbox.specs("openai", "a table")) == ["O_weather", "O_book"]
    assert names(toolbox.specs("openai", "zzz")) == ["O_weather"]
    assert names(toolbox.specs("openai", "postal")) == ["O_weather"]
    limited = toolbox.filter(lambda tool: tool.name != "O_weather")
    assert names(limited.specs("openai", "postal")) == []


def test_a_misspelt_name_in_always_is_refused():
    with pytest.raises(ValueError, match="O_wether"):
        create_llm_tools({"O": Office()}, router=Router(always=["O_wether"]))
    with pytest.raises(TypeError, match="list of names"):
        Router(always="O_weather")


async def test_specs_offer_the_best_k_and_dispatch_runs_any_tool():
    toolbox = create_llm_tools({"O": Office()}, router=Router(k=1))
    assert names(toolbox.specs("openai", query="a table for two")) == ["O_book"]
    assert (
        len(toolbox.specs("openai"))
        == len(create_llm_tools({"O": Office()}).specs("openai", "table"))
        == 3
    )
    (message,) = await toolbox.dispatch(
        "openai", chat_response(("O_sendEmail", '{"recipient": "a"}'))
    )
    assert message["content"] == "null"


def test_tools_are_embedded_once():
    batches = []

    def embed(texts):
        batches.append(len(texts))
        return ([float("table" in text or "hungry" in text), 0.0] for text in texts)

    toolbox = create_llm_tools({"O": Office()}, router=Router(1, embed))
    assert names(toolbox.search("hungry") + toolbox.search("postal")) == ["O_book", "O_weather"]
    assert batches == [3, 1, 1]


def test_bad_options_are_refused():
    with pytest.raises(ValueError, match="at least 1"):
        create_llm_tools({"O": Office()}).search("table", -1)
    with pytest.raises(ValueError, match="one vector a text"):
        create_llm_tools({"O": Office()}, router=Router(embed=lambda texts: [[1.0]])).search(
            "table"
        )


def recall_at_10(router):
    records, queries = corpus_lines("routing_tools.jsonl"), corpus_lines("routing_queries.jsonl")
    toolbox = routing_toolbox(records, router)
    tools = {record["name"]: tool for record, tool in zip(records, toolbox.tools, strict=True)}
    recall = sum(
        tools[each["tool"]] in toolbox.search(each["query"], 10) for each in queries
    ) / len(queries)
    print(f"recall@10: {recall:.3f}")
    return recall


def test_lexical_recall():
    assert recall_at_10(Router()) >= 0.92


def test_hybrid_recall_with_a_real_model():
    corpus_lines("routing_queries.jsonl")  # Without the data, skip before the download.
    page = run_blocks(ROOT / "docs/toolbox.md", {"__name__": "page"})
    assert recall_at_10(page["semantic_router"]()) >= 0.955
