"""What only its own API knows is mended too, where a cut or a trimmed history has broken it."""

import pytest

from tests.conversations.forms import KEYS, tools_of
from tests.turns.test_built_in_calls import APPROVAL, SHELL, every_item

RESPONSES = "openai-responses"
HELLO = {"role": "user", "content": "Hello"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": []}
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
SEARCH = {"type": "server_tool_use", "id": "srv1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srv1", "content": []}
USE = {"type": "tool_use", "id": "t1", "name": "tide", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "high"}


def text(words):
    return {"type": "text", "text": words}


def model(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def mended(api, given):
    """The messages of the request, which has a note and needs no further mending."""
    request = tools_of(api).request(given)
    assert request.notes
    again = tools_of(api).request(request)
    assert (again, again.notes) == (request, [])
    return request[KEYS[api]]


def answer_to(item):
    tools = tools_of(RESPONSES)
    (call,) = tools.read({"status": "completed", "output": [item]}).calls
    return tools.reply([(call, "ok")])[0]


@every_item
def test_a_built_in_call_without_its_result_gets_a_failure(item):
    *before, failure, last = mended(RESPONSES, [HELLO, REASONING, item, HELLO])
    assert (before, last) == ([HELLO, REASONING, item], HELLO)
    assert failure["type"] == answer_to(item)["type"]
    assert "may or may not have run" in str(failure)
    assert failure.get("approve") is (False if item is APPROVAL else None)


def test_a_built_in_result_needs_its_call_here_or_on_the_server():
    output = answer_to(SHELL)
    assert mended(RESPONSES, [output, HELLO]) == [HELLO]
    request = tools_of(RESPONSES).request({"input": [output], "previous_response_id": "r"})
    assert (request["input"], request.notes) == ([output], [])


def test_reasoning_that_nothing_follows_is_left_out():
    assert mended(RESPONSES, [HELLO, REASONING, REASONING, HELLO]) == [HELLO, HELLO]


def test_a_search_that_was_cut_off_is_left_out():
    given = [HELLO, model(text("So."), THINKING, SEARCH), HELLO]
    assert mended("anthropic", given) == [HELLO, model(text("So.")), HELLO]
    assert mended("anthropic", [HELLO, model(FOUND, text("So.")), HELLO])[1] == model(text("So."))


@pytest.mark.parametrize(
    "rest",
    [
        [model(THINKING, SEARCH)],
        [model(SEARCH), model(FOUND, text("So.")), HELLO],
        [model(SEARCH, USE), user(RESULT)],
    ],
)
def test_a_search_that_is_paused_or_waits_for_a_result_stays(rest):
    request = tools_of("anthropic").request([HELLO, *rest])
    assert (request["messages"], request.notes) == ([HELLO, *rest], [])


@pytest.mark.parametrize(
    ("source", "ending"),
    [(RESPONSES, [SHELL, answer_to(SHELL)]), ("openai", [{"role": "system", "content": "Go on."}])],
)
def test_a_request_for_an_answer_does_not_end_with_the_models_words(source, ending):
    given = [HELLO, {"role": "assistant", "content": "So."}, *ending]
    messages = tools_of("anthropic").request(given, source)["messages"]
    assert [message["role"] for message in messages] == ["user", "assistant", "user"]


def test_a_turn_to_go_on_with_ends_in_no_white_space():
    assert mended("anthropic", [HELLO, model(text("One, \n"))])[1] == model(text("One,"))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"content": [text("")]}, {"content": ""}),
        ({"content": [text("high"), text("")]}, {"content": "high\n"}),
        ({"content": "", "is_error": True}, {"content": "The call failed.", "is_error": True}),
        ({"content": [], "status": "failed"}, {"content": "The call failed.", "status": "failed"}),
    ],
)
def test_a_result_has_no_blank_block_and_a_failure_has_text(given, expected):
    messages = mended("anthropic", [HELLO, model(USE), user(RESULT | given)])
    assert messages[2] == user(RESULT | expected)


def test_bedrock_gets_no_blank_text_in_a_prompt_or_a_result():
    use = {"toolUse": {"toolUseId": "t1", "name": "tide", "input": {}}}
    result = {"toolResult": {"toolUseId": "t1", "content": [{"text": ""}]}}
    messages = [user({"text": "Hello"}), model(use), user(result)]
    request = tools_of("bedrock").request({"system": [{"text": ""}], "messages": messages})
    assert "system" not in request
    assert request["messages"][2]["content"][0]["toolResult"]["content"] == [{"text": '""'}]
