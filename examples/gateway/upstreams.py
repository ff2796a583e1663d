"""The servers behind the gateway: where each one is, and how it is asked for a stream."""

import json
import os
import re
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote

import httpx2

from toolwire import Relay, Usage

Json = dict[str, Any]


class Upstream:
    """A server that is compatible with OpenAI's Chat Completions."""

    provider = "openai-compatible"
    format: str | None = None

    def __init__(self, body: Json) -> None:
        self.model: str = body["model"].removeprefix("raw/")
        limits = (body.get(f"max_{kind}tokens") for kind in ("", "completion_", "output_"))
        self.options = {"max_tokens": next(filter(None, limits), 4096)}
        self.options |= {key: body[key] for key in ("temperature", "top_p") if key in body}

    def request(self, keys: Json) -> Json:
        """The URL, headers and body, given the keys that `tools.request` has written."""
        base = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1")
        headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
        body = self.streamed(keys) | {"stream_options": {"include_usage": True}}
        return {"url": f"{base}/chat/completions", "headers": headers, "json": body}

    def streamed(self, keys: Json) -> Json:
        return {"model": self.model, "stream": True, **self.options, **keys}

    async def relayed(self, response: httpx2.Response, relay: Relay) -> AsyncIterator[bytes]:
        async for piece in response.aiter_bytes():
            yield relay.feed(piece)
        yield relay.close()


class Anthropic(Upstream):
    provider = "anthropic"

    def request(self, keys: Json) -> Json:
        base = os.environ.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com")
        headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
        return {"url": f"{base}/v1/messages", "headers": headers, "json": self.streamed(keys)}


class Gemini(Upstream):
    provider = "gemini"

    def request(self, keys: Json) -> Json:
        base = os.environ.get("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com")
        url = f"{base}/v1beta/models/{quote(self.model, safe='')}:streamGenerateContent?alt=sse"
        names = {"max_tokens": "maxOutputTokens", "temperature": "temperature", "top_p": "topP"}
        body = {**keys, "generationConfig": {names[key]: v for key, v in self.options.items()}}
        return {
            "url": url,
            "headers": {"x-goog-api-key": os.environ["GEMINI_API_KEY"]},
            "json": body,
        }


class Raw(Upstream):
    """A completions endpoint, such as llama.cpp's, whose model writes ChatML and Hermes calls."""

    format = "hermes"
    opening = ""

    def request(self, keys: Json) -> Json:
        choice = keys.get("tool_choice", "auto")
        # A call is forced by writing its start for the model.
        if choice == "required":
            self.opening = "<tool_call>\n"
        elif isinstance(choice, dict):
            name = json.dumps(choice["function"]["name"])
            self.opening = f'<tool_call>\n{{"name": {name}, "arguments":'
        prompt = "".join(map(chat_ml, keys["messages"])) + "<|im_start|>assistant\n" + self.opening
        if keys.get("tools") and choice != "none":
            listed = "Call these tools in <tool_call> tags:\n" + inert(json.dumps(keys["tools"]))
            prompt = f"<|im_start|>system\n{listed}<|im_end|>\n{prompt}"
        body = self.streamed({"prompt": prompt, "stop": "<|im_end|>", "skip_special_tokens": False})
        body["stream_options"] = {"include_usage": True}
        return {"url": f"{os.environ['COMPLETIONS_BASE_URL']}/completions", "json": body}

    async def relayed(self, response: httpx2.Response, relay: Relay) -> AsyncIterator[bytes]:
        yield relay.feed(self.opening)
        reason = usage = None
        async for event in httpx2.EventSource(response):
            chunk = {} if event.data == "[DONE]" else event.json()
            if counts := chunk.get("usage"):
                usage = Usage(counts["prompt_tokens"], counts["completion_tokens"], 0, 0)
            for choice in chunk.get("choices", []):
                reason = choice.get("finish_reason") or reason
                yield relay.feed(choice["text"])
        yield relay.close(reason, usage=usage)


def inert(text: str) -> str:
    """Text in which nothing is a marker of the model's."""
    return re.sub(r"<(?=\||/?(tool_call|tool_response|think)>)", "<\u200b", text)


def chat_ml(message: Json) -> str:
    role, content = message["role"], message.get("content") or ""
    if isinstance(content, list):
        if any(part["type"] != "text" for part in content):
            raise ValueError("a raw completions server takes only text")
        content = "\n".join(part["text"] for part in content)
    content = inert(content)
    for call in message.get("tool_calls") or []:
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        written = json.dumps({"name": name, "arguments": arguments}).replace("<", "\\u003c")
        content += f"\n<tool_call>\n{written}\n</tool_call>"
    if role == "tool":
        role, content = "user", f"<tool_response>\n{content}\n</tool_response>"
    return f"<|im_start|>{inert(role)}\n{content}<|im_end|>\n"


def upstream_for(body: Json) -> Upstream:
    """The server for a client's request, by the start of the model's name."""
    for prefix, kind in {"claude": Anthropic, "gemini": Gemini, "raw/": Raw}.items():
        if body["model"].startswith(prefix):
            return kind(body)
    return Upstream(body)
