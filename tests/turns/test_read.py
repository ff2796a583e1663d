"""`tools.read`, `Turn`, `Call`, and `dispatch` on top of them."""

import gc
import json

import pydantic
import pytest

from tests.examples.scripted_model import Call
from tests.turns.support import (
    BOOKED,
    BOOKING,
    PROVIDERS,
    Said,
    booking,
    outcomes,
    read_every_way,
    streamed,
    tools_of,
    two_wipes,
    wiping_toolbox,
)
from tests.wire import WIRES
from toolwire import ValidationError, tools_for

every_provider = pytest.mark.parametrize("provider", PROVIDERS)


def both(body):
    return [body, json.dumps(body).encode()]


@every_provider
@pytest.mark.parametrize("text", ["", "Hello.", 'a "quote"\n\\ é 🦀 \x00'])
def test_a_turn_without_calls(provider, text):
    turn = read_every_way(tools_of(provider), provider, Said(text))
    assert (turn.text, turn.reasoning, turn.calls, turn.stop) == (text, "", [], "end")


@every_provider
def test_a_call_has_its_arguments_or_its_error_and_always_its_data(provider):
    tools = tools_of(provider)
    said = Said(booking(tools), booking(tools, seats="many"), Call("cancel", {"id": 1}))
    for turn in (
        read_every_way(tools, provider, said),
        streamed(tools, WIRES[provider].events(said)),
    ):
        assert outcomes(turn) == [BOOKED, "type", "unknown_tool"]
        assert isinstance(turn.calls[1].error, ValidationError)
        assert [call.data for call in turn.calls] == [
            BOOKING,
            BOOKING | {"seats": "many"},
            {"id": 1},
        ]


@pytest.mark.parametrize("text", ['{"table": "a', "table=a", '{"table": "a"}{"table": "b"}'])
def test_arguments_that_are_no_json_fail_that_call_alone(text):
    turn = read_every_way(
        tools_of("openai"), "openai", Said(Call("wipe", text), Call("wipe", {"table": "b"}))
    )
    assert (turn.calls[0].arguments, turn.calls[0].data) == (None, None)
    assert turn.calls[0].error
    assert turn.calls[1].arguments == {"table": "b"}


@pytest.mark.parametrize(("reason", "data"), [("max_tokens", None), ("refusal", {"table": "b"})])
def test_a_truncated_call_has_no_data_and_a_stopped_one_has(reason, data):
    assert (
        read_every_way(tools_of("anthropic"), "anthropic", two_wipes(reason)).calls[1].data == data
    )


@every_provider
def test_lax(provider):
    tools = tools_of(provider, lax=True)
    (call,) = read_every_way(tools, provider, Said(booking(tools, seats="12"))).calls
    assert (call.arguments, call.data) == (BOOKED, BOOKING)


@every_provider
def test_a_validator_of_the_users_runs_once_for_a_call(provider):
    seen = []

    class Wipe(pydantic.BaseModel):
        table: str
        note = pydantic.field_validator("table")(
            staticmethod(lambda table: seen.append(table) or table)
        )

    tools = tools_for({"wipe": Wipe}, provider)
    for body in both(WIRES[provider].body(two_wipes())):
        assert [call.data for call in tools.read(body).calls] == [{"table": "a"}, {"table": "b"}]
    stream = tools.stream()
    live = stream.calls
    for event in WIRES[provider].events(two_wipes()):
        stream.feed(event)
    assert len(stream.finish().calls) == len(live) == 2
    assert seen == ["a", "b"] * 3


@every_provider
def test_a_mistake_in_a_validator_is_raised_but_not_for_a_call_that_was_cut(provider):
    class Wipe(pydantic.BaseModel):
        table: str
        check = pydantic.field_validator("table")(staticmethod(lambda table: {}[table]))

    tools = tools_for({"wipe": Wipe}, provider)
    for body in both(WIRES[provider].body(two_wipes())):
        with pytest.raises(KeyError):
            tools.read(body)
    assert outcomes(streamed(tools, WIRES[provider].events(two_wipes())[:-2]))[-1] == "truncated"


def test_a_turn_does_not_change_with_the_buffer_that_it_was_read_from():
    buffer = bytearray(json.dumps(WIRES["anthropic"].body(two_wipes())).encode())
    turn = tools_of("anthropic").read(buffer)
    buffer[:] = bytes(len(buffer))
    gc.collect()
    assert [call.data for call in turn.calls] == outcomes(turn) == [{"table": "a"}, {"table": "b"}]


def test_turns_and_calls_compare_by_content():
    tools, said = tools_of("anthropic"), two_wipes()
    first, again = (tools.read(WIRES["anthropic"].body(said)) for _ in range(2))
    assert first == again != tools.read(WIRES["anthropic"].body(two_wipes()))
    assert first.calls[0] != first.calls[1]
    assert len({*first.calls, *again.calls}) == 2
    assert (
        repr(first.calls[0])
        == f"Call(id='{said.calls[0].id}', name='wipe', arguments={{'table': 'a'}})"
    )


