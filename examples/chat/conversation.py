"""The tool loop, on any OpenAI-compatible server."""

import json
import os
from collections.abc import AsyncIterator
from typing import Any

from openai import APIError, AsyncOpenAI

from toolwire import Call, ToolError, ToolMeta
from toolwire.toolbox import Toolbox, ToolCall

PROVIDER = "openai-strict"
MAX_TURNS = 8
INSTRUCTIONS = {
    "role": "system",
    "content": "You manage a table of users with your tools. Answer briefly.",
}

Json = dict[str, Any]


async def require_approval(call: ToolCall, meta: ToolMeta, proceed: Any) -> Any:
    """A middleware: nothing is destroyed unless the user has agreed."""
    if (
        call.error is None
        and call.tool.annotations.get("destructiveHint")
        and not meta.get("approved")
    ):
        raise ToolError("The user has not approved this call.")
    return await proceed()


async def converse(toolbox: Toolbox, messages: list[Json], approved: bool) -> AsyncIterator[Json]:
    """Yield events for the page: things to show, a question to ask, and history to send back next
    time.

    If `messages` ends in calls, the page has asked about them, and `approved` is the answer.
    """
    base_url = os.environ.get("OPENAI_BASE_URL")
    if not base_url:
        yield {
            "type": "error",
            "text": "No model is set. Start the server with OPENAI_BASE_URL in its environment.",
        }
        return
    if messages[-1].get("tool_calls"):
        results = await toolbox.dispatch(PROVIDER, messages[-1], meta={"approved": approved})
        messages = [*messages, *results]
        for event in result_events(results):
            yield event
    try:
        # Local servers need no key, but the SDK insists on one.
        async with AsyncOpenAI(
            base_url=base_url, api_key=os.environ.get("OPENAI_API_KEY") or "none"
        ) as client:
            async for event in take_turns(client, toolbox, [INSTRUCTIONS, *messages]):
                yield event
    except (APIError, ValueError) as error:
        yield {"type": "error", "text": f"The request to the model failed. {error}"}


async def take_turns(
    client: AsyncOpenAI, toolbox: Toolbox, messages: list[Json]
) -> AsyncIterator[Json]:
    model, tools = os.environ.get("OPENAI_MODEL", "gpt-6-luna"), toolbox.specs(PROVIDER)
    for _ in range(MAX_TURNS):
        stream = tools.stream()
        async with await client.chat.completions.create(
            model=model, messages=messages, tools=tools, stream=True
        ) as chunks:
            async for chunk in chunks:
                shown = len(stream.text)
                stream.feed(chunk)
                if text := stream.text[shown:]:
                    yield {"type": "text", "text": text}

        turn = stream.finish()
        for call in turn.calls:
            yield {
                "type": "call",
                "text": f"{call.name} {json.dumps(call.data, ensure_ascii=False)}",
            }
        yield {"type": "history", "messages": turn.messages}
        if not turn.calls:
            return
        if needs_approval(turn.calls, toolbox):
            yield {"type": "question", "text": "This deletes data. Go ahead?"}
            return
        results = await toolbox.dispatch(PROVIDER, turn)
        for event in result_events(results):
            yield event
        messages = messages + turn.messages + results
    yield {
        "type": "error",
        "text": f"Stopped: the model was still calling tools after {MAX_TURNS} turns.",
    }


def needs_approval(calls: list[Call], toolbox: Toolbox) -> bool:
    """A turn with a faulty call does not wait: the history does not say that a call was cut."""
    is_sound = all(call.error is None for call in calls)
    return is_sound and any(toolbox[call.name].annotations.get("destructiveHint") for call in calls)


def result_events(results: list[Json]) -> list[Json]:
    texts = [result["content"] for result in results]
    shown = [
        {"type": "failure" if text.startswith("Error: ") else "result", "text": text}
        for text in texts
    ]
    return [*shown, {"type": "history", "messages": results}]
