"""A tool loop on the OpenAI Realtime API, in text. Needs `openai[realtime]` and OPENAI_API_KEY."""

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
    session = {"type": "realtime", "output_modalities": ["text"], "tools": toolbox.specs("openai-realtime")}
    question = {"type": "input_text", "text": "How many days are there from 1 March to 4 July 2027?"}
    async with AsyncOpenAI().realtime.connect(model="gpt-realtime") as connection:
        await connection.session.update(session=session)
        await connection.conversation.item.create(item={"type": "message", "role": "user", "content": [question]})
        for _ in range(5):
            await connection.response.create()
            while (event := await connection.recv()).type != "response.done":
                if event.type == "error":
                    raise SystemExit(event.error.message)
            results = await toolbox.dispatch("openai-realtime", event.response)
            if not results:
                print(event.response.output[0].content[0].text)
                return
            for result in results:
                await connection.send(result)
    raise SystemExit("No answer after five turns.")


asyncio.run(main())
