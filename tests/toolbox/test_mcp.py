"""The official MCP client against `mcp_server`."""

import asyncio
import os
import socket
import subprocess
import sys
from base64 import b64decode
from dataclasses import dataclass, field
from typing import Annotated

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.server import ServerRequestContext
from mcp.server.mcpserver import Context, Image
from mcp.server.mcpserver.exceptions import ToolError as SdkToolError
from mcp_types import CallToolResult, TextContent
from pydantic_ai import RunContext

from tests.loopback import Reply, serve
from tests.toolbox.support import document, http_toolbox, toolbox_of
from toolwire import Media, SchemaError, Sensitive, ToolMeta, create_llm_tools, operation
from toolwire.integrations.mcp import mcp_server

SERVER = """
import asyncio, sys
from toolwire import create_llm_tools, operation
from toolwire.integrations.mcp import mcp_server, serve_http, serve_stdio

@operation("Count up")
def count(to: int):
    return list(range(to))

@operation("Crash")
def crash():
    raise RuntimeError("password=hunter2")

modules = {"M": {"count": count, "crash": crash}}
server = mcp_server(create_llm_tools(modules, on_error=lambda tool, error: None))
asyncio.run(serve_http(server, port=int(sys.argv[1])) if sys.argv[1:] else serve_stdio(server))
"""
MODES = [{}, {"mode": "legacy"}]


async def check_session(client):
    tools = (await client.list_tools()).tools
    assert [(tool.name, tool.description) for tool in tools] == [
        ("M_count", "Count up"),
        ("M_crash", "Crash"),
    ]
    assert tools[0].input_schema["required"] == ["to"]

    result = await client.call_tool("M_count", {"to": 2})
    assert (result.is_error, result.structured_content, result.content[0].text) == (
        False,
        {"result": [0, 1]},
        "[0, 1]",
    )
    invalid = await client.call_tool("M_count", {"to": "two"})
    assert invalid.is_error
    assert "integer" in invalid.content[0].text
    crashed = await client.call_tool("M_crash")
    assert (crashed.is_error, [block.text for block in crashed.content]) == (
        True,
        ["The tool failed."],
    )
    with pytest.raises(MCPError, match="Unknown tool") as caught:
        await client.call_tool("M_missing")
    assert caught.value.code == -32602


@pytest.mark.parametrize("mode", MODES)
async def test_stdio(mode):
    parameters = StdioServerParameters(
        command=sys.executable, args=["-c", SERVER], env=dict(os.environ)
    )
    async with Client(parameters, **mode) as client:
        await check_session(client)


async def test_streamable_http():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([sys.executable, "-c", SERVER, str(port)]) as process:
        try:
            while process.poll() is None:
                with socket.socket() as attempt:
                    if attempt.connect_ex(("127.0.0.1", port)) == 0:
                        break
                await asyncio.sleep(0.05)
            for mode in MODES:
                async with Client(f"http://127.0.0.1:{port}/mcp", **mode) as client:
                    await check_session(client)
        finally:
            process.terminate()


async def test_annotations_follow_the_http_method():
    methods = {method: {"summary": "Test"} for method in ("get", "post", "put", "patch", "delete")}
    async with Client(
        mcp_server(http_toolbox({"openapi": "3.1.0", "paths": {"/": methods}}))
    ) as client:
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
    assert {
        name: (h.read_only_hint, h.destructive_hint, h.idempotent_hint) for name, h in hints.items()
    } == {
        "Api_get": (True, False, True),
        "Api_post": (False, None, False),
        "Api_put": (False, True, True),
        "Api_patch": (False, True, False),
        "Api_delete": (False, True, True),
    }


async def test_binary_responses_become_content_blocks():
    replies = (
        Reply(b"\x89", headers={"Content-Type": each}) for each in ("image/png", "application/pdf")
    )
    with serve(lambda request: next(replies)) as upstream:
        async with Client(mcp_server(http_toolbox(document(), upstream.url))) as client:
            (image,) = (await client.call_tool("Api_op")).content
            (other,) = (await client.call_tool("Api_op")).content
    assert (image.type, image.mime_type, b64decode(image.data)) == ("image", "image/png", b"\x89")
    assert (other.resource.mime_type, b64decode(other.resource.blob)) == (
        "application/pdf",
        b"\x89",
    )


async def test_meta_comes_from_the_server_and_not_from_the_client():
    @operation("Who")
    def who(meta: ToolMeta):
        return meta

    toolbox = create_llm_tools({"M": {"who": who}}, meta={"tenant": 1}, result_formatter="mcp")
    async with Client(mcp_server(toolbox, meta=lambda context: {"via": context.method})) as client:
        result = await client.call_tool("M_who", meta={"tenant": 2})
    assert result.structured_content == {"tenant": 1, "via": "tools/call"}


async def test_a_clients_authorization_is_not_passed_upstream(server):
    toolbox = http_toolbox(
        document(), server.url, {"headers": {"Authorization": "Bearer configured"}}
    )
    app = mcp_server(toolbox).streamable_http_app()
    inbound = httpx2.AsyncClient(
        transport=httpx2.ASGITransport(app), headers={"Authorization": "Bearer inbound"}
    )
    transport = streamable_http_client("http://127.0.0.1:8000/mcp", http_client=inbound)
    async with app.router.lifespan_context(app), inbound, Client(transport) as client:
        await client.call_tool("Api_op")
    assert server.requests[0].headers.get_all("Authorization") == ["Bearer configured"]


