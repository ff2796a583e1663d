"""Other people's MCP servers as modules."""

import asyncio
import json
import os
import signal
from base64 import b64encode
from contextlib import asynccontextmanager

import mcp_types as types
import pytest
from mcp import Client, StdioServerParameters
from mcp.server import Server
from mcp.server.mcpserver import MCPServer

from tests.corpus import corpus_lines
from tests.examples.scripted_model import Call, Turn
from tests.integrations.support import COMMAND, PNG, over_http
from tests.loopback import Reply, serve
from tests.toolbox.support import answers
from tests.wire import WIRES
from toolwire import Media, ToolError, ValidationError, create_llm_tools, pick
from toolwire.integrations.mcp import mcp_module, mcp_server

PAIRS = [{"key": "Oslo", "value": 3.5}]
SENT = {
    "openai-strict": {"readings": PAIRS, "unit": None},
    "anthropic-strict": {"readings": PAIRS},
    "gemini": {"readings": PAIRS},
}


@asynccontextmanager
async def connected(transport, mode):
    if transport == "stdio":
        async with Client(
            StdioServerParameters(command=COMMAND[0], args=COMMAND[1:]), mode=mode
        ) as client:
            yield client
    else:
        with over_http() as url:
            async with Client(url, mode=mode, keep_open_on_network_error=True) as client:
                yield client


async def draw(toolbox, provider):
    toolbox.specs(provider)
    response = WIRES[provider.removesuffix("-strict")].body(Turn(Call("W_chart", SENT[provider])))
    (message,) = await toolbox.dispatch(provider, response)
    return message


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_real_server_works_in_strict_dialects_and_may_hang_or_die(
    transport, mode, tmp_path
):
    async with connected(transport, mode) as client:
        module = await mcp_module(client)
        toolbox = create_llm_tools({"W": module})
        assert toolbox["W_chart"].annotations == {"title": "Chart", "readOnlyHint": True}

        messages = {provider: await draw(toolbox, provider) for provider in SENT}
        assert all(
            "{'Oslo': 3.5} in C" in json.dumps(each, default=repr) for each in messages.values()
        )
        assert '{"media_type": "image/png", "size": 11}' in messages["openai-strict"]["content"]
        assert (
            messages["anthropic-strict"]["content"][0]["content"][1]["source"]["data"]
            == b64encode(PNG).decode()
        )
        (part,) = messages["gemini"]["parts"][0]["functionResponse"]["parts"]
        assert part["inlineData"]["mimeType"] == "image/png"
        assert "No such city." in (await answers(toolbox, ("W_refuse", {})))[0]

        impatient = create_llm_tools({"W": module}, timeout=0.1)
        assert (
            "timed out"
            in (await answers(impatient, ("W_hang", {"pid_file": str(tmp_path / "first")})))[0]
        )
        assert await module.chart(readings={}, unit="F") == ["{} in F", Media(PNG, "image/png")]

        pid_file = tmp_path / "second"
        call = asyncio.create_task(answers(toolbox, ("W_hang", {"pid_file": str(pid_file)})))
        while not (call.done() or (pid_file.exists() and pid_file.read_text().endswith("\n"))):
            await asyncio.sleep(0.01)
        os.kill(int(pid_file.read_text()), signal.SIGKILL)
        texts = [*await call, *await answers(toolbox, ("W_refuse", {}))]
    assert [text.partition(". ")[0] for text in texts] == [
        "Error: The connection to the tool's server was lost"
    ] * 2


async def test_a_client_that_would_not_outlive_its_server_is_warned_of(caplog):
    with over_http() as url:
        async with Client(url) as client:
            assert len(await mcp_module(client)) == 3
    assert "keep_open_on_network_error=True" in caplog.text


def listing(*pages, result=None, calls=None):
    """A server that lists these pages of tools, and answers every call with `result`."""

    async def list_tools(context, params):
        page = int(params.cursor) if params and params.cursor else 0
        return types.ListToolsResult(
            tools=pages[page], next_cursor=str(page + 1) if page + 1 < len(pages) else None
        )

    async def call_tool(context, params):
        if calls is not None:
            calls.append((params.name, params.arguments))
        return result or types.CallToolResult(content=[])

    return Server("listing", on_list_tools=list_tools, on_call_tool=call_tool)


def listed(name, **properties):
    return types.Tool(name=name, input_schema={"type": "object", "properties": properties})


async def test_every_page_is_read_and_only_unusable_tools_are_skipped():
    calls = []
    first = [
        listed("files.read/v2", id={"type": "integer"}),
        listed("dangling", id={"$ref": "#/nowhere"}),
    ]
    second = [
        listed("twice"),
        listed("twice", id={"type": "string"}),
        listed("remote", id={"$ref": "file:///x.json"}),
    ]
    async with Client(listing(first, second, [listed("last")], calls=calls)) as client:
        module = await mcp_module(client)
        toolbox = create_llm_tools({"S": module})
        assert [tool.name for tool in toolbox] == ["S_files_read_v2", "S_last"]
        assert list(toolbox.skipped) == ["S_dangling", "S_twice", "S_remote"]
        good, bad = await answers(
            toolbox, ("S_files_read_v2", {"id": 1}), ("S_files_read_v2", {"id": "one"})
        )
        with pytest.raises(ValidationError):
            await module["files.read/v2"](id="one")
        assert len(create_llm_tools({"S": pick(module, ["last"])})) == 1
    assert (good, "integer" in bad, calls) == ("null", True, [("files.read/v2", {"id": 1})])


async def test_an_empty_cursor_is_a_cursor():
    async def list_tools(context, params):
        if params.cursor is None:
            return types.ListToolsResult(tools=[listed("first")], next_cursor="")
        return types.ListToolsResult(tools=[listed("second")])

    async with Client(Server("paged", on_list_tools=list_tools)) as client:
        assert list(await mcp_module(client)) == ["first", "second"]


