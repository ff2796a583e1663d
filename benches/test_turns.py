"""From a provider's raw body to validated calls, a client's tools seen again, and ten times the
turn.
"""

import functools
import json
import subprocess
import sys
from pathlib import Path

import orjson
import pydantic
import pydantic_core
import pytest
from openai.types.chat import ChatCompletion

from benches.turns import SHAPES, read_stream, tools_of
from benches.workloads import compact, workload
from tests.corpus import corpus_lines
from tests.examples.scripted_model import Call, Turn
from tests.wire import WIRES
from toolwire import tools_for

UNPACK = {
    "openai": lambda body: orjson.loads(
        orjson.loads(body)["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"]
    ),
    "anthropic": lambda body: orjson.loads(body)["content"][1]["input"],
}


@pytest.mark.parametrize("contender", ["toolwire", "orjson, no validation"])
@pytest.mark.parametrize("size", ["small", "order", "bulk", "file"])
@pytest.mark.parametrize("provider", UNPACK)
def test_raw_body(race, provider, size, contender):
    ((schema, [value]),) = workload(size)
    tools = tools_for({"call": schema}, provider)
    body = orjson.dumps(WIRES[provider].body(Turn("One moment.", Call("call", compact(value)))))
    read = (
        (lambda body: tools.read(body).calls[0].arguments)
        if contender == "toolwire"
        else UNPACK[provider]
    )
    bodies = [body] * max(2, 100_000 // len(body))

    def read_all():
        for body in bodies:
            arguments = read(body)
        return arguments

    assert race(f"raw body, {provider}, {size}", contender, read_all, len(bodies)) == value


class Forecast(pydantic.BaseModel):
    city: str
    days: int


@pytest.mark.parametrize("contender", ["toolwire", "by hand with Pydantic"])
def test_read_and_reply(race, contender):
    tools = tools_for([Forecast], "openai-strict")
    said = Turn(Call("Forecast", {"city": "Bergen", "days": 3}))
    responses = [ChatCompletion.model_validate(WIRES["openai"].body(said))] * 500

    def run(forecast):
        return {"city": forecast.city, "rain": [True] * forecast.days}

    def with_toolwire(response):
        calls = tools.read(response).calls
        return tools.reply((call, call.error or run(call.arguments)) for call in calls)

    def by_hand(response):
        messages = []
        for call in response.choices[0].message.tool_calls:
            result = run(Forecast.model_validate_json(call.function.arguments))
            content = pydantic_core.to_json(result).decode()
            messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
        return messages

    answer = with_toolwire if contender == "toolwire" else by_hand

    def answer_all():
        for response in responses:
            messages = answer(response)
        return messages

    messages = race("read and reply, SDK object", contender, answer_all, len(responses))
    (expected,) = by_hand(responses[0])
    assert json.loads(messages[0]["content"]) == json.loads(expected["content"])


@pytest.mark.parametrize("contender", ["toolwire", "orjson, parsing them"])
def test_tools_seen_before(race, contender):
    functions = [
        {"name": tool["name"], "description": tool["description"], "parameters": tool["schema"]}
        for tool in corpus_lines("mcp_tools.jsonl")[:40]
    ]
    body = orjson.dumps([{"type": "function", "function": function} for function in functions])
    # Each request brings equal definitions, never the same objects.
    requests = [orjson.loads(body) for _ in range(10)]
    actions = {
        "toolwire": lambda: all(
            tools_for(listed, "gemini", fallback="json-string") for listed in requests
        ),
        "orjson, parsing them": lambda: all(orjson.loads(body) for _ in requests),
    }
    assert actions[contender]()
    race("40 tools seen before", contender, actions[contender], len(requests))


@functools.cache
def sent(provider, shape, way, times):
    said, wire = SHAPES[shape](times), WIRES[provider]
    return orjson.dumps(wire.body(said)) if way == "body" else wire.stream(said).body


@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize("way", ["body", "stream", "watched stream"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_ten_times_the_turn(race, provider, shape, way, times):
    tools, given = tools_of(provider), sent(provider, shape, way, times)
    read = (
        tools.read
        if way == "body"
        else functools.partial(read_stream, tools, watched=way != "stream")
    )
    turn = race(
        f"scaling, {provider} {way}, {shape}", f"toolwire, {times} times", lambda: read(given)
    )
    assert {call.error for call in turn.calls} == {None}


@pytest.mark.parametrize("way", ["body", "stream"])
@pytest.mark.parametrize("shape", SHAPES)
def test_peak_memory(figures, tmp_path, shape, way):
    path, peaks = tmp_path / "response", []
    for times in (10, 100):
        path.write_bytes(sent.__wrapped__("anthropic", shape, way, times))
        command = [sys.executable, "-m", "benches.turns", "anthropic", way, path]
        grown = int(subprocess.check_output(command, cwd=Path(__file__).parents[1]))
        peaks.append(f"{grown / 1e6:.1f} MB for {path.stat().st_size / 1e6:.1f} MB")
    figures[f"peak memory, {way}, {shape}"] = ", ".join(peaks)
