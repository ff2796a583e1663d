"""A validated tool in a LangChain agent. Needs `langchain[openai]` and OPENAI_API_KEY."""

from datetime import date

from langchain.agents import create_agent

from toolwire.integrations.langchain import langchain_tool


def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


agent = create_agent("openai:gpt-6-luna", tools=[langchain_tool(days_between)])
state = agent.invoke(
    {"messages": ["How many days are there from 1 March to 4 July 2027?"]}, {"recursion_limit": 10}
)
print(state["messages"][-1].text)
