"""Rounds of 200 streams through the gateway example on loopback, all open at the same time."""

import asyncio
import json
import re
import sys
from pathlib import Path

import httpx2
import pytest

from tests.examples.gateway_server import gateway_to
from tests.examples.scripted_model import Call, Turn
from tests.relays.clients import CLIENTS, cut_up, received_by
from tests.wire import WIRES

STREAMS = 200
ROUNDS = 6
SCHEMA = {"type": "object", "properties": {"content": {"type": "string"}}}
PATHS = dict(zip(CLIENTS, ["chat/completions", "responses", "messages"], strict=True))
MODELS = {"claude": "anthropic", "gemini": "gemini", "qwen": "openai"}
TOOLS = {
    "openai": {"type": "function", "function": {"name": "write", "parameters": SCHEMA}},
    "openai-responses": {"type": "function", "name": "write", "parameters": SCHEMA},
    "anthropic": {"name": "write", "input_schema": SCHEMA},
}


def arguments(number):
    """No two streams have the same."""
    return {"content": f'line "{number}" é\n' * 100}


class Upstream:
    """Answers a request with the arguments for its number. No answer ends before all have begun."""

    def __init__(self):
        self.all_open = asyncio.Barrier(STREAMS)

    async def answer(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
        provider, number = re.search(r"from (\w+) number (\d+)", body.decode()).groups()
        sent = WIRES[provider].stream(Turn("Writing.", Call("write", arguments(number)))).body
        writer.write(
            b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % len(sent)
        )
        *pieces, last = cut_up(sent, len(sent) // 10)
        for piece in pieces:
            writer.write(piece)
            await asyncio.sleep(0.01)
        await self.all_open.wait()
        writer.write(last)
        writer.close()


async def ask(http, number):
    client = CLIENTS[number % 3]
    model, provider = list(MODELS.items())[number // 3 % 3]
    messages = [{"role": "user", "content": f"from {provider} number {number}"}]
    key = "input" if client == "openai-responses" else "messages"
    body = {"model": model, key: messages, "tools": [TOOLS[client]], "stream": True}
    response = await http.post(f"/v1/{PATHS[client]}", content=json.dumps(body))
    received = received_by(client, response.content)
    assert (received.text, received.stop) == ("Writing.", "end")
    assert received.made == [("write", arguments(number))]


def resident_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+) kB", status)[1]) / 1000


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the gateway's memory from /proc")
async def test_concurrent_streams(figures):
    levels = []
    async with await asyncio.start_server(
        Upstream().answer, "127.0.0.1", backlog=STREAMS
    ) as server:
        with gateway_to(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}") as gateway:
            limits = httpx2.Limits(max_connections=STREAMS)
            async with httpx2.AsyncClient(
                base_url=gateway.url, limits=limits, timeout=60, trust_env=False
            ) as http:
                await http.post("/v1/none")
                idle = resident_megabytes(gateway)
                for first in range(0, ROUNDS * STREAMS, STREAMS):
                    await asyncio.gather(*(ask(http, first + number) for number in range(STREAMS)))
                    levels.append(resident_megabytes(gateway))
    after = ", ".join(f"{level:.1f}" for level in levels)
    figures[f"gateway's memory, idle and after each round of {STREAMS} streams"] = (
        f"{idle:.1f}; {after} MB"
    )
    # The allocator keeps the pages of the first rounds for the next ones.
    assert min(levels[-2:]) < 1.05 * max(levels[:2])
