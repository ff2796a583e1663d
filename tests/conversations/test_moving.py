"""A conversation goes from one API to another: its prompt, its calls and its SDK objects."""

import json
import pickle
from dataclasses import dataclass

import anthropic.types
import botocore.session
import botocore.validate
import openai.types.chat
import openai.types.responses
import pytest
from google.genai import types as gemini
from pydantic import TypeAdapter

from tests.conversations.forms import (
    APIS,
    PDF,
    PNG,
    Ask,
    Result,
    model,
    outline,
    tools_of,
    user,
    written,
)
from tests.conversations.test_media import anthropic_media
from toolwire import Request, tools_for

PROMPTS = {
    "openai-responses": {"instructions": "Be brief."},
    "anthropic": {"system": "Be brief."},
    "gemini": {"systemInstruction": {"parts": [{"text": "Be brief."}]}},
    "gemini-interactions": {"system_instruction": "Be brief."},
    "bedrock": {"system": [{"text": "Be brief."}]},
}
SYSTEM = {"role": "system", "content": "Be brief."}
ORDER = {"items": {"tea": 2}, "floor": 1}
PAIRS = [{"key": "tea", "value": 2}]


@dataclass
class Order:
    items: dict[str, int]
    floor: int = 0
    note: str = ""


def ordering(provider):
    return tools_for({"shop/order": Order}, provider)


def exchange(api, name, arguments):
    return written(api, [user("Tea"), Ask("a1", name, arguments), Result("a1", name, "done")])


@pytest.mark.parametrize("api", PROMPTS)
def test_the_system_prompt_goes_both_ways(api):
    request = tools_of(api).request([SYSTEM, {"role": "user", "content": "Hi"}], "openai")
    assert PROMPTS[api].items() <= request.items()
    assert PROMPTS[api].items() <= tools_of(api).request(request).items()
    back = tools_of("openai").request(request, api)
    assert back["messages"] == [SYSTEM, {"role": "user", "content": "Hi"}]


def test_a_later_system_message_joins_the_prompt_only_where_it_must():
    given = [SYSTEM, {"role": "user", "content": "Hi"}, {"role": "developer", "content": "Rhyme."}]
    moved = tools_of("anthropic").request(given, "openai")
    assert moved["system"] == "Be brief.\n\nRhyme."
    assert [note.path for note in moved.notes] == [("messages", "2")]
    assert tools_of("openai-responses").request(given, "openai")["input"][1]["role"] == "system"


def test_other_keys_of_a_request_are_neither_read_nor_sent():
    given = {"model": "m", "timeout": object(), "messages": [{"role": "user", "content": "Hi"}]}
    assert tools_of("openai").request(given).keys() == {"messages", "tools"}


@pytest.mark.parametrize("api", ["openai-responses", "gemini", "gemini-interactions"])
def test_a_string_is_the_users_message(api):
    given = {"contents" if api == "gemini" else "input": "Hi"}
    assert given.items() <= tools_of(api).request(given).items()
    assert outline("openai", tools_of("openai").request(given, api)) == [user("Hi")]


def test_the_sources_rewrites_are_undone_and_the_targets_applied():
    wire = {"items": PAIRS, "floor": 1, "note": None}
    strict = ordering("openai-strict")
    given = exchange("openai", "shop_order", wire)
    plain = ordering("anthropic").request(given, strict)
    assert outline("anthropic", plain)[1] == Ask("a1", "shop_order", ORDER)
    back = strict.request(plain, ordering("anthropic"))
    assert outline("openai", back)[1].arguments == wire
    assert strict.request(given, strict)["messages"] == given


def test_under_a_providers_name_calls_have_their_declared_names_and_forms():
    request = ordering("gemini").request(exchange("openai", "shop/order", ORDER), "openai")
    _, call, result = outline("gemini", request)
    assert call == Ask("a1", "shop_order", {"items": PAIRS, "floor": 1})
    assert result.name == "shop_order"


@pytest.mark.parametrize("source", [None, "openai", "openai-strict"])
def test_a_call_in_wire_form_is_not_encoded_twice(source):
    tools = tools_for({"add": list[int]}, "openai-strict")
    given = exchange("openai", "add", {"value": [1]})
    assert tools.request(given, source)["messages"] == given


def test_an_invalid_call_moves_as_far_as_it_fits():
    given = exchange("gemini", "shop_order", {"items": PAIRS, "floor": "top"})
    request = ordering("bedrock").request(given, ordering("gemini"))
    assert outline("bedrock", request)[1].arguments == {**ORDER, "floor": "top"}


@pytest.mark.parametrize("api", APIS)
def test_a_failure_stays_a_failure(api):
    given = exchange("anthropic", "tide", {})
    given[2]["content"][0]["is_error"] = True
    sent = json.dumps(tools_of(api).request(given, "anthropic"))
    assert any(sign in sent for sign in ["Error: done", '"is_error": true', '"error"'])


