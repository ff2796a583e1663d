"""A tool loop on OpenAI Chat Completions. Needs `openai` and OPENAI_API_KEY."""

import asyncio
from datetime import date

from openai import AsyncOpenAI

from toolwire import create_llm_tools, operation


@operation
def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


toolbox = create_llm_tools(modules={"Calendar": {"days_between": days_between}})


async def main() -> None:
    client = AsyncOpenAI()
    tools = toolbox.specs("openai-strict")
    messages = [{"role": "user", "content": "How many days are there from 1 March to 4 July 2027?"}]
    for _ in range(5):
        response = await client.chat.completions.create(model="gpt-6-luna", messages=messages, tools=tools)
        message = response.choices[0].message
        if not message.tool_calls:
            print(message.content)
            return
        messages += [message, *await toolbox.dispatch("openai-strict", response)]
    raise SystemExit("No answer after five turns.")


asyncio.run(main())
