"""From a response to the message that answers it, beside the loop that people write by hand."""

import asyncio
import dataclasses
import datetime
import json
import tracemalloc

import orjson
import pydantic
import pydantic_core
import pytest

from tests.toolbox.support import chat_response
from toolwire import create_llm_tools, operation
from toolwire._results import Writer


@dataclasses.dataclass
class Row:
    id: int
    name: str
    price: float
    day: datetime.date
    tags: list[str]


RowModel = pydantic.create_model(
    "RowModel", **{field.name: field.type for field in dataclasses.fields(Row)}
)
Query = pydantic.create_model("Query", city=str, days=int)
KINDS = {"dicts": dict, "dataclasses": Row, "Pydantic models": RowModel}


def rows(kind, count):
    day = datetime.date(2030, 1, 1)
    return [
        KINDS[kind](id=n, name=f"row {n}", price=n / 4, day=day, tags=["new", "sale"])
        for n in range(count)
    ]


@pytest.mark.parametrize("contender", ["toolwire", "by hand with Pydantic", "by hand with orjson"])
@pytest.mark.parametrize("kind", [None, *KINDS])
def test_dispatch(race, kind, contender):
    result = rows(kind, 200) if kind else {"ok": True}

    @operation(summary="Search")
    async def search(city: str, days: int):
        return result

    def with_orjson(value):
        return orjson.dumps(value, default=vars)

    async def by_hand(provider, response):
        messages = []
        for call in response["choices"][0]["message"]["tool_calls"]:
            query = Query.model_validate_json(call["function"]["arguments"])
            content = dumps(await search(query.city, query.days)).decode()
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
        return messages

    dumps = with_orjson if "orjson" in contender else pydantic_core.to_json
    dispatch = (
        create_llm_tools({"M": {"search": search}}).dispatch if contender == "toolwire" else by_hand
    )
    response, turns = chat_response(("M_search", '{"city":"Oslo","days":3}')), 10 if kind else 500

    async def repeat():
        for _ in range(turns):
            messages = await dispatch("openai", response)
        return messages[0]["content"]

    with asyncio.Runner() as runner:
        group = f"dispatch, 200 {kind}" if kind else "dispatch, a small result"
        text = race(group, contender, lambda: runner.run(repeat()), turns)
    assert json.loads(text) == pydantic_core.to_jsonable_python(result)


@pytest.mark.parametrize("options", ["no option", "a time-out", "a middleware"])
@pytest.mark.parametrize("count", [1, 200])
def test_what_an_option_costs(race, count, options):
    result = rows("dataclasses", count)

    @operation(summary="Search")
    async def search(city: str, days: int):
        return result

    given = {
        "a time-out": {"timeout": 60},
        "a middleware": {"middleware": [lambda call, meta, proceed: proceed()]},
    }
    toolbox = create_llm_tools({"M": {"search": search}}, **given.get(options, {}))
    response, turns = chat_response(("M_search", '{"city":"Oslo","days":3}')), 20

    async def repeat():
        for _ in range(turns):
            messages = await toolbox.dispatch("openai", response)
            await asyncio.sleep(0)  # The loop drops the timers that were cancelled.
        return messages[0]["content"]

    with asyncio.Runner() as runner:
        text = race(
            f"dispatch and a turn of the loop, rows: {count}",
            options,
            lambda: runner.run(repeat()),
            turns,
        )
    assert len(json.loads(text)) == count


@pytest.mark.parametrize("contender", ["toolwire", "orjson.dumps"])
@pytest.mark.parametrize("kind", KINDS)
def test_writing_alone(race, kind, contender):
    result, write = rows(kind, 200), Writer().write
    ours, theirs = lambda: write(result), lambda: orjson.dumps(result, default=vars)
    race(f"writing 200 {kind}", contender, ours if contender == "toolwire" else theirs)
    assert json.loads(ours().text) == json.loads(theirs())


@pytest.mark.parametrize("contender", ["toolwire", "Pydantic"])
@pytest.mark.parametrize("kind", ["dicts", "dataclasses"])
def test_validating_and_writing(race, kind, contender):
    """The annotation names a model, and the result is other data, as in most FastAPI routes."""
    result = rows(kind, 200)
    writer = Writer(list[RowModel])
    adapter = pydantic.TypeAdapter(list[RowModel])

    def ours():
        return writer.write(result).text

    def theirs():
        return adapter.dump_json(adapter.validate_python(result, from_attributes=True))

    race(f"writing 200 {kind} as models", contender, ours if contender == "toolwire" else theirs)
    assert json.loads(ours()) == json.loads(theirs())


@pytest.mark.parametrize("count", [1_000, 10_000, 100_000])
@pytest.mark.parametrize("kind", KINDS)
def test_time_for_each_row(race, figures, kind, count):
    """Linear if the time for one row stays the same."""
    writer, result = Writer(), rows(kind, count)
    race(
        f"scaling, one row in a result of {kind}",
        f"{count:,} rows",
        lambda: writer.write(result),
        count,
    )
    tracemalloc.start()
    size = len(writer.write(result).text)
    figures[f"Python's peak memory for {count:,} {kind}, over their text"] = (
        f"{tracemalloc.get_traced_memory()[1] / size:.2f}"
    )
    tracemalloc.stop()
