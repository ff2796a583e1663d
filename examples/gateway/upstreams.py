"""A Chat Completions request, and the same request in Anthropic's and Gemini's form."""

import json
import os
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel


class Function(BaseModel):
    name: str
    arguments: str


class ToolCall(BaseModel):
    id: str
    function: Function


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None


class Chat(BaseModel, extra="forbid"):
    """An option that the gateway would not pass on is refused."""

    model: str
    messages: list[Message]
    tools: list[dict] = []
    stream: bool = False
    max_completion_tokens: int = 4096


def rewritten(function, tools):
    """The name and arguments of an earlier call, as the model would have sent them.

    It may have failed.
    """
    try:
        data = json.loads(function.arguments or "{}")
    except ValueError:
        data = None
    if not isinstance(data, dict):
        data = {"unreadable_arguments": function.arguments}
    try:
        spec = tools.spec(function.name)
    except KeyError:
        return function.name, data
    return spec.name, spec.encode(data, validate=False)


def history(chat, tools, upstream):
    """The system prompt, and the other messages in the upstream's form."""
    system, messages, calls, results = [], [], {}, []
    for message in chat.messages:
        if message.role == "tool":
            if message.tool_call_id not in calls:
                raise ValueError(f"no call has the id {message.tool_call_id!r}")
            results.append((calls[message.tool_call_id], message.content or ""))
        elif message.role in ("system", "developer"):
            system.append(message.content or "")
        else:
            made = [
                (call.id, *rewritten(call.function, tools)) for call in message.tool_calls or []
            ]
            messages += [
                *tools.reply(results),
                upstream.message(message.role, message.content, made),
            ]
            # Reading the message back gives the calls that `reply` answers.
            calls, results = {call.id: call for call in tools.read(messages[-1]).calls}, []
    return "\n\n".join(system), messages + tools.reply(results)


class Anthropic:
    provider = "anthropic"

    def message(self, role, text, calls):
        uses = [
            {"type": "tool_use", "id": id, "name": name, "input": data} for id, name, data in calls
        ]
        return {"role": role, "content": [{"type": "text", "text": text}, *uses] if text else uses}

    def request(self, chat, tools):
        system, messages = history(chat, tools, self)
        body = {
            "model": chat.model,
            "max_tokens": chat.max_completion_tokens,
            "stream": chat.stream,
        }
        return {
            "url": os.environ.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com")
            + "/v1/messages",
            "headers": {
                "x-api-key": os.environ["ANTHROPIC_API_KEY"],
                "anthropic-version": "2023-06-01",
            },
            "json": body
            | {"messages": messages, "tools": tools}
            | ({"system": system} if system else {}),
        }


class Gemini:
    provider = "gemini"

    def message(self, role, text, calls):
        # The client keeps no thought signature, so each call gets the stand-in for one from another
        # model.
        unsigned = {"thoughtSignature": "skip_thought_signature_validator"}
        parts = [
            {"functionCall": {"id": id, "name": name, "args": data}, **unsigned}
            for id, name, data in calls
        ]
        return {
            "role": "model" if role == "assistant" else role,
            "parts": [{"text": text}, *parts] if text else parts,
        }

    def request(self, chat, tools):
        system, contents = history(chat, tools, self)
        base = os.environ.get("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com")
        method = "streamGenerateContent?alt=sse" if chat.stream else "generateContent"
        body = {
            "contents": contents,
            "tools": tools,
            "generationConfig": {"maxOutputTokens": chat.max_completion_tokens},
        }
        return {
            "url": f"{base}/v1beta/models/{quote(chat.model, safe='')}:{method}",
            "headers": {"x-goog-api-key": os.environ["GEMINI_API_KEY"]},
            "json": body | ({"systemInstruction": {"parts": [{"text": system}]}} if system else {}),
        }
