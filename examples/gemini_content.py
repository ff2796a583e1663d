"""A tool loop on Gemini's generateContent. Needs `google-genai` and GEMINI_API_KEY."""

import asyncio
from datetime import date

from google import genai

from toolwire import create_llm_tools, operation


@operation
def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


toolbox = create_llm_tools(modules={"Calendar": {"days_between": days_between}})


async def main() -> None:
    client = genai.Client()
    config = {"tools": toolbox.specs("gemini")}
    contents = [{"role": "user", "parts": [{"text": "How many days are there from 1 March to 4 July 2027?"}]}]
    for _ in range(5):
        response = await client.aio.models.generate_content(model="gemini-3.8-flash", contents=contents, config=config)
        results = await toolbox.dispatch("gemini", response)
        if not results:
            print(response.text)
            return
        # The model's own parts go back untouched: they carry its thought signatures.
        contents += [response.candidates[0].content, *results]
    raise SystemExit("No answer after five turns.")


asyncio.run(main())
