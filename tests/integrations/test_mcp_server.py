"""Who may call an MCP server, and which tools each user reaches."""

from contextlib import asynccontextmanager

import httpx2
import mcp_types as types
import pytest
import uvicorn
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.server.mcpserver import Context, Image
from pydantic import BaseModel

from tests.integrations.support import PNG, served
from toolwire import Media, create_llm_tools, operation
from toolwire.integrations.mcp import mcp_module, mcp_server, serve_http

MODES = ["auto", "legacy"]


@operation("Read the books", tags=["staff", "guest"])
def read() -> str:
    return "read"


@operation("Wipe the books", tags=["staff"])
def wipe() -> str:
    return "wiped"


BOOKS = create_llm_tools({"B": {"read": read, "wipe": wipe}})


def books_of(context):
    role = context.request.headers["authorization"].removeprefix("Bearer ")
    return BOOKS.filter(lambda tool: role in tool.tags)


@asynccontextmanager
async def client_of(url, role, **options):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {role}"}) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


async def names_for(client):
    return [tool.name for tool in (await client.list_tools()).tools]


@pytest.mark.parametrize("mode", MODES)
async def test_each_user_sees_and_calls_their_own_tools_only(mode):
    async with (
        served(mcp_server(books_of)) as url,
        client_of(url, "staff", mode=mode) as staff,
        client_of(url, "guest", mode=mode) as guest,
    ):
        assert await names_for(staff) == ["B_read", "B_wipe"]
        assert await names_for(guest) == ["B_read"]
        assert (await staff.call_tool("B_wipe")).content[0].text == "wiped"
        with pytest.raises(MCPError, match="Unknown tool"):
            await guest.call_tool("B_wipe")


async def test_a_search_reaches_no_tool_of_another_user():
    async with served(mcp_server(books_of, search=True)) as url, client_of(url, "guest") as guest:
        found = await guest.call_tool("find_tools", {"query": "wipe"})
        called = await guest.call_tool("call_tool", {"name": "B_wipe"})
    assert found.structured_content == {"tools": []}
    assert called.is_error


async def test_a_client_finds_and_calls_one_of_300_tools():
    @operation("Convert a temperature to Fahrenheit")
    def convert(celsius: float) -> float:
        return celsius * 1.8 + 32

    others = {f"report_{n}": operation(f"Print report {n}")(lambda: None) for n in range(299)}
    toolbox = create_llm_tools({"A": others, "Units": {"convert": convert}})
    async with Client(mcp_server(toolbox, search=True)) as client:
        assert await names_for(client) == ["find_tools", "call_tool"]
        found = await client.call_tool("find_tools", {"query": "temperature", "limit": 1})
        (tool,) = found.structured_content["tools"]
        assert tool["inputSchema"]["required"] == ["celsius"]

        async def call(**arguments):
            request = {"name": tool["name"], "arguments": arguments}
            return await client.call_tool("call_tool", request)

        assert (await call(celsius=100)).structured_content == {"result": 212}
        assert "celsius" in (await call(celsius="hot")).content[0].text
        assert (await client.call_tool("find_tools")).is_error
        with pytest.raises(MCPError, match="Unknown tool"):
            await client.call_tool(tool["name"], {"celsius": 1})


@pytest.mark.parametrize("mode", MODES)
async def test_an_exception_of_the_applications_own_is_not_sent(mode):
    async def broken(context):
        raise RuntimeError("postgres://admin:hunter2@db")

    async with Client(mcp_server(broken), mode=mode) as client:
        for request in (client.list_tools(), client.call_tool("B_read")):
            with pytest.raises(MCPError, match=r"^Internal server error$"):
                await request


async def test_a_cursor_that_the_server_never_gave_is_refused():
    async with Client(mcp_server(BOOKS)) as client:
        with pytest.raises(MCPError) as caught:
            await client.list_tools(cursor="2")
    assert caught.value.code == types.INVALID_PARAMS


def test_a_call_looks_up_one_schema_and_lists_nothing():
    look_up = mcp_server(BOOKS).get_tool_input_schema
    assert look_up("B_read") == BOOKS["B_read"].spec("mcp").parameters
    assert look_up("B_burn") is None


