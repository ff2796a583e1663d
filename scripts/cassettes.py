"""Reads the exchanges with providers that other projects recorded with VCR.py or go-vcr."""

import base64
import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

Json = dict[str, Any]

# Larger ones hold files and sound, which say nothing about tools.
MOST_BYTES = 120_000

ENDPOINTS = {
    "openai": r"/chat/completions$",
    "openai-responses": r"/responses$",
    "anthropic": r"/v1/messages$|/anthropic/.*:(rawPredict|streamRawPredict)$",
    "gemini": r":(generateContent|streamGenerateContent)$",
    "gemini-interactions": r"/interactions$",
    "bedrock": r"/converse(-stream)?$",
}


def exchanges(path: Path, name: str) -> Iterator[Json]:
    """Each exchange of a cassette with an API that toolwire reads, without URLs and headers."""
    try:
        cassette = yaml.load(path.read_bytes(), Loader=yaml.CSafeLoader)
    except yaml.YAMLError:
        return
    if not isinstance(cassette, dict):
        return
    for position, interaction in enumerate(cassette.get("interactions") or []):
        exchange = _exchange(interaction["request"], interaction["response"])
        if exchange is not None:
            yield {"id": f"{name}#{position}", **exchange}


def _exchange(request: Json, response: Json) -> Json | None:
    endpoint = urlsplit(request.get("uri") or request.get("url") or "").path
    provider = _provider_at(endpoint)
    sent = _body(request)
    received = _body(response)
    if provider is None or not sent.startswith(b"{") or not 0 < len(received) <= MOST_BYTES:
        return None

    asked = json.loads(sent)
    status = _status(response)
    asks_for_stream = bool(asked.get("stream") or re.search(r":stream|-stream$", endpoint))
    exchange = {
        "provider": provider,
        "status": status,
        "request": asked,
        "is_stream": asks_for_stream and status == 200,
    }
    if provider == "bedrock" and exchange["is_stream"]:
        return exchange | {"frames": base64.b64encode(received).decode()}
    try:
        return exchange | {"body": received.decode()}
    except UnicodeDecodeError:
        # It was recorded in another compression than gzip.
        return None


def _provider_at(endpoint: str) -> str | None:
    for provider, pattern in ENDPOINTS.items():
        if re.search(pattern, endpoint):
            return provider
    return None


def _status(response: Json) -> int:
    status = response.get("code") or response.get("status_code") or response["status"]
    if isinstance(status, dict):
        status = status["code"]
    return int(status)


def _body(message: Json) -> bytes:
    # Pydantic AI stores JSON as YAML, and older versions of VCR.py call the body `content`.
    if "parsed_body" in message:
        return json.dumps(message["parsed_body"], default=str).encode()
    body = message.get("body") or message.get("content") or b""
    if isinstance(body, dict):
        body = body.get("string") or b""
    if isinstance(body, str):
        return body.encode()
    if body.startswith(b"\x1f\x8b"):
        return gzip.decompress(body)
    return bytes(body)
