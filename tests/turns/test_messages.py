"""`turn.messages`: the model's own turn for the next request, with only what draws a 400 mended."""

import base64
import copy
import json
import re
from types import SimpleNamespace

import pytest
from google.genai import types as genai
from openai.types.chat import ChatCompletion

from tests.examples.scripted_model import Call
from tests.turns.support import PROVIDERS, Said, booking, outcomes, streamed, tools_of
from tests.wire import WIRES
from toolwire import tools_for

WITH_HISTORY = [provider for provider in PROVIDERS if provider != "openai-realtime"]


def completion(finish_reason="tool_calls", **message):
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish_reason}
    return {"choices": [choice]}


def tool_call(arguments, name="wipe", **others):
    function = {"name": name, "arguments": arguments}
    return {"id": "c1", "type": "function", "function": function, **others}


def chunks(*deltas):
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": "stop"}]
    return [{"choices": [{"index": 0, **choice}]} for choice in choices]


def both_ways(tools, events):
    """The messages of a stream, which its events and its bytes agree on."""
    messages = streamed(tools, events).messages
    assert streamed(tools, [json.dumps(event).encode() for event in events]).messages == messages
    return messages


@pytest.mark.parametrize("provider", WITH_HISTORY)
def test_the_messages_read_as_the_turn_that_they_came_from(provider):
    tools, wire = tools_of(provider), WIRES[provider]
    said = Said("One moment.", booking(tools), Call("wipe", {"table": "a"}), reasoning="Both.")
    body = wire.body(said)
    before = copy.deepcopy(body)
    turns = [tools.read(body), tools.read(json.dumps(body)), streamed(tools, wire.events(said))]
    for turn in turns:
        stored = json.loads(json.dumps(turn.messages))
        again = tools.read(stored[0] if "role" in stored[0] else stored)
        assert (again.text, again.reasoning, again.calls) == ("One moment.", "Both.", turn.calls)
        assert turn.messages is turn.messages
    assert turns[0].messages == turns[1].messages
    assert body == before


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_turn_of_nothing_has_no_messages(provider):
    tools, wire = tools_of(provider), WIRES[provider]
    assert tools.read(wire.body(Said(""))).messages == []
    assert streamed(tools, wire.events(Said(""))).messages == []


def test_there_are_none_where_the_server_keeps_the_history():
    said, wire = Said("Hm.", Call("wipe", {})), WIRES["openai-realtime"]
    live = {"toolCall": {"functionCalls": [{"id": "1", "name": "wipe", "args": {}}]}}
    for tools, body, events in [
        (tools_of("openai-realtime"), wire.body(said), wire.events(said)),
        (tools_of("gemini"), live, [live]),
    ]:
        for turn in (tools.read(body), streamed(tools, events)):
            assert (outcomes(turn), turn.messages) == ([{}], [])


@pytest.mark.parametrize("arguments", ['{"table": "lo', "", "null", "[1]", '{"a": 1}{"a": 2}'])
def test_arguments_that_are_no_object_go_back_as_an_empty_one(arguments):
    tools, body = tools_of("openai"), completion("length", tool_calls=[tool_call(arguments)])
    (message,) = tools.read(body).messages
    assert message["tool_calls"] == [tool_call("{}")]


@pytest.mark.parametrize("provider", ["anthropic", "bedrock", "gemini-interactions"])
def test_a_stream_that_was_cut_in_a_call_leaves_an_empty_object(provider):
    tools = tools_of(provider)
    events = WIRES[provider].events(Said(Call("wipe", {"table": "a long name of a table"})))
    turn = streamed(tools, events[:-6])
    assert outcomes(turn) == ["truncated"]
    assert re.search(r'"(input|arguments)": \{\}', json.dumps(turn.messages))


def test_a_name_with_markup_is_made_fit_for_a_history_and_its_tool_is_suggested():
    tools = tools_of("gemini")
    part = {"functionCall": {"name": "wipe<|channel|>commentary", "args": {}}}
    turn = tools.read({"candidates": [{"content": {"parts": [part]}, "finishReason": "STOP"}]})
    (call,) = turn.calls
    assert call.name == "wipe<|channel|>commentary"
    assert "Did you mean 'wipe'?" in str(call.error)
    sent = turn.messages[0]["parts"][0]["functionCall"]["name"]
    assert re.fullmatch(r"\w+", sent)
    assert tools.reply([(call, call.error)])[0]["parts"][0]["functionResponse"]["name"] == sent


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"content": "Hi", "tool_calls": [], "refusal": None}, {"content": "Hi"}),
        ({"content": None, "refusal": "No."}, {"content": "No."}),
        ({"content": {"a": 1}}, {"content": '{"a":1}'}),
        ({"content": "Hi", "own": {"a": None}}, {"content": "Hi", "own": {"a": None}}),
        (
            {"audio": {"id": "a1", "data": "AAAA", "transcript": "Hi"}},
            {"content": None, "audio": {"id": "a1"}},
        ),
        ({"content": "Hi", "audio": {"id": "", "data": ""}}, {"content": "Hi"}),
    ],
)
def test_a_chat_message_keeps_all_that_a_server_takes_back(given, sent):
    assert tools_of("openai").read(completion("stop", **given)).messages == [
        {"role": "assistant", **sent}
    ]


