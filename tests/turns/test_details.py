"""What a turn tells beside its text and calls: ids, usage, the answer, and providers' errors."""

import json
import pickle
import re

import pytest

from tests.examples.scripted_model import Call
from tests.turns.support import PROVIDERS, Said, outcomes, streamed, tools_of, wiping_toolbox
from tests.turns.test_messages import completion, tool_call
from tests.wire import WIRES
from toolwire import ProviderError, Usage, tools_for


def ids_of(tools, body):
    ids = [call.id for call in tools.read(body).calls]
    assert ids == [call.id for call in tools.read(json.dumps(body, sort_keys=True)).calls]
    return ids


@pytest.mark.parametrize("given", [None, "", "call_0"])
def test_calls_with_one_id_or_none_get_distinct_ones(given):
    tools, body = tools_of("openai"), completion(tool_calls=[tool_call("{}", id=given)] * 3)
    ids = ids_of(tools, body)
    assert len(set(ids)) == 3
    assert all(re.fullmatch("[A-Za-z0-9]{9}", id) for id in ids[bool(given) :])

    turn = tools.read(body)
    on_the_wire = [given] * 3 if given else ids
    results = tools.reply((call, "ok") for call in turn.calls)
    assert [call["id"] for call in turn.messages[0]["tool_calls"]] == on_the_wire
    assert [result["tool_call_id"] for result in results] == on_the_wire


def test_a_made_id_tells_the_calls_of_different_turns_apart():
    def made(response_id, **args):
        parts = [{"functionCall": {"name": "wipe", "args": args}}]
        body = {"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]}
        body["responseId"] = response_id
        (id,) = ids_of(tools_of("gemini"), body)
        assert streamed(tools_of("gemini"), [body]).calls[0].id == id
        return id

    assert len({made("1", table="a"), made("1", table="b"), made("2", table="a")}) == 3
    assert made("1", b=1, a=2) == made("1", a=2, b=1)


def test_a_made_id_goes_only_to_an_api_that_needs_one():
    parts = [{"functionCall": {"name": "wipe"}}]
    (call,) = tools_of("gemini").read({"role": "model", "parts": parts}).calls
    for provider in PROVIDERS:
        written = json.dumps(tools_of(provider).reply([(call, "ok")]))
        assert (call.id in written) == (provider != "gemini")
        assert "null" not in written


@pytest.mark.parametrize("schema", [{"type": "object"}, dict[str, list[object]]])
def test_arguments_share_nothing_with_the_response(schema):
    use = {"type": "tool_use", "id": "t", "name": "f", "input": {"rows": [{"a": 1}]}}
    turn = tools_for({"f": schema}, "anthropic").read({"content": [use], "stop_reason": "tool_use"})
    turn.calls[0].arguments["rows"][0].clear()
    assert use["input"] == turn.calls[0].data == {"rows": [{"a": 1}]}
    assert turn.messages[0]["content"] == [use]


USAGES = [
    (
        "openai",
        "usage",
        {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 16, "reasoning_tokens": 5}
        | {"prompt_cache_hit_tokens": 4},
    ),
    (
        "openai-responses",
        "usage",
        {"input_tokens": 9, "input_tokens_details": {"cached_tokens": 4}}
        | {"output_tokens": 7, "output_tokens_details": {"reasoning_tokens": 5}},
    ),
    (
        "anthropic",
        "usage",
        {"input_tokens": 2, "cache_read_input_tokens": 4, "cache_creation_input_tokens": 3}
        | {"output_tokens": 7, "output_tokens_details": {"thinking_tokens": 5}},
    ),
    (
        "gemini",
        "usageMetadata",
        {"promptTokenCount": 8, "toolUsePromptTokenCount": 1, "cachedContentTokenCount": 4}
        | {"candidatesTokenCount": 2, "thoughtsTokenCount": 5},
    ),
    (
        "gemini-interactions",
        "usage",
        {"total_input_tokens": 9, "total_cached_tokens": 4}
        | {"total_output_tokens": 2, "total_thought_tokens": 5},
    ),
]


@pytest.mark.parametrize(("provider", "key", "counts"), USAGES)
def test_usage_counts_cached_tokens_as_input_and_reasoning_as_output(provider, key, counts):
    tools, body = tools_of(provider), WIRES[provider].body(Said("Hi"))
    for given in (body | {key: counts}, json.dumps(body | {key: counts})):
        assert tools.read(given).usage == Usage(input=9, output=7, cached=4, reasoning=5)
    assert tools.read(body | {key: None}).usage is None


def test_the_usage_of_a_stream_is_put_together_from_its_events():
    start = {"content": [], "usage": {"input_tokens": 2, "cache_read_input_tokens": 4}}
    events = [
        {"type": "message_start", "message": start},
        {"type": "message_delta", "delta": {}, "usage": {"output_tokens": 7}},
    ]
    assert streamed(tools_of("anthropic"), events).usage == Usage(6, 7, 4, 0)
    counts = {"inputTokens": 2, "cacheReadInputTokens": 4, "outputTokens": 7}
    events = [{"messageStart": {"role": "assistant"}}, {"metadata": {"usage": counts}}]
    assert streamed(tools_of("bedrock"), events).usage == Usage(6, 7, 4, 0)


def test_the_usage_of_realtime_may_stand_beside_its_response():
    response = {"object": "realtime.response", "status": "completed", "output": [], "usage": {}}
    counts = {"input_tokens": 7, "output_tokens": 83, "total_tokens": 90}
    event = {"type": "response.done", "response": response, "usage": counts}
    tools = tools_for([], "openai-realtime")
    assert tools.read(event).usage == streamed(tools, [event]).usage == Usage(7, 83, 0, 0)


def test_the_answer_leaves_out_commentary():
    def message(phase, text):
        content = [{"type": "output_text", "text": text}]
        return {"type": "message", "role": "assistant", "phase": phase, "content": content}

    output = [message("commentary", "Voilà. "), message("final_answer", "4"), message(None, "2")]
    tools, response = tools_of("openai-responses"), {"status": "completed", "output": output}
    events = [{"type": "response.completed", "response": response}]
    for turn in (tools.read(response), streamed(tools, events)):
        for own in (turn, pickle.loads(pickle.dumps(turn)), tools.read(tools.write(turn))):
            assert (own.text, own.answer) == ("Voilà. 42", "42")


@pytest.mark.parametrize(
    ("provider", "body", "kind"),
    [
        ("anthropic", {"type": "error", "error": {"type": "busy", "message": "Oh"}}, "busy"),
        ("openai", {"error": {"type": None, "code": "rate_limit", "message": "Oh"}}, "rate_limit"),
        ("openai", {"error": {"code": 429, "message": "Oh"}}, "429"),
        ("openai-responses", {"type": "error", "code": "quota", "message": "Oh"}, "quota"),
        (
            "gemini",
            {"error": {"code": 503, "status": "UNAVAILABLE", "message": "Oh"}},
            "UNAVAILABLE",
        ),
        ("bedrock", {"message": "Oh"}, None),
        ("openai", {"detail": [{"msg": "Oh"}]}, None),
    ],
)
def test_an_error_keeps_its_kind_and_its_body(provider, body, kind):
    tools = tools_of(provider)
    for read in (tools.read, tools.stream().feed):
        for given in (body, json.dumps(body).encode()):
            with pytest.raises(ProviderError, match="Oh") as raised:
                read(given)
            error = pickle.loads(pickle.dumps(raised.value))
            assert (error.kind, error.body, str(error)) == (kind, body, str(raised.value))


def test_the_key_of_a_bedrock_exception_is_its_kind():
    with pytest.raises(ProviderError) as raised:
        tools_of("bedrock").stream().feed({"throttlingException": {"message": "Slow down"}})
    assert raised.value.kind == "throttlingException"


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("openai", {"error": {"code": "tool_use_failed", "failed_generation": "<function=wi"}}),
        ("openai", {"error": {"code": 500, "message": "Failed to parse tool call arguments: x"}}),
        ("bedrock", {"message": "Model produced invalid sequence as part of ToolUse."}),
    ],
)
async def test_an_error_about_a_broken_call_is_a_malformed_turn(provider, body):
    tools = tools_of(provider)
    for turn in (tools.read(body), tools.read(json.dumps(body)), streamed(tools, [body])):
        assert (turn.stop, turn.calls, turn.messages) == ("malformed", [], [])
    (asks_again,) = await wiping_toolbox()[0].dispatch(provider, body)
    assert asks_again["role"] == "user"


