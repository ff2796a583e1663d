"""A validated tool in a Pydantic AI agent. Needs `pydantic-ai-slim[openai]` and OPENAI_API_KEY."""

from datetime import date

from pydantic_ai import Agent

from toolwire.integrations.pydantic_ai import pydantic_ai_tool


def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


agent = Agent("openai:gpt-6-luna", tools=[pydantic_ai_tool(days_between)])
print(agent.run_sync("How many days are there from 1 March to 4 July 2027?").output)