def test_an_sdks_object_gives_plain_data_without_what_the_sdk_added():
    call = tool_call("{}", extra_content={"google": {"thought_signature": "c2ln"}})
    parsed = copy.deepcopy(call)
    parsed["function"]["parsed_arguments"] = {}
    response = ChatCompletion.construct(**completion(tool_calls=[parsed], parsed={"a": 1}))
    expected = [{"role": "assistant", "content": None, "tool_calls": [call]}]
    assert tools_of("openai").read(response).messages == expected
    assert tools_of("openai").read(response.model_dump()).messages == expected

    stand_in = json.loads(
        json.dumps(completion(tool_calls=[call])), object_hook=lambda own: SimpleNamespace(**own)
    )
    assert tools_of("openai").read(stand_in).messages == expected


def test_a_chat_stream_keeps_signatures_and_joins_the_pieces_of_reasoning():
    def detail(**own):
        return {"type": "reasoning.text", "index": 0, **own}

    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "b3BhcXVl"}
    signed = tool_call("{}", extra_content={"google": {"thought_signature": "c2ln"}})
    events = chunks(
        {"reasoning": "Let me ", "reasoning_details": [detail(text="Let me ", signature="")]},
        {"reasoning": "see.", "reasoning_details": [detail(text="see.")]},
        {"reasoning_details": [detail(signature="dGV4dA=="), sealed]},
        {"tool_calls": [{"index": 0, **tool_call("{}", id="c0")}, {"index": 1, **signed}]},
    )
    assert both_ways(tools_of("openai"), events) == [
        {
            "role": "assistant",
            "content": None,
            "reasoning": "Let me see.",
            "reasoning_details": [detail(text="Let me see.", signature="dGV4dA=="), sealed],
            "tool_calls": [tool_call("{}", id="c0"), signed],
        }
    ]


def test_reasoning_that_came_as_parts_of_the_content_goes_back_as_that():
    def thinking(text):
        return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}

    events = chunks({"content": [thinking("A")]}, {"content": [thinking("B")]}, {"content": "Hi"})
    (message,) = both_ways(tools_of("openai"), events)
    assert message["content"] == [thinking("AB"), {"type": "text", "text": "Hi"}]


