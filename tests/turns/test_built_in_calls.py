"""The items of Responses that the client must answer are calls, and get answers of their kind."""

import json
import pickle

import pytest
from openai.types.responses import Response, ResponseInputItemParam
from pydantic import TypeAdapter

from tests.relays.clients import events_in
from tests.turns.support import Said, outcomes, streamed, tools_of
from tests.wire import WIRES
from toolwire import Media, ToolError, create_llm_tools, tools_for

API = "openai-responses"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(16)


def item_of(kind, **members):
    return {"type": kind, "id": "i1", "call_id": "c1", "status": "completed", **members}


SHELL = item_of("shell_call", action={"commands": ["ls"], "max_output_length": 99})
LOCAL_SHELL = item_of("local_shell_call", action={"type": "exec", "command": ["ls"], "env": {}})
COMPUTER = item_of("computer_call", action={"type": "screenshot"}, pending_safety_checks=[])
APPROVAL = {"type": "mcp_approval_request", "id": "c1", "server_label": "crm"}
APPROVAL |= {"name": "wipe", "arguments": "{}"}
ITEMS = [SHELL, LOCAL_SHELL, COMPUTER, APPROVAL]
every_item = pytest.mark.parametrize("item", ITEMS, ids=lambda item: item["type"])


def wipe_item(call_id):
    return item_of(
        "function_call", id=f"fc_{call_id}", call_id=call_id, name="wipe", arguments="{}"
    )


def response_of(*items, **changes):
    return WIRES[API].body(Said("")) | {"output": list(items)} | changes


def events_of(response):
    events = [{"type": "response.created", "response": {"id": response["id"]}}]
    for index, item in enumerate(response["output"]):
        for stage in ("added", "done"):
            kind = f"response.output_item.{stage}"
            events.append({"type": kind, "output_index": index, "item": item})
    return [*events, {"type": f"response.{response['status']}", "response": response}]


def turns_of(tools, response):
    """The turn by each way of reading it, and of storing it."""
    turn = tools.read(response)
    return [
        turn,
        tools.read(json.dumps(response).encode()),
        streamed(tools, events_of(response)),
        pickle.loads(pickle.dumps(turn)),
        tools.read(tools.write(turn)),
    ]


def answer_to(item, result):
    tools = tools_of(API)
    (call,) = pickle.loads(pickle.dumps(tools.read(response_of(item)))).calls
    (answer,) = tools.reply([(call, result)])
    return answer


@every_item
def test_such_an_item_is_a_call_in_its_place(item):
    tools = tools_of(API)
    response = response_of(wipe_item("a"), item, wipe_item("b"))
    for turn in turns_of(tools, response):
        assert [call.id for call in turn.calls] == ["a", "c1", "b"]
        call = turn.calls[1]
        assert (call.name, call.arguments, call.data) == (item["type"], item, item)
        assert turn.messages == response["output"]
        history = turn.messages + tools.reply((call, "ok") for call in turn.calls)
        request = tools.request(history)
        assert (request["input"], request.notes) == (history, [])


@every_item
def test_the_sdks_object_gives_the_same_call(item):
    (call,) = tools_of(API).read(Response.model_construct(**response_of(item))).calls
    assert {key: call.arguments[key] for key in item if key != "action"} == {
        key: value for key, value in item.items() if key != "action"
    }


@pytest.mark.parametrize(
    "items",
    [
        [SHELL | {"environment": {"type": "container_reference", "container_id": "x"}}],
        [SHELL, item_of("shell_call_output", output=[])],
    ],
)
def test_what_the_server_runs_is_no_call(items):
    for turn in turns_of(tools_of(API), response_of(*items)):
        assert turn.calls == []


@pytest.mark.parametrize(
    ("status", "reason", "code"),
    [("incomplete", "max_output_tokens", "truncated"), ("completed", "content_filter", "stopped")],
)
def test_one_that_was_cut_or_stopped_must_not_run(status, reason, code):
    ending = {"status": "incomplete", "incomplete_details": {"reason": reason}}
    for turn in turns_of(tools_of(API), response_of(SHELL | {"status": status}, **ending)):
        assert outcomes(turn) == [code]


def test_one_of_a_stream_that_broke_off_must_not_run():
    tools = tools_of(API)
    turn = streamed(tools, events_of(response_of(SHELL))[:-1])
    assert outcomes(turn) == outcomes(tools.read(tools.write(turn))) == ["truncated"]


def test_a_function_of_its_name_is_not_run():
    ran = []

    def shell_call(**keywords: object):
        ran.append(keywords)

    (answer,) = create_llm_tools([shell_call]).dispatch_sync(API, response_of(SHELL))
    assert answer["output"][0]["outcome"] == {"type": "exit", "exit_code": 1}
    assert outcomes(tools_for([shell_call], API).read(response_of(SHELL))) == ["ambiguous"]
    assert ran == []


@pytest.mark.parametrize(
    ("item", "result", "expected"),
    [
        (SHELL, "a.txt", {"max_output_length": 99}),
        (SHELL | {"caller": {"type": "direct"}}, "a.txt", {"caller": {"type": "direct"}}),
        (COMPUTER, Media(PNG, "image/png"), {"type": "computer_call_output"}),
        (COMPUTER, ToolError("No."), {"type": "function_call_output", "output": "Error: No."}),
        (APPROVAL, True, {"approve": True, "approval_request_id": "c1"}),
        (APPROVAL, "true", {"approve": False, "reason": "true"}),
        (APPROVAL, ToolError("No."), {"approve": False, "reason": "No."}),
    ],
)
def test_a_result_gets_the_form_that_the_item_asks_for(item, result, expected):
    answer = answer_to(item, result)
    assert answer.items() >= expected.items()
    TypeAdapter(ResponseInputItemParam).validate_python(answer, extra="forbid")


def test_a_shell_tells_its_output_from_its_failure():
    (success,) = answer_to(SHELL, "a.txt")["output"]
    assert success == {"stdout": "a.txt", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}
    (failure,) = answer_to(SHELL, ToolError("No."))["output"]
    assert failure == {"stdout": "", "stderr": "No.", "outcome": {"type": "exit", "exit_code": 1}}
    assert answer_to(LOCAL_SHELL, ToolError("No."))["output"] == "Error: No."


def test_a_result_that_is_the_answering_item_goes_as_it_is():
    screenshot = {"type": "computer_screenshot", "file_id": "f1"}
    own = {"type": "computer_call_output", "output": screenshot}
    own |= {"acknowledged_safety_checks": [{"id": "s1"}]}
    assert answer_to(COMPUTER, own) == own | {"call_id": "c1"}


def test_a_relay_sends_the_item_once():
    relay = tools_of(API).relay(API)
    sent = b"".join([*map(relay.feed, events_of(response_of(SHELL))), relay.close()])
    assert events_in(sent)[-1]["response"]["output"] == [SHELL]
    assert outcomes(relay.turn) == [SHELL]
