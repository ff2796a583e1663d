"""Which calls may run under each stop reason.

The reasons are read from the SDKs, so a new one fails here.
"""

import re
from typing import get_args

import botocore.session
import pytest
from anthropic.types import StopReason
from anthropic.types.beta import BetaStopReason
from google.genai import interactions
from google.genai import types as gemini
from openai.types import realtime, responses
from openai.types.chat.chat_completion import Choice

from tests.examples.scripted_model import Call
from tests.turns.support import (
    PROVIDERS,
    Said,
    outcomes,
    read_every_way,
    streamed,
    tools_of,
    two_wipes,
    wiping_toolbox,
)
from tests.wire import WIRES, chat_body, completion

A, B = {"table": "a"}, {"table": "b"}
# `Turn.stop`, and what becomes of two calls.
COMPLETE = ("end", [A, B])
SEQUENCE = ("end", [A, "truncated"])
LENGTH = ("length", [A, "truncated"])
BLOCKED = ("blocked", ["stopped", "stopped"])
MALFORMED = ("malformed", ["stopped", "stopped"])
UNFINISHED = (None, ["truncated", "truncated"])
UNKNOWN = (None, ["stopped", "stopped"])


def literals(annotation):
    return (
        [annotation]
        if isinstance(annotation, str)
        else [x for arg in get_args(annotation) for x in literals(arg)]
    )


def of_field(model, name):
    return literals(model.model_fields[name].annotation)


def with_details(statuses, reasons):
    return [*statuses, *(f"incomplete/{reason}" for reason in reasons)]


REASONS = {
    "openai": of_field(Choice, "finish_reason"),
    "openai-responses": with_details(
        literals(responses.ResponseStatus), of_field(responses.response.IncompleteDetails, "reason")
    ),
    "openai-realtime": with_details(
        of_field(realtime.RealtimeResponse, "status"),
        of_field(realtime.RealtimeResponseStatus, "reason"),
    ),
    "anthropic": sorted({*literals(StopReason), *literals(BetaStopReason)}),
    "gemini": [reason.value for reason in gemini.FinishReason],
    "gemini-interactions": of_field(interactions.Interaction, "status"),
    "bedrock": botocore.session.get_session()
    .get_service_model("bedrock-runtime")
    .shape_for("StopReason")
    .enum,
}
MEANINGS = {
    "stop|tool_calls|function_call|completed|end_turn|tool_use|STOP|requires_action": COMPLETE,
    "stop_sequence": SEQUENCE,
    "length|max_tokens|model_context_window_exceeded|MAX_TOKENS|CONTINUATION|budget_exceeded|requires_continuation"
    "|incomplete(/(max_output_tokens|max_messages|steered|reasoning_deadline_exceeded))?"
    "|incomplete/(turn_detected|client_cancelled)": LENGTH,
    "(incomplete/)?content_filter|failed|cancelled|refusal|server_timeout|guardrail_intervened|content_filtered"
    "|(IMAGE_)?(SAFETY|RECITATION|OTHER|PROHIBITED_CONTENT)|LANGUAGE|BLOCKLIST|SPII|NO_IMAGE|TOO_MANY_TOOL_CALLS"
    "|MISSING_THOUGHT_SIGNATURE|ESCALATION|PUP_LIMITED_DISABLED|MODEL_ARMOR": BLOCKED,
    "schema_enforcement_failed|malformed_(model_output|tool_use)|MALFORMED_(FUNCTION_CALL|RESPONSE)"
    "|UNEXPECTED_TOOL_CALL": MALFORMED,
    "in_progress|queued|pause_turn|compaction|FINISH_REASON_UNSPECIFIED": UNFINISHED,
    "idle": UNKNOWN,
}


def result(provider, said):
    turn = read_every_way(tools_of(provider), provider, said)
    return turn.stop, outcomes(turn)


