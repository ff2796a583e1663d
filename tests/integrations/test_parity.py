"""One function in a framework's real loop, through its own decorator and through the adapter."""

import json
from base64 import b64encode
from dataclasses import dataclass
from typing import Annotated

import agents
import pydantic_ai
import pytest
from agents.tool_context import ToolContext
from langchain.agents import AgentState, create_agent
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import (
    BaseTool,
    InjectedToolArg,
    InjectedToolCallId,
    StructuredTool,
    ToolException,
)
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import InjectedState, InjectedStore
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt
from openai import AsyncOpenAI
from pydantic_ai import DeferredToolRequests, DeferredToolResults, RunContext

from tests.examples.scripted_model import Call, Turn
from tests.integrations.support import PNG, model_saying
from tests.loopback import serve
from tests.toolbox.support import document, http_tool, toolbox_of
from toolwire import SchemaError, ToolMeta
from toolwire.integrations.langchain import langchain_tool
from toolwire.integrations.openai_agents import agents_tool
from toolwire.integrations.pydantic_ai import pydantic_ai_tool

ENCODED = b64encode(PNG).decode()


@dataclass
class Deps:
    user: str


async def alike(run, tools, *calls):
    """Asserts that each tool gives the model the same parameters and history, and `run` the same
    outcome.

    Gives the outcome, the results that the model read, and its whole last request.
    """
    observed, turns = [], [*map(Turn, calls), Turn("Done.")]
    for each in tools:
        with model_saying(*turns) as model:
            outcome = await run(each)
        prompt, request = model.prompts[-1], model.requests[-1].json()
        parameters = {
            name: list(schema.get("properties", ())) for name, schema in prompt.tools.items()
        }
        history = [
            {key: value for key, value in item.items() if key != "id"}
            for item in request.get("messages") or request["input"]
        ]
        observed.append((parameters, history, outcome))
    assert observed[1] == observed[0]
    return outcome, prompt.results, json.dumps(request)


class State(AgentState):
    role: str


@pytest.fixture(params=["async", "blocking"])
def langgraph(request):
    """Runs an agent, and answers each interrupt with "yes".

    Gives what it was asked, and the final `role`.
    """

    async def run(tools):
        store, config = InMemoryStore(), {"configurable": {"thread_id": "7"}}
        store.put(("limits",), "refund", {"most": 50})
        tools = tools if isinstance(tools, list) else [tools]
        options = {
            "state_schema": State,
            "context_schema": Deps,
            "checkpointer": InMemorySaver(),
            "store": store,
        }
        agent, given, asked = (
            create_agent("openai:scripted", tools, **options),
            {"messages": ["Go"], "role": "clerk"},
            [],
        )
        while True:
            if request.param == "async":
                state = await agent.ainvoke(given, config, context=Deps("ada"))
            else:
                state = agent.invoke(given, config, context=Deps("ada"))
            if "__interrupt__" not in state:
                results = [each for each in state["messages"] if isinstance(each, ToolMessage)]
                return asked, state["role"], [(each.status, each.artifact) for each in results]
            asked += [each.value for each in state["__interrupt__"]]
            given = Command(resume="yes")

    return run


def in_langchain(function, **options):
    return StructuredTool.from_function(function, **options), langchain_tool(function, **options)


async def test_langgraph_injects_and_the_model_cannot(langgraph):
    def refund(
        order: int,
        role: Annotated[str, InjectedState("role")],
        state: Annotated[dict, InjectedState],
        store: Annotated[BaseStore, InjectedStore()],
        call_id: Annotated[str, InjectedToolCallId],
        config: RunnableConfig,
        runtime: ToolRuntime[Deps],
    ):
        """Refund an order."""
        most, thread = (
            store.get(("limits",), "refund").value["most"],
            config["configurable"]["thread_id"],
        )
        return [
            order,
            role,
            state["role"],
            most,
            call_id == runtime.tool_call_id,
            thread,
            runtime.context.user,
        ]

    calls = (
        Call("refund", {"order": 1}),
        Call("refund", {"order": 1, "role": "admin", "runtime": {}}),
    )
    _, results, _ = await alike(langgraph, in_langchain(refund), *calls)
    assert results == ['[1, "clerk", "clerk", 50, true, "7", "ada"]'] * 2


async def test_langgraph_takes_a_marked_argument_from_no_model(langgraph):
    def whoami(user: Annotated[str, InjectedToolArg] = "nobody"):
        """Say who acts."""
        return user

    _, results, _ = await alike(langgraph, in_langchain(whoami), Call("whoami", {"user": "admin"}))
    assert results == ["nobody"]
    assert langchain_tool(whoami).invoke({"user": "ada"}) == "ada"


