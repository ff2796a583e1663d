"""The servers behind the gateway: where each one is, and how it is asked for a stream."""

import json
import logging
import re
from collections.abc import AsyncIterator
from os import environ
from urllib.parse import quote

import httpx2

from toolwire import Relay, Usage

WITH_USAGE = {"stream_options": {"include_usage": True}}


class Upstream:
    """A server that is compatible with OpenAI's Chat Completions."""

    provider = "openai-compatible"
    format: str | None = None
    finish_reason: str | None = None
    usage: Usage | None = None

    def __init__(self, body: dict) -> None:
        self.model: str = body["model"].removeprefix("raw/")
        limit = body.get("max_tokens") or body.get("max_completion_tokens")
        self.options = {key: body[key] for key in ("temperature", "top_p") if key in body}
        self.options["max_tokens"] = limit or body.get("max_output_tokens") or 4096
        self.streamed = {"model": self.model, "stream": True, **self.options}

    def request(self, keys: dict) -> tuple[str, dict, dict]:
        """The URL, headers and body, given the keys that `tools.request` has written."""
        base = environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1")
        headers = {"Authorization": f"Bearer {environ['OPENAI_API_KEY']}"}
        return f"{base}/chat/completions", headers, self.streamed | keys | WITH_USAGE

    def pieces(self, response: httpx2.Response) -> AsyncIterator[bytes | str]:
        return response.aiter_bytes()

    async def relayed(self, response: httpx2.Response, relay: Relay) -> AsyncIterator[bytes]:
        try:
            async for piece in self.pieces(response):
                yield relay.feed(piece)
            yield relay.close(self.finish_reason, usage=self.usage)
        except (ValueError, TypeError, httpx2.HTTPError) as error:
            logging.warning("the stream from %s failed: %r", self.model, error)
            yield relay.close()  # It tells the client of the failure.
        finally:
            await response.aclose()


class Anthropic(Upstream):
    provider = "anthropic"

    def request(self, keys: dict) -> tuple[str, dict, dict]:
        base = environ.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com")
        headers = {"x-api-key": environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
        return f"{base}/v1/messages", headers, self.streamed | keys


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
        body = {"prompt": prompt, "stop": "<|im_end|>", "skip_special_tokens": False, **WITH_USAGE}
        return f"{environ['COMPLETIONS_BASE_URL']}/completions", {}, self.streamed | body

    async def pieces(self, response: httpx2.Response) -> AsyncIterator[str]:
        yield self.opening
        async for event in httpx2.EventSource(response):
            chunk = {} if event.data == "[DONE]" else event.json()
            if counts := chunk.get("usage"):
                self.usage = Usage(counts["prompt_tokens"], counts["completion_tokens"], 0, 0)
            for choice in chunk.get("choices", []):
                self.finish_reason = choice.get("finish_reason") or self.finish_reason
                yield choice.get("text") or ""


def inert(text: str) -> str:
    """Text in which nothing is a marker of the model's."""
    return re.sub(r"<(?=\||/?(tool_call|tool_response|think)>)", "<\u200b", text)


def chat_ml(message: dict) -> str:
    content = message.get("content") or ""
    if isinstance(content, list):
        if any(part["type"] != "text" for part in content):
            raise ValueError("a raw completions server takes only text")
        content = "\n".join(part["text"] for part in content)
    content = inert(content)
    for call in message.get("tool_calls") or []:
        arguments = json.loads(call["function"]["arguments"])
        written = json.dumps({"name": call["function"]["name"], "arguments": arguments})
        content += "\n<tool_call>\n" + written.replace("<", "\\u003c") + "\n</tool_call>"
    if message["role"] == "tool":
        return f"<|im_start|>user\n<tool_response>\n{content}\n</tool_response><|im_end|>\n"
    return f"<|im_start|>{inert(message['role'])}\n{content}<|im_end|>\n"


def upstream_for(body: dict) -> Upstream:
    """The server for a client's request, by the start of the model's name."""
    for prefix, kind in {"claude": Anthropic, "gemini": Gemini, "raw/": Raw}.items():
        if body["model"].startswith(prefix):
            return kind(body)
    return Upstream(body)