@pytest.mark.parametrize(
    ("provider", "reason"), [(name, each) for name in PROVIDERS for each in REASONS[name]]
)
async def test_every_reason_of_the_sdk(provider, reason):
    (meaning,) = (meaning for pattern, meaning in MEANINGS.items() if re.fullmatch(pattern, reason))
    assert result(provider, two_wipes(reason)) == meaning

    toolbox, ran = wiping_toolbox()
    await toolbox.dispatch(provider, WIRES[provider].body(two_wipes(reason, "Db_wipe")))
    assert sorted(ran) == [each["table"] for each in meaning[1] if isinstance(each, dict)]


@pytest.mark.parametrize(
    ("reason", "meaning"),
    [
        ("eos", COMPLETE),
        ("model_length", LENGTH),
        ("abort", BLOCKED),
        ("error", BLOCKED),
        ("sensitive", BLOCKED),
    ],
)
def test_reasons_of_compatible_servers(reason, meaning):
    assert result("openai", two_wipes(reason)) == meaning


@pytest.mark.parametrize("provider", ["anthropic", "gemini", "gemini-interactions", "bedrock"])
def test_an_unknown_reason_trusts_no_arguments_that_the_server_parsed(provider):
    assert result(provider, two_wipes("solar_flare")) == UNKNOWN


def test_an_unknown_reason_trusts_only_text_that_has_closed():
    said = Said(
        *(Call("wipe", text) for text in ['{"table": "a"}', '{"table": "a"', "", " ", "{}"]),
        stop="solar_flare",
    )
    assert result("openai", said) == (None, [A, "truncated", "truncated", "truncated", {}])


def test_a_call_without_text_runs_only_in_a_complete_turn():
    calls = [Call("wipe", ""), Call("wipe", "")]
    assert result("openai", Said(*calls)) == ("end", [{}] * 2)
    assert result("openai", Said(*calls, stop="length")) == ("length", ["truncated"] * 2)


def test_a_bare_message_is_the_callers_word_but_a_null_reason_is_not():
    tools, said = tools_of("openai"), Said(Call("wipe", ""), Call("wipe", "{}"))
    message = chat_body(said)["choices"][0]["message"]
    for bare in (message, {"message": message}, {"choices": [{"message": message}]}):
        assert (tools.read(bare).stop, outcomes(tools.read(bare))) == (None, [{}, {}])
    without_reason = completion("chat.completion", "c", message=message)
    assert outcomes(tools.read(without_reason)) == ["truncated", {}]


@pytest.mark.parametrize("reason", gemini.BlockedReason)
def test_a_blocked_prompt(reason):
    tools, body = tools_of("gemini"), {"promptFeedback": {"blockReason": reason.value}}
    turn = tools.read(gemini.GenerateContentResponse.model_validate(body))
    assert (turn.stop, turn.calls) == ("blocked", [])
    assert tools.read(body) == streamed(tools, [body]) == turn


def test_a_refusal_is_blocked_text():
    tools, refusal = tools_of("openai"), {"role": "assistant", "refusal": "I cannot."}
    turn = tools.read(completion("chat.completion", "c", message=refusal, finish_reason="stop"))
    assert (turn.text, turn.stop) == ("I cannot.", "blocked")
    assert (
        streamed(
            tools, [completion("chat.completion.chunk", "c", delta=refusal, finish_reason="stop")]
        )
        == turn
    )


@pytest.mark.parametrize(
    ("first", "second", "meaning"),
    [
        ("length", "stop", LENGTH),
        ("content_filter", "stop", BLOCKED),
        ("tool_calls", "content_filter", BLOCKED),
        ("length", "content_filter", BLOCKED),
    ],
)
def test_of_two_reasons_in_a_stream_the_stricter_counts(first, second, meaning):
    last = completion("chat.completion.chunk", "c", delta={}, finish_reason=second)
    turn = streamed(tools_of("openai"), [*WIRES["openai"].events(two_wipes(first)), last])
    assert (turn.stop, outcomes(turn)) == meaning
