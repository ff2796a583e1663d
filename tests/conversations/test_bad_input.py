"""What is no conversation is refused, with the path of the part that is wrong."""

import re
import threading

import pytest

from tests.conversations.forms import APIS, Ask, Result, tools_of, user, written
from toolwire import tools_for

EXCHANGE = [user("?"), Ask("a", "tide", {}), Result("a", "tide", "high")]


def saying(content):
    return [{"role": "user", "content": content}]


def nested(depth):
    value = {}
    for _ in range(depth):
        value = {"a": value}
    return value


@pytest.mark.parametrize(
    ("conversation", "message"),
    [
        ("Hi", 'conversation: expected a list of messages or a request, got "Hi"'),
        ({"input": []}, "conversation.messages: expected a list of messages, got nothing"),
        ([None], "conversation[0]: expected an object, got nothing"),
        ([{"role": "robot"}], "conversation[0].role: expected"),
        (saying(1), "conversation[0].content: expected a string or a list, got a number"),
        (saying([{"type": "text"}]), "conversation[0].content[0].text: expected a string"),
        (saying([{"type": {1}}]), "conversation[0].content[0].type: expected JSON data, got set"),
        ([{1: 2}], "conversation[0]: a key is a string, not int"),
        ({"messages": [], "system": "Be brief."}, "conversation.system: expected no such key"),
    ],
)
def test_the_error_has_the_path(conversation, message):
    with pytest.raises(TypeError, match=re.escape(message)):
        tools_of("openai").request(conversation)


@pytest.mark.parametrize("source", APIS)
def test_another_apis_form_is_never_passed_on_as_unknown_blocks(source):
    for target in set(APIS) - {source}:
        with pytest.raises(TypeError, match=r"conversation\[\d\].*`source`"):
            tools_of(target).request(written(source, EXCHANGE))


def test_the_source_is_a_provider_with_requests_or_its_tools():
    with pytest.raises(ValueError, match="unknown provider"):
        tools_of("openai").request([], "claude")
    with pytest.raises(TypeError, match="not list"):
        tools_of("openai").request([], [])
    for provider in ["mcp", "openai-realtime"]:
        with pytest.raises(ValueError, match="has no requests"):
            tools_for([], provider).request([])


def test_limits():
    itself = []
    itself.append(itself)
    for content, message in [
        (itself, "contains itself"),
        (nested(200), "nests too deeply"),
        (["x" * 2**20] * 100, "limit of 67108864 bytes"),
        (10**5000, "limit of 4300 digits"),
        (float("nan"), "JSON cannot hold NaN"),
    ]:
        with pytest.raises(ValueError, match=rf"conversation\[0\]\.content.*{message}"):
            tools_of("openai").request(saying(content))


def test_odd_values_in_arguments_survive():
    arguments = {"big": 10**30, "small": 1e-9, "text": "é\0🦀", "deep": nested(100)}
    given = written("anthropic", [user("?"), Ask("a", "tide", arguments)])
    there = tools_of("openai").request(given, "anthropic")
    assert tools_of("anthropic").request(there, "openai")["messages"][:2] == given


def test_a_lone_surrogate_is_replaced():
    request = tools_of("openai").request(saying("a\ud83d"))
    assert (request["messages"], len(request.notes)) == (saying("a\ufffd"), 1)


def test_a_small_stack_is_not_overrun():
    given = written("anthropic", [user("?"), Ask("a", "tide", nested(125))])
    outcomes = []

    def move():
        try:
            outcomes.append(tools_of("gemini").request(given, "anthropic"))
        except ValueError as error:
            outcomes.append(error)

    usual = threading.stack_size(128 * 1024)
    try:
        thread = threading.Thread(target=move)
        thread.start()
        thread.join()
    finally:
        threading.stack_size(usual)
    assert len(outcomes) == 1
