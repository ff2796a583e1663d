"""The tool choice in each API's words, from the caller or from the request that was given."""

import pytest

from tests.conversations.forms import APIS, KEYS, Ask, Result, tide, user, written
from toolwire import tools_for

FORCED = {
    "openai": {"type": "function", "function": {"name": "sea_tide"}},
    "openai-responses": {"type": "function", "name": "sea_tide"},
    "anthropic": {"type": "tool", "name": "sea_tide"},
    "gemini": {"mode": "ANY", "allowedFunctionNames": ["sea_tide"]},
    "gemini-interactions": {"allowed_tools": {"mode": "any", "tools": ["sea_tide"]}},
    "bedrock": {"tool": {"name": "sea_tide"}},
}
REQUIRED = ["required", "required", {"type": "any"}, {"mode": "ANY"}, "any", {"any": {}}]
HISTORY = [user("?"), Ask("a", "moon", {}), Result("a", "moon", "full")]


def tools_of(api):
    return tools_for({"sea/tide": tide, "moon": tide, "sun": tide}, api)


def asked(api, **options):
    return tools_of(api).request(written(api, [user("?")]), **options)


def choice_in(request):
    holder = request.get("toolConfig") or request.get("generation_config") or request
    return (
        holder.get("tool_choice") or holder.get("toolChoice") or holder.get("functionCallingConfig")
    )


@pytest.mark.parametrize(("api", "required"), list(zip(APIS, REQUIRED, strict=True)))
def test_each_api_has_its_own_words(api, required):
    assert choice_in(asked(api)) is None
    assert choice_in(asked(api, choice="required")) == required
    assert choice_in(asked(api, choice="sea/tide")) == FORCED[api]


@pytest.mark.parametrize("source", APIS)
@pytest.mark.parametrize("choice", ["auto", "required", "sea/tide"])
def test_the_choice_of_a_request_travels(source, choice):
    given = asked(source, choice=choice)
    for target in APIS:
        assert tools_of(target).request(given, tools_of(source)) == asked(target, choice=choice) | {
            KEYS[target]: tools_of(target).request(given, source)[KEYS[target]]
        }


def test_the_callers_choice_wins():
    assert choice_in(tools_of("gemini").request(asked("gemini", choice="moon"), choice="none")) == {
        "mode": "NONE"
    }


def test_one_call_at_a_time_is_asked_for_or_noted():
    given = asked("openai", parallel=False)
    assert given["parallel_tool_calls"] is False
    moved = tools_of("anthropic").request(given, "openai")
    assert moved["tool_choice"] == {"type": "auto", "disable_parallel_tool_use": True}
    assert tools_of("openai-responses").request(moved, "anthropic")["parallel_tool_calls"] is False
    assert [note.path for note in asked("gemini", parallel=False).notes] == [("parallel",)]


@pytest.mark.parametrize("target", APIS)
def test_a_choice_among_several_tools_offers_no_other(target):
    config = {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["moon", "sun"]}}
    given = {"contents": "?", "toolConfig": config}
    request = tools_of(target).request(given, "gemini")
    if target == "gemini":
        assert request["toolConfig"] == config
    else:
        assert ["moon" in str(request), "sun" in str(request), "sea_" in str(request)] == [1, 1, 0]


def test_a_choice_that_only_its_api_has_stays_there():
    given = {"input": "?", "tool_choice": {"type": "web_search"}}
    assert tools_of("openai-responses").request(given)["tool_choice"] == given["tool_choice"]
    moved = tools_of("anthropic").request(given, "openai-responses")
    assert (choice_in(moved), moved.notes[0].path) == (None, ("tool_choice",))


@pytest.mark.parametrize("api", APIS)
def test_without_tools_there_is_no_key_for_them(api):
    request = tools_for([], api).request(written(api, [user("?")]), choice="auto", parallel=False)
    assert list(request) == [KEYS[api]]


@pytest.mark.parametrize("tools", [tools_of("bedrock"), tools_for([], "bedrock")])
def test_bedrock_is_offered_no_real_tool_where_none_may_be_called(tools):
    assert "toolConfig" not in tools.request(written("bedrock", [user("?")]), choice="none")
    request = tools.request(written("bedrock", HISTORY), choice="none")
    assert [tool["toolSpec"]["name"] for tool in request["toolConfig"]["tools"]] == ["unavailable"]
    assert len(request.notes) == 1


def test_a_choice_that_cannot_be_met_is_an_error():
    with pytest.raises(ValueError, match="no tool is named 'stars'"):
        asked("openai", choice="stars")
    with pytest.raises(ValueError, match="there are no tools"):
        tools_for([], "openai").request([], choice="required")
