"""`tools_for` and `ToolSpecs`."""

import copy
import json
import pickle

import pytest
from google.genai import types as gemini

from tests.examples.scripted_model import Call
from tests.turns.support import (
    BOOKED,
    PROVIDERS,
    Book,
    Said,
    booking,
    outcomes,
    read_every_way,
    streamed,
    tools_of,
    wipe,
    wiping_toolbox,
)
from toolwire import (
    SchemaError,
    ToolSpec,
    ToolSpecRefusalError,
    ToolSpecs,
    Validator,
    tool_for,
    tools_for,
)

SCHEMA = {
    "type": "object",
    "properties": {"pen": {"type": "integer", "minimum": 1}},
    "required": ["pen"],
}
FUNCTION = {"name": "feed", "description": "Feed a pen.", "parameters": SCHEMA}
NAMED = {"name": "feed", "description": "Feed a pen."}
UPPER_CASE = {
    "type": "OBJECT",
    "properties": {"pen": {"type": "INTEGER", "minimum": 1}},
    "required": ["pen"],
}
ENVELOPES = {
    "chat": {"type": "function", "function": FUNCTION},
    "bare": FUNCTION,
    "responses": {"type": "function", **FUNCTION, "strict": False},
    "anthropic": {**NAMED, "input_schema": SCHEMA},
    "anthropic, typed": {"type": "custom", **NAMED, "input_schema": SCHEMA},
    "gemini": {"functionDeclarations": [{**NAMED, "parameters": UPPER_CASE}]},
    "gemini, snake case": {"function_declarations": [{**NAMED, "parameters_json_schema": SCHEMA}]},
    "bedrock": {"toolSpec": {**NAMED, "inputSchema": {"json": SCHEMA}}},
    "mcp": {**NAMED, "inputSchema": SCHEMA},
    "request": {"tools": [{"type": "function", "function": FUNCTION}]},
}
BUILT_INS = {
    "openai-responses": {"type": "web_search"},
    "openai-realtime": {"type": "mcp", "server_label": "farm"},
    "anthropic": {"type": "web_search_20250305", "name": "web_search", "max_uses": 2},
    "gemini": {"googleSearch": {}},
    "gemini-interactions": {"type": "google_search"},
    "bedrock": {"cachePoint": {"type": "default"}},
}
every_provider = pytest.mark.parametrize("provider", PROVIDERS)


def read(tools, provider, *calls):
    return read_every_way(tools, provider, Said(*calls))


@every_provider
@pytest.mark.parametrize("envelope", ENVELOPES)
def test_any_envelope_serves_any_provider(provider, envelope):
    tools = tools_for([ENVELOPES[envelope]], provider)
    assert tools.spec("feed") == tool_for(SCHEMA, provider, "feed", description="Feed a pen.")
    assert outcomes(read(tools, provider, Call("feed", {"pen": 2}), Call("feed", {"pen": 0}))) == [
        {"pen": 2},
        "too_small",
    ]


def test_an_sdks_object_and_its_dump_are_definitions():
    tool = gemini.Tool.model_validate(ENVELOPES["gemini"])
    for form in (
        tool,
        tool.model_dump(),
        tool.model_dump(mode="json"),
        tool.function_declarations[0],
    ):
        assert tools_for([form], "anthropic") == tools_for([FUNCTION], "anthropic")


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_a_definition_is_not_taken_for_a_schema(envelope):
    with pytest.raises(SchemaError):
        Validator(ENVELOPES[envelope])


@every_provider
def test_declarations_specs_and_other_lists(provider):
    expected = tools_for({"Book": Book, "wipe": wipe}, provider)
    assert isinstance(expected, list)
    assert isinstance(expected.spec("Book"), ToolSpec)
    for given in (
        [Book, wipe],
        iter([tool_for(Book, "bedrock"), wipe]),
        tools_for([Book, wipe], "gemini"),
    ):
        tools = tools_for(given, provider)
        assert json.loads(json.dumps(tools)) == expected
        assert outcomes(read(tools, provider, Call("Book", booking(tools_of(provider)).text))) == [
            BOOKED
        ]
    with pytest.raises(KeyError):
        expected.spec("book")


@every_provider
def test_no_tools(provider):
    tools = tools_for([], provider)
    assert tools == []
    assert outcomes(read(tools, provider, Call("feed", {}))) == ["unknown_tool"]


@every_provider
@pytest.mark.parametrize(
    "definition", [{"type": "function", "function": {"name": "ping"}}, {"name": "ping"}]
)
def test_a_definition_without_parameters_takes_none(provider, definition):
    good, bad = read(
        tools_for([definition], provider), provider, Call("ping", {}), Call("ping", {"a": 1})
    ).calls
    assert (good.arguments, bad.arguments) == ({}, None)