def test_an_anthropic_stream_gives_the_blocks_of_the_whole_message():
    search = {"type": "server_tool_use", "id": "s", "name": "web_search"}
    use = {"type": "tool_use", "id": "t", "name": "wipe", "caller": {"type": "direct"}}
    citation = {"type": "web_search_result_location", "encrypted_index": "aQ=="}
    blocks = [
        (
            {"type": "thinking", "thinking": "H", "signature": ""},
            [("thinking", {"thinking": "m."}), ("signature", {"signature": "c2ln"})],
        ),
        ({"type": "redacted_thinking", "data": "eA=="}, []),
        ({"type": "text", "text": ""}, [("text", {"text": "\n\n"})]),
        (search | {"input": {}}, [("input_json", {"partial_json": p}) for p in ('{"q":', "1}")]),
        ({"type": "not_invented_yet", "own": None}, []),
        (
            {"type": "text", "text": ""},
            [("citations", {"citation": citation}), ("text", {"text": "So."})],
        ),
        (use | {"input": {}}, [("input_json", {"partial_json": '{"table": "a"}'})]),
    ]
    events = [{"type": "message_start", "message": {"content": [{"type": "text", "text": "Hi"}]}}]
    for index, (block, deltas) in enumerate(blocks, start=1):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        for kind, delta in deltas:
            delta = {"type": f"{kind}_delta", **delta}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": {"stop_reason": "tool_use"}})

    (message,) = both_ways(tools_of("anthropic"), events)
    assert message["content"] == [
        {"type": "text", "text": "Hi"},
        {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"},
        {"type": "redacted_thinking", "data": "eA=="},
        search | {"input": {"q": 1}},
        {"type": "not_invented_yet", "own": None},
        {"type": "text", "text": "So.", "citations": [citation]},
        use | {"input": {"table": "a"}},
    ]


def test_each_gemini_signature_stays_on_its_own_part():
    signed_call = {
        "functionCall": {"name": "wipe", "willContinue": True},
        "thoughtSignature": "YQ==",
    }
    leaf = {"functionCall": {"partialArgs": [{"jsonPath": "$.table", "stringValue": "a"}]}}
    signed_text = {"text": "c", "thoughtSignature": "Yg=="}
    parts = [{"text": "a"}, {"text": "b"}, signed_text, {"text": "d"}, signed_call, leaf]
    events = [{"candidates": [{"content": {"parts": [part]}}]} for part in parts]
    events.append({"candidates": [{"content": {"parts": [{"text": ""}]}, "finishReason": "STOP"}]})
    (content,) = both_ways(tools_of("gemini"), events)
    assert content["parts"] == [
        {"text": "ab"},
        signed_text,
        {"text": "d"},
        {"functionCall": {"name": "wipe", "args": {"table": "a"}}, "thoughtSignature": "YQ=="},
    ]


def test_googles_sdk_gets_back_the_bytes_of_its_signature():
    signature = bytes(range(256))
    call = genai.FunctionCall(name="wipe", args={"table": None})
    content = genai.Content(
        role="model", parts=[genai.Part(function_call=call, thought_signature=signature)]
    )
    response = genai.GenerateContentResponse(
        candidates=[genai.Candidate(content=content, finish_reason="STOP")]
    )
    tools = tools_of("gemini")
    for turn in (
        tools.read(response),
        tools.read(response.model_dump()),
        streamed(tools, [response]),
    ):
        (stored,) = json.loads(json.dumps(turn.messages))
        assert genai.Content.model_validate(stored) == content


@pytest.mark.parametrize("redacted", [b"\xff\x00", base64.b64encode(b"\xff\x00").decode()])
def test_bedrocks_redacted_reasoning_goes_back_as_json_that_boto3_takes(redacted):
    tools = tools_of("bedrock")
    thought = {"reasoningText": {"text": "Hm.", "signature": "c2ln"}}
    blocks = [{"reasoningContent": own} for own in (thought, {"redactedContent": redacted})]
    message = {"role": "assistant", "content": [*blocks, {"text": "Hi"}]}
    deltas = [
        [{"reasoningContent": {"text": "Hm."}}, {"reasoningContent": {"signature": "c2ln"}}],
        [blocks[1]],
        [{"text": "H"}, {"text": "i"}],
    ]
    events = []
    for index, own in enumerate(deltas):
        events += [{"contentBlockDelta": {"contentBlockIndex": index, "delta": d}} for d in own]
        events.append({"contentBlockStop": {"contentBlockIndex": index}})
    for turn in (streamed(tools, events), tools.read({"output": {"message": message}})):
        signed, sealed, text = turn.messages[0]["content"]
        assert (signed, text) == (blocks[0], {"text": "Hi"})
        assert sealed == {"reasoningContent": {"redactedContent": "/wA="}}
        assert sealed["reasoningContent"]["redactedContent"].encode() == b"\xff\x00"


def test_responses_gets_back_no_last_reasoning_and_no_created_by():
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "eA=="}
    search = {"type": "web_search_call", "id": "ws_1", "status": "completed"}
    output = [thought, search | {"created_by": "a"}, thought | {"id": "rs_2"}]
    response = {"status": "incomplete", "output": output}
    assert tools_of("openai-responses").read(response).messages == [thought, search]


def test_a_stored_interaction_gives_only_its_latest_steps():
    call = {"type": "function_call", "id": "1", "name": "wipe", "arguments": {}}
    result = {"type": "function_result", "call_id": "1", "result": "ok"}
    latest = [{"type": "thought", "signature": "c2ln"}, call | {"id": "2"}]
    interaction = {"steps": [{"type": "user_input"}, call, result, *latest]}
    assert tools_of("gemini-interactions").read(interaction).messages == latest


@pytest.mark.parametrize("provider", [*WITH_HISTORY, "json-schema"])
def test_a_models_own_text_gives_messages_in_the_form_of_its_tools(provider):
    text = 'Now.<tool_call>{"name": "f", "arguments": {"a": 1}}</tool_call>'
    schema = {"type": "object", "properties": {"a": {"type": "integer"}}}
    turn = tools_for({"f": schema}, provider).read_text(text, "hermes")
    reader = tools_for({"f": schema}, "openai" if provider == "json-schema" else provider)
    again = reader.read(turn.messages[0] if len(turn.messages) == 1 else turn.messages)
    assert (again.text, again.calls) == ("Now.", turn.calls)


def test_what_json_cannot_hold_does_not_keep_the_conversation_from_going_on():
    deep = "[" * 5000 + "]" * 5000
    use = f'{{"type": "tool_use", "id": "t", "name": "wipe", "input": {{"a": {deep}}}}}'
    body = (
        f'{{"content": [{{"type": "text", "text": "\\ud800"}}, {use}], "stop_reason": "tool_use"}}'
    )
    turn = tools_of("anthropic").read(body)
    assert turn.calls[0].error
    assert turn.messages[0]["content"][0]["text"] == "\ufffd"
    assert len(json.dumps(turn.messages)) < 1000
