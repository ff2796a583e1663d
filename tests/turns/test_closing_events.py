"""What the last events of a stream, and the less usual ones, say about its calls."""

import pytest
from google.genai import types as gemini

from tests.turns.support import outcomes, streamed, tools_of

A, B = {"table": "a"}, {"table": "b"}
INTERACTIONS, RESPONSES = tools_of("gemini-interactions"), tools_of("openai-responses")


def step(arguments, id="1"):
    return {"type": "function_call", "id": id, "name": "wipe", "arguments": arguments}


def started(*steps):
    return [
        {"event_type": "step.start", "index": index, "step": each}
        for index, each in enumerate(steps)
    ]


def completed(status="requires_action", **more):
    return {"event_type": "interaction.completed", "interaction": {"status": status, **more}}


@pytest.mark.parametrize(
    ("first", "expected"), [([], A), ([step({})], A), ([step(A)], A), ([step(B)], "ambiguous")]
)
def test_the_steps_of_the_last_event_count(first, expected):
    assert outcomes(streamed(INTERACTIONS, [*started(*first), completed(steps=[step(A)])])) == [
        expected
    ]


def test_only_the_call_that_has_its_result_is_left_out():
    steps = [
        step(A, "1"),
        step(B, "2"),
        {"type": "function_result", "call_id": "2", "result": "done"},
    ]
    turn = INTERACTIONS.read({"status": "requires_action", "steps": steps})
    assert outcomes(turn) == [A]
    assert streamed(INTERACTIONS, [*started(*steps), completed()]) == turn
    assert outcomes(INTERACTIONS.read([*steps, step(B, "2")])) == [A, B]


def test_an_empty_block_that_never_closed_is_cut_though_another_follows():
    events = [*started(step({}, "1"), step({}, "2")), completed("incomplete")]
    assert outcomes(streamed(INTERACTIONS, events)) == ["truncated", "truncated"]


@pytest.mark.parametrize("reason", gemini.TurnCompleteReason)
def test_lives_reason_for_ending_a_turn(reason):
    expected = {
        "TURN_COMPLETE_REASON_UNSPECIFIED": ("end", [A]),
        "NEED_MORE_INPUT": ("end", [A]),
        "MALFORMED_FUNCTION_CALL": ("malformed", ["stopped"]),
    }
    call = {"toolCall": {"functionCalls": [{"id": "1", "name": "wipe", "args": A}]}}
    content = gemini.LiveServerContent(turn_complete=True, turn_complete_reason=reason)
    turn = streamed(tools_of("gemini"), [call, gemini.LiveServerMessage(server_content=content)])
    assert (turn.stop, outcomes(turn)) == expected.get(reason.name, ("blocked", ["stopped"]))


def test_a_candidate_without_content():
    assert (
        tools_of("gemini").read(gemini.Candidate(finish_reason="MALFORMED_FUNCTION_CALL")).stop
        == "malformed"
    )


def item(arguments, **more):
    return {"type": "function_call", "call_id": "1", "name": "wipe", "arguments": arguments, **more}


@pytest.mark.parametrize(
    ("kind", "code"), [("response.incomplete", "truncated"), ("response.failed", "stopped")]
)
def test_the_kind_of_a_closing_event_stands_for_a_missing_status(kind, code):
    event = {"type": kind, "response": {"output": [item("")]}}
    assert outcomes(RESPONSES.read(event)) == outcomes(streamed(RESPONSES, [event])) == [code]


def test_a_refusal_counts_though_the_closing_event_has_no_output():
    items = [
        {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]},
        item("{}", status="completed"),
    ]
    events = [
        {"type": "response.output_item.done", "output_index": at, "item": each}
        for at, each in enumerate(items)
    ]
    events.append({"type": "response.completed", "response": {"status": "completed", "output": []}})
    assert outcomes(streamed(RESPONSES, events)) == ["stopped"]


def test_a_failed_transcript_of_the_user_stops_no_call():
    failed = {
        "type": "conversation.item.input_audio_transcription.failed",
        "error": {"message": "unintelligible"},
    }
    done = {
        "type": "response.done",
        "response": {"status": "completed", "output": [item('{"table": "a"}')]},
    }
    assert outcomes(streamed(tools_of("openai-realtime"), [failed, done])) == [A]


@pytest.mark.parametrize("last", ["é", "Dräft", "Another, longer text"])
def test_the_shown_text_follows_a_closing_event(last):
    stream = RESPONSES.stream()
    stream.feed({"type": "response.output_text.delta", "delta": "Draft"})
    assert stream.text == "Draft"
    output = [{"type": "message", "content": [{"type": "output_text", "text": last}]}]
    stream.feed(
        {"type": "response.completed", "response": {"status": "completed", "output": output}}
    )
    assert stream.text == last


def test_the_shown_text_starts_again_after_a_result():
    def said(text):
        return {"type": "model_output", "content": [{"type": "text", "text": text}]}

    stream, shown = INTERACTIONS.stream(), []
    for event in started(
        said("Old"), step(A), {"type": "function_result", "call_id": "1"}, said("Newer")
    ):
        stream.feed(event)
        shown.append(stream.text if event["step"]["type"] == "model_output" else None)
    assert shown == ["Old", None, None, "Newer"]
