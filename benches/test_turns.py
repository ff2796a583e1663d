"""From a provider's raw body to validated calls, a client's tools seen again, and ten times the
turn.
"""

import functools
import subprocess
import sys
from pathlib import Path

import orjson
import pytest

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
