"""Finds the message that made a call in LangGraph's state, and reads how it ended.

Imports the `langchain` extra.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import AIMessage

from toolwire import ValidationError
from toolwire.integrations._stops import objection_to

_REASON_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
_UNFINISHED = ("incomplete", "in_progress", "failed", "cancelled")


def objection_in(state: object, call_id: str | None) -> ValidationError | None:
    """Why the call must not run; None if it may, or if its message is not in `state`."""
    for message in _newest_first(state):
        ids = [call["id"] for call in message.tool_calls]
        if call_id not in ids:
            continue
        for reason in _reasons(message):
            objection = objection_to(reason, is_last=call_id == ids[-1])
            if objection is not None:
                return objection
        return None
    return None


def _newest_first(state: object) -> Iterator[AIMessage]:
    """A state is a list of messages, or a dict or an object with such a list under any name."""
    if isinstance(state, list):
        lists: list[Any] = [state]
    elif isinstance(state, Mapping):
        lists = [state.get("messages"), *state.values()]
    else:
        lists = [getattr(state, "messages", None), *getattr(state, "__dict__", {}).values()]
    for messages in lists:
        if isinstance(messages, list | tuple):
            yield from (each for each in reversed(messages) if isinstance(each, AIMessage))


def _reasons(message: AIMessage) -> Iterator[object]:
    """Each integration of LangChain keeps its provider's own words."""
    metadata = message.response_metadata
    if message.additional_kwargs.get("refusal"):
        yield "refusal"
    # vLLM's `stop_reason` is the token or the string that it stopped at, beside the real reason.
    yield next((metadata[key] for key in _REASON_KEYS if metadata.get(key)), None)
    if metadata.get("status") in _UNFINISHED:
        yield (metadata.get("incomplete_details") or {}).get("reason") or metadata["status"]