@every_provider
def test_a_rejected_name_is_renamed_and_read_back(provider):
    names = ["farm/feed", "farm feed", "farm_feed", "x" * 200, "x" * 201, "é", "", "9 lives"]
    tools = tools_for(dict.fromkeys(filter(None, names), SCHEMA), provider)
    sent = [tools.spec(name).name for name in names if name]
    assert len(set(sent)) == len(sent)
    assert tools.spec("farm_feed").name == "farm_feed"
    assert all(tool_for(SCHEMA, provider, name).name == name for name in sent)
    turn = read(tools, provider, *(Call(name, {"pen": 1}) for name in sent))
    assert [(call.name, call.error) for call in turn.calls] == [
        (name, None) for name in names if name
    ]
    assert "farm/feed" not in json.dumps(tools.reply((call, 1) for call in turn.calls))


@pytest.mark.parametrize("provider", BUILT_INS)
def test_built_in_tools_pass_through_to_their_own_provider_only(provider):
    tools = tools_for([FUNCTION, BUILT_INS[provider]], provider)
    assert tools == [*tools_for([FUNCTION], provider), BUILT_INS[provider]]
    with pytest.raises(ToolSpecRefusalError, match="built-in tool of"):
        tools_for([FUNCTION, BUILT_INS[provider]], "mcp")


def test_a_built_in_tool_that_the_client_runs_is_read():
    tools = tools_for([{"type": "bash_20250124", "name": "bash"}], "anthropic")
    assert outcomes(read(tools, "anthropic", Call("bash", {"command": "ls"}))) == [
        {"command": "ls"}
    ]


def test_a_custom_tool_of_chat_takes_free_text():
    tools = tools_for([{"type": "custom", "custom": {"name": "sql"}}], "openai")
    body = {
        "role": "assistant",
        "tool_calls": [
            {"id": "c", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}
        ],
    }
    assert outcomes(tools.read(body)) == outcomes(tools.read(json.dumps(body))) == ["SELECT 1"]


def test_a_custom_tool_of_responses_takes_free_text():
    tools = tools_for([{"type": "custom", "name": "sql"}], "openai-responses")
    item = {"type": "custom_tool_call", "call_id": "c", "name": "sql", "input": "SELECT 1"}
    turn = tools.read({"status": "completed", "output": [item]})
    assert outcomes(turn) == ["SELECT 1"]
    assert tools.reply([(turn.calls[0], "1")]) == [
        {"type": "custom_tool_call_output", "call_id": "c", "output": "1"}
    ]
    events = [
        {"type": "response.output_item.added", "output_index": 0, "item": item | {"input": ""}},
        {"type": "response.custom_tool_call_input.delta", "output_index": 0, "delta": "SELECT"},
        {"type": "response.custom_tool_call_input.done", "output_index": 0, "input": "SELECT 1"},
        {"type": "response.completed", "response": {"status": "completed", "output": []}},
    ]
    assert streamed(tools, events) == turn


def test_free_text_that_may_have_been_cut_does_not_run():
    tools = tools_for([{"type": "custom", "custom": {"name": "sql"}}], "openai")
    call = {"id": "c", "type": "custom", "custom": {"name": "sql", "input": "DELETE FROM users"}}
    turn = tools.read(
        {"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "solar_flare"}]}
    )
    assert turn.calls[0].arguments is None


def test_options_are_kept_where_the_provider_has_them():
    options = {"cache_control": {"type": "ephemeral"}, "defer_loading": True}
    definition = {**ENVELOPES["anthropic"], **options}
    assert tools_for([definition], "anthropic") == [definition]
    assert tools_for([definition], "openai") == [ENVELOPES["chat"]]
    assert tools_for([definition], "openai-responses") == [
        {**ENVELOPES["responses"], "defer_loading": True}
    ]
    assert pickle.loads(pickle.dumps(tools_for([definition], "anthropic"))) == [definition]
    assert (
        tools_for([{**definition, "name": "a b"}, {**definition, "name": "a_b"}], "anthropic")[
            0
        ].items()
        >= options.items()
    )


@pytest.mark.parametrize(
    ("provider", "most"),
    [("openai", 128), ("anthropic-strict", 20), ("bedrock-strict", 20), ("gemini", 512)],
)
def test_the_number_of_tools_is_limited(provider, most):
    declarations = {f"t{number}": SCHEMA for number in range(most)}
    assert tools_for(declarations, provider).spec(f"t{most - 1}")
    with pytest.raises(ToolSpecRefusalError, match=str(most)):
        tools_for({**declarations, "more": SCHEMA}, provider)


@pytest.mark.parametrize("provider", ["anthropic-strict", "bedrock-strict"])
def test_optional_fields_are_limited_over_the_whole_request(provider):
    optional = {
        "type": "object",
        "properties": {f"p{number}": {"type": "string"} for number in range(13)},
    }
    assert tools_for({"a": optional}, provider)
    with pytest.raises(ToolSpecRefusalError, match="24"):
        tools_for({"a": optional, "b": optional}, provider)


def test_fallback():
    tree = {"type": "object", "properties": {"child": {"$ref": "#"}}}
    with pytest.raises(ToolSpecRefusalError):
        tools_for({"tree": tree}, "gemini")
    tools, value = (
        tools_for({"tree": tree}, "gemini", fallback="json-string"),
        {"child": {"child": {"child": {}}}},
    )
    assert outcomes(read(tools, "gemini", Call("tree", tools.spec("tree").encode(value)))) == [
        value
    ]


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ([FUNCTION, FUNCTION], SchemaError, "two tools are named 'feed'"),
        ([FUNCTION, SCHEMA], SchemaError, r"tools\[1\] has no name"),
        ([{"type": "function", "function": {}}], SchemaError, r"tools\[0\].*name"),
        ([{"name": "feed", "parameters": "none"}], SchemaError, "feed"),
        ([{"name": "feed", "parameters": {"type": "thing"}}], SchemaError, "feed"),
        ([None], (SchemaError, TypeError), r"tools\[0\]|None"),
        (["feed"], (SchemaError, TypeError), r"tools\[0\]|feed"),
        ("feed", TypeError, "list of tools"),
        (ENVELOPES["chat"], (SchemaError, TypeError), "list"),
    ],
)
def test_bad_input_names_its_cause(given, error, message):
    with pytest.raises(error, match=message):
        tools_for(given, "openai")