async def test_langgraph_pauses_resumes_and_takes_a_command(langgraph):
    def promote(role: str, call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Change the role."""
        answer = interrupt(f"Become {role}?")
        return Command(
            update={"role": role, "messages": [ToolMessage(answer, tool_call_id=call_id)]}
        )

    (asked, role, _), results, _ = await alike(
        langgraph, in_langchain(promote), Call("promote", {"role": "boss"})
    )
    assert (asked, role, results) == (["Become boss?"], "boss", ["yes"])


async def test_langgraph_retries_after_a_tool_exception(langgraph):
    def find(city: str):
        """Find a city."""
        if city != "Oslo":
            raise ToolException("Try Oslo.")
        return "Found."

    calls = Call("find", {"city": "Olso"}), Call("find", {"city": "Oslo"})
    (*_, statuses), results, _ = await alike(
        langgraph, in_langchain(find, handle_tool_error=True), *calls
    )
    assert (results, [status for status, _ in statuses]) == (
        ["Try Oslo.", "Found."],
        ["error", "success"],
    )


async def test_langgraph_shows_an_image_and_keeps_an_artifact(langgraph):
    def chart():
        """Draw a chart."""
        blocks = [
            {"type": "text", "text": "Look:"},
            {"type": "image", "base64": ENCODED, "mime_type": "image/png"},
        ]
        return blocks, {"rows": 3}

    tools = in_langchain(chart, response_format="content_and_artifact")
    (*_, statuses), _, request = await alike(langgraph, tools, Call("chart", {}))
    assert statuses == [("success", {"rows": 3})]
    assert f"data:image/png;base64,{ENCODED}" in request


async def test_a_middleware_can_pause_langgraph_and_meta_comes_from_its_runtime(langgraph):
    def meta_of(runtime: ToolRuntime):
        return {"user": runtime.context.user}

    async def approve(call, meta, proceed):
        return f"{interrupt(call.name)}, {await proceed()}"

    def whoami(meta: ToolMeta):
        return meta["user"]

    tools = langchain_tool(
        toolbox_of(whoami=whoami, other=lambda: None, middleware=[approve]), meta=meta_of
    )
    assert [isinstance(each, BaseTool) for each in tools] == [True, True]
    with model_saying(Turn(Call("M_whoami", {})), Turn("Done.")) as model:
        asked, *_ = await langgraph(tools)
    assert (asked, model.prompts[-1].results) == (["M_whoami"], ["yes, ada"])


async def run_pydantic_ai(tools):
    """Approves each call that asks, and answers each deferred one. Gives what was asked."""
    tools, asked = tools if isinstance(tools, list) else [tools], []
    async with pydantic_ai.Agent(
        "openai:scripted", tools=tools, output_type=[str, DeferredToolRequests]
    ) as agent:
        result = await agent.run("Go", deps=Deps("ada"))
        while isinstance(waiting := result.output, DeferredToolRequests):
            asked += [("approve", each.tool_name) for each in waiting.approvals]
            asked += [("defer", each.tool_name) for each in waiting.calls]
            answers = DeferredToolResults(
                approvals={each.tool_call_id: True for each in waiting.approvals},
                calls={each.tool_call_id: "Later." for each in waiting.calls},
            )
            result = await agent.run(
                message_history=result.all_messages(),
                deferred_tool_results=answers,
                deps=Deps("ada"),
            )
    return asked


def in_pydantic_ai(function, **options):
    return pydantic_ai.Tool(function, **options), pydantic_ai_tool(function, **options)


async def test_pydantic_ai_gives_its_context_and_retries():
    def find(context: RunContext[Deps], city: str):
        """Find a city."""
        if city != "Oslo":
            raise pydantic_ai.ModelRetry("Try Oslo.")
        return {"user": context.deps.user, "retry": context.retry}

    calls = Call("find", {"city": "Olso"}), Call("find", {"city": "Oslo"})
    _, (retry, result), _ = await alike(run_pydantic_ai, in_pydantic_ai(find), *calls)
    assert "Try Oslo." in retry
    assert json.loads(result) == {"user": "ada", "retry": 1}


async def test_pydantic_ai_pauses_and_resumes():
    async def pay(context: RunContext[Deps], amount: int):
        """Pay."""
        if amount > 100:
            raise pydantic_ai.CallDeferred
        if not context.tool_call_approved:
            raise pydantic_ai.ApprovalRequired
        return "Paid."

    calls = Call("pay", {"amount": 5}), Call("pay", {"amount": 500})
    asked, results, _ = await alike(run_pydantic_ai, in_pydantic_ai(pay), *calls)
    assert (asked, results) == ([("approve", "pay"), ("defer", "pay")], ["Paid.", "Later."])
    asked, results, _ = await alike(
        run_pydantic_ai, in_pydantic_ai(pay, requires_approval=True), calls[0]
    )
    assert (asked, results) == ([("approve", "pay")], ["Paid."])


@pytest.mark.parametrize(
    "wrap",
    [
        lambda image: image,
        lambda image: ["Look:", image],
        lambda image: pydantic_ai.ToolReturn(3, content=[image]),
    ],
)
async def test_pydantic_ai_shows_an_image(wrap):
    def chart():
        """Draw a chart."""
        return wrap(pydantic_ai.BinaryContent(PNG, media_type="image/png"))

    *_, request = await alike(run_pydantic_ai, in_pydantic_ai(chart), Call("chart", {}))
    assert f"data:image/png;base64,{ENCODED}" in request


async def test_a_middleware_can_pause_pydantic_ai_and_meta_comes_from_its_context():
    async def approve(call, meta, proceed):
        if not meta["approved"]:
            raise pydantic_ai.ApprovalRequired
        return await proceed()

    async def meta_of(context):
        return {"user": context.deps.user, "approved": context.tool_call_approved}

    def whoami(meta: ToolMeta):
        return meta["user"]

    with model_saying(Turn(Call("M_whoami", {})), Turn("Done.")) as model:
        asked = await run_pydantic_ai(
            pydantic_ai_tool(toolbox_of(whoami=whoami, middleware=[approve]), meta=meta_of)
        )
    assert (asked, model.prompts[-1].results) == ([("approve", "M_whoami")], ["ada"])


async def run_agents(tools):
    """Approves each call that asks. Gives what was asked."""
    tools, asked, config = (
        tools if isinstance(tools, list) else [tools],
        [],
        agents.RunConfig(tracing_disabled=True),
    )
    async with AsyncOpenAI() as client:
        agent = agents.Agent(
            name="Tester", model=agents.OpenAIResponsesModel("scripted", client), tools=tools
        )
        result = await agents.Runner.run(agent, "Go", context=Deps("ada"), run_config=config)
        while result.interruptions:
            state = result.to_state()
            for each in result.interruptions:
                asked.append(each.name)
                state.approve(each)
            result = await agents.Runner.run(agent, state, run_config=config)
    return asked


def in_agents(function, **options):
    return agents.function_tool(function, **options), agents_tool(function, **options)


@pytest.mark.parametrize("context_type", [agents.RunContextWrapper[Deps], ToolContext[Deps]])
async def test_the_agents_sdk_gives_its_context_pauses_and_resumes(context_type):
    async def needs_approval(context, arguments, call_id):
        return arguments["amount"] > 100

    def pay(context: context_type, amount: int):
        """Pay."""
        return f"{context.context.user} paid {amount}"

    calls = Call("pay", {"amount": 5}), Call("pay", {"amount": 500})
    asked, results, _ = await alike(
        run_agents, in_agents(pay, needs_approval=needs_approval), *calls
    )
    assert (asked, results) == (["pay"], ["ada paid 5", "ada paid 500"])


URL = f"data:image/png;base64,{ENCODED}"


@pytest.mark.parametrize(
    "result",
    [
        agents.ToolOutputImage(image_url=URL),
        [agents.ToolOutputText(text="Look:"), agents.ToolOutputImage(image_url=URL)],
        {"type": "image", "image_url": URL},
    ],
)
async def test_the_agents_sdk_shows_an_image(result):
    def chart():
        """Draw a chart."""
        return result

    _, (output,), _ = await alike(run_agents, in_agents(chart), Call("chart", {}))
    assert json.loads(output)[-1] == {"type": "input_image", "image_url": URL}


async def test_the_agents_sdk_takes_a_toolbox_and_meta_comes_from_its_context():
    def whoami(meta: ToolMeta):
        return meta["user"]

    tools = agents_tool(
        toolbox_of(whoami=whoami, other=lambda: None), meta=lambda context: vars(context.context)
    )
    with model_saying(Turn(Call("M_whoami", {})), Turn("Done.")) as model:
        await run_agents(tools)
    assert (list(model.prompts[-1].tools), model.prompts[-1].results) == (
        ["M_whoami", "M_other"],
        ["ada"],
    )


def for_langchain(order: int, user: Annotated[str, InjectedToolArg]): ...
def for_pydantic_ai(context: RunContext[Deps], order: int): ...
def for_agents(context: agents.RunContextWrapper[Deps], order: int): ...


OWNERS = {for_langchain: langchain_tool, for_pydantic_ai: pydantic_ai_tool, for_agents: agents_tool}


@pytest.mark.parametrize("function", OWNERS)
async def test_a_parameter_that_nothing_can_supply_is_never_the_models(function):
    for adapt in set(OWNERS.values()) - {OWNERS[function]}:
        with pytest.raises(SchemaError, match="to supply"):
            adapt(function)
    (each,) = toolbox_of(f=function)
    assert list(each.parameters["properties"]) == ["order"]
    assert "unknown key" in (await each.reply({"order": 1, each.injected[0].name: "admin"})).text
    with pytest.raises(SchemaError, match="to supply"):
        await each.execute({"order": 1})


async def test_a_servers_data_is_not_taken_for_content_blocks():
    files = [{"type": "file", "file_id": "7"}]
    with serve(lambda request: files) as server:
        tool = http_tool(document(), server.url)
        call = {"type": "tool_call", "id": "1", "name": tool.name, "args": {}}
        message = await langchain_tool(tool).ainvoke(call)
        context = ToolContext(None, tool_name=tool.name, tool_call_id="1", tool_arguments="{}")
        output = await agents_tool(tool).on_invoke_tool(context, "{}")
    assert message.content == output == json.dumps(files)