@pytest.mark.parametrize(
    ("visibility", "is_offered"),
    [(["app", "model"], True), (None, True), (["app"], False), ([], False), ("app", False)],
)
async def test_a_tool_for_the_servers_own_interface_is_not_offered(visibility, is_offered):
    button = listed("buy").model_copy(update={"meta": {"ui": {"visibility": visibility}}})
    async with Client(listing([button])) as client:
        toolbox = create_llm_tools({"S": await mcp_module(client)})
    assert ("S_buy" in toolbox) is is_offered
    assert ("S_buy" in toolbox.skipped) is not is_offered


async def test_a_forgotten_session_is_replaced_and_the_call_runs_once():
    session = {"id": "first"}
    calls = []

    def respond(request):
        if request.method != "POST":
            return Reply(status=405)
        message = request.json()
        given = request.headers["Mcp-Session-Id"]
        if message["method"] == "initialize":
            info = {"name": "old", "version": "1"}
            result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": info}
        elif given != session["id"]:
            return Reply(status=404)
        elif "id" not in message:
            return Reply(status=202)
        elif message["method"] == "tools/list":
            result = {"tools": [{"name": "pay", "inputSchema": {"type": "object"}}]}
        else:
            calls.append(given)
            result = {"content": [{"type": "text", "text": "paid"}]}
        body = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})
        headers = {"Content-Type": "application/json", "Mcp-Session-Id": session["id"]}
        return Reply(body.encode(), headers=headers)

    with serve(respond) as server:
        async with await mcp_module(server.url) as module:
            await module.pay()
            session["id"] = "second"
            assert await asyncio.gather(module.pay(), module.pay()) == ["paid", "paid"]
    assert calls == ["first", "second", "second"]


async def test_a_list_without_end_is_refused():
    async def list_tools(context, params):
        return types.ListToolsResult(tools=[], next_cursor="again")

    async with Client(Server("endless", on_list_tools=list_tools)) as client:
        with pytest.raises(ValueError, match="has not ended"):
            await mcp_module(client)


def text(content):
    return types.TextContent(text=content)


@pytest.mark.parametrize(
    ("content", "structured", "value"),
    [
        ([text("a"), text("b")], None, "a\nb"),
        ([text('{\n  "a": 1\n}')], {"a": 1}, {"a": 1}),
        ([text("3")], {"result": 3}, 3),
        ([text("a"), text("b")], {"result": ["a", "b"]}, ["a", "b"]),
        ([text("Found one.")], {"a": 1}, ["Found one.", {"a": 1}]),
        ([], {"a": 1}, {"a": 1}),
        (
            [types.AudioContent(data="AAE=", mime_type="audio/wav")],
            None,
            Media(b"\0\1", "audio/wav"),
        ),
        (
            [
                types.EmbeddedResource(
                    resource=types.TextResourceContents(uri="notes://1", text="Hi")
                )
            ],
            None,
            {"uri": "notes://1", "text": "Hi"},
        ),
        (
            [types.ResourceLink(name="One", uri="notes://1")],
            None,
            {"type": "resource_link", "name": "One", "uri": "notes://1"},
        ),
    ],
)
async def test_everything_in_a_result_is_given_once(content, structured, value):
    result = types.CallToolResult(content=content, structured_content=structured)
    async with Client(listing([listed("f")], result=result)) as client:
        assert await create_llm_tools({"S": await mcp_module(client)})["S_f"].execute() == value


@pytest.mark.parametrize(
    "value",
    [
        [[1, 2], [3]],
        [[1]],
        [[], []],
        [],
        None,
        [1, None, 2],
        [["a", "1"], [None, [{"b": [2]}]]],
        ["[1]", [1]],
        "null",
    ],
)
async def test_what_a_tool_of_the_sdk_returns_is_given_once(value):
    server = MCPServer("server")

    @server.tool()
    def give() -> list | str | None:
        return value

    async with Client(server) as client:
        assert await (await mcp_module(client)).give() == value


async def test_a_blocking_call_works_from_another_thread_and_is_refused_on_the_clients_own():
    result = types.CallToolResult(content=[text("No.")], is_error=True)
    async with Client(listing([listed("f")], result=result)) as client:
        (tool,) = create_llm_tools({"S": await mcp_module(client)})
        with pytest.raises(ToolError, match=r"^No\.$"):
            await asyncio.to_thread(tool.execute_sync)
        with pytest.raises(RuntimeError, match="would block the loop"):
            tool.execute_sync()


async def test_a_server_can_be_served_again():
    upstream = MCPServer("upstream")

    @upstream.tool(annotations=types.ToolAnnotations(destructive_hint=False))
    def double(number: int) -> int:
        return 2 * number

    async with (
        Client(upstream) as inner,
        Client(mcp_server(create_llm_tools({"U": await mcp_module(inner)}))) as outer,
    ):
        (tool,) = (await outer.list_tools()).tools
        assert tool.annotations.destructive_hint is False
        assert (await outer.call_tool("U_double", {"number": 2})).structured_content == {
            "result": 4
        }


async def test_real_tools_are_offered_in_a_strict_dialect():
    tools = [
        types.Tool(name=f"tool{number}", input_schema=case["schema"])
        for number, case in enumerate(corpus_lines("mcp_tools.jsonl"))
        if case["schema"].get("type") == "object"
    ]
    async with Client(listing(tools)) as client:
        toolbox = create_llm_tools({"S": await mcp_module(client)})
    offered = toolbox.offered("openai-strict")
    assert len(offered) + len(toolbox.skipped) == len(tools)
    assert len(offered) > 0.98 * len(tools)