def test_what_was_seen_is_not_compiled_again():
    def validator(tool, provider="openai"):
        return tools_for([tool], provider)[0].validator

    assert validator(FUNCTION) is validator(copy.deepcopy(FUNCTION))
    assert validator(Book) is validator(Book)
    assert validator(FUNCTION) is not validator(FUNCTION, "openai-strict")


def test_the_cache_goes_by_content():
    definition = {
        "name": "set",
        "parameters": {"type": "object", "properties": {"to": {"enum": [1]}}},
    }
    for choice in (1, True, "1", None):
        definition["parameters"]["properties"]["to"]["enum"][0] = choice
        turn = read(
            tools_for([definition], "openai"),
            "openai",
            *(Call("set", {"to": x}) for x in (1, True, "1", None)),
        )
        assert repr([call.arguments for call in turn.calls if not call.error]) == repr(
            [{"to": choice}]
        )


def test_changing_one_list_does_not_change_the_next():
    built_in = BUILT_INS["anthropic"]
    tools_for([built_in], "anthropic").clear()
    try:
        tools_for([built_in], "anthropic")[0]["max_uses"] = 99
    except TypeError:
        assert tools_for([built_in], "anthropic")[0]["max_uses"] == 2
    assert tools_for([built_in], "anthropic") == [built_in]


def test_changing_the_list_changes_what_is_sent_and_not_what_is_read():
    tools = tools_of("anthropic")
    tools[:] = [BUILT_INS["anthropic"]]
    for each in (tools, pickle.loads(pickle.dumps(tools))):
        assert each == [BUILT_INS["anthropic"]]
        assert outcomes(read(each, "anthropic", booking(each))) == [BOOKED]


@every_provider
@pytest.mark.parametrize("duplicate", [copy.copy, lambda tools: pickle.loads(pickle.dumps(tools))])
def test_a_copy_and_a_pickle_still_read(provider, duplicate):
    given = [Book, {**FUNCTION, "name": "farm/feed"}, *filter(None, [BUILT_INS.get(provider)])]
    tools = tools_for(given, provider, lax=True)
    other = duplicate(tools)
    assert (type(other), other) == (ToolSpecs, tools)
    turn = read(other, provider, Call(tools.spec("farm/feed").name, {"pen": "2"}))
    assert [(call.name, call.arguments) for call in turn.calls] == [("farm/feed", {"pen": 2})]


def test_a_deep_copy_is_plain_data_that_an_sdk_may_edit():
    tools = tools_of("anthropic")
    copied = copy.deepcopy(tools)
    assert copied == tools
    copied[0]["input_schema"]["properties"].clear()
    assert tools == tools_of("anthropic") != copied


@every_provider
def test_a_toolbox_gives_tool_specs(provider):
    tools = wiping_toolbox()[0].specs(provider)
    assert isinstance(tools, ToolSpecs)
    assert tools.spec("Db_wipe").name == "Db_wipe"
    assert outcomes(read(tools, provider, Call("Db_wipe", {"table": "a"}))) == [{"table": "a"}]