def test_what_the_provider_ran_itself_is_no_call():
    own = {"id": "s", "name": "wipe", "input": {}}
    blocks = [{"type": "server_tool_use", **own}, {"type": "mcp_tool_use", **own}]
    assert tools_of("anthropic").read({"content": blocks, "stop_reason": "end_turn"}).calls == []
    item = {"type": "mcp_call", "id": "s", "name": "wipe", "arguments": "{}"}
    assert tools_of("openai-responses").read({"output": [item], "status": "completed"}).calls == []


@every_provider
async def test_a_piece_of_a_stream_is_no_response(provider):
    """Gemini's chunks are responses without a reason, and some of OpenAI's events hold a whole
    item.
    """
    toolbox, ran = wiping_toolbox()
    events = WIRES[provider].events(Said("Well.", Call("Db_wipe", {"table": "logs"})))
    for event in events[:-1]:
        for form in both(event):
            if provider == "gemini":
                assert set(outcomes(toolbox.specs(provider).read(form))) <= {"truncated"}
            elif event.get("type") != "response.output_item.done":
                with pytest.raises(TypeError, match="stream"):
                    await toolbox.dispatch(provider, form)
    assert ran == []


@every_provider
@pytest.mark.parametrize("other", PROVIDERS)
@pytest.mark.parametrize("said", [two_wipes(), Said("Hello.")], ids=["calls", "text"])
def test_another_providers_response_is_a_type_error(provider, other, said):
    tools = tools_of(provider)
    for body in both(WIRES[other].body(said)):
        if provider == other or {provider, other} == {"openai-responses", "openai-realtime"}:
            assert tools.read(body).stop == "end"
        else:
            with pytest.raises(TypeError, match="in the form of"):
                tools.read(body)


@every_provider
@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "Slow down", "type": "rate_limit_error", "code": None}},
        {"type": "error", "error": {"type": "overloaded_error", "message": "Slow down"}},
        [{"error": {"code": 429, "message": "Slow down", "status": "RESOURCE_EXHAUSTED"}}],
        {"object": "error", "message": "Slow down", "code": 429},
        {"message": "Slow down"},
        {"error": "Slow down"},
    ],
)
def test_an_error_body_is_a_value_error_with_its_message(provider, body):
    for form in both(body):
        with pytest.raises(ValueError, match="Slow down"):
            tools_of(provider).read(form)


@every_provider
@pytest.mark.parametrize(
    "body", [b"", b"<html>Bad Gateway</html>", b"\xff\xfe", "data: {}\n\n", b"{} {}"]
)
def test_a_body_that_is_no_json_is_a_value_error(provider, body):
    with pytest.raises(ValueError, match="JSON"):
        tools_of(provider).read(body)


@every_provider
@pytest.mark.parametrize("thing", [None, 3, {}, b"{}", object()])
def test_anything_else_is_a_type_error(provider, thing):
    with pytest.raises(TypeError, match="expected"):
        tools_of(provider).read(thing)


@every_provider
def test_a_body_that_was_saved_with_a_byte_order_mark(provider):
    tools, body = tools_of(provider), WIRES[provider].body(two_wipes())
    assert tools.read(
        json.dumps(body, indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    ) == tools.read(body)


@pytest.mark.parametrize("name", ["functions.wipe", "default_api:wipe", "WIPE", "wip"])
def test_an_unknown_name_gets_the_tool_that_was_meant(name):
    (call,) = read_every_way(tools_of("openai"), "openai", Said(Call(name, {}))).calls
    assert (call.name, call.arguments) == (name, None)
    assert "Did you mean 'wipe'?" in str(call.error)


@every_provider
async def test_dispatch_takes_a_dict_a_raw_body_or_a_turn(provider):
    toolbox, ran = wiping_toolbox()
    said, tools = two_wipes(name="Db_wipe"), toolbox.specs(provider)
    body = WIRES[provider].body(said)
    forms = [
        *both(body),
        json.dumps(body),
        tools.read(body),
        streamed(tools, WIRES[provider].events(said)),
    ]
    replies = [await toolbox.dispatch(provider, form) for form in forms]
    assert replies == [tools.reply((call, None) for call in tools.read(body).calls)] * 5
    assert sorted(ran) == ["a"] * 5 + ["b"] * 5


@every_provider
async def test_dispatch_has_nothing_to_say_to_a_long_text(provider):
    assert (
        await wiping_toolbox()[0].dispatch(
            provider, WIRES[provider].body(Said("{word} " * 100_000))
        )
        == []
    )


@pytest.mark.parametrize(
    ("provider", "reason"),
    [
        ("gemini", "MALFORMED_FUNCTION_CALL"),
        ("bedrock", "malformed_tool_use"),
        ("anthropic", "schema_enforcement_failed"),
    ],
)
async def test_dispatch_asks_again_after_a_malformed_turn_without_a_call(provider, reason):
    (message,) = await wiping_toolbox()[0].dispatch(
        provider, WIRES[provider].body(Said(stop=reason))
    )
    assert message["role"] == "user"
    assert "again" in json.dumps(message)
