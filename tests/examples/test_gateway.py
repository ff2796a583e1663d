"""The real openai client, through the gateway example, to a scripted Anthropic and Gemini."""

import json
import socket
import subprocess
import sys

import openai
import pytest
from google.genai import types as gemini

from tests.examples.offline import ROOT, clean_environment
from tests.examples.scripted_model import Call, Turn, environment_for
from tests.loopback import Reply, event_stream, serve
from tests.wire import WIRES
from toolwire import tools_for

# Both providers reject the tool's name and the key with a space, and Gemini has no maps.
SCHEMA = {
    "type": "object",
    "properties": {
        "pen no": {"type": "integer"},
        "kg": {"type": "object", "additionalProperties": {"type": "integer"}},
    },
    "required": ["pen no", "kg"],
}
TOOLS = [{"type": "function", "function": {"name": "farm/feed", "parameters": SCHEMA}}]
GOOD, BAD = {"pen no": 4, "kg": {"hay": 2}}, {"pen no": "four", "kg": {"hay": 2}}
QUESTION = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Feed pen 4."}]
MODELS = {"anthropic": "claude-haiku-5-5", "gemini": "gemini-3.8-flash"}


@pytest.fixture(scope="module")
def upstream():
    """Gives the next of its `answers` to each request: a `Turn`, or a `Reply` as it is."""

    def respond(request):
        answer, wire = (
            server.answers.pop(0),
            WIRES["gemini" if "/models/" in request.target else "anthropic"],
        )
        if isinstance(answer, Reply):
            return answer
        return (
            wire.stream(answer)
            if request.json().get("stream") or "alt=sse" in request.target
            else wire.body(answer)
        )

    with serve(respond) as server:
        yield server


@pytest.fixture(scope="module")
def client(upstream):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [
            "uvicorn",
            "examples.gateway.app:app",
            "--app-dir",
            ROOT,
            "--fd",
            str(listener.fileno()),
        ]
        environment = clean_environment(**environment_for(upstream.url))
        with subprocess.Popen(
            [sys.executable, "-m", *command], env=environment, pass_fds=[listener.fileno()]
        ) as server:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
            yield openai.OpenAI(base_url=url, api_key="test", max_retries=0, timeout=60)
            server.terminate()


@pytest.fixture(params=MODELS)
def provider(request):
    return request.param


@pytest.fixture(params=["whole", "streamed"])
def ask(request, client, upstream, provider):
    def ask(answer, messages=QUESTION, **options):
        upstream.answers = [answer]
        options = {"model": MODELS[provider], "messages": messages, "tools": TOOLS, **options}
        if request.param == "whole":
            return client.chat.completions.create(**options).choices[0]
        with client.chat.completions.stream(**options) as events:
            return events.until_done().current_completion_snapshot.choices[0]

    return ask


def feeding(provider, data):
    spec = tools_for(TOOLS, provider).spec("farm/feed")
    return Call(spec.name, spec.encode(data, validate=False))


def calls_of(choice):
    return [
        (call.function.name, json.loads(call.function.arguments))
        for call in choice.message.tool_calls or []
    ]


def calls_and_results(provider, body):
    if provider == "anthropic":
        blocks = [block for message in body["messages"] for block in message["content"]]
        calls = [
            (block["id"], block["name"], block["input"])
            for block in blocks
            if block["type"] == "tool_use"
        ]
        return calls, [
            (block["tool_use_id"], block["content"])
            for block in blocks
            if block["type"] == "tool_result"
        ]
    parts = [
        part
        for content in body["contents"]
        for part in gemini.Content.model_validate(content).parts
    ]
    calls = [(call.id, call.name, call.args) for part in parts if (call := part.function_call)]
    return calls, [
        (result.id, result.response["output"])
        for part in parts
        if (result := part.function_response)
    ]


