"""A sound conversation stays as it is, and a broken one is mended with a note."""

import copy
import re

import pytest

from tests.conversations.forms import (
    APIS,
    KEYS,
    Ask,
    Result,
    broken_rules,
    model,
    outline,
    tools_of,
    user,
    written,
)

BREST = Ask("a1", "tide", {"port": "Brest"})
CORK = Ask("b2", "tide", {"port": "Cork"})
HIGH = Result("a1", "tide", "high")
LOW = Result("b2", "tide", "low")
SOUND = [user("Tides?"), model("Let me see."), BREST, CORK, HIGH, LOW, model("So."), user("Thanks")]

every_api = pytest.mark.parametrize("api", APIS)


def mended(api, entries):
    given = written(api, entries)
    before = copy.deepcopy(given)
    request = tools_of(api).request(given)
    assert given == before
    assert list(broken_rules(api, request)) == []
    return outline(api, request), "\n".join(map(str, request.notes))


def results(entries):
    return [entry.text for entry in entries if isinstance(entry, Result)]


@every_api
def test_a_sound_conversation_is_unchanged_and_shares_nothing(api):
    given = written(api, SOUND)
    request = tools_of(api).request(given)
    assert request[KEYS[api]] == given
    assert request.notes == []
    assert not any(new is old for new, old in zip(request[KEYS[api]], given, strict=True))


@every_api
def test_a_call_without_a_result_gets_a_failure(api):
    entries, notes = mended(api, [user("Tides?"), BREST, CORK, LOW, user("Never mind")])
    missing, low = results(entries)
    assert "No result" in missing
    assert low == "low"
    assert entries[-1] == user("Never mind")
    assert notes == f"{KEYS[api]}.1: a call of 'tide' has no result, and gets a failure"


@every_api
def test_a_result_without_a_call_becomes_text(api):
    entries, notes = mended(api, [HIGH, user("And now?")])
    assert results(entries) == []
    assert entries[0].text.endswith("returned:\nhigh")
    assert "without its call" in notes


@every_api
def test_a_second_result_becomes_text(api):
    entries, _ = mended(api, [user("Tides?"), BREST, HIGH, HIGH._replace(text="again")])
    assert results(entries) == ["high"]
    assert entries[-1].text.endswith("again")


@every_api
def test_a_late_result_moves_up(api):
    entries, notes = mended(api, [user("Tides?"), BREST, user("Hurry"), model("Soon."), HIGH])
    assert [type(entry) for entry in entries[:3]] == [type(user("")), Ask, Result]
    assert results(entries) == ["high"]
    assert "moved" in notes


@every_api
def test_a_repeated_id_is_replaced_in_the_call_and_in_its_result(api):
    again = [CORK._replace(id="a1"), LOW._replace(id="a1")]
    entries, notes = mended(api, [user("Tides?"), BREST, HIGH, *again])
    assert entries[1].id == "a1"
    assert re.fullmatch("[A-Za-z0-9]{9}", entries[3].id)
    assert (entries[4].id, entries[4].text) == (entries[3].id, "low")
    assert "'a1'" in notes


@every_api
def test_a_result_belongs_to_the_latest_call_with_its_id(api):
    entries, _ = mended(api, [user("Tides?"), BREST, user("No"), CORK._replace(id="a1"), HIGH])
    assert results(entries)[1] == "high"


def test_made_ids_stay_the_same_as_the_conversation_grows():
    round = [BREST._replace(id="functions.tide:0"), HIGH._replace(id="functions.tide:0")]
    short, _ = mended("anthropic", [user("Tides?"), *round * 2])
    long, _ = mended("anthropic", [user("Tides?"), *round * 3])
    assert long[: len(short)] == short


@every_api
@pytest.mark.parametrize("arguments", ['{"port": "Bre', "", "null", "[1]"])
def test_arguments_that_are_no_object_are_emptied(api, arguments):
    entries, notes = mended(api, [user("Tides?"), BREST._replace(arguments=arguments), HIGH])
    assert entries[1].arguments == {}
    assert f"'{arguments}'" in notes


@every_api
def test_a_name_that_the_provider_refuses_is_respelled(api):
    leaked = "tide<|channel|>"
    entries, _ = mended(api, [user("?"), BREST._replace(name=leaked), HIGH._replace(name=leaked)])
    assert entries[1].name == "tide__channel__"


