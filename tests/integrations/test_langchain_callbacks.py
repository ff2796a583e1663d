"""LangChain's `callbacks` and `run_manager` are supplied, and ordinary parameters of those names
are not.
"""

import pytest
from langchain_core.callbacks import (
    AsyncCallbackManagerForToolRun,
    BaseCallbackHandler,
    CallbackManagerForToolRun,
    Callbacks,
)
from langchain_core.runnables import RunnableLambda

from toolwire import schema_of
from toolwire.integrations.langchain import langchain_tool


class Trace(BaseCallbackHandler):
    def __init__(self):
        self.events = []

    def on_tool_start(self, serialized, input_str, *, run_id, **others):
        self.tool = run_id

    def on_chain_start(self, serialized, inputs, *, parent_run_id, **others):
        self.events.append(parent_run_id == self.tool)

    def on_text(self, text, **others):
        self.events.append(text)


def bare(x: int, callbacks=None, run_manager=None):
    run_manager.on_text("half")
    return RunnableLambda(str).invoke(x, {"callbacks": callbacks}) if callbacks else None


async def bare_async(x: int, callbacks=None, run_manager=None):
    await run_manager.on_text("half")
    return await RunnableLambda(str).ainvoke(x, {"callbacks": callbacks}) if callbacks else None


def typed(
    x: int, callbacks: Callbacks = None, run_manager: CallbackManagerForToolRun | None = None
):
    return bare(x, callbacks, run_manager)


async def typed_async(x: int, children: Callbacks, run: AsyncCallbackManagerForToolRun):
    return await bare_async(x, children, run)


class Service:
    def method(self, x: int, *, callbacks=None, run_manager=None):
        return bare(x, callbacks, run_manager)


@pytest.mark.parametrize("function", [bare, bare_async, typed, typed_async, Service().method])
async def test_they_are_supplied_and_no_call_sets_them(function):
    tool, trace = langchain_tool(function, description="Test"), Trace()
    assert (tool.name, list(tool.args)) == (function.__name__, ["x"])
    assert await tool.ainvoke({"x": 1}, {"callbacks": [trace]}) == "1"
    assert trace.events == ["half", True]
    assert "unknown key" in await tool.ainvoke({"x": 1, "callbacks": []})


@pytest.mark.parametrize("function", [bare, bare_async, typed, typed_async])
def test_they_are_supplied_to_a_blocking_call(function):
    trace = Trace()
    assert (
        langchain_tool(function, description="Test").invoke({"x": 1}, {"callbacks": [trace]}) == "1"
    )
    assert trace.events == ["half", True]


def test_the_name_alone_marks_nothing():
    def notify(run_manager, callbacks: list[str] | None = None):
        """Notify."""
        return [run_manager, callbacks]

    assert langchain_tool(notify).invoke({"run_manager": "Ada", "callbacks": ["a"]}) == [
        "Ada",
        ["a"],
    ]
    langchain_tool(bare, description="Test")
    assert list(schema_of(bare)["properties"]) == ["x", "callbacks", "run_manager"]
