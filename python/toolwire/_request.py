"""What `tools.request` gives: the keys of a provider's request, and notes on what was mended."""

import base64
from typing import Any

from toolwire import _native
from toolwire._spec import Note, ToolSpec, tool_for


class Request(dict[str, Any]):
    """The system prompt, messages, tools and tool choice, under the keys of a provider's REST API.

    Attributes:
        notes: Each thing that was mended or left out. A path names a message of the conversation
            that was given.
    """

    __module__ = "toolwire"
    notes: list[Note]


class Base64(str):
    """Binary content as Bedrock's REST API takes it, which boto3 sends right as well.

    boto3 takes a string for the content itself: it calls `encode`, and writes the result in base64.
    """

    __slots__ = ()

    def encode(self, encoding: str = "utf-8", errors: str = "strict") -> bytes:
        """The content that the text stands for."""
        text = super().encode(encoding, errors)
        try:
            return base64.b64decode(text, validate=True)
        except ValueError:
            return text


def make_request(
    tools: list[Any],
    provider: str,
    keys: dict[str, Any],
    notes: list[tuple[tuple[str, ...], str]],
    holder: str | None,
    only: list[str] | None,
    needs_placeholder: bool,
) -> Request:
    """Adds the tools to what the core has drafted.

    Args:
        tools: All the tools.
        provider: Whom they are for.
        keys: The system prompt, the messages and the tool choice.
        notes: The path and the message of each note.
        holder: The key around `tools`, if the provider has one.
        only: The wire names of the only tools to send. None for all.
        needs_placeholder: True if the provider wants a tool although none may be called.
    """
    request = Request(keys)
    request.notes = [Note(*note) for note in notes]
    if needs_placeholder:
        sent = [tool_for(_unavailable, provider, "unavailable")]
    elif only is None:
        sent = list(tools)
    else:
        sent = _narrowed(tools, set(only), _native.group_key(provider) or "tools")
    if not sent:
        return request
    if holder is None:
        request["tools"] = sent
    else:
        request.setdefault(holder, {})["tools"] = sent
    return request


# The placeholder tool. The model reads its docstring.
def _unavailable() -> None:
    """No tool can be used now. Answer without calling any."""


def _narrowed(tools: list[Any], names: set[str], group: str) -> list[Any]:
    """The tools that have these names, also within Gemini's group or a namespace."""
    kept: list[Any] = []
    for tool in tools:
        if isinstance(tool, ToolSpec):
            if tool.name in names:
                kept.append(tool)
        elif group in tool:
            held = _narrowed(tool[group], names, group)
            if held:
                kept.append({**tool, group: held})
        elif tool.get("custom", tool).get("name") in names:
            kept.append(tool)
    return kept