@pytest.mark.parametrize("api", ["anthropic", "bedrock"])
def test_blank_text_is_left_out(api):
    entries, notes = mended(api, [user("Tides?"), model("\n"), BREST, HIGH, model(""), user(" ")])
    assert entries == [user("Tides?"), BREST, HIGH._replace(name=None)]
    assert "blank" in notes


def test_a_blank_last_message_does_not_turn_the_answer_before_it_into_a_prefill():
    entries, _ = mended("anthropic", [user("Tides?"), model("High."), user("")])
    assert entries[-1].role == "user"


def test_a_mended_message_keeps_its_signatures_and_marks():
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
    mark = {"cache_control": {"type": "ephemeral"}}
    use = {"type": "tool_use", "id": "a.1", "name": "tide", "input": {}, **mark}
    content = [
        {"type": "text", "text": "high", **mark},
        {"type": "tool_reference", "tool_name": "x"},
    ]
    result = {"type": "tool_result", "tool_use_id": "a.1", "content": content, "is_error": False}
    given = [
        {"role": "assistant", "content": [thinking, use]},
        {"role": "user", "content": [result]},
    ]
    said, answered = tools_of("anthropic").request(given)["messages"]
    made = said["content"][1]["id"]
    assert said["content"] == [thinking, {**use, "id": made}]
    assert answered["content"] == [{**result, "tool_use_id": made}]


def test_a_mended_chat_message_keeps_its_reasoning_and_signature():
    (message,) = written("openai", [BREST._replace(arguments="{")])
    message["reasoning_content"] = "Hm."
    message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "c2ln"}}
    said, _ = tools_of("openai").request([message])["messages"]
    message["tool_calls"][0]["function"]["arguments"] = "{}"
    assert said == message


def test_the_function_calls_of_the_old_chat_api_stay():
    given = [
        {"role": "assistant", "function_call": {"name": "tide", "arguments": "{}"}},
        {"role": "function", "name": "tide", "content": "high"},
    ]
    assert tools_of("openai").request(given)["messages"] == given
    moved = tools_of("anthropic").request(given, "openai")
    assert results(outline("anthropic", moved)) == ["high"]


@pytest.mark.parametrize(
    ("api", "key"),
    [
        ("openai-responses", "previous_response_id"),
        ("gemini-interactions", "previous_interaction_id"),
    ],
)
def test_a_result_may_answer_a_call_that_the_server_has_stored(api, key):
    given = {"input": written(api, [HIGH]), key: "r1"}
    assert tools_of(api).request(given)["input"] == given["input"]
    assert tools_of("anthropic").request(given, api).notes[0].path == (key,)


def test_a_result_may_answer_the_call_of_a_built_in_tool():
    search = {"type": "tool_search_call", "call_id": "a1", "execution": "client", "arguments": {}}
    given = [search, *written("openai-responses", [HIGH])]
    assert tools_of("openai-responses").request(given)["input"] == given


def test_bedrock_keeps_the_ids_that_its_own_models_make():
    entries = [user("?"), BREST._replace(id="functions.tide:0")]
    assert mended("bedrock", entries)[0][1] == entries[1]
    moved = tools_of("bedrock").request(written("openai", entries), "openai")
    assert outline("bedrock", moved)[1].id.isalnum()


def test_an_empty_list_of_calls_is_left_out():
    said = {"role": "assistant", "content": "Hi", "reasoning": "Hm."}
    request = tools_of("openai").request([{**said, "tool_calls": []}])
    assert (request["messages"], len(request.notes)) == ([said], 1)


def test_thinking_without_a_signature_is_left_out():
    (said,) = written("anthropic", [model("Hi")])
    unsigned = {"type": "thinking", "thinking": "Hm.", "signature": ""}
    request = tools_of("anthropic").request([{**said, "content": [unsigned, *said["content"]]}])
    assert (request["messages"], len(request.notes)) == ([said], 1)


def test_a_system_message_in_anthropics_list_becomes_the_system_prompt():
    given = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Tides?"}]
    request = tools_of("anthropic").request(given)
    assert (request["system"], request["messages"]) == ("Be brief.", given[1:])