def test_what_only_the_source_knows_is_left_out_with_one_note_for_each_kind():
    thinking = {"type": "thinking", "thinking": "Secret.", "signature": "c2ln"}
    text = {"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}}
    round = [
        {"role": "user", "content": [text]},
        {"role": "assistant", "content": [thinking, text]},
    ]
    request = tools_of("openai").request(round * 2, "anthropic")
    assert outline("openai", request) == [user("Hi"), model("Hi")] * 2
    assert list(map(str, request.notes)) == [
        "messages.0: 'cache_control' cannot go to this provider, and is left out (4 times)",
        "messages.1: 'thinking' cannot go to this provider, and is left out (2 times)",
    ]


def test_gemini_gets_a_stand_in_signature_on_each_foreign_turn():
    calls = [Ask("a", "tide", {}), Ask("b", "tide", {})]
    request = tools_of("gemini").request(written("openai", [user("?"), *calls]), "openai")
    assert ["thoughtSignature" in part for part in request["contents"][1]["parts"]] == [True, False]


def test_gemini_calls_without_ids_are_answered_in_order():
    calls = [Ask(None, "tide", {"port": port}) for port in "AB"]
    results = [Result(None, "tide", text) for text in "ab"]
    given = written("gemini", [user("?"), *calls, *results])
    assert tools_of("gemini").request(given)["contents"] == given
    _, first, second, *answers = outline("openai", tools_of("openai").request(given, "gemini"))
    assert [(each.id, each.text) for each in answers] == [(first.id, "a"), (second.id, "b")]


def test_compatible_servers_get_short_ids_for_foreign_calls_and_keep_their_own():
    tools = tools_of("openai-compatible")
    entries = [user("?"), Ask("functions.tide:" + "0" * 40, "tide", {})]
    assert outline("openai", tools.request(written("openai", entries)))[1] == entries[1]
    moved = tools.request(
        written("anthropic", [user("?"), Ask("toolu_1", "tide", {})]), "anthropic"
    )
    assert len(outline("openai", moved)[1].id) == 9


def test_sdk_objects_become_plain_data():
    use = anthropic.types.ToolUseBlock(type="tool_use", id="a1", name="tide", input={"port": None})
    request = tools_of("anthropic").request([{"role": "assistant", "content": (use,)}])
    assert outline("anthropic", request)[0] == Ask("a1", "tide", {"port": None})

    part = gemini.Part(function_call=gemini.FunctionCall(name="tide"), thought_signature=b"\xff")
    given = [gemini.UserContent("?"), gemini.ModelContent([part])]
    stored = json.loads(json.dumps(tools_of("gemini").request(given)["contents"]))
    assert gemini.Content.model_validate(stored[1]).parts == [part]


def test_a_request_pickles_with_its_notes():
    request = tools_of("openai").request(written("openai", [Ask("a", "tide", {})]))
    copied = pickle.loads(pickle.dumps(request))
    assert (type(copied), copied, copied.notes) == (Request, request, request.notes)


def check_types(kind, items):
    """The SDKs' lists are checked only as they are consumed."""

    def consume(value):
        if isinstance(value, dict):
            return {key: consume(each) for key, each in value.items()}
        if isinstance(value, str | int | None):
            return value
        return [consume(each) for each in value]

    adapter = TypeAdapter(kind)
    assert [consume(adapter.validate_python(item)) for item in items] == items


def test_each_sdk_takes_what_is_written_for_it():
    media = [anthropic_media("image/png", PNG), anthropic_media("application/pdf", PDF)]
    given = exchange("anthropic", "tide", {"port": "Cork"})
    given[0]["content"] += media
    given[1]["content"].insert(0, {"type": "text", "text": "Wait."})
    given[2]["content"][0]["content"] = [{"type": "text", "text": "done"}, *media]
    given = {"system": "Be brief.", "messages": given}
    sent = {api: tools_of(api).request(given, "anthropic", choice="tide") for api in APIS}

    check_types(openai.types.chat.ChatCompletionMessageParam, sent["openai"]["messages"])
    check_types(openai.types.responses.ResponseInputItemParam, sent["openai-responses"]["input"])
    back = tools_of("anthropic").request(sent["bedrock"], "bedrock")
    check_types(anthropic.types.MessageParam, back["messages"])
    for content in sent["gemini"].pop("contents"):
        gemini.Content.model_validate(content)
    gemini.GenerateContentConfig.model_validate(sent["gemini"])
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    shape = service.operation_model("Converse").input_shape
    botocore.validate.validate_parameters({"modelId": "m", **sent["bedrock"]}, shape)
