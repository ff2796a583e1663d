"""Each framework's real agent loop, on its own OpenAI client, against a scripted model."""

from collections.abc import Callable
from dataclasses import dataclass

import agents
import pydantic_ai
import pytest
from langchain.agents import create_agent
from openai import AsyncOpenAI

from tests.examples.scripted_model import Turn
from tests.integrations.support import model_saying
from toolwire.integrations.langchain import langchain_tool
from toolwire.integrations.openai_agents import agents_tool
from toolwire.integrations.pydantic_ai import pydantic_ai_tool


async def run_langchain(tool):
    state = await create_agent("openai:scripted", tools=[tool]).ainvoke({"messages": ["Go"]})
    return state["messages"][-1].text


async def run_langchain_blocking(tool):
    return (
        create_agent("openai:scripted", tools=[tool])
        .invoke({"messages": ["Go"]})["messages"][-1]
        .text
    )


async def run_pydantic_ai(tool):
    async with pydantic_ai.Agent("openai:scripted", tools=[tool]) as agent:
        return (await agent.run("Go")).output


async def run_agents(tool):
    async with AsyncOpenAI() as client:
        agent = agents.Agent(
            name="Tester", model=agents.OpenAIResponsesModel("scripted", client), tools=[tool]
        )
        return (
            await agents.Runner.run(agent, "Go", run_config=agents.RunConfig(tracing_disabled=True))
        ).final_output


@dataclass
class Framework:
    adapt: Callable
    loop: Callable
    strict: bool = False

    async def run(self, tool, *calls):
        """Has the model make one call a turn, then finish.

        Gives the last prompt, which holds every result.
        """
        with model_saying(*map(Turn, calls), Turn("Done.")) as model:
            assert await self.loop(tool) == "Done."
        return model.prompts[-1]


FRAMEWORKS = {
    "langchain": Framework(langchain_tool, run_langchain),
    "langchain-blocking": Framework(langchain_tool, run_langchain_blocking),
    "pydantic-ai": Framework(pydantic_ai_tool, run_pydantic_ai),
    "openai-agents": Framework(agents_tool, run_agents, strict=True),
}


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    return FRAMEWORKS[request.param]
