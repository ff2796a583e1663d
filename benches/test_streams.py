"""Reading and relaying streams: real ones against orjson, a model's text, and beside LiteLLM.

LiteLLM needs an environment of its own; see `test_conversations.py`.
"""

import functools
import json
import re
import time

import pytest

from tests.corpus import recordings
from tests.examples.scripted_model import Call, Turn
from tests.wire import WIRES
from toolwire import tools_for

CLIENTS = ["openai", "openai-responses", "anthropic"]
WRITE_FILE = {
    "type": "object",
    "properties": {"path": {"type": "string"}, "content": {"type": "string"}},
    "required": ["path", "content"],
}
LINE = '    print("line", total / count)  # the mean\n'


def read(tools, pieces):
    stream = tools.stream()
    for piece in pieces:
        stream.feed(piece)
    return stream.finish()


def relayed(tools, client, pieces, **options):
    relay = tools.relay(client, **options)
    for piece in pieces:
        relay.feed(piece)
    relay.close("stop")
    return relay.turn


def events_of(body):
    return [event + b"\n\n" for event in body.split(b"\n\n") if event]


@functools.cache
def recorded_streams(provider):
    """The tools and the events of each recorded stream that ends with valid calls."""
    cases = []
    for row in recordings():
        if row["provider"] != provider or not row["is_stream"] or "\n\n" not in row.get("body", ""):
            continue
        events = events_of(row["body"].encode("utf-8", "surrogateescape"))
        try:
            tools = tools_for(row["request"].get("tools") or [], provider)
            turn = read(tools, events)
        except (ValueError, TypeError):
            continue
        if turn.calls and not any(call.error for call in turn.calls):
            cases.append((tools, events))
    return cases


@pytest.mark.parametrize(
    "contender", ["toolwire, reading", "toolwire, relaying", "orjson, parsing alone"]
)
@pytest.mark.parametrize("provider", CLIENTS)
def test_recorded_streams(race, provider, contender):
    orjson = pytest.importorskip("orjson")
    cases = recorded_streams(provider)
    client = "anthropic" if provider == "openai" else "openai"
    lines = [
        line for _, events in cases for line in re.findall(rb"(?m)^data: ?(\{.*)", b"".join(events))
    ]

    def parse():
        for line in lines:
            orjson.loads(line)

    actions = {
        "toolwire, reading": lambda: [read(tools, events) for tools, events in cases],
        "toolwire, relaying": lambda: [relayed(tools, client, events) for tools, events in cases],
        "orjson, parsing alone": parse,
    }
    race(
        f"an event of {len(cases)} recorded streams, {provider}",
        contender,
        actions[contender],
        len(lines),
    )


def file_of(size):
    return {"path": "mean.py", "content": LINE * (size // len(LINE))}


def model_text(format, arguments):
    if format == "hermes":
        call = json.dumps({"name": "write_file", "arguments": arguments})
        return f"<tool_call>\n{call}\n</tool_call>"
    values = "".join(
        f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in arguments.items()
    )
    return f"<tool_call>\n<function=write_file>\n{values}</function>\n</tool_call>"


@pytest.mark.parametrize("size", [10_000, 100_000, 1_000_000])
@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("format", ["hermes", "qwen-xml"])
def test_a_models_text(race, format, client, size):
    tools = tools_for({"write_file": WRITE_FILE}, "openai")
    text = model_text(format, file_of(size))
    pieces = [text[start : start + 4] for start in range(0, len(text), 4)]
    turn = race(
        f"a 4-byte piece of {format}, relayed to {client}",
        f"toolwire, {size // 1000:,} kB",
        lambda: relayed(tools, client, pieces, format=format),
        len(pieces),
    )
    assert turn.calls[0].arguments == file_of(size)


def through_toolwire(provider, events):
    relay = tools_for({"write_file": WRITE_FILE}, provider).relay("openai", model="model")
    return [*map(relay.feed, events), relay.close()]


def through_litellm(provider, events):
    """What its proxy does for a Chat client: it reads the stream, and writes each chunk as JSON."""
    import httpx
    import litellm
    from litellm.llms.custom_httpx.http_handler import HTTPHandler

    transport = httpx.MockTransport(lambda _: httpx.Response(200, content=iter(events)))
    chunks = litellm.completion(
        model={"anthropic": "anthropic/claude-sonnet-4-5", "openai": "hosted_vllm/model"}[provider],
        messages=[{"role": "user", "content": "Write it."}],
        tools=[{"type": "function", "function": {"name": "write_file", "parameters": WRITE_FILE}}],
        stream=True,
        api_key="unused",
        api_base="http://127.0.0.1",
        client=HTTPHandler(client=httpx.Client(transport=transport)),
    )
    dumped = (chunk.model_dump_json(exclude_none=True, exclude_unset=True) for chunk in chunks)
    return [f"data: {data}\n\n".encode() for data in dumped]


def arguments_in(sent):
    chunks = map(json.loads, re.findall(rb"(?m)^data: (\{.*)", b"".join(sent)))
    calls = (
        call
        for chunk in chunks
        for each in chunk["choices"]
        for call in each["delta"].get("tool_calls", [])
    )
    return json.loads("".join(call["function"].get("arguments", "") for call in calls))


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_cpu_time_beside_litellm(figures, monkeypatch, provider):
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    pytest.importorskip("litellm")
    said = Turn("I will write the file. " * 20, Call("write_file", file_of(10_000)))
    events = events_of(WIRES[provider].stream(said).body)
    best = {through_toolwire: float("inf"), through_litellm: float("inf")}
    for _ in range(3):
        for through in best:
            start = time.thread_time()
            sent = through(provider, events)
            best[through] = min(best[through], (time.thread_time() - start) / len(events) * 1e6)
            assert arguments_in(sent) == file_of(10_000)
    ours, theirs = best.values()
    figures[f"CPU time for each of {len(events):,} events, {provider} to a Chat client"] = (
        f"toolwire {ours:.2f} µs, LiteLLM {theirs:.0f} µs, {theirs / ours:.0f} times as much"
    )
