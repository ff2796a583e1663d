"""One call over HTTP to an MCP server, by how many tools it has."""

import asyncio

import pytest
from mcp import Client

from tests.integrations.support import served
from toolwire import create_llm_tools, operation
from toolwire.integrations.mcp import mcp_server


@operation("Double a number")
async def double(number: int) -> int:
    return 2 * number


@pytest.mark.parametrize("count", [10, 1000])
def test_a_call_among_many_tools(race, count):
    toolbox = create_llm_tools({"M": {f"double_{n}": double for n in range(count)}})

    async def measure():
        async with served(mcp_server(toolbox)) as url, Client(url) as client:
            loop = asyncio.get_running_loop()

            def call():
                request = client.call_tool("M_double_7", {"number": 2})
                return asyncio.run_coroutine_threadsafe(request, loop).result()

            first = await client.call_tool("M_double_7", {"number": 2})
            assert first.structured_content == {"result": 4}
            await asyncio.to_thread(race, "a call to an MCP server", f"{count:,} tools", call)

    asyncio.run(measure())