@dataclass
class User:
    name: str
    token: Annotated[str, Sensitive]
    friends: list["User"] = field(default_factory=list)


ADA = User("Ada", "hunter2", [User("Zoë", "hunter2")])
SHOWN = {"name": "Ada", "friends": [{"name": "Zoë", "friends": []}]}


def returning(annotation, value, **options):
    def handler() -> annotation:
        return value

    return mcp_server(toolbox_of(f=handler, **options))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("annotation", "value", "structured"),
    [
        (User, ADA, SHOWN),
        (list[User], [ADA], {"result": [SHOWN]}),
        (User | int, ADA, SHOWN),
        (User | int, 3, {"result": 3}),
        (dict[str, User | None], {"a": None}, {"a": None}),
        (str, "Hi", {"result": "Hi"}),
        (str, " ", {"result": " "}),
    ],
)
async def test_a_structured_result_fits_the_output_schema_which_hides_what_it_hides(
    annotation, value, structured, mode
):
    async with Client(returning(annotation, value), **mode) as client:
        (tool,) = (await client.list_tools()).tools
        assert (await client.call_tool("M_f")).structured_content == structured
    assert tool.output_schema["type"] == "object"
    assert "token" not in repr(tool)


async def test_a_result_that_breaks_the_output_schema_is_a_failure():
    async with Client(returning(list[int], ["one"])) as client:
        assert (await client.call_tool("M_f")).is_error


@pytest.mark.parametrize(
    ("annotation", "value", "options", "kinds"),
    [
        (list[str | Media], ["Look:", Media(b"\x89", "image/png")], {}, ["text", "image"]),
        (Media, Media(b"\x89", "audio/wav"), {}, ["audio"]),
        (Image, Image(data=b"\x89", format="png"), {}, ["image"]),
        (list[User], [ADA], {"max_result_chars": 5}, ["text"]),
        (User, ADA, {"result_formatter": lambda tool, result: "Done."}, ["text"]),
        (User, ADA, {"caller": lambda tool, arguments, meta: "Queued."}, ["text"]),
        (
            User,
            ADA,
            {"middleware": [lambda call, meta, proceed: asyncio.sleep(0, "Cached.")]},
            ["text"],
        ),
        (User | None, None, {}, ["text"]),
    ],
)
async def test_no_output_schema_is_promised_that_a_result_could_break(
    annotation, value, options, kinds
):
    async with Client(returning(annotation, value, **options)) as client:
        assert (await client.list_tools()).tools[0].output_schema is None
        assert [block.type for block in (await client.call_tool("M_f")).content] == kinds


@pytest.mark.parametrize("mode", MODES)
async def test_a_handler_gets_the_sdks_context_and_a_client_cannot_set_it(mode):
    async def work(steps: int, context: Context, request: ServerRequestContext):
        await context.report_progress(1, steps)
        return request.method

    async def hear(done, total, message):
        heard.put_nowait((done, total))

    heard = asyncio.Queue()
    async with Client(mcp_server(toolbox_of(f=work)), **mode) as client:
        assert list((await client.list_tools()).tools[0].input_schema["properties"]) == ["steps"]
        assert (await client.call_tool("M_f", {"steps": 2}, progress_callback=hear)).content[
            0
        ].text == "tools/call"
        assert await asyncio.wait_for(heard.get(), 60) == (1, 2)
        assert (await client.call_tool("M_f", {"steps": 2, "context": {}})).is_error


async def test_the_sdks_signals_pass_through():
    def fail(in_protocol: bool):
        raise MCPError(-32001, "Sign in first.") if in_protocol else SdkToolError("No such city.")

    async with Client(mcp_server(toolbox_of(f=fail))) as client:
        result = await client.call_tool("M_f", {"in_protocol": False})
        assert (result.is_error, result.content[0].text) == (True, "No such city.")
        with pytest.raises(MCPError, match="Sign in first"):
            await client.call_tool("M_f", {"in_protocol": True})


def test_another_frameworks_context_is_refused():
    def handler(context: RunContext[None]): ...

    with pytest.raises(SchemaError, match="for Pydantic AI to supply, and MCP cannot"):
        mcp_server(toolbox_of(f=handler))


@pytest.mark.parametrize(
    ("include_response", "texts"), [(True, ["Done.", "A report"]), (False, ["Done."])]
)
@pytest.mark.parametrize(
    "wrap", [lambda block: block, lambda block: CallToolResult(content=[block])]
)
async def test_an_operations_messages_apply_to_the_sdks_own_results(wrap, include_response, texts):
    mark = operation("Test", success_message="Done.", include_response=include_response)
    toolbox = create_llm_tools({"M": {"f": mark(lambda: wrap(TextContent(text="A report")))}})
    async with Client(mcp_server(toolbox)) as client:
        assert [block.text for block in (await client.call_tool("M_f")).content] == texts


async def test_the_sdks_own_result_loses_its_secrets_and_nothing_else():
    own = CallToolResult(content=[], structured_content={"user": ADA, "next": None}, is_error=True)
    async with Client(returning(CallToolResult, own)) as client:
        result = await client.call_tool("M_f")
    assert (result.structured_content, result.is_error) == ({"user": SHOWN, "next": None}, True)
