"""`tools.reply`, and the rewrites that let a history move to another provider."""

import json
import random

import pytest

from tests.core import generate
from tests.examples.scripted_model import Call
from tests.turns.support import BOOKED, BOOKING, Book, Said, streamed, tools_of
from tests.wire import WIRES
from toolwire import ToolError, ValidationError, tool_for

RESULT, TEXT = {"rows": 3}, '{"rows": 3}'


def output(call_id, text):
    return {"type": "function_call_output", "call_id": call_id, "output": text}


def response(call_id, **fields):
    return {"functionResponse": {"id": call_id, "name": "wipe", "response": fields}}


REPLIES = {
    "openai": [
        {"role": "tool", "tool_call_id": "x", "content": TEXT},
        {"role": "tool", "tool_call_id": "y", "content": "Error: No."},
    ],
    "openai-responses": [output("x", TEXT), output("y", "Error: No.")],
    "openai-realtime": [
        {"type": "conversation.item.create", "item": item}
        for item in (output("x", TEXT), output("y", "Error: No."))
    ],
    "anthropic": [
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "x", "content": TEXT},
                {"type": "tool_result", "tool_use_id": "y", "content": "No.", "is_error": True},
            ],
        }
    ],
    "gemini": [
        {"role": "user", "parts": [response("x", output=RESULT), response("y", error="No.")]}
    ],
    "gemini-interactions": [
        {"type": "function_result", "call_id": "x", "name": "wipe", "result": TEXT},
        {
            "type": "function_result",
            "call_id": "y",
            "name": "wipe",
            "result": "No.",
            "is_error": True,
        },
    ],
    "bedrock": [
        {
            "role": "user",
            "content": [
                {"toolResult": {"toolUseId": "x", "content": [{"text": TEXT}]}},
                {"toolResult": {"toolUseId": "y", "content": [{"text": "No."}], "status": "error"}},
            ],
        }
    ],
}


def two_calls(provider):
    tools, said = tools_of(provider), Said(Call("wipe", {}), Call("wipe", {"table": 1}))
    said.calls[0].id, said.calls[1].id = "x", "y"
    return tools, tools.read(WIRES[provider].body(said)).calls


@pytest.mark.parametrize("provider", REPLIES)
def test_a_result_and_a_failure(provider):
    tools, (good, bad) = two_calls(provider)
    assert tools.reply([(good, RESULT), (bad, ToolError("No."))]) == REPLIES[provider]
    assert tools.reply([(bad, bad.error)]) == tools.reply([(bad, ToolError(str(bad.error)))])
    assert tools.reply([]) == []


def test_results_are_written_as_a_toolbox_writes_them():
    tools, (call, _) = two_calls("openai")
    text, booked = (
        message["content"] for message in tools.reply([(call, "as it is"), (call, BOOKED)])
    )
    assert (text, json.loads(booked)) == ("as it is", BOOKING)


def test_the_text_of_another_exception_does_not_reach_the_model():
    tools, (call, _) = two_calls("openai")
    try:
        sent = tools.reply([(call, OSError("password=hunter2"))])
    except (TypeError, OSError):
        sent = None
    assert "hunter2" not in json.dumps(sent)


def test_a_gemini_call_without_an_id_is_answered_without_one():
    tools = tools_of("gemini")
    (call,) = tools.read({"parts": [{"functionCall": {"name": "wipe"}}]}).calls
    assert call.arguments == {}
    assert tools.reply([(call, 1)])[0]["parts"] == [
        {"functionResponse": {"name": "wipe", "response": {"output": 1}}}
    ]


def test_a_result_repeats_the_caller_of_its_call():
    tools, caller = tools_of("openai-responses"), {"type": "program", "caller_id": "p"}
    *events, last = WIRES["openai-responses"].events(Said(Call("wipe", {})))
    last["response"]["output"][0]["caller"] = caller
    for turn in (
        tools.read(last["response"]),
        tools.read(json.dumps(last)),
        streamed(tools, [*events, last]),
    ):
        assert tools.reply([(turn.calls[0], "done")])[0]["caller"] == caller


DIALECTS = ["openai", "openai-strict", "anthropic", "anthropic-strict", "gemini", "bedrock-strict"]


@pytest.mark.parametrize("provider", DIALECTS)
@pytest.mark.parametrize(
    "changes",
    [
        {"seats": "many"},
        {"extras": {"cake": "one"}},
        {"extras": 3},
        {"colour": "red"},
        {"guest": None},
    ],
)
def test_an_invalid_call_moves_there_and_back(provider, changes):
    spec, data = tool_for(Book, provider), BOOKING | changes
    assert spec.decode(spec.encode(data, validate=False)) == data
    if "colour" not in changes:
        with pytest.raises(ValidationError):
            spec.encode(data)


def test_the_parts_of_an_invalid_call_that_fit_are_rewritten():
    spec = tool_for(Book, "gemini")
    assert spec.encode(BOOKING | {"seats": "many"}, validate=False) == spec.encode(BOOKING) | {
        "seats": "many"
    }
    assert spec.encode(BOOKING)["extras"] != BOOKING["extras"]


@pytest.mark.parametrize("provider", DIALECTS)
def test_what_has_not_the_declared_form_passes_unchanged(provider):
    rng, spec = random.Random(1), tool_for(Book, provider)
    for value in (generate.value(rng) for _ in range(200)):
        if not isinstance(value, dict):
            assert spec.encode(value, validate=False) == spec.decode(value) == value


def test_a_result_that_cannot_be_shown_does_not_lose_the_others(caplog):
    tools, (first, second) = two_calls("openai")
    unshown, shown = tools.reply([(first, object()), (second, "ok")])
    assert "did run" in unshown["content"]
    assert shown["content"] == "ok"
    assert "cannot be shown" in caplog.text


def test_an_exception_is_a_failure_whose_message_only_the_log_gets(caplog):
    tools, (first, second) = two_calls("anthropic")
    (message,) = tools.reply([(first, OSError("dsn=INTERNAL")), (second, "ok")])
    failed, shown = message["content"]
    assert (failed["content"], failed["is_error"]) == ("The tool failed.", True)
    assert shown["content"] == "ok"
    assert "dsn=INTERNAL" in caplog.text
