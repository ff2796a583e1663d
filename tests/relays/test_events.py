"""A provider's stream, relayed to each kind of client."""

import json

import pytest
from anthropic.types import RawMessageStreamEvent
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter, model_validator
from pydantic.dataclasses import dataclass

from tests.examples.scripted_model import Call
from tests.relays.clients import CLIENTS, cut_up, events_in, received_by, relayed
from tests.turns.support import BOOKING, PROVIDERS, Said, booking, streamed, tools_of, two_wipes
from tests.wire import WIRES
from toolwire import ProviderError, tools_for

each_client = pytest.mark.parametrize("client", CLIENTS)
EVENT_TYPES = {
    "openai": TypeAdapter(ChatCompletionChunk),
    "openai-responses": TypeAdapter(ResponseStreamEvent),
    "anthropic": TypeAdapter(RawMessageStreamEvent),
}


def chunk(reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}


def call_chunk(arguments, name=None, index=0, **more):
    return chunk(
        tool_calls=[{"index": index, "function": {"name": name, "arguments": arguments}, **more}]
    )


@each_client
@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_turn_arrives_in_its_declared_form(provider, client):
    tools = tools_of(provider)
    said = Said('Right "away".\n', booking(tools), Call("wipe", {}), reasoning="Let me see.")
    for pieces in (WIRES[provider].events(said), cut_up(WIRES[provider].stream(said).body, 7)):
        received, turn = relayed(tools, client, pieces)
        assert (received.text, received.reasoning, received.stop) == (
            said.text,
            said.reasoning,
            "end",
        )
        assert received.made == [("book", BOOKING), ("wipe", {})]
        assert [call.id for call in received.calls] == [call.id for call in said.calls]
        assert turn == streamed(tools, pieces)


@each_client
def test_the_events_have_the_types_of_the_clients_sdk(client):
    tools = tools_of("anthropic")
    relay = tools.relay(client, model='a "model"')
    events = WIRES["anthropic"].events(Said("Well.", booking(tools), reasoning="Hm."))
    sent = b"".join([*map(relay.feed, events), relay.close()])
    for event in events_in(sent):
        EVENT_TYPES[client].validate_python(event)
    assert json.dumps('a "model"').encode() in sent
    assert received_by(client, sent).usage == (1, 1)


@each_client
@pytest.mark.parametrize("provider", ["openai-strict", "anthropic", "gemini-interactions"])
def test_long_strings_go_out_as_they_arrive(provider, client):
    schema = {
        "type": "object",
        "properties": {"the text": {"type": "string"}, "mode": {"type": "integer"}},
    }
    tools = tools_for({"file/write": schema}, provider)
    spec = tools.spec("file/write")
    calls = [Call(spec.name, spec.encode({"the text": letter * 200})) for letter in "xy"]
    events = WIRES[provider.removesuffix("-strict")].events(Said(*calls))
    if provider == "openai-strict":
        # These events interleave the calls.
        events[1:-1] = sorted(
            events[1:-1], key=lambda e: e["choices"][0]["delta"]["tool_calls"][0]["index"]
        )
    relay, sent, given = tools.relay(client), b"", ""
    for event in events:
        sent += relay.feed(event)
        given += json.dumps(event)
        so_far = "".join(call.text for call in received_by(client, sent).calls)
        for run in ("xxxxx", "yyyyy"):
            assert so_far.count(run[0]) >= 5 * given.count(run)
    received = received_by(client, sent + relay.close())
    assert received.made == [("file/write", {"the text": letter * 200}) for letter in "xy"]


@each_client
def test_the_usage_is_that_of_a_whole_response(client):
    counts = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}
    counts |= {"output_tokens": 50, "output_tokens_details": {"thinking_tokens": 4}}
    relay = tools_of("anthropic").relay(client)
    last = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": counts}
    events = [event.get("response", event) for event in events_in(relay.feed(last) + relay.close())]
    whole = tools_for([], client).write(relay.turn)
    assert [event["usage"] for event in events if "usage" in event] == [whole["usage"]]


@each_client
def test_the_last_brace_waits_for_the_stop_reason(client):
    relay = tools_of("openai").relay(client)
    sent = relay.feed(call_chunk('{"table": "logs"}', "wipe", id="c"))
    assert [call.text for call in received_by(client, sent).calls] == ['{"table":"logs"']
    sent += relay.feed(chunk("tool_calls")) + relay.close()
    assert received_by(client, sent).made == [("wipe", {"table": "logs"})]


