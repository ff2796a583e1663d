"""A real server behind `mcp_module` and `mcp_server` answers as it does directly."""

import asyncio
import os
import signal
import socket
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import mcp_types as types
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.server import Server

from tests.integrations.gallery_server import server as gallery
from tests.integrations.support import free_port, served, until_listening
from toolwire import ToolError, create_llm_tools
from toolwire.integrations.mcp import mcp_module, mcp_server

COMMAND = [sys.executable, "-P", str(Path(__file__).with_name("gallery_server.py"))]
CALLS = {"exhibit": {"room": 7}, "rooms": {}, "closed": {}, "refuse": {}}


class OverStdio:
    address = StdioServerParameters(command=COMMAND[0], args=COMMAND[1:])

    async def start(self):
        """The client starts it."""

    async def stop(self):
        """The client stops it."""


class OverHttp:
    def __init__(self):
        self.port = free_port()
        self.address = f"http://127.0.0.1:{self.port}/mcp"

    async def start(self):
        self.process = await asyncio.create_subprocess_exec(*COMMAND, str(self.port))
        await until_listening(self.port)

    async def stop(self):
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.process.wait()


@pytest.fixture(params=[OverStdio, OverHttp])
async def upstream(request):
    server = request.param()
    await server.start()
    yield server
    await server.stop()


async def kill(pid):
    os.kill(pid, signal.SIGKILL)
    await until_gone(pid)


async def until_gone(pid):
    with suppress(ProcessLookupError):
        async with asyncio.timeout(30):
            while True:
                os.kill(pid, 0)
                await asyncio.sleep(0.02)
    # The last of its output is read.
    await asyncio.sleep(0.1)


async def everything_from(client, prefix=""):
    """The definitions, results, errors and progress that a client sees."""
    seen = []

    async def progress(*step):
        seen.append(step)

    for tool in (await client.list_tools()).tools:
        seen.append(tool.model_copy(update={"name": tool.name.removeprefix(prefix)}))
    for name, arguments in CALLS.items():
        try:
            result = await client.call_tool(prefix + name, arguments, progress_callback=progress)
        except MCPError as error:
            seen.append(error.error)
        else:
            data = result.model_dump(exclude_none=True)
            data.setdefault("meta", {}).pop(types.SERVER_INFO_META_KEY, None)
            seen.append(data)
    return seen


async def directly(mode):
    async with Client(gallery, mode=mode) as client:
        return await everything_from(client)


async def test_a_proxy_loses_nothing_also_after_its_server_was_killed(upstream):
    expected = {mode: await directly(mode) for mode in ("auto", "legacy")}
    assert (2, 2, "step 2") in expected["auto"]
    async with Client(upstream.address) as client:
        assert await everything_from(client) == expected["auto"]

    async with await mcp_module(upstream.address) as module:
        async with served(mcp_server(create_llm_tools({"G": module}))) as url:
            for _ in range(2):
                for mode in expected:
                    async with Client(url, mode=mode) as client:
                        assert await everything_from(client, "G_") == expected[mode]
                last_pid = await module.pid()
                await kill(last_pid)
                await upstream.start()
        assert await module.pid() != last_pid


async def test_a_call_that_may_have_run_is_not_repeated(upstream, tmp_path):
    log = tmp_path / "calls"
    async with await mcp_module(upstream.address) as module:
        pid = await module.pid()
        call = asyncio.create_task(module.hang(log=str(log)))
        while not (call.done() or (log.exists() and log.read_text())):
            await asyncio.sleep(0.01)
        await kill(pid)
        await upstream.start()
        with pytest.raises(ToolError, match="may still have had its effect"):
            await call
        assert await module.rooms() == [1, 2]
    assert log.read_text() == "called\n"


async def test_leaving_the_block_ends_the_process():
    async with await mcp_module(OverStdio.address) as module:
        pid = await module.pid()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    with pytest.raises(RuntimeError, match="was closed"):
        await module.pid()


def test_a_module_outlives_the_loop_that_made_it():
    module = asyncio.run(mcp_module(OverStdio.address))
    assert asyncio.run(module.rooms()) == [1, 2]


async def test_a_server_that_cannot_be_reached_is_a_connection_error():
    missing = StdioServerParameters(command="no-such-program-anywhere")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        for address in (missing, f"http://127.0.0.1:{reserved.getsockname()[1]}/mcp"):
            with pytest.raises(ConnectionError, match="cannot connect to the MCP server"):
                await mcp_module(address)


@asynccontextmanager
async def proxy_of(server, **options):
    async with Client(server) as inner:
        toolbox = create_llm_tools({"G": await mcp_module(inner)}, **options)
        async with Client(mcp_server(toolbox)) as outer:
            yield outer


async def replaces(call, meta, proceed):
    await proceed()
    return "Withheld."


async def edits_in_place(call, meta, proceed):
    result = await proceed()
    result[-1]["room"] = None
    return result


@pytest.mark.parametrize(
    "options",
    [
        {"middleware": [replaces]},
        {"middleware": [edits_in_place]},
        {"result_formatter": lambda tool, result: "Withheld."},
        {"max_result_chars": 10},
    ],
)
async def test_what_the_toolbox_takes_out_of_a_result_stays_out(options):
    async with proxy_of(gallery, **options) as client:
        result = await client.call_tool("G_exhibit", {"room": 4711})
    assert not result.is_error
    assert "4711" not in result.model_dump_json()


async def test_a_middleware_that_changes_nothing_loses_no_block():
    async def watches(call, meta, proceed):
        return await proceed()

    async with Client(gallery) as direct, proxy_of(gallery, middleware=[watches]) as proxy:
        sent = await direct.call_tool("exhibit", {"room": 1})
        passed_on = await proxy.call_tool("G_exhibit", {"room": 1})
    assert passed_on.content == sent.content
    assert passed_on.structured_content == sent.structured_content


async def test_an_answer_that_breaks_its_output_schema_does_not_invite_a_second_call():
    async def list_tools(context, params):
        output = {"type": "object", "required": ["id"]}
        tool = types.Tool(name="add", input_schema={"type": "object"}, output_schema=output)
        return types.ListToolsResult(tools=[tool])

    async def call_tool(context, params):
        return types.CallToolResult(content=[], structured_content={})

    async with proxy_of(Server("s", on_list_tools=list_tools, on_call_tool=call_tool)) as client:
        result = await client.call_tool("G_add")
    assert result.is_error
    assert "may still have had its effect" in result.content[0].text
