"""What a tool keeps on its way to another provider: strictness, free text, and its namespace."""

import json
import pickle

import pytest

from tests.conversations.forms import APIS, Ask, broken_rules, outline, tide
from tests.examples.scripted_model import Call, Turn
from tests.wire import WIRES
from toolwire import SchemaError, ToolSpecRefusalError, tool_for, tools_for

OTHERS = [api for api in APIS if api != "openai-responses"]
GRAMMAR = {"type": "grammar", "syntax": "regex", "definition": "select .*"}
SQL = {"type": "custom", "name": "sql", "description": "Run a query.", "format": GRAMMAR}
SCHEMA = {"type": "object", "properties": {"who": {"type": "string"}}, "required": ["who"]}
FIND = {"type": "function", "name": "find", "description": "Find one.", "parameters": SCHEMA}


def namespace(name, *tools):
    return {"type": "namespace", "name": name, "description": f"The {name}.", "tools": list(tools)}


def is_strict(spec):
    return '"strict": true' in json.dumps(spec)


def called(tools, api, name, arguments):
    (call,) = tools.read(WIRES[api].body(Turn(Call(name, arguments)))).calls
    return call


@pytest.mark.parametrize(
    "provider", ["openai", "openai-compatible", "openai-responses", "anthropic", "bedrock"]
)
def test_a_strict_tool_stays_strict_among_plain_ones(provider):
    spec = tool_for(tide, "anthropic-strict", "built")
    spread = {
        **tool_for(tide, "anthropic-strict", "spread"),
        "cache_control": {"type": "ephemeral"},
    }
    clients = {
        "type": "function",
        "function": {"name": "sent", "parameters": SCHEMA, "strict": True},
    }
    tools = tools_for([spec, spread, clients, FIND | {"strict": False}, tide], provider)
    for each in [tools, pickle.loads(pickle.dumps(tools)), tools_for(tools, provider)]:
        assert list(map(is_strict, each)) == [True, True, True, False, False]


def test_only_strict_tools_count_against_the_limit_on_those():
    strict = [tool_for(SCHEMA, "anthropic-strict", f"strict_{number}") for number in range(21)]
    plain = [tool_for(SCHEMA, "anthropic", f"plain_{number}") for number in range(21)]
    assert len(tools_for(strict[:20] + plain, "anthropic")) == 41
    with pytest.raises(ToolSpecRefusalError, match="21 tools"):
        tools_for(strict + plain, "anthropic")


@pytest.mark.parametrize("api", OTHERS)
def test_a_custom_tool_is_a_function_of_one_string_elsewhere(api):
    tools = pickle.loads(pickle.dumps(tools_for([SQL], api)))
    parameters = tools.spec("sql").parameters
    assert parameters["required"] == ["input"]
    assert "select .*" in parameters["properties"]["input"]["description"]
    call = called(tools, api, "sql", {"input": "select 1"})
    assert call.arguments == call.data == "select 1"


def test_a_custom_tool_in_a_models_text_gets_its_input_and_not_the_wrapper():
    text = '<tool_call>{"name": "sql", "arguments": {"input": "select 1"}}</tool_call>'
    (call,) = tools_for([SQL], "openai-responses").read_text(text, "hermes").calls
    assert call.arguments == "select 1"


@pytest.mark.parametrize("api", OTHERS)
def test_a_namespace_is_its_functions_elsewhere(api):
    tools = tools_for([namespace("crm", FIND, SQL), namespace("wiki", FIND), FIND], api)
    assert "The crm.\\nFind one." in json.dumps(tools)
    call = called(tools, api, "wiki__find", {"who": "Ada"})
    assert (call.namespace, call.name, call.arguments) == ("wiki", "find", {"who": "Ada"})
    assert called(tools, api, "find", {"who": "Ada"}).namespace is None


def test_two_tools_of_one_name_in_a_namespace_are_refused():
    with pytest.raises(SchemaError, match="two tools are named 'crm__find'"):
        tools_for([namespace("crm", FIND, FIND)], "anthropic")


@pytest.mark.parametrize("api", OTHERS)
def test_their_calls_go_there_and_come_back_in_their_own_form(api):
    listed = [SQL, namespace("crm", FIND), namespace("wiki", FIND)]
    own, other = tools_for(listed, "openai-responses"), tools_for(listed, api)
    find = {"type": "function_call", "call_id": "b", "name": "find", "arguments": '{"who":"Ada"}'}
    given = [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "?"}]},
        {"type": "custom_tool_call", "call_id": "a", "name": "sql", "input": "select 1"},
        {**find, "namespace": "wiki"},
        {"type": "custom_tool_call_output", "call_id": "a", "output": "1"},
        {"type": "function_call_output", "call_id": "b", "output": "Ada"},
    ]
    assert own.request(given, "openai-responses")["input"] == given
    for source in [own, "openai-responses"]:
        moved = other.request(given, source)
        assert list(broken_rules(api, moved)) == []
        assert outline(api, moved)[1:3] == [
            Ask("a", "sql", {"input": "select 1"}),
            Ask("b", "wiki__find", {"who": "Ada"}),
        ]
        assert own.request(moved, other)["input"] == given


@pytest.mark.parametrize("provider", ["openai", "openai-compatible"])
def test_a_chat_servers_own_search_passes_through(provider):
    entry = {"type": "web_search", "force_search": True}
    assert tools_for([entry], provider) == [entry]