@each_client
@pytest.mark.parametrize(
    ("reason", "stop"),
    [("max_tokens", "length"), ("refusal", "blocked"), ("stop_sequence", "length")],
)
def test_a_call_that_was_cut_or_stopped_does_not_parse(client, reason, stop):
    received, _ = relayed(
        tools_of("anthropic"), client, WIRES["anthropic"].events(two_wipes(reason))
    )
    assert (received.stop, received.made) == (stop, [("wipe", {"table": "a"}), ("wipe", None)])


@each_client
def test_a_call_that_was_cut_before_its_arguments_is_no_call_without_any(client):
    received, _ = relayed(
        tools_of("openai"), client, [call_chunk("", "wipe", id="c"), chunk("length")]
    )
    assert (received.stop, received.made) == ("length", [])


@each_client
def test_a_whole_call_that_is_invalid_goes_on(client):
    tools = tools_of("gemini")
    said = Said(booking(tools, seats="many"), Call("gone", {"a": 1}))
    received, turn = relayed(tools, client, WIRES["gemini"].events(said))
    assert received.made == [("book", BOOKING | {"seats": "many"}), ("gone", {"a": 1})]
    assert received.stop == "end"
    assert all(call.error for call in turn.calls)


@each_client
@pytest.mark.parametrize(
    "text", ['{"table": "a",}', '{"table": "a"', '{"table": "a"}{}', '{"table": a}']
)
def test_arguments_that_are_no_json_stay_so(client, text):
    pieces = [
        call_chunk("", "wipe", id="c"),
        *map(call_chunk, cut_up(text, 3)),
        chunk("tool_calls"),
    ]
    received, _ = relayed(tools_of("openai"), client, pieces)
    # Anthropic's clients would run the part that parses.
    assert received.stop == ("malformed" if client == "anthropic" else "end")
    assert received.made == [("wipe", None)]


@each_client
def test_a_call_without_a_usable_id_has_the_same_one_in_the_turn(client):
    ids = [None, "same", "same"]
    pieces = [call_chunk(f'{{"table": "{i}"}}', "wipe", i, id=own) for i, own in enumerate(ids)]
    received, turn = relayed(tools_of("openai"), client, [*pieces, chunk("tool_calls")])
    assert [call.id for call in received.calls] == [call.id for call in turn.calls]
    assert received.calls[1].id == "same"


@each_client
def test_laxness_applies_to_what_the_client_gets(client):
    tools = tools_of("openai", lax=True)
    received, _ = relayed(tools, client, WIRES["openai"].events(Said(booking(tools, seats="12"))))
    assert received.made == [("book", BOOKING)]


@each_client
def test_an_error_is_raised_and_then_told_to_the_client(client):
    relay = tools_of("anthropic").relay(client)
    stream = WIRES["anthropic"].frame(
        WIRES["anthropic"].events(Said("Well.", Call("wipe", {"table": "a"})))[:-2]
    )
    error = b'event: error\ndata: {"error":{"type":"overloaded_error","message":"Busy"}}\n\n'
    with pytest.raises(ProviderError, match="Busy"):
        relay.feed(stream.body + error)
    with pytest.raises(ValueError, match="after an error"):
        relay.feed(b"")
    received = received_by(client, relay.close())
    assert (received.text, received.made, received.error) == ("Well.", [("wipe", None)], "Busy")
    assert relay.close() == b""


@each_client
def test_a_stream_that_just_ends_is_an_error(client):
    received, turn = relayed(tools_of("openai"), client, [chunk(content="Hal")])
    assert (received.text, received.stop, turn.stop) == ("Hal", None, None)
    assert "ended before" in received.error


@each_client
@pytest.mark.parametrize(
    "later", [call_chunk("{}", index=0), chunk(content="Again.") | {"id": "retry"}]
)
def test_a_call_that_was_sent_and_then_proves_unsound_fails_the_response(client, later):
    pieces = [
        call_chunk('{"table": "a"}', "wipe", index, id=f"c{index}") | {"id": "first"}
        for index in (0, 1)
    ]
    received, _ = relayed(tools_of("openai"), client, [*pieces, later, chunk("tool_calls")])
    assert received.stop is None
    assert "must not run" in received.error


def test_unknown_events_are_raised_at_the_close():
    relay = tools_of("openai").relay("openai")
    sent = relay.feed({"message": {"content": "Hi"}, "done": True})
    with pytest.raises(TypeError, match="none of the events"):
        relay.close()
    assert received_by("openai", sent + relay.close()).error


