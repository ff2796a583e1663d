"""Turns that are made by hand, written as a response, and pickled."""

import copy
import json
import pickle
import random

import anthropic.types
import botocore.session
import botocore.validate
import openai.types.chat
import openai.types.responses
import pytest
from google.genai import types as genai

from tests.core import generate
from tests.examples.scripted_model import Call as Sent
from tests.turns.support import (
    BOOKED,
    BOOKING,
    PROVIDERS,
    Said,
    booking,
    outcomes,
    streamed,
    tools_of,
    wiping_toolbox,
)
from tests.turns.test_properties import TEXTS, any_tools
from tests.wire import WIRES
from toolwire import Call, Turn, Usage, tools_for

STOPS = ["end", "length", "blocked", "malformed", None]
every_provider = pytest.mark.parametrize("provider", PROVIDERS)


def some_turn(rng):
    calls = []
    for _ in range(rng.randrange(4)):
        keys = rng.sample(generate.KEYS, rng.randrange(3))
        data = {key: generate.value(rng, 2) for key in keys}
        calls.append(Call(rng.choice(["a", "ab"]), data, rng.choice([None, "", "x", "y"])))
    return Turn(rng.choice(TEXTS), calls, reasoning=rng.choice(TEXTS), stop=rng.choice(STOPS))


def summary(turn):
    calls = [(call.id, call.name, call.arguments) for call in turn.calls]
    return turn.text, turn.reasoning, calls, turn.stop


def through_json(tools, turn):
    return tools.read(json.dumps(tools.write(turn)))


@every_provider
def test_a_written_turn_reads_back_in_every_api(provider):
    rng, tools = random.Random(5), any_tools(provider)
    for _ in range(300):
        turn = some_turn(rng)
        again = through_json(tools, turn)
        assert summary(again) == summary(turn)
        assert summary(through_json(any_tools(rng.choice(PROVIDERS)), again)) == summary(turn)


@every_provider
def test_no_prefix_of_a_stream_is_written_as_a_call_that_may_run(provider):
    rng, tools = random.Random(6), any_tools(provider)
    targets = [any_tools(target) for target in PROVIDERS]
    said = Said("Hm.", Sent("a", {"k": "first"}), Sent("ab", {}), Sent("a", {"k": [1, 2]}))
    events = WIRES[provider].events(said)
    for end in range(len(events)):
        # A lost event can leave a turn that is complete, with a call that is not.
        for kept in (events[:end], events[:end] + events[end + rng.choice([1, 2]) :]):
            turn = streamed(tools, kept)
            for target in targets:
                again = through_json(target, turn)
                for call, written in zip(turn.calls, again.calls, strict=True):
                    assert written.error or written.arguments == call.arguments


@every_provider
@pytest.mark.parametrize("text", ['{"table": "a', '{"table": "a", "table": "b"}', "[]"])
def test_unreadable_arguments_never_become_the_defaults(provider, text):
    said = Said(Sent("wipe", text), Sent("wipe", {"table": "b"}))
    turn = tools_of("openai").read(WIRES["openai"].body(said))
    for source in (turn, pickle.loads(pickle.dumps(turn))):
        assert through_json(tools_of(provider), source).calls[0].error


@pytest.mark.parametrize("source", ["openai-strict", "anthropic", "gemini"])
@pytest.mark.parametrize("target", ["openai-responses-strict", "anthropic-strict", "bedrock"])
def test_names_and_arguments_take_the_form_of_the_tools_that_write(source, target):
    book = tools_of(source).spec("book")
    reader, writer = (tools_for({"table.book": book}, provider) for provider in (source, target))
    sent = Sent(reader.spec("table.book").name, booking(tools_of(source)).text)
    turn = reader.read(WIRES[source.removesuffix("-strict")].body(Said(sent)))
    (call,) = through_json(writer, turn).calls
    assert (call.name, call.arguments, call.data) == ("table.book", BOOKED, BOOKING)


def test_the_sdks_accept_what_is_written():
    turn = Turn("Hi", [Call("book", BOOKING)], reasoning="Hm.")
    for provider, model in {
        "openai": openai.types.chat.ChatCompletion,
        "openai-responses": openai.types.responses.Response,
        "anthropic": anthropic.types.Message,
        "gemini": genai.GenerateContentResponse,
    }.items():
        tools = tools_of(provider)
        response = tools.write(turn, model="scripted")
        assert "scripted" in response.values()
        assert outcomes(tools.read(model.model_validate(response))) == [BOOKED]
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    shape = service.operation_model("Converse").output_shape
    botocore.validate.validate_parameters(tools_of("bedrock").write(turn), shape)


def test_its_own_api_keeps_signatures_and_made_ids():
    tools = tools_of("gemini")
    part = {"functionCall": {"name": "wipe", "args": {}}, "thoughtSignature": "c2ln"}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    turn = tools.read({"candidates": [candidate], "responseId": "r1"})
    for source in (turn, pickle.loads(pickle.dumps(turn))):
        again = through_json(tools, source)
        assert again.messages == [candidate["content"]]
        assert again.calls[0].id == turn.calls[0].id
    assert "c2ln" not in json.dumps(tools_of("openai").write(turn))


