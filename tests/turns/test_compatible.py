"""Responses and streams of compatible servers in which a call could be lost, or one appear that was
never made.
"""

import json

import pytest

from tests.turns.support import BOOKED, Book, Said, booking, outcomes, streamed, tools_of, wipe
from tests.wire import WIRES
from toolwire import SchemaError, tools_for

A = {"table": "a"}
TEXT_A = json.dumps(A)
CHAT, RESPONSES = tools_of("openai"), tools_of("openai-responses")


def call(arguments, id="call_1"):
    return {"index": 0, "id": id, "function": {"name": "wipe", "arguments": arguments}}


def chunk(delta, reason=None, **more):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": reason, **more}]}


def completion(message, reason="stop", **more):
    choice = {"message": {"role": "assistant", **message}, "finish_reason": reason, **more}
    return {"object": "chat.completion", "choices": [choice]}


def response(*output, status="completed"):
    return {"object": "response", "status": status, "output": list(output)}


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([call("{}"), call(TEXT_A)], ["ambiguous", A]),
        (
            [call("", "1"), call("", "2"), call(TEXT_A[:5], "3")],
            ["ambiguous", "ambiguous", "truncated"],
        ),
        ([call("", "1"), call(TEXT_A, "2")], [{}, A]),
        ([call("{}", "1"), call(TEXT_A, "2")], [{}, A]),
    ],
)
def test_the_start_of_a_call_does_not_run_as_one_without_arguments(pieces, expected):
    events = [*(chunk({"tool_calls": [piece]}) for piece in pieces), chunk({}, "tool_calls")]
    assert outcomes(streamed(CHAT, events)) == expected


def test_calls_that_come_only_with_the_closing_message():
    message = {"content": "Wiping.", "tool_calls": [call(TEXT_A)]}
    turn = streamed(CHAT, [chunk({"content": "Wiping."}), chunk({}, "tool_calls", message=message)])
    assert (turn.text, outcomes(turn)) == ("Wiping.", [A])


def test_a_legacy_function_call_is_read_and_answered_as_a_tool_call():
    turn = CHAT.read(
        completion({"function_call": {"name": "wipe", "arguments": TEXT_A}}, "function_call")
    )
    pieces = [
        {"name": "wipe", "arguments": ""},
        {"arguments": TEXT_A[:5]},
        {"arguments": TEXT_A[5:]},
    ]
    in_pieces = streamed(
        CHAT, [*(chunk({"function_call": each}) for each in pieces), chunk({}, "function_call")]
    )
    assert outcomes(turn) == outcomes(in_pieces) == [A]
    for own in (turn, in_pieces):
        (message,) = own.messages
        (result,) = CHAT.reply([(own.calls[0], "done")])
        assert "function_call" not in message
        assert result == {"role": "tool", "tool_call_id": own.calls[0].id, "content": "done"}
        assert [each["id"] for each in message["tool_calls"]] == [own.calls[0].id]


@pytest.mark.parametrize(
    "legacy", [{}, {"name": "", "arguments": ""}, {"name": "wipe", "arguments": TEXT_A}]
)
def test_a_legacy_function_call_beside_tool_calls_is_no_second_call(legacy):
    message = {"function_call": legacy, "tool_calls": [call(TEXT_A)]}
    assert (
        outcomes(CHAT.read(completion(message)))
        == outcomes(streamed(CHAT, [chunk(message, "stop")]))
        == [A]
    )


@pytest.mark.parametrize("write", [dict, json.dumps])
def test_an_error_beside_a_message_is_raised(write):
    message, error = {"tool_calls": [call("")]}, {"code": 502, "message": "upstream"}
    for body in (completion(message, error=error), completion(message) | {"error": error}):
        with pytest.raises(ValueError, match="upstream"):
            CHAT.read(write(body))
    assert outcomes(CHAT.read(write(completion(message, error=None)))) == [{}]


def test_a_call_without_text_is_cut_in_an_incomplete_response_whatever_its_status():
    item = {"type": "function_call", "call_id": "1", "name": "wipe", "status": "completed"}
    turn = RESPONSES.read(
        response(item | {"arguments": TEXT_A}, item | {"arguments": ""}, status="incomplete")
    )
    assert outcomes(turn) == [A, "truncated"]


def test_a_call_without_a_call_id_is_not_dropped():
    (own,) = RESPONSES.read(
        response({"type": "function_call", "name": "wipe", "arguments": TEXT_A})
    ).calls
    assert (len(own.id), own.arguments) == (9, A)


def test_a_namespace_may_hold_a_custom_tool():
    tools = tools_for(
        [{"type": "namespace", "name": "db", "tools": [{"type": "custom", "name": "sql"}]}],
        "openai-responses",
    )
    item = {
        "type": "custom_tool_call",
        "call_id": "1",
        "namespace": "db",
        "name": "sql",
        "input": "select 1",
    }
    assert outcomes(tools.read(response(item))) == ["select 1"]


@pytest.mark.parametrize("together", [False, True])
def test_a_gemini_stream_follows_its_first_candidate(together):
    def candidate(index, table):
        parts = [{"text": table}, {"functionCall": {"name": "wipe", "args": {"table": table}}}]
        return {"content": {"parts": parts}, "finishReason": "STOP", "index": index}

    candidates = [candidate(1, "b"), candidate(0, "a")]
    chunks = (
        [{"candidates": candidates}]
        if together
        else [{"candidates": [each]} for each in candidates]
    )
    turn = streamed(tools_of("gemini"), chunks)
    assert (turn.text, outcomes(turn)) == ("a", [A])


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_lines_without_their_ends_are_an_error_and_no_empty_turn(provider):
    with pytest.raises(ValueError, match="no line breaks"):
        streamed(tools_of(provider), WIRES[provider].stream(Said("Hello.")).body.splitlines())


@pytest.mark.parametrize("provider", ["gemini", "anthropic"])
def test_joined_lists_keep_their_classes(provider):
    tools = tools_for(tools_for({"book": Book}, provider) + tools_for([wipe], provider), provider)
    assert outcomes(tools.read(WIRES[provider].body(Said(booking(tools))))) == [BOOKED]


def test_a_group_of_specs_keeps_its_built_in_neighbours():
    (group,) = tools_for([wipe], "gemini")
    assert tools_for([group | {"googleSearch": {}}], "gemini") == [group, {"googleSearch": {}}]


@pytest.mark.parametrize(
    "misplace",
    [
        lambda schema: {"type": "function", "function": {"name": "wipe"}, "parameters": schema},
        lambda schema: {"name": "wipe", "args_schema": schema},
    ],
)
def test_a_misplaced_schema_does_not_make_a_tool_without_parameters(misplace):
    with pytest.raises(SchemaError, match="where no provider reads it"):
        tools_for(
            [misplace({"type": "object", "properties": {"table": {"type": "string"}}})], "openai"
        )


@pytest.mark.parametrize("kind", ["INTEGER", "integer"])
def test_geminis_quoted_choices_are_numbers_again(kind):
    schema = {
        "type": "object",
        "properties": {"floor": {"type": kind, "format": "enum", "enum": ["1", "2"]}},
    }
    tools = tools_for(
        [{"functionDeclarations": [{"name": "lift", "parameters": schema}]}], "openai"
    )
    assert tools.spec("lift").parameters["properties"]["floor"]["enum"] == [1, 2]