def test_anthropic_gets_its_own_blocks_back():
    blocks = [
        ({"type": "thinking", "thinking": "", "signature": ""}, [
            {"type": "thinking_delta", "thinking": "Hm."},
            {"type": "signature_delta", "signature": "c2ln"},
        ]),
        ({"type": "redacted_thinking", "data": "c2VjcmV0"}, []),
        ({"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}, [
            {"type": "input_json_delta", "partial_json": '{"query": "kelp"}'},
        ]),
    ]  # fmt: skip
    events = []
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    relay = tools_of("anthropic").relay("anthropic")
    last = {"type": "message_delta", "delta": {"stop_reason": "pause_turn"}}
    sent = (
        b"".join(relay.feed(json.dumps(event, indent=1)) for event in [*events, last])
        + relay.close()
    )
    assert events_in(sent)[1:-2] == events
    assert received_by("anthropic", sent).stop == "paused"


def test_responses_gets_its_own_reasoning_and_commentary_back():
    summary = [{"type": "summary_text", "text": "Hm."}]
    thought = {
        "type": "reasoning",
        "id": "rs_1",
        "summary": summary,
        "encrypted_content": "c2VjcmV0",
    }
    remark = {
        "type": "message",
        "id": "m",
        "phase": "commentary",
        "content": [{"text": "Looking."}],
    }
    events = [
        {
            "type": "response.output_item.added",
            "output_index": 0,
            "item": thought | {"summary": []},
        },
        {"type": "response.reasoning_summary_text.delta", "output_index": 0, "delta": "Hm."},
        {"type": "response.output_item.done", "output_index": 0, "item": thought},
        {"type": "response.output_item.added", "output_index": 1, "item": remark | {"content": []}},
        {"type": "response.output_text.delta", "output_index": 1, "delta": "Looking."},
        {"type": "response.output_item.done", "output_index": 1, "item": remark},
        {"type": "response.completed", "response": {"status": "completed", "output": []}},
    ]
    relay = tools_of("openai-responses").relay("openai-responses")
    sent = events_in(b"".join([*map(relay.feed, events), relay.close()]))
    first, second = sent[-1]["response"]["output"]
    assert (first, sent[2]["item"]["id"], second["phase"]) == (thought, "rs_1", "commentary")
    assert (relay.turn.text, relay.turn.answer) == ("Looking.", "")


def test_an_exception_of_the_users_own_code_does_not_cost_the_last_events():
    @dataclass
    class Buggy:
        table: str

        @model_validator(mode="after")
        def fail(self):
            raise KeyError("bug")

    relay = tools_for({"wipe": Buggy}, "openai").relay("openai")
    sent = b"".join([*map(relay.feed, WIRES["openai"].events(two_wipes())), relay.close()])
    assert received_by("openai", sent).stop == "end"
    with pytest.raises(KeyError, match="bug"):
        _ = relay.turn


def test_misuse_is_named():
    tools = tools_of("openai")
    with pytest.raises(ValueError, match="choose from openai, openai-responses, anthropic"):
        tools.relay("gemini")
    with pytest.raises(TypeError, match="name its format"):
        tools.relay("openai", repair=True)
    with pytest.raises(ValueError, match="before close"):
        _ = tools.relay("openai").turn


def test_what_a_chat_server_wants_back_reaches_a_chat_client_once():
    signatures = [{"google": {"thought_signature": text}} for text in ("b25l", "dHdv")]
    detail = {"type": "reasoning.text", "format": "google-gemini-v1", "index": 0}
    pieces = [
        chunk(reasoning_details=[detail | {"text": "Let me "}]),
        chunk(reasoning_details=[detail | {"text": "see.", "signature": "c2ln"}]),
        call_chunk("", "wipe", id="a", extra_content=signatures[0]),
        call_chunk("{}"),
        call_chunk("{}", "wipe", 1, id="b"),
        call_chunk("{}", "wipe", 2, id="c", extra_content=signatures[1]),
        chunk("tool_calls"),
    ]
    relay = tools_of("openai").relay("openai")
    client = ChatCompletionStreamState()
    for event in events_in(b"".join([*map(relay.feed, pieces), relay.close()])):
        client.handle_chunk(ChatCompletionChunk(**event))
    message = client.get_final_completion().choices[0].message.to_dict()
    received = [call.get("extra_content") for call in message["tool_calls"]]
    assert received == [signatures[0], None, signatures[1]]
    assert message["reasoning_details"] == [detail | {"text": "Let me see.", "signature": "c2ln"}]
