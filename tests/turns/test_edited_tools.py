"""Specs with options added, and lists that were edited."""

import copy
import json
import pickle
from typing import Annotated

import orjson
import pydantic
import pytest

from tests.examples.scripted_model import Call
from tests.turns.support import PROVIDERS, Said, read_every_way
from toolwire import Sensitive, tool_for, tools_for

CACHED = {"cache_control": {"type": "ephemeral"}}


class Pay(pydantic.BaseModel):
    """Pay."""

    amount: int = pydantic.Field(le=100)
    is_admin: Annotated[bool, Sensitive] = False


class Ping(pydantic.BaseModel): ...


def arguments(tools, provider, name, *sent):
    turn = read_every_way(tools, provider, Said(*(Call(name, each) for each in sent)))
    return [call.arguments for call in turn.calls]


@pytest.mark.parametrize("made_for", ["anthropic-strict", "gemini", "bedrock", "mcp", None])
@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_spread_spec_keeps_its_class_and_rules(provider, made_for):
    spread = {**tool_for(Pay, made_for or provider), **CACHED}
    tools_for([copy.deepcopy(spread)], provider)  # Equal in content, and without the class.
    tools = tools_for([spread], provider)
    sent = [{"amount": 1}, {"amount": 101}, {"amount": 1, "is_admin": True}]
    for each in (tools, pickle.loads(pickle.dumps(tools))):
        assert arguments(each, provider, "Pay", *sent) == [Pay(amount=1), None, None]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_spread_spec_without_parameters_keeps_its_class(provider):
    spec = tool_for(Ping, provider)
    assert arguments(tools_for([{**spec}], provider), provider, "Ping", {}) == [Ping()]
    assert orjson.loads(orjson.dumps(spec)) == json.loads(json.dumps(spec)) == spec
    assert b"toolwire" not in pickle.dumps({**spec})


def test_the_options_name_and_text_of_a_spread_spec_are_sent():
    spread = {**tool_for(Pay, "anthropic-strict"), **CACHED, "name": "pay", "description": "New."}
    (sent,) = tools_for([spread], "anthropic-strict")
    assert sent == spread


def test_a_spread_spec_in_a_group_keeps_its_rules():
    group = {"functionDeclarations": [{**tool_for(Pay, "gemini"), "behavior": "NON_BLOCKING"}]}
    tools = tools_for([group], "gemini")
    assert tools == [group]
    assert arguments(tools, "gemini", "Pay", {"amount": 1}) == [Pay(amount=1)]


def test_a_replaced_schema_is_the_contract():
    schema = {"type": "object", "properties": {"to": {"type": "string"}}}
    tools = tools_for([{**tool_for(Pay, "anthropic"), "input_schema": schema}], "anthropic")
    assert arguments(tools, "anthropic", "Pay", {"to": "a"}) == [{"to": "a"}]


def test_a_spec_keeps_the_schema_that_it_was_made_with():
    tenant = ["a"]

    class Open(pydantic.BaseModel):
        project: str = pydantic.Field(json_schema_extra=lambda s: s.update(enum=list(tenant)))

    spec = tool_for(Open, "anthropic")
    tenant[0] = "b"
    for given in (spec, {**spec, **CACHED}):
        moved = tools_for([given], "openai").spec("Open")
        assert moved.parameters["properties"]["project"]["enum"] == ["a"]


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_an_edited_list_gives_the_tools_that_it_has_now(provider):
    tools = tools_for({"farm/pay": Pay, "Ping": Ping}, "anthropic")
    tools[-1] = tool_for(Ping, "anthropic", "other")
    moved = tools_for(tools, provider)
    assert moved == tools_for({"farm/pay": Pay, "other": Ping}, provider)
    assert moved.spec("farm/pay")
