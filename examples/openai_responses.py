"""A tool loop on the OpenAI Responses API. Needs `openai` and OPENAI_API_KEY."""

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
    tools = toolbox.specs("openai-responses-strict")
    items = [{"role": "user", "content": "How many days are there from 1 March to 4 July 2027?"}]
    for _ in range(5):
        response = await client.responses.create(model="gpt-6-luna", input=items, tools=tools)
        results = await toolbox.dispatch("openai-responses-strict", response)
        if not results:
            print(response.output_text)
            return
        items += [*response.output, *results]
    raise SystemExit("No answer after five turns.")


asyncio.run(main())
