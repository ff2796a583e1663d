"""No adapter runs a call that was cut or stopped, or has a person approve one that cannot run."""

import agents
import pydantic
import pydantic_ai
import pytest
from agents.tool_context import ToolContext
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from openai import AsyncOpenAI
from openai.types.responses import ResponseFunctionToolCall
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.examples.scripted_model import Call, Turn
from tests.integrations.support import model_saying
from toolwire import create_llm_tools
from toolwire.integrations.langchain import langchain_tool
from toolwire.integrations.openai_agents import agents_tool
from toolwire.integrations.pydantic_ai import pydantic_ai_tool


@pytest.fixture
def removed():
    return []


@pytest.fixture
def remove(removed):
    def remove(path: str):
        """Remove a folder."""
        removed.append(path)
        return "Removed."

    return remove


def two_calls(**metadata):
    calls = [{"name": "remove", "id": path, "args": {"path": path}} for path in ("/a", "/b")]
    return AIMessage("", tool_calls=calls, response_metadata=metadata)


def graph_of(tool, state=MessagesState, **options):
    node = ToolNode([tool], **options)
    return StateGraph(state).add_node("tools", node).add_edge(START, "tools").compile()


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({}, ["/a", "/b"]),
        ({"finish_reason": "tool_calls", "stop_reason": 128008}, ["/a", "/b"]),
        ({"finish_reason": "tool_callstool_calls"}, ["/a", "/b"]),
        ({"finish_reason": "STOP"}, ["/a", "/b"]),
        ({"status": "completed"}, ["/a", "/b"]),
        ({"finish_reason": "length"}, ["/a"]),
        ({"finish_reason": "solar_flare"}, ["/a"]),
        ({"stop_reason": "max_tokens"}, ["/a"]),
        ({"stop_reason": "stop_sequence"}, ["/a"]),
        ({"stopReason": "max_tokens"}, ["/a"]),
        ({"done_reason": "length"}, ["/a"]),
        ({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, ["/a"]),
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, []),
        ({"finish_reason": "TOO_MANY_TOOL_CALLS"}, []),
        ({"finish_reason": "sensitive"}, []),
        ({"finish_reason": "insufficient_system_resource"}, []),
        ({"finish_reason": "SAFETY"}, []),
        ({"stop_reason": "refusal"}, []),
    ],
)
async def test_langgraph_goes_by_the_finish_reason(remove, removed, metadata, expected):
    graph = graph_of(langchain_tool(remove))
    state = graph.invoke({"messages": [two_calls(**metadata)]})
    assert sorted(removed) == expected
    assert [each.status for each in state["messages"][1:]].count("success") == len(expected)
    removed.clear()
    await graph.ainvoke({"messages": [two_calls(**metadata)]})
    assert sorted(removed) == expected


def test_langgraph_with_its_own_state_and_a_handler_that_takes_the_runtime(removed):
    class State(pydantic.BaseModel):
        history: list

    def remove(path: str, run: ToolRuntime):
        """Remove a folder."""
        removed.append(run.tool_call_id)

    graph = graph_of(langchain_tool(remove), State, messages_key="history")
    graph.invoke({"history": [two_calls(finish_reason="stop"), two_calls(finish_reason="length")]})
    assert removed == ["/a"]


def test_a_langchain_agent_tells_the_model_and_the_middleware_of_a_cut(remove, removed):
    codes = []

    async def record(call, meta, proceed):
        codes.append(call.error.issues[0].code)
        return await proceed()

    tools = langchain_tool(create_llm_tools([remove], middleware=[record]))
    with model_saying(Turn(Call("remove", {"path": "/"}), stop="length"), Turn("Done.")) as model:
        create_agent("openai:scripted", tools=tools).invoke({"messages": ["Go"]})
    assert (removed, codes) == ([], ["truncated"])
    assert "truncated" in model.prompts[-1].results[0]