@every_provider
def test_usage_goes_along(provider):
    counts = {
        "prompt_tokens": 100,
        "completion_tokens": 30,
        "prompt_tokens_details": {"cached_tokens": 80},
        "completion_tokens_details": {"reasoning_tokens": 20},
    }
    turn = tools_of("openai").read(WIRES["openai"].body(Said("Hi")) | {"usage": counts})
    reasoning = 0 if provider == "bedrock" else 20
    assert through_json(tools_of(provider), turn).usage == Usage(100, 30, 80, reasoning)


def test_a_toolsets_call_does_not_become_one_to_a_function_of_its_name():
    use = {"type": "tool_use", "id": "t", "name": "wipe", "toolset_name": "browser", "input": {}}
    tools = tools_of("anthropic")
    turn = tools.read({"content": [use], "stop_reason": "tool_use"})
    assert (turn.calls[0].namespace, outcomes(turn)) == ("browser", ["unknown_tool"])
    assert turn.messages[0]["content"] == [use]
    assert tools.reply([(turn.calls[0], "ok")])[0]["content"][0]["toolset_name"] == "browser"
    for provider in PROVIDERS:
        assert outcomes(through_json(tools_of(provider), turn)) == ["unknown_tool"]


@pytest.mark.parametrize(("is_shared", "outcome"), [(False, {}), (True, "unknown_tool")])
def test_a_call_leaves_its_namespace_only_if_its_name_is_enough(is_shared, outcome):
    function = {"type": "function", "name": "wipe", "parameters": {"type": "object"}}
    namespace = {"type": "namespace", "name": "db", "description": "Tables.", "tools": [function]}
    tools = tools_for([namespace, *[function] * is_shared], "openai-responses")
    item = {"type": "function_call", "call_id": "1", "name": "wipe", "namespace": "db"}
    turn = tools.read({"status": "completed", "output": [item | {"arguments": "{}"}]})
    assert outcomes(through_json(tools_of("openai"), turn)) == [outcome]


def test_a_turn_by_hand():
    data = {"table": ["a"]}
    call = Call("wipe", data, "c1")
    turn = Turn("Hi", iter([call, call]))
    data["table"].clear()
    assert (turn.text, turn.answer, turn.reasoning, turn.stop) == ("Hi", "Hi", "", "end")
    assert (turn.usage, turn.repairs, call.error, call.span) == (None, [], None, None)
    assert call.arguments == call.data == {"table": ["a"]}
    assert turn.calls[0] is call
    assert [each["id"] for each in turn.messages[0]["tool_calls"]] == ["c1", turn.calls[1].id]
    assert turn.calls[1].id != "c1"
    assert Turn() == Turn("", (), reasoning="", stop="end")


@pytest.mark.parametrize(
    ("stop", "expected"),
    [("length", [{}, "truncated"]), ("blocked", ["stopped"] * 2), (None, ["truncated"] * 2)],
)
def test_the_stop_of_a_turn_by_hand_holds_its_calls_back(stop, expected):
    assert outcomes(Turn(calls=[Call("wipe", {}), Call("wipe", {})], stop=stop)) == expected


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="unknown stop 'tool_use'"):
        Turn(stop="tool_use")
    with pytest.raises(TypeError, match="Call"):
        Turn(calls=[{"name": "wipe"}])
    with pytest.raises(TypeError, match="plain JSON: table"):
        Call("wipe", {"table": object()})
    with pytest.raises(TypeError, match="expected a Turn, got dict"):
        tools_of("openai").write({})
    with pytest.raises(ValueError, match="'mcp' has no responses"):
        tools_of("mcp").write(Turn())


@every_provider
@pytest.mark.parametrize("restore", [lambda turn: pickle.loads(pickle.dumps(turn)), copy.deepcopy])
def test_a_stored_turn_is_the_same_turn(provider, restore):
    tools, wire = tools_of(provider), WIRES[provider]
    said = Said("Hi", booking(tools), booking(tools, seats="many"), reasoning="Hm.")
    events = wire.events(said)
    for turn in tools.read(wire.body(said)), streamed(tools, events), streamed(tools, events[:-1]):
        stored = restore(restore(turn))
        assert stored == turn
        assert (stored.messages, stored.usage) == (turn.messages, turn.usage)
        assert [call.data for call in stored.calls] == [call.data for call in turn.calls]
        replies = [tools.reply((call, "ok") for call in own.calls) for own in (stored, turn)]
        assert replies[0] == replies[1]
        assert outcomes(through_json(tools, stored)) == outcomes(through_json(tools, turn))


async def test_a_toolbox_runs_only_the_whole_calls_of_a_stored_turn():
    toolbox, ran = wiping_toolbox()
    calls = [Call("Db_wipe", {"table": table}) for table in (1, "a", "b")]
    turn = pickle.loads(pickle.dumps(Turn(calls=calls, stop="length")))
    results = await toolbox.dispatch("openai-strict", turn)
    assert [result["tool_call_id"] for result in results] == [call.id for call in turn.calls]
    assert ran == ["a"]