def test_a_tool_loop_with_a_failed_call(ask, provider, upstream):
    bad, good, other = (feeding(provider, data) for data in (BAD, GOOD, GOOD))
    assert (good.name, json.loads(good.text)) != ("farm/feed", GOOD)
    messages = [*QUESTION]
    for said, data, result in [([bad], BAD, "Not a number."), ([good, other], GOOD, "Fed.")]:
        choice = ask(Turn("One moment.", *said), messages)
        assert (choice.message.content, choice.finish_reason) == ("One moment.", "tool_calls")
        assert calls_of(choice) == [("farm/feed", data)] * len(said)
        messages.append(choice.message.model_dump(exclude_none=True))
        messages += [
            {"role": "tool", "tool_call_id": call.id, "content": result}
            for call in choice.message.tool_calls
        ]
    choice = ask(Turn("Pen 4 is fed."), messages)
    assert (choice.message.content, choice.finish_reason, calls_of(choice)) == (
        "Pen 4 is fed.",
        "stop",
        [],
    )

    body = upstream.requests[-1].json()
    calls, results = calls_and_results(provider, body)
    assert calls == [(call.id, call.name, json.loads(call.text)) for call in (bad, good, other)]
    assert results == [(bad.id, "Not a number."), (good.id, "Fed."), (other.id, "Fed.")]
    assert body["tools"] == tools_for(TOOLS, provider)
    assert len(body.get("messages") or body["contents"]) == 5
    assert "Be brief." in json.dumps(body.get("system") or body["systemInstruction"])


@pytest.mark.parametrize("name", ["farm/feed", "gone"])
def test_a_history_with_a_call_that_was_no_json(ask, provider, upstream, name):
    call = {"id": "c", "type": "function", "function": {"name": name, "arguments": '{"pen'}}
    failed = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "Cut."},
    ]
    assert ask(Turn("Sorry."), [*QUESTION, *failed]).message.content == "Sorry."
    [(_, _, arguments)], results = calls_and_results(provider, upstream.requests[-1].json())
    assert (arguments, results) == ({"unreadable_arguments": '{"pen'}, [("c", "Cut.")])


@pytest.mark.parametrize(
    ("stops", "reason", "passed"),
    [
        ({"anthropic": "max_tokens", "gemini": "MAX_TOKENS"}, "length", 1),
        ({"anthropic": "refusal", "gemini": "SAFETY"}, "content_filter", 0),
    ],
)
def test_a_call_that_was_cut_or_stopped_does_not_reach_the_client(
    ask, provider, stops, reason, passed
):
    choice = ask(Turn(feeding(provider, GOOD), feeding(provider, GOOD), stop=stops[provider]))
    assert (choice.finish_reason, calls_of(choice)) == (reason, [("farm/feed", GOOD)] * passed)


def test_an_upstream_error_keeps_its_status(ask):
    with pytest.raises(openai.RateLimitError, match="Slow down"):
        ask(Reply(b'{"error": {"message": "Slow down"}}', 429))


@pytest.mark.parametrize(
    ("last", "message"), [([{"error": {"message": "Overloaded"}}], "Overloaded"), ([], "usable")]
)
def test_a_stream_that_breaks_off_is_an_error(client, upstream, provider, last, message):
    upstream.answers = [
        event_stream(WIRES[provider].events(Turn("Well.", feeding(provider, GOOD)))[:-2] + last)
    ]
    with pytest.raises(openai.APIError, match=message):
        list(
            client.chat.completions.create(
                model=MODELS[provider], messages=QUESTION, tools=TOOLS, stream=True
            )
        )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tools": TOOLS * 2}, "two tools are named"),
        ({"tool_choice": "required"}, "tool_choice"),
        (
            {"messages": [{"role": "tool", "tool_call_id": "c", "content": ""}]},
            "no call has the id",
        ),
    ],
)
def test_a_bad_request_names_its_cause(ask, options, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        ask(Turn("Unused."), **options)


def test_the_models_name_stays_one_part_of_the_path(client, upstream):
    upstream.answers = [Turn("Hello.")]
    client.chat.completions.create(model="gemini/../../files?x=", messages=QUESTION)
    assert (
        upstream.requests[-1].target
        == "/v1beta/models/gemini%2F..%2F..%2Ffiles%3Fx%3D:generateContent"
    )
