"""A validated tool in the OpenAI Agents SDK. Needs `openai-agents` and OPENAI_API_KEY."""

from datetime import date

from agents import Agent, Runner

from toolwire.integrations.openai_agents import agents_tool


def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


agent = Agent(name="Calendar", model="gpt-6-luna", tools=[agents_tool(days_between)])
print(Runner.run_sync(agent, "How many days are there from 1 March to 4 July 2027?").final_output)
