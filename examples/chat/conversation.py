"""The tool loop, on any OpenAI-compatible server."""

import os
from collections import defaultdict
from collections.abc import AsyncIterator
from typing import Any

from openai import APIError, AsyncOpenAI
from openai.types.chat import ChatCompletionChunk

from toolwire.toolbox import Toolbox

PROVIDER = "openai-strict"
MAX_TURNS = 8
INSTRUCTIONS = {"role": "system", "content": "You manage a table of users with your tools. Answer briefly."}

Json = dict[str, Any]


async def converse(toolbox: Toolbox, messages: list[Json]) -> AsyncIterator[Json]:
    """Yield events for the page: text, call, result, failure and error to show, and history to send back next time."""
    base_url = os.environ.get("OPENAI_BASE_URL")
    if not base_url:
        yield {"type": "error", "text": "No model is set. Start the server with OPENAI_BASE_URL in its environment."}
        return
    try:
        # Local servers need no key, but the SDK insists on one.
        async with AsyncOpenAI(base_url=base_url, api_key=os.environ.get("OPENAI_API_KEY") or "none") as client:
            async for event in take_turns(client, toolbox, [INSTRUCTIONS, *messages]):
                yield event
    except APIError as error:
        yield {"type": "error", "text": f"The request to the model failed. {error.message}"}


async def take_turns(client: AsyncOpenAI, toolbox: Toolbox, messages: list[Json]) -> AsyncIterator[Json]:
    model, tools = os.environ.get("OPENAI_MODEL", "gpt-6-luna"), toolbox.specs(PROVIDER)
    for _ in range(MAX_TURNS):
        turn = Turn()
        async with await client.chat.completions.create(
            model=model, messages=messages, tools=tools, stream=True
        ) as chunks:
            async for chunk in chunks:
                if text := turn.add(chunk):
                    yield {"type": "text", "text": text}

        message = turn.message()
        results = await toolbox.dispatch(PROVIDER, {"choices": [{"message": message, "finish_reason": turn.end}]})
        for call, result in zip(turn.calls.values(), results, strict=True):
            yield {"type": "call", "text": f"{call['name']} {call['arguments']}"}
            yield {
                "type": "failure" if result["content"].startswith("Error: ") else "result",
                "text": result["content"],
            }
        yield {"type": "history", "messages": [message, *results]}
        if not results:
            return
        messages = [*messages, message, *results]
    yield {"type": "error", "text": f"Stopped: the model was still calling tools after {MAX_TURNS} turns."}


class Turn:
    """One message of the model's, joined from its chunks."""

    def __init__(self) -> None:
        self.text = ""
        self.calls: defaultdict[int, Json] = defaultdict(lambda: {"id": "", "name": "", "arguments": ""})
        self.end: str | None = None

    def add(self, chunk: ChatCompletionChunk) -> str:
        """Return the text that `chunk` adds."""
        if not chunk.choices:
            return ""
        choice = chunk.choices[0]
        for piece in choice.delta.tool_calls or []:
            call = self.calls[piece.index]
            call["id"] = piece.id or call["id"]
            if piece.function:
                call["name"] = piece.function.name or call["name"]
                call["arguments"] += piece.function.arguments or ""
        self.end = choice.finish_reason or self.end
        self.text += choice.delta.content or ""
        return choice.delta.content or ""

    def message(self) -> Json:
        calls = [
            {"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": call["arguments"]}}
            for call in self.calls.values()
        ]
        return {"role": "assistant", "content": self.text} | ({"tool_calls": calls} if calls else {})
