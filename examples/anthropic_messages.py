"""A tool loop on Anthropic's Messages API. Needs `anthropic` and ANTHROPIC_API_KEY."""

import asyncio
from datetime import date

from anthropic import AsyncAnthropic

from toolwire import create_llm_tools, operation


@operation
def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


toolbox = create_llm_tools(modules={"Calendar": {"days_between": days_between}})


async def main() -> None:
    client = AsyncAnthropic()
    tools = toolbox.specs("anthropic-strict")
    messages = [{"role": "user", "content": "How many days are there from 1 March to 4 July 2027?"}]
    for _ in range(5):
        response = await client.messages.create(
            model="claude-haiku-5-5", max_tokens=1024, messages=messages, tools=tools
        )
        results = await toolbox.dispatch("anthropic-strict", response)
        if not results:
            print("".join(block.text for block in response.content if block.type == "text"))
            return
        messages += [{"role": "assistant", "content": response.content}, *results]
    raise SystemExit("No answer after five turns.")


asyncio.run(main())