@pytest.mark.parametrize("for_each_user", [False, True])
async def test_a_header_must_agree_with_its_argument(for_each_user):
    region = {"type": "string", "x-mcp-header": "Region"}
    schema = {"type": "object", "properties": {"region": region}}
    toolbox = create_llm_tools({"P": {"go": operation("Go", parameters=schema)(lambda place: 1)}})

    async def misroute(request):
        if "mcp-param-region" in request.headers:
            request.headers["mcp-param-region"] = "west"

    async with (
        served(mcp_server((lambda context: toolbox) if for_each_user else toolbox)) as url,
        httpx2.AsyncClient(event_hooks={"request": [misroute]}) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        await client.list_tools()
        assert not (await client.call_tool("P_go", {"region": "west"})).is_error
        with pytest.raises(MCPError) as caught:
            await client.call_tool("P_go", {"region": "east"})
    assert caught.value.code == types.HEADER_MISMATCH


async def test_request_state_comes_back_only_as_it_was_given_and_from_its_own_user():
    @operation("Refund")
    def refund(context: Context):
        return context.request_state or types.InputRequiredResult(request_state="up to 5")

    async with (
        served(mcp_server(create_llm_tools({"S": {"refund": refund}}))) as url,
        client_of(url, "first") as first,
        client_of(url, "second") as second,
    ):
        paused = await first.session.call_tool("S_refund", allow_input_required=True)
        sealed = paused.request_state
        assert "up to 5" not in sealed
        resumed = await first.call_tool("S_refund", request_state=sealed)
        assert resumed.content[0].text == "up to 5"
        for client, state in [(first, "up to 900"), (second, sealed)]:
            with pytest.raises(MCPError, match="Invalid or expired"):
                await client.call_tool("S_refund", request_state=state)


class Consent(BaseModel):
    given: bool


async def agree(context, params):
    return types.ElicitResult(action="accept", content={"given": True})


async def test_a_handler_can_ask_an_older_client_over_http():
    @operation("Ask")
    async def ask(context: Context) -> bool:
        return (await context.elicit("Go on?", Consent)).data.given

    async with (
        served(mcp_server(create_llm_tools({"U": {"ask": ask}}))) as url,
        Client(url, mode="legacy", elicitation_callback=agree) as client,
    ):
        assert (await client.call_tool("U_ask")).structured_content == {"result": True}


async def test_a_client_is_asked_only_for_input_that_it_has_declared():
    @operation("Ask")
    def ask(context: Context):
        if context.input_responses:
            return "agreed"
        form = types.ElicitRequestFormParams(
            message="Go on?", requested_schema=Consent.model_json_schema()
        )
        return types.InputRequiredResult(input_requests={"q": types.ElicitRequest(params=form)})

    server = mcp_server(create_llm_tools({"U": {"ask": ask}}))
    async with Client(server, elicitation_callback=agree) as able, Client(server) as unable:
        assert (await able.call_tool("U_ask")).content[0].text == "agreed"
        with pytest.raises(MCPError) as caught:
            await unable.call_tool("U_ask")
    assert caught.value.code == types.MISSING_REQUIRED_CLIENT_CAPABILITY


async def test_a_module_sends_the_token_and_is_refused_without_it():
    async with served(mcp_server(BOOKS), token="s3cret") as url:
        async with await mcp_module(url, headers={"Authorization": "Bearer s3cret"}) as module:
            assert await module.B_read() == "read"
        with pytest.raises(ConnectionError):
            await mcp_module(url)


async def status_of(monkeypatch, headers, **options):
    """The status of one request to the app that `serve_http` would listen with."""
    statuses = []

    async def without_a_socket(server):
        app = server.config.app
        accept = {"accept": "application/json, text/event-stream"}
        client = {"name": "test", "version": "1"}
        params = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
        async with (
            app.router.lifespan_context(app),
            httpx2.AsyncClient(transport=httpx2.ASGITransport(app)) as http,
        ):
            response = await http.post(
                "http://127.0.0.1/mcp", json=request, headers=accept | headers
            )
        statuses.append(response.status_code)

    monkeypatch.setattr(uvicorn.Server, "serve", without_a_socket)
    await serve_http(mcp_server(BOOKS), **options)
    return statuses[0]


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "localhost", "::1"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "[::1]:8000", "origin": "http://localhost:6274"}, 200),
        ({"host": "other.example"}, 421),
        ({"host": "localhost.other.example"}, 421),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "null"}, 403),
    ],
)
async def test_loopback_takes_no_foreign_host_or_origin(monkeypatch, host, headers, status):
    assert await status_of(monkeypatch, headers, host=host) == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "192.0.2.1:8000"}, 200),
        ({"host": "Tools.example", "origin": "https://tools.example"}, 200),
        ({"authorization": "bearer s3cret"}, 200),
        ({"authorization": ""}, 401),
        ({"authorization": "Bearer s3cre"}, 401),
        ({"authorization": "Basic s3cret"}, 401),
        ({"host": "other.example"}, 421),
        ({"host": "192.0.2.1", "origin": "http://192.0.2.2"}, 403),
    ],
)
async def test_any_other_host_needs_the_token_too(monkeypatch, headers, status):
    monkeypatch.setenv("TOOLWIRE_TOKEN", "s3cret\n")
    headers = {"authorization": "Bearer s3cret"} | headers
    options = {"host": "0.0.0.0", "allowed_hosts": ["tools.example"]}
    assert await status_of(monkeypatch, headers, **options) == status


@pytest.mark.parametrize("token", [None, "", "two words"])
@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
async def test_no_other_host_is_served_without_a_token(monkeypatch, host, token):
    monkeypatch.setenv("TOOLWIRE_TOKEN", "")
    with pytest.raises(ValueError, match="token"):
        await status_of(monkeypatch, {}, host=host, token=token)


async def result_of(function):
    async with Client(mcp_server(create_llm_tools([function]))) as client:
        return await client.call_tool(function.__name__, {})


async def test_a_result_with_media_keeps_its_structured_content():
    def chart() -> dict:
        return {"title": "Sales", "picture": Media(PNG, "image/png")}

    result = await result_of(chart)
    assert [block.type for block in result.content] == ["text", "image"]
    assert result.structured_content["title"] == "Sales"


@pytest.mark.parametrize("picture", [Media(PNG, "image/png"), Image(data=PNG, format="png")])
async def test_a_bare_list_may_hold_blocks(picture):
    def chart() -> list:
        return ["Sales", picture]

    result = await result_of(chart)
    assert not result.is_error
    assert [block.type for block in result.content] == ["text", "image"]


async def test_a_result_that_breaks_its_annotation_is_not_lost(caplog):
    def order() -> dict[str, str]:
        return {"id": 7}

    result = await result_of(order)
    notice, shown = result.content
    assert result.is_error
    assert "did run" in notice.text
    assert shown.text == '{"id": 7}'
    assert "order does not fit" in caplog.text
