"""The quick ways through a response give what the general ways give."""

import json
from types import MappingProxyType, SimpleNamespace

import pydantic
import pytest

from tests.turns.support import outcomes, streamed, tools_of

ARGUMENTS = '{"table":"a"}'


def framed(events, separators=(",", ":")):
    """Without blanks, these are spelled as the providers' own servers spell them."""
    return [
        f"event: {event['type']}\ndata: {json.dumps(event, separators=separators)}\n\n".encode()
        for event in events
    ]


def read_in_both_spellings(provider, events):
    tools = tools_of(provider)
    turn = streamed(tools, framed(events))
    spaced = streamed(tools, framed(events, (", ", ": ")))
    assert (turn, turn.messages, turn.usage) == (spaced, spaced.messages, spaced.usage)
    return turn


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, {"table": "a"}),
        ({"caller": {"type": "direct"}}, {"table": "a"}),
        ({"caller": {"type": "code_execution", "tool_id": "s"}}, {"table": "a"}),
        ({"id": ""}, {"table": "a"}),
        ({"id": 'é"'}, {"table": "a"}),
        ({"name": "other"}, "unknown_tool"),
        ({"toolset_name": "set"}, "unknown_tool"),
        ({"input": {"table": "b"}}, "ambiguous"),
    ],
)
def test_the_start_of_a_call_of_anthropics(changes, expected):
    block = {"type": "tool_use", "id": "t1", "name": "wipe", "input": {}} | changes
    piece = {"type": "input_json_delta", "partial_json": ARGUMENTS}
    events = [
        {"type": "message_start", "message": {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": piece},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
    ]
    assert outcomes(read_in_both_spellings("anthropic", events)) == [expected]


def responses_events():
    begun = {"id": "r", "status": "in_progress", "output": []}
    call = {"type": "function_call", "call_id": "c", "name": "wipe", "arguments": ARGUMENTS}
    done = {"id": "r", "status": "completed", "output": [call]}
    return [
        {"type": "response.created", "response": begun, "sequence_number": 0},
        {"type": "response.in_progress", "response": begun, "sequence_number": 1},
        {"type": "response.completed", "response": done, "sequence_number": 2},
    ]


def test_the_event_that_repeats_a_response():
    turn = read_in_both_spellings("openai-responses", responses_events())
    assert outcomes(turn) == [{"table": "a"}]


@pytest.mark.parametrize(("sound", "broken"), [(b"[]", b"[}"), (b":1}", b":1}}"), (b":1}", b":}")])
def test_that_event_must_still_be_json(sound, broken):
    created, repeated, _ = framed(responses_events())
    with pytest.raises(ValueError, match="cannot be read as JSON"):
        streamed(tools_of("openai-responses"), [created, repeated.replace(sound, broken)])


class Declared(pydantic.BaseModel):
    id: str
    function: object
    index: int | None = None


class Open(pydantic.BaseModel, extra="allow"):
    pass


class Typed(Open):
    __pydantic_extra__: dict[str, object] = pydantic.Field(init=False)


class Mixin:
    pass


class Mixed(Mixin, Open):
    pass


@pytest.mark.parametrize(
    "make",
    [Declared, Open, Typed, Mixed, SimpleNamespace, lambda **fields: MappingProxyType(fields)],
)
def test_a_call_may_be_any_model_mapping_or_object(make):
    function = Open(name="wipe", arguments=ARGUMENTS)
    message = Open(role="assistant", tool_calls=[make(id="c", function=function)])
    turn = tools_of("openai").read(message)
    assert (turn.calls[0].id, outcomes(turn)) == ("c", [{"table": "a"}])


class Choice(pydantic.BaseModel):
    message: dict
    finish_reason: str | None = None


def test_a_models_none_counts_only_if_it_was_sent():
    call = {"id": "c", "function": {"name": "wipe", "arguments": ""}}
    message = {"role": "assistant", "tool_calls": [call]}
    tools = tools_of("openai")
    for fields in ({"message": message}, {"message": message, "finish_reason": None}):
        assert tools.read(Choice(**fields)) == tools.read(fields)
