"""The servers behind the gateway: where each one is, and how it is asked for a stream."""

import json
import re
from collections.abc import AsyncIterator
from os import environ
from urllib.parse import quote

import httpx2

from toolwire import Relay, Usage

Events = AsyncIterator[bytes]
WITH_USAGE = {"stream_options": {"include_usage": True}}


class Upstream:
    """A server that is compatible with OpenAI's Chat Completions."""

    provider = "openai-compatible"
    format: str | None = None

    def __init__(self, body: dict) -> None:
        self.model: str = body["model"].removeprefix("raw/")
        limits = (body.get(f"max_{kind}tokens") for kind in ("", "completion_", "output_"))
        self.options = {"max_tokens": next(filter(None, limits), 4096)}
        self.options |= {key: body[key] for key in ("temperature", "top_p") if key in body}

    def request(self, keys: dict) -> tuple[str, dict, dict]:
        """The URL, headers and body, given the keys that `tools.request` has written."""
        base = environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1")
        headers = {"Authorization": f"Bearer {environ['OPENAI_API_KEY']}"}
        return f"{base}/chat/completions", headers, self.streamed(keys | WITH_USAGE)

    def streamed(self, keys: dict) -> dict:
        return {"model": self.model, "stream": True, **self.options, **keys}

    async def relayed(self, response: httpx2.Response, relay: Relay) -> Events:
        async for piece in response.aiter_bytes():
            yield relay.feed(piece)
        yield relay.close()


class Anthropic(Upstream):
    provider = "anthropic"

    def request(self, keys: dict) -> tuple[str, dict, dict]:
        base = environ.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com")
        headers = {"x-api-key": environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
        return f"{base}/v1/messages", headers, self.streamed(keys)


class Gemini(Upstream):
    provider = "gemini"

    def request(self, keys: dict) -> tuple[str, dict, dict]:
        base = environ.get("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com")
        url = f"{base}/v1beta/models/{quote(self.model, safe='')}:streamGenerateContent?alt=sse"
        names = {"max_tokens": "maxOutputTokens", "temperature": "temperature", "top_p": "topP"}
        config = {names[key]: value for key, value in self.options.items()}
        headers = {"x-goog-api-key": environ["GEMINI_API_KEY"]}
        return url, headers, {**keys, "generationConfig": config}


class Raw(Upstream):
    """A completions endpoint, such as llama.cpp's, whose model writes ChatML and Hermes calls."""

    format = "hermes"
    opening = ""

    def request(self, keys: dict) -> tuple[str, dict, dict]:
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
        return f"{environ['COMPLETIONS_BASE_URL']}/completions", {}, body | WITH_USAGE

    async def relayed(self, response: httpx2.Response, relay: Relay) -> Events:
        yield relay.feed(self.opening)
        reason = usage = None
        async for event in httpx2.EventSource(response):
            chunk = {} if event.data == "[DONE]" else event.json()
            if counts := chunk.get("usage"):
                usage = Usage(counts["prompt_tokens"], counts["completion_tokens"], 0, 0)
            for choice in chunk.get("choices", []):
                reason = choice.get("finish_reason") or reason
                yield relay.feed(choice.get("text") or "")
        yield relay.close(reason, usage=usage)


def inert(text: str) -> str:
    """Text in which nothing is a marker of the model's."""
    return re.sub(r"<(?=\||/?(tool_call|tool_response|think)>)", "<\u200b", text)


def chat_ml(message: dict) -> str:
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


def upstream_for(body: dict) -> Upstream:
    """The server for a client's request, by the start of the model's name."""
    kinds = {"claude": Anthropic, "gemini": Gemini, "raw/": Raw, "": Upstream}
    return next(kind(body) for prefix, kind in kinds.items() if body["model"].startswith(prefix))
