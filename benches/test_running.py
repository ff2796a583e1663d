"""`dispatch` with an option or a sync handler, beside the same loop by hand with Pydantic."""

import asyncio
import json

import pydantic
import pydantic_core
import pytest

from tests.toolbox.support import chat_response
from toolwire import create_llm_tools

RESPONSE = chat_response(("search", '{"city":"Oslo","days":3}'))
TURNS = 200


class Query(pydantic.BaseModel):
    city: str
    days: int


async def search(city: str, days: int):
    return {"ok": True}


class Blocking:
    @staticmethod
    def search(city: str, days: int):
        return {"ok": True}


async def middleware(call, meta, proceed):
    return await proceed()


def through_middleware(city, days):
    return middleware(None, {}, lambda: search(city, days))


async def in_time(city, days):
    async with asyncio.timeout(30):
        return await search(city, days)


def on_a_thread(city, days):
    return asyncio.to_thread(Blocking.search, city, days)


CASES = {
    "a middleware": (search, {"middleware": [middleware]}, through_middleware),
    "a time-out": (search, {"timeout": 30}, in_time),
    "a sync handler, beside asyncio.to_thread": (Blocking.search, {}, on_a_thread),
}
both = pytest.mark.parametrize("contender", ["toolwire", "by hand with Pydantic"])


@both
@pytest.mark.parametrize("case", CASES)
def test_dispatch_with(race, case, contender):
    handler, options, run = CASES[case]

    async def by_hand(provider, response):
        messages = []
        for call in response["choices"][0]["message"]["tool_calls"]:
            query = Query.model_validate_json(call["function"]["arguments"])
            content = pydantic_core.to_json(await run(query.city, query.days)).decode()
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
        return messages

    toolbox = create_llm_tools([handler], **options)
    dispatch = toolbox.dispatch if contender == "toolwire" else by_hand

    async def repeat():
        for _ in range(TURNS):
            messages = await dispatch("openai", RESPONSE)
        return messages[0]["content"]

    with asyncio.Runner() as runner:
        text = race(f"dispatch with {case}", contender, lambda: runner.run(repeat()), TURNS)
    assert json.loads(text) == {"ok": True}


@both
def test_dispatch_sync(race, contender):
    def by_hand(provider, response):
        messages = []
        for call in response["choices"][0]["message"]["tool_calls"]:
            query = Query.model_validate_json(call["function"]["arguments"])
            content = pydantic_core.to_json(Blocking.search(query.city, query.days)).decode()
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
        return messages

    toolbox = create_llm_tools([Blocking.search])
    dispatch = toolbox.dispatch_sync if contender == "toolwire" else by_hand
    (message,) = race("dispatch_sync", contender, lambda: dispatch("openai", RESPONSE))
    assert json.loads(message["content"]) == {"ok": True}
