"""Between two ends that speak Responses, items keep what the server wants back."""

import pytest

from tests.conversations.forms import tools_of
from tests.relays.clients import events_in
from tests.turns.support import streamed

API = "openai-responses"
REASONING = {"type": "reasoning", "id": "rs_1", "encrypted_content": "e"}
REASONING |= {"summary": [{"type": "summary_text", "text": "Hm."}]}
CITATION = {"type": "url_citation", "url": "https://a.example", "start_index": 0, "end_index": 3}
MESSAGE = {"type": "message", "id": "msg_1", "role": "assistant", "phase": "final_answer"}
MESSAGE |= {"content": [{"type": "output_text", "text": 'So "é"', "annotations": [CITATION]}]}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "tide", "arguments": "{}"}
CALL |= {"status": "completed", "caller": {"type": "program", "caller_id": "p1"}}

# The item, what its start lacks, and its one piece.
THOUGHT = (REASONING, {"summary": []}, ("reasoning_summary_text", "Hm."))
SAID = (MESSAGE, {"content": []}, ("output_text", 'So "é"'))
ASKED = (CALL, {"arguments": ""}, ("function_call_arguments", "{}"))


def events_of(*entries):
    events = [{"type": "response.created", "response": {"id": "r1"}}]
    for index, (item, lacking, piece) in enumerate(entries):
        place = {"output_index": index}
        events.append({"type": "response.output_item.added", "item": item | lacking, **place})
        if piece:
            events.append({"type": f"response.{piece[0]}.delta", "delta": piece[1], **place})
        events.append({"type": "response.output_item.done", "item": item, **place})
    response = {"id": "r1", "status": "completed", "output": []}
    return [*events, {"type": "response.completed", "response": response}]


def relayed(*entries):
    relay = tools_of(API).relay(API)
    return events_in(b"".join([*map(relay.feed, events_of(*entries)), relay.close()]))


def output_after_relay(*entries):
    sent = relayed(*entries)
    output = sent[-1]["response"]["output"]
    added = [event["item"]["id"] for event in sent if event["type"].endswith("item.added")]
    assert added == [item["id"] for item in output]
    return output


def test_items_keep_their_ids_citations_and_callers():
    assert output_after_relay(THOUGHT, SAID, ASKED) == [REASONING, MESSAGE, CALL]


def test_reasoning_that_comes_whole_goes_out_once():
    assert output_after_relay((REASONING, {"summary": []}, None), SAID) == [REASONING, MESSAGE]


def test_an_id_that_the_server_repeats_is_replaced():
    first, second = output_after_relay(ASKED, (CALL | {"call_id": "c2"}, *ASKED[1:]))
    assert first["id"] == "fc_1" != second["id"]


def test_text_that_the_closing_item_lacks_is_kept():
    (message,) = output_after_relay((MESSAGE | {"content": []}, *SAID[1:]))
    assert message["content"][0]["text"] == 'So "é"'


def test_a_built_in_call_that_was_cut_gets_no_closing_event():
    shell = {"type": "shell_call", "id": "sh_1", "call_id": "c1", "status": "incomplete"}
    sent = relayed((shell, {}, None))
    assert "response.output_item.done" not in [event["type"] for event in sent]
    assert sent[-1]["response"]["output"] == [shell]


@pytest.mark.parametrize("entry", [SAID, ASKED])
def test_the_item_that_a_stream_broke_off_in_keeps_its_id(entry):
    turn = streamed(tools_of(API), events_of(THOUGHT, entry)[:-2])
    reasoning, unclosed = turn.messages
    assert reasoning == REASONING
    assert (unclosed["type"], unclosed["id"]) == (entry[0]["type"], entry[0]["id"])