def pydantic_ai_output(tool, *parts, **ending):
    def model(messages, info):
        if len(messages) == 1:
            return ModelResponse(list(parts), **ending)
        return ModelResponse([TextPart("Done.")])

    outputs = [str, pydantic_ai.DeferredToolRequests]
    agent = pydantic_ai.Agent(FunctionModel(model), tools=[tool], output_type=outputs, retries=3)
    return agent.run("Go")


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ({"finish_reason": "tool_call"}, ["/a", "/b"]),
        ({"finish_reason": "stop", "provider_details": {"finish_reason": "STOP"}}, ["/a", "/b"]),
        ({"finish_reason": "length"}, ["/a"]),
        ({"finish_reason": "stop", "provider_details": {"finish_reason": "stop_sequence"}}, ["/a"]),
        ({"finish_reason": "content_filter"}, []),
        ({"finish_reason": "error"}, []),
    ],
)
async def test_pydantic_ai_goes_by_the_finish_reason(remove, removed, ending, expected):
    parts = [ToolCallPart("remove", {"path": path}) for path in ("/a", "/b")]
    await pydantic_ai_output(pydantic_ai_tool(remove), *parts, **ending)
    assert sorted(removed) == expected


async def test_a_streamed_run_of_pydantic_ai_runs_a_whole_call(remove, removed):
    with model_saying(Turn(Call("remove", {"path": "/a"})), Turn("Done.")):
        agent = pydantic_ai.Agent("openai:scripted", tools=[pydantic_ai_tool(remove)])
        async with agent, agent.run_stream("Go") as run:
            await run.get_output()
    assert removed == ["/a"]


def ask_first(context, **arguments):
    raise pydantic_ai.ApprovalRequired


@pytest.mark.parametrize("options", [{"requires_approval": True}, {"args_validator": ask_first}])
async def test_pydantic_ai_asks_about_a_call_only_if_it_can_run(remove, removed, options):
    tool = pydantic_ai_tool(remove, **options)
    valid = ToolCallPart("remove", {"path": "/a"})
    assert (await pydantic_ai_output(tool, ToolCallPart("remove", {"path": 1}))).output == "Done."
    assert (await pydantic_ai_output(tool, valid, finish_reason="length")).output == "Done."
    assert (await pydantic_ai_output(tool, valid)).output.approvals == [valid]
    assert removed == []


async def agents_run(tool, *calls):
    with model_saying(Turn(*calls), Turn("Done.")):
        async with AsyncOpenAI() as client:
            model = agents.OpenAIResponsesModel("scripted", client)
            agent = agents.Agent(name="Tester", model=model, tools=[tool])
            config = agents.RunConfig(tracing_disabled=True)
            result = await agents.Runner.run(agent, "Go", run_config=config)
            asked = [each.raw_item.arguments for each in result.interruptions]
            if asked:
                state = result.to_state()
                state.approve(result.interruptions[0])
                await agents.Runner.run(agent, state, run_config=config)
            return asked


@pytest.mark.parametrize("needed", [True, lambda context, arguments, call_id: True])
async def test_the_agents_sdk_asks_about_a_call_only_if_it_can_run(remove, removed, needed):
    tool = agents_tool(remove, needs_approval=needed)
    assert await agents_run(tool, Call("remove", {"path": 1})) == []
    assert removed == []
    assert await agents_run(tool, Call("remove", {"path": "/a"})) == ['{"path": "/a"}']
    assert removed == ["/a"]


async def test_a_call_that_nobody_was_asked_about_does_not_become_valid(removed):
    verdicts = iter([False, True, True])

    class Remove(pydantic.BaseModel):
        path: str

        @pydantic.model_validator(mode="after")
        def exists(self):
            assert next(verdicts), "there is no such folder"
            return self

    tool = agents_tool(Remove, execute=removed.append, needs_approval=True)
    assert await agents_run(tool, Call("Remove", {"path": "/a"})) == []
    assert removed == []


async def test_the_agents_sdk_runs_no_incomplete_item(remove, removed):
    text = '{"path": "/"}'
    item = ResponseFunctionToolCall(
        type="function_call", call_id="1", name="remove", arguments=text, status="incomplete"
    )
    context = ToolContext(
        None, tool_name="remove", tool_call_id="1", tool_arguments=text, tool_call=item
    )
    assert "truncated" in await agents_tool(remove).on_invoke_tool(context, text)
    assert removed == []
