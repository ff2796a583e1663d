"""Responses, limits, connections and credentials."""

import asyncio
import gzip
import json
import socket
import traceback
from contextlib import asynccontextmanager

import httpx2
import pytest

from tests.loopback import Reply, serve
from tests.toolbox.support import body, chat_response, document, http_tool, http_toolbox, parameter
from toolwire import ToolError, create_llm_tools, rpc_module

EVENTS = "text/event-stream"
INIT = {
    "headers": {"Authorization": "Bearer secret-1", "X-Custom": "secret-2"},
    "query": {"key": "secret/3"},
    "cookies": {"sid": "secret-4"},
}


def reply(content, media_type, status=200, **headers):
    return Reply(content, status, {"Content-Type": media_type, **headers})


@asynccontextmanager
async def raw_server(handle):
    async def connection(reader, writer):
        try:
            await handle(reader, writer)
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()

    async with await asyncio.start_server(connection, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


@pytest.mark.parametrize(
    ("response", "result"),
    [
        (reply(b"", "application/json", 204), None),
        (reply(b'{"a": 1}', "application/problem+json; charset=utf-8"), {"a": 1}),
        (reply(b"OK", "application/json"), "OK"),
        (reply("é".encode("latin-1"), "text/plain; charset=latin-1"), "é"),
        (reply(b'1\r\n\r\n{"a": 1}', "application/x-ndjson"), [1, {"a": 1}]),
        (
            reply(b"data: [1]\n\nevent: end\ndata: bye", "text/event-stream"),
            [[1], {"event": "end", "data": "bye"}],
        ),
        (
            reply(
                b"\xef\xbb\xbfdata: a\rdata: b\r\rretry: 5\r\n\r\n: ping\n\ndata:NaN\n\n", EVENTS
            ),
            ["a\nb", "NaN"],
        ),
        (reply("data: é\n\n".encode(), f"{EVENTS}; charset=latin-1"), ["é"]),
        (reply(b'\x1e{\n"a": 1}\n\x1e2\n', "application/geo+json-seq"), [{"a": 1}, 2]),
        (reply(b"<a/>", "application/xml"), "<a/>"),
        (reply(b"\x89PNG", "image/png"), b"\x89PNG"),
    ],
)
async def test_responses(response, result):
    with serve(lambda request: response) as server:
        assert await http_tool(document(), server.url).execute({}) == result


def responding(*media_types):
    return {"content": {name: {} for name in media_types}}


@pytest.mark.parametrize(
    ("source", "accept"),
    [
        (document(), "*/*"),
        (document(responses={"200": responding(EVENTS), "404": responding("text/html")}), EVENTS),
        (
            document(
                responses={
                    200: responding("text/csv"),
                    "2XX": responding("application/hal+json", "text/csv"),
                }
            ),
            "application/hal+json, text/csv;q=0.9",
        ),
        (
            document(
                responses={"default": {"$ref": "#/x-ok"}}, root={"x-ok": responding("image/*")}
            ),
            "image/*",
        ),
        (document(responses={"200": {"$ref": "#/missing"}}), "*/*"),
        (document(responses={"200": responding("text/csv\r\nX-Admin: 1")}), "*/*"),
        (document(version="2.0", root={"produces": ["application/xml"]}), "application/xml"),
    ],
)
async def test_accept_follows_the_responses(server, source, accept):
    await http_tool(source, server.url).execute({})
    assert server.requests[0].headers.get_all("Accept") == [accept]


async def test_the_applications_own_accept_wins(server):
    source = document(responses={"200": responding("application/json")})
    await http_tool(source, server.url, {"headers": {"Accept": "text/csv"}}).execute({})
    async with httpx2.AsyncClient(headers={"Accept": "text/html"}) as client:
        await http_tool(source, server.url, client=client).execute({})
    assert [request.headers.get_all("Accept") for request in server.requests] == [
        ["text/csv"],
        ["text/html"],
    ]


@pytest.mark.parametrize("size", [3, 40_000])
async def test_a_model_reads_binary_as_a_description(size):
    with serve(lambda request: reply(bytes(size), "application/pdf")) as server:
        (message,) = await http_toolbox(document(), server.url).dispatch(
            "openai", chat_response(("Api_op", ""))
        )
    assert json.loads(message["content"]) == {"media_type": "application/pdf", "size": size}


async def test_an_error_status_is_a_tool_error_that_the_model_reads():
    with serve(
        lambda request: reply(b'{"detail": "No such thing"}' + b"x" * 9000, "application/json", 404)
    ) as server:
        toolbox = http_toolbox(document(), server.url)
        (message,) = await toolbox.dispatch("openai", chat_response(("Api_op", "")))
        with pytest.raises(ToolError) as caught:
            await toolbox["Api_op"].execute({})
    assert message["content"].startswith('Error: HTTP 404 Not Found: {"detail": "No such thing"}')
    assert len(message["content"]) < 2100
    assert caught.value.status == 404


@pytest.mark.parametrize(
    "response",
    [
        reply(bytes(2001), "text/plain"),
        reply(gzip.compress(bytes(10**6)), "text/plain", **{"Content-Encoding": "gzip"}),
    ],
)
async def test_the_response_size_is_capped(response):
    with (
        serve(lambda request: response) as server,
        pytest.raises(ToolError, match="limit of 2000 bytes"),
    ):
        await http_tool(document(), server.url, max_response_bytes=2000).execute({})


@pytest.mark.parametrize("options", [{"timeout": 0.1}, {"init": {"timeout": 0.1}}])
async def test_the_time_out_covers_a_response_that_drips(options):
    async def drip(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while not reader.at_eof():
            writer.write(b" ")
            await asyncio.sleep(0.01)

    async with raw_server(drip) as url:
        with pytest.raises(ToolError, match=r"timed out after 0\.1 seconds"):
            await http_tool(document(), url, **options).execute({})
        await asyncio.sleep(0.03)


async def test_connections_are_pooled_and_cookies_are_not():
    connections = []

    async def keep_alive(reader, writer):
        connections.append(requests := [])
        while True:
            requests.append(await reader.readuntil(b"\r\n\r\n"))
            writer.write(b"HTTP/1.1 204 No Content\r\nSet-Cookie: user=first\r\n\r\n")

    async with raw_server(keep_alive) as url, rpc_module(document(), url) as api:
        tool = create_llm_tools({"Api": api})["Api_op"]
        for _ in range(3):
            await tool.execute({})
    assert [len(requests) for requests in connections] == [3]
    assert b"first" not in b"".join(connections[0])


def test_a_module_outlives_an_event_loop(server):
    tool = http_tool(document(), server.url)
    results = [
        asyncio.run(tool.execute({})),
        tool.execute_sync({}),
        asyncio.run(tool.execute({})),
        tool.execute_sync({}),
    ]
    assert results == [{"ok": True}] * 4


async def test_the_users_own_client(server):
    source = document(parameters=[parameter("v", "query", {}, explode=False)])
    async with httpx2.AsyncClient(
        base_url=f"{server.url}/v1", params={"key": "k"}, auth=("a", "b")
    ) as client:
        async with rpc_module(source, client=client) as api:
            await api.op(query={"v": [1, 2]})
        assert not client.is_closed
    (request,) = server.requests
    assert (request.target, request.headers["Authorization"]) == (
        "/v1/things?v=1,2&key=k",
        "Basic YTpi",
    )
    with httpx2.Client() as client, pytest.raises(TypeError, match="AsyncClient"):
        rpc_module(source, client=client)


async def test_credentials_are_sent_but_are_no_arguments(server):
    schemes = {
        "a": {"type": "apiKey", "in": "header", "name": "X-Pass"},
        "b": {"type": "apiKey", "in": "query", "name": "p"},
    }
    declared = [
        parameter(name, "header")
        for name in ("Authorization", "x-pass", "X-API-Key", "x-custom", "Accept")
    ]
    declared += [
        parameter("key", "query", required=True),
        parameter("p", "query"),
        parameter("filter", "query", {}),
    ]
    source = document(root={"components": {"securitySchemes": schemes}}, parameters=declared)
    tool = http_tool(source, server.url, INIT)
    assert {
        group: [*schema["properties"]] for group, schema in tool.parameters["properties"].items()
    } == {"query": ["filter"]}

    await tool.execute({"query": {"filter": {"key": "mine", "a": 1}}}, meta={"user": "private"})
    (request,) = server.requests
    assert request.target == "/things?a=1&key=secret%2F3"
    assert (request.headers["Authorization"], request.headers["Cookie"]) == (
        "Bearer secret-1",
        "sid=secret-4",
    )
    assert "private" not in str(request.headers)


async def test_init_as_a_function_of_meta(server):
    async def init(meta):
        return {"headers": {"X-User": meta["user"]}, "query": {"user": meta["user"]}}

    tool = http_tool(document(parameters=[parameter("x-user", "header")]), server.url, init)
    await asyncio.gather(
        *(tool.execute({"headers": {"x-user": "root"}}, {"user": name}) for name in "abc")
    )
    sent = sorted((each.target, each.headers.get_all("X-User")) for each in server.requests)
    assert sent == [(f"/things?user={name}", [name]) for name in "abc"]


async def error_of(base_url, init=INIT):
    with pytest.raises((ToolError, ValueError)) as caught:
        await http_tool(document(), base_url, init).execute({})
    return "".join(traceback.format_exception(caught.value))


async def test_credentials_never_reach_an_error():
    def echo(request):
        token = request.headers["Authorization"].split()[1]
        return reply(
            f"bad token {token} in {request.target} {request.headers}".encode(), "text/plain", 401
        )

    with serve(echo) as server:
        echoed = await error_of(server.url)
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        refused = await error_of(f"http://127.0.0.1:{unlistening.getsockname()[1]}")
    malformed = await error_of(server.url, {"headers": {"Authorization": "Bearer secret\n-1"}})

    assert "bad token [redacted] in /things?key=[redacted]" in echoed
    assert "ConnectError" in refused
    assert "'Authorization' of init" in malformed
    assert not any(
        secret in echoed + refused + malformed
        for secret in ("secret-", "secret/", "secret%", "Bearer")
    )


async def test_redirects_are_followed_within_the_origin_only(server):
    targets = {"/things": "/moved", "/moved": f"{server.url}/elsewhere"}
    with serve(
        lambda request: Reply(
            status=307, headers={"Location": targets[request.target.split("?")[0]]}
        )
    ) as home:
        async with httpx2.AsyncClient(follow_redirects=True) as client:
            with pytest.raises(ToolError, match="another origin"):
                await http_tool(document(), home.url, INIT, client=client).execute({})
        assert (home.requests[1].headers["X-Custom"], home.requests[1].headers["Cookie"]) == (
            "secret-2",
            "sid=secret-4",
        )
        assert home.requests[1].target == "/moved?key=secret%2F3"
        targets["/moved"] = "/moved"
        with pytest.raises(ToolError, match="more than 5 times"):
            await http_tool(document(), home.url).execute({})
    assert server.requests == []


async def test_an_operation_on_another_origin_gets_no_credentials(server):
    with serve(lambda request: {}) as home:
        source = document(root={"servers": [{"url": home.url}]}, servers=[{"url": server.url}])
        await http_tool(source, None, INIT).execute({})
        await http_tool(source, home.url, INIT).execute({})
    assert "secret" not in server.requests[0].target + str(server.requests[0].headers)
    assert home.requests[0].headers["X-Custom"] == "secret-2"


@pytest.mark.parametrize("base_url", ["localhost:8000", "/v1", "http://", "http://localhost:port"])
def test_a_bad_base_url_is_refused_at_once(base_url):
    with pytest.raises(ValueError, match="base_url must"):
        rpc_module(document(), base_url)


def test_a_misspelt_init_option_is_refused():
    with pytest.raises(TypeError, match="no option 'header'"):
        http_tool(document(), init={"header": {}})


def redirecting(status, location="/moved"):
    def respond(request):
        if request.target == "/things":
            return Reply(status=status, headers={"Location": location} if location else {})
        return {"id": 7}

    return serve(respond)


@pytest.mark.parametrize("method", ["post", "put", "patch", "delete"])
@pytest.mark.parametrize("status", [301, 302, 307, 308])
async def test_a_redirected_write_is_repeated_as_it_was_or_fails(method, status):
    source = document(method=method, requestBody=body({"type": "object"}))
    with redirecting(status) as server:
        reply = await http_tool(source, server.url).reply({"body": {"a": 1}})
    sent = [(request.method, request.json()) for request in server.requests]
    if status == 302 or (status, method) == (301, "post"):
        assert sent == [(method.upper(), {"a": 1})]
        assert reply.error.status == status
        assert "/moved" in reply.text
    else:
        assert sent == [(method.upper(), {"a": 1})] * 2
        assert reply.data == {"id": 7}


async def test_the_page_that_a_write_is_sent_on_to_is_shown_as_such():
    with redirecting(303) as server:
        result = await http_tool(document(method="post"), server.url).execute({})
        assert await http_tool(document(), server.url).execute({}) == {"id": 7}
        assert await rpc_module(document(method="post"), server.url).op() == {"id": 7}
    assert result["response"] == {"id": 7}
    assert f"POST to a GET of {server.url}/moved" in result["redirected"]


async def test_a_failure_after_a_303_is_not_that_of_the_write():
    def respond(request):
        status = 303 if request.method == "POST" else 404
        return Reply(status=status, headers={"Location": "/gone"})

    with serve(respond) as server, pytest.raises(ToolError, match=r"HTTP 303.*GET failed.*404"):
        await http_tool(document(method="post"), server.url).execute({})


async def test_a_redirect_without_a_location_is_no_success():
    with redirecting(302, None) as server, pytest.raises(ToolError, match="HTTP 302"):
        await http_tool(document(method="post"), server.url).execute({})


async def test_nor_does_another_origin_get_the_credentials_of_the_users_client(server):
    source = document(
        root={"servers": [{"url": "http://127.0.0.1:9"}]}, servers=[{"url": server.url}]
    )
    own = {"headers": {"X-Key": "secret"}, "params": {"key": "secret"}, "cookies": {"a": "secret"}}
    async with httpx2.AsyncClient(auth=("a", "b"), **own) as client:
        await http_tool(source, client=client).execute({})
    (request,) = server.requests
    assert "secret" not in request.target + str(request.headers)
    assert "Authorization" not in request.headers


async def test_a_block_that_ends_leaves_the_pool_to_the_others():
    arrived, released = asyncio.Event(), asyncio.Event()

    async def slow(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        arrived.set()
        await released.wait()
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")

    async with raw_server(slow) as url, rpc_module(document(), url) as api:
        call = asyncio.create_task(api.op())
        async with api:
            await arrived.wait()
        released.set()
        assert await call == "ok"


@pytest.mark.parametrize("method", ["get", "post"])
@pytest.mark.parametrize(
    "answer", [None, b"", b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n123456789"]
)
async def test_a_write_without_a_usable_answer_may_have_been_carried_out(method, answer):
    async def handle(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        if answer is None:
            await reader.read()
        else:
            writer.write(answer)

    async with raw_server(handle) as url:
        tool = http_tool(document(method=method), url, timeout=0.2, max_response_bytes=5)
        reply = await tool.reply({})
        await asyncio.sleep(0.01)
    assert reply.error is not None
    assert ("whether it was carried out" in reply.text) == (method == "post")


async def test_a_write_that_found_no_server_was_not():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        reply = await http_tool(document(method="post"), url).reply({})
    assert "ConnectError" in reply.text
    assert "carried out" not in reply.text
