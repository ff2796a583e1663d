"""The manual's approval recipe: with every provider, a yes covers exactly one call."""

import pytest

from tests.examples.offline import ROOT, code_blocks
from tests.examples.scripted_model import Call, Turn
from tests.turns.support import PROVIDERS
from tests.wire import WIRES
from toolwire import ToolError, create_llm_tools


@pytest.fixture
def recipe():
    names = {"ToolError": ToolError}
    for block in code_blocks(ROOT / "docs/running.md"):
        if "def ask_first" in block.text or "def advance" in block.text:
            exec(block.text, names)
    return names


@pytest.mark.parametrize("given_id", [None, "call_0", ""])
@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_yes_runs_one_call_once(recipe, provider, given_id):
    ran = []

    def delete(name: str):
        ran.append(name)
        if name == "locked":
            raise OSError("locked")

    sent = [{"name": "a"}, {"name": 1}, {"name": "locked"}, {"name": "a"}, {"name": "b"}]
    calls = [Call("delete", arguments) for arguments in sent]
    for call in calls if given_id is not None else ():
        call.id = given_id
    response = WIRES[provider].body(Turn(*calls))
    toolbox = create_llm_tools([delete], middleware=[recipe["ask_first"]], on_error=print)

    step = recipe["start"](toolbox, provider, response)
    for name, approved in [("a", True), ("locked", True), ("a", False), ("b", True)]:
        assert step["question"]["arguments"] == {"name": name}
        key = step["key"]
        step = recipe["answer"](toolbox, key, approved)
        with pytest.raises(KeyError):
            recipe["answer"](toolbox, key, approved)
    assert ran == ["a", "locked", "b"]
    assert str(step["messages"]).count("The user said no.") == 1