@pytest.mark.parametrize("provider", ["openai", "openai-responses"])
def test_null_is_no_arguments(provider):
    tools, said = tools_of(provider), Said(Call("wipe", "null"))
    body, events = WIRES[provider].body(said), WIRES[provider].events(said)
    for turn in (tools.read(body), tools.read(json.dumps(body)), streamed(tools, events)):
        assert outcomes(turn) == [turn.calls[0].data] == [{}]


def test_a_bare_message_does_not_run_a_last_call_whose_arguments_never_began():
    def now():
        """It has no arguments that could have been cut off."""

    tools = tools_for([tools_of("openai").spec("wipe"), now], "openai")
    for names, expected in [(["wipe", "wipe"], [{}, "truncated"]), (["now"], [{}])]:
        message = {"role": "assistant", "tool_calls": [tool_call("", name) for name in names]}
        assert outcomes(tools.read(message)) == expected


@pytest.mark.parametrize(
    ("reason", "stop", "outcome"),
    [(1, "end", {}), (2, "length", "truncated"), (3, "blocked", "stopped")],
)
def test_a_finish_reason_of_gemini_may_be_a_number(reason, stop, outcome):
    content = {"parts": [{"functionCall": {"name": "wipe"}}]}
    turn = tools_of("gemini").read({"candidates": [{"content": content, "finishReason": reason}]})
    assert (turn.stop, outcomes(turn)) == (stop, [outcome])


@pytest.mark.parametrize(("caller", "outcome"), [("program", {}), ("direct", "truncated")])
def test_only_the_call_of_a_program_may_stay_in_progress(caller, outcome):
    call = {"type": "function_call", "call_id": "c", "name": "wipe", "arguments": "{}"}
    call |= {"status": "in_progress", "caller": {"type": caller}}
    response = {"status": "completed", "output": [call]}
    assert outcomes(tools_of("openai-responses").read(response)) == [outcome]


def test_a_filtered_choice_without_a_message_is_blocked():
    turn = tools_of("openai").read({"choices": [{"finish_reason": "content_filter"}]})
    assert (turn.stop, turn.messages) == ("blocked", [])


@pytest.mark.parametrize("order", [sorted, reversed])
def test_the_empty_half_of_a_call_is_passed_over(order):
    call = tool_call('{"table": "a"}') | {"custom": {"name": "", "input": ""}}
    body = completion(tool_calls=[{key: call[key] for key in order(sorted(call))}])
    for given in (body, json.dumps(body)):
        turn = tools_of("openai").read(given)
        assert outcomes(turn) == [{"table": "a"}]
        assert turn.messages[0]["tool_calls"] == [tool_call('{"table": "a"}')]
