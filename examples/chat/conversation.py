"""The tool loop, on any OpenAI-compatible server."""

import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from openai import APIError, AsyncOpenAI

from toolwire import Call, Tool, Toolbox, ToolCall, ToolError, ToolMeta

PROVIDER = "openai-strict"
MAX_TURNS = 8
INSTRUCTIONS = {
    "role": "system",
    "content": "You manage a table of users with your tools. Answer briefly.",
}

Json = dict[str, Any]


def is_destructive(tool: Tool) -> bool:
    return bool(tool.annotations.get("destructiveHint"))


async def require_approval(
    call: ToolCall, meta: ToolMeta, proceed: Callable[[], Awaitable[object]]
) -> object:
    """A middleware: nothing is destroyed unless the user has agreed."""
    if call.error is None and is_destructive(call.tool) and not meta.get("approved"):
        raise ToolError("The user has not approved this call.")
    return await proceed()


async def converse(toolbox: Toolbox, messages: list[Json], approved: bool) -> AsyncIterator[Json]:
    """Yields the page's events: things to show, a question to ask, and history to keep.

    If `messages` ends in calls, the page has asked about them, and `approved` is the answer.
    """
    base_url = os.environ.get("OPENAI_BASE_URL")
    if not base_url:
        text = "No model is set. Start the server with OPENAI_BASE_URL in its environment."
        yield {"type": "error", "text": text}
        return
    if messages[-1].get("tool_calls"):
        results = await toolbox.dispatch(PROVIDER, messages[-1], meta={"approved": approved})
        messages = [*messages, *results]
        for event in result_events(results):
            yield event
    # Local servers need no key, but the SDK insists on one.
    api_key = os.environ.get("OPENAI_API_KEY") or "none"
    try:
        async with AsyncOpenAI(base_url=base_url, api_key=api_key) as client:
            async for event in take_turns(client, toolbox, [INSTRUCTIONS, *messages]):
                yield event
    except (APIError, ValueError) as error:
        yield {"type": "error", "text": f"The request to the model failed. {error}"}


async def take_turns(
    client: AsyncOpenAI, toolbox: Toolbox, messages: list[Json]
) -> AsyncIterator[Json]:
    """Asks the model and runs its calls, until it has answered or a call needs approval."""
    model = os.environ.get("OPENAI_MODEL", "gpt-6-luna")
    tools = toolbox.specs(PROVIDER)
    for _ in range(MAX_TURNS):
        stream = tools.stream()
        chunks = await client.chat.completions.create(
            model=model, messages=messages, tools=tools, stream=True
        )
        async with chunks:
            async for chunk in chunks:
                shown = len(stream.text)
                stream.feed(chunk)
                if len(stream.text) > shown:
                    yield {"type": "text", "text": stream.text[shown:]}

        turn = stream.finish()
        for call in turn.calls:
            arguments = json.dumps(call.data, ensure_ascii=False)
            yield {"type": "call", "text": f"{call.name} {arguments}"}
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
    text = f"Stopped: the model was still calling tools after {MAX_TURNS} turns."
    yield {"type": "error", "text": text}


def needs_approval(calls: list[Call], toolbox: Toolbox) -> bool:
    """A turn with a faulty call does not wait: the history does not say that a call was cut."""
    if any(call.error is not None for call in calls):
        return False
    return any(is_destructive(toolbox[call.name]) for call in calls)


def result_events(results: list[Json]) -> list[Json]:
    events = []
    for result in results:
        text = result["content"]
        kind = "failure" if text.startswith("Error: ") else "result"
        events.append({"type": kind, "text": text})
    return [*events, {"type": "history", "messages": results}]
