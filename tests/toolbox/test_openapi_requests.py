"""What a call sends, as a loopback server receives it."""

import json
from urllib.parse import parse_qsl

import pytest

from tests.core.helpers import record
from tests.toolbox.support import (
    STRING,
    STRINGS,
    body,
    chat_response,
    document,
    http_tool,
    http_toolbox,
    parameter,
    parts_of,
)
from toolwire import ToolError, ValidationError, rpc_module

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
LIST, MAP = ["a b", "c,d"], {"x": 1, "y": True}


PAGING = [parameter("after", "query"), parameter("until", "query", STRING | {"nullable": True})]
FINISH = {"type": "string", "enum": ["matt", "gloss"], "nullable": True}
STAMPED = record(text=STRING, stamp=STRING | {"readOnly": True})


@pytest.mark.parametrize(
    ("node", "call", "target", "sent"),
    [
        pytest.param(
            {"parameters": PAGING},
            {"query": {"after": "x", "until": None}},
            "/things?after=x",
            None,
            id="null query",
        ),
        pytest.param({"operationId": "fetch_" * 20}, {}, "/things", None, id="long name"),
        pytest.param(
            {"requestBody": body(record(finish=FINISH))},
            {"body": {"finish": None}},
            "/things",
            {"finish": None},
            id="nullable enum",
        ),
        pytest.param(
            {"requestBody": body(STAMPED)},
            {"body": {"text": "a"}},
            "/things",
            {"text": "a"},
            id="read-only",
        ),
        pytest.param(
            {"requestBody": body({"type": "object", "additionalProperties": STRING})},
            {"body": {"fr": "oui"}},
            "/things",
            {"fr": "oui"},
            id="map as the body",
        ),
    ],
)
async def test_requests_that_converters_often_get_wrong(server, node, call, target, sent):
    (tool,) = http_toolbox(document(method="put", version="3.0.3", **node), server.url).tools
    await tool.execute(call)
    (request,) = server.requests
    assert (request.method, request.target, json.loads(request.body or "null")) == (
        "PUT",
        target,
        sent,
    )
    assert request.headers["Content-Type"] == (sent and "application/json")
    assert len(tool.name) <= 64
    assert "stamp" not in json.dumps(tool.parameters)


@pytest.mark.parametrize("write", [dict, json.dumps])
async def test_an_empty_group_that_the_operation_lacks_is_no_fault(server, write):
    tool = http_tool(document(), server.url)
    assert await tool.execute(write({"params": {}, "query": {}, "body": None})) == {"ok": True}
    with pytest.raises(ValidationError, match="query"):
        await tool.execute(write({"query": {"page": 2}}))


@pytest.mark.parametrize(
    ("style", "value", "query"),
    [
        ({}, "a&b=c#d é+", "v=a%26b%3Dc%23d%20%C3%A9%2B"),
        ({}, False, "v=false"),
        ({}, 3.0, "v=3"),
        ({}, "", "v="),
        ({}, LIST, "v=a%20b&v=c%2Cd"),
        ({}, MAP, "x=1&y=true"),
        ({"explode": False}, LIST, "v=a%20b,c%2Cd"),
        ({"explode": False}, MAP, "v=x,1,y,true"),
        ({"style": "spaceDelimited"}, ["a", "b"], "v=a%20b"),
        ({"style": "pipeDelimited"}, ["a", "b"], "v=a%7Cb"),
        ({"style": "deepObject"}, {"x": {"y": [1]}, "z": None}, "v%5Bx%5D%5By%5D%5B0%5D=1"),
        ({"allowReserved": True}, "a/b:c&d#", "v=a/b:c%26d%23"),
        ({"content": {"application/json": {"schema": {}}}}, {"x": 1}, "v=%7B%22x%22%3A1%7D"),
    ],
)
async def test_query_styles(server, style, value, query):
    tool = http_tool(document(parameters=[parameter("v", "query", {}, **style)]), server.url)
    await tool.execute({"query": {"v": value}})
    assert server.requests[0].target == f"/things?{query}"


@pytest.mark.parametrize(
    ("style", "value", "segment"),
    [
        ({}, "..x/a?b#c%2e\\", "..x%2Fa%3Fb%23c%252e%5C"),
        ({}, "{v}", "%7Bv%7D"),
        ({}, LIST, "a%20b,c%2Cd"),
        ({"explode": True}, MAP, "x=1,y=true"),
        ({"style": "label"}, ["a", "b"], ".a,b"),
        ({"style": "label", "explode": True}, ["a", "b"], ".a.b"),
        ({"style": "matrix"}, ["a", "b"], ";v=a,b"),
        ({"style": "matrix", "explode": True}, MAP, ";x=1;y=true"),
    ],
)
async def test_path_styles(server, style, value, segment):
    tool = http_tool(
        document("/a/{v}/b", parameters=[parameter("v", "path", {}, **style)]),
        f"{server.url}/base/",
    )
    await tool.execute({"params": {"v": value}})
    assert server.requests[0].target == f"/base/a/{segment}/b"


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("{v}", ""),
        ("{v}", "."),
        ("{v}", ".."),
        (".{v}", "."),
        ("{v}{v}", "."),
        ("{v}", "x/../../y"),
        ("{v}", "..\\y"),
        ("{v}", "/"),
    ],
)
async def test_a_path_value_cannot_leave_its_segment(server, template, value):
    with pytest.raises(ToolError, match=r"params\.v"):
        await http_tool(document(f"/a/{template}/b"), server.url).execute({"params": {"v": value}})
    assert server.requests == []


@pytest.mark.parametrize(
    ("path", "target"), [("/a#variant", "/a"), ("/a?fixed=1", "/a?fixed=1"), ("@b/é", "/@b/%C3%A9")]
)
async def test_irregular_paths(server, path, target):
    await http_tool(document(path), server.url).execute({})
    assert server.requests[0].target == target


async def test_headers_stay_headers(server):
    tool = http_tool(document(parameters=[parameter("X-Tags", "header", STRINGS)]), server.url)
    await tool.execute({"headers": {"X-Tags": ["a", "b c"]}})
    with pytest.raises(ToolError, match="line break"):
        await tool.execute({"headers": {"X-Tags": ["a\r\nX-Admin: 1"]}})
    with pytest.raises(ValidationError):
        await tool.execute({"headers": {"X-Admin": "1"}})
    assert [request.headers["X-Tags"] for request in server.requests] == ["a,b c"]


async def send_body(server, request_body, value):
    await http_tool(document(method="post", requestBody=request_body), server.url).execute(
        {"body": value}
    )
    return server.requests[-1]


@pytest.mark.parametrize(
    ("offered", "schema", "value", "media_type", "content"),
    [
        ("application/merge-patch+json", {}, {"a": 2**70}, None, b'{"a":1180591620717411303424}'),
        ("application/json", {}, None, None, b"null"),
        ("*/*", {"type": "array"}, ["é"], "application/json", '["é"]'.encode()),
        ("text/plain", STRING, "a\nb", None, b"a\nb"),
        ("application/octet-stream", STRING | {"format": "binary"}, "text", None, b"text"),
        (
            "image/*",
            STRING | {"format": "binary"},
            "data:image/png;base64,/wA=",
            "image/png",
            b"\xff\x00",
        ),
    ],
)
async def test_plain_bodies(server, offered, schema, value, media_type, content):
    request = await send_body(server, body(schema, offered), value)
    assert (request.headers["Content-Type"], request.body) == (media_type or offered, content)


async def test_json_is_preferred_and_an_absent_body_is_not_sent(server):
    content = {
        media_type: {"schema": {"type": "object"}}
        for media_type in ("text/xml", FORM, "application/json")
    }
    assert (await send_body(server, {"content": content}, {"a": 1})).json() == {"a": 1}
    await http_tool(document(method="post", requestBody={"content": content}), server.url).execute(
        {}
    )
    assert (server.requests[-1].body, server.requests[-1].headers["Content-Type"]) == (b"", None)


async def test_form_bodies(server):
    request_body = body({"type": "object"}, FORM, encoding={"deep": {"style": "deepObject"}})
    request = await send_body(
        server, request_body, {"tags": LIST, "deep": {"a": 1}, "json": {"a": 1}, "none": None}
    )
    assert parse_qsl(request.body.decode()) == [
        ("tags", "a b"),
        ("tags", "c,d"),
        ("deep[a]", "1"),
        ("json", '{"a":1}'),
    ]


async def test_multipart_bodies(server):
    files = {"type": "array", "items": STRING | {"format": "binary"}}
    request_body = body({"type": "object", "properties": {"files": files}}, MULTIPART)
    value = {"files": ["text", "data:image/png;base64,/wA="], "count": 2, "attributes": {"a": 1}}
    assert parts_of(await send_body(server, request_body, value)) == [
        ("files", "files", "application/octet-stream", b"text"),
        ("files", "files.png", "image/png", b"\xff\x00"),
        ("count", None, None, b"2"),
        ("attributes", None, "application/json", b'{"a":1}'),
    ]
    with pytest.raises(ToolError, match="invalid base64"):
        await send_body(server, request_body, {"files": ["data:;base64,é"]})


async def test_swagger_2(server):
    def call(*parameters, **arguments):
        root = {"host": server.url.removeprefix("http://"), "schemes": ["http"], "basePath": "/v2"}
        root["definitions"] = {"Pet": {"type": "object", "required": ["name"]}}
        return rpc_module(
            document(method="post", version="2.0", root=root, parameters=[*parameters])
        ).op(**arguments)

    formats = ("multi", "pipes", "ssv", "tsv")
    lists = [STRINGS | {"name": each, "in": "query", "collectionFormat": each} for each in formats]
    pet = parameter("pet", "body", {"$ref": "#/definitions/Pet"}, required=True)
    query = {name: ["a", "b"] for name in ("csv", *formats)}
    await call(
        STRINGS | {"name": "csv", "in": "query"}, *lists, pet, query=query, body={"name": "Rex"}
    )
    tags = STRINGS | {"name": "tags", "in": "formData", "required": True}
    await call(tags, body={"tags": ["a", "b"]})
    await call({"name": "photo", "in": "formData", "type": "file"}, body={"photo": "text"})
    with pytest.raises(ValidationError):
        await call(pet, body={})

    as_json, as_form, as_parts = server.requests
    assert as_json.target == "/v2/things?csv=a,b&multi=a&multi=b&pipes=a%7Cb&ssv=a%20b&tsv=a%09b"
    assert as_json.json() == {"name": "Rex"}
    assert (as_form.headers["Content-Type"], as_form.body) == (FORM, b"tags=a,b")
    assert parts_of(as_parts) == [("photo", "photo", "application/octet-stream", b"text")]


async def test_a_strict_patch_keeps_what_is_absent_and_clears_only_on_request(server):
    field = {"type": ["string", "null"], "default": None}
    schema = {"type": "object", "properties": {"name": field, "bio": field}}
    source = document(
        method="patch", requestBody=body(schema), parameters=[parameter("q", "query", field)]
    )
    wire = {"query": {"q": "x"}, "body": {"name": None, "bio": {"value": None}}}
    await http_toolbox(source, server.url).dispatch(
        "openai-strict", chat_response(("Api_op", json.dumps(wire)))
    )
    assert (server.requests[0].target, server.requests[0].json()) == ("/things?q=x", {"bio": None})


async def test_a_method_is_called_directly_and_validated(server):
    headers = [parameter("X-Tenant", "header", required=True)]
    root = {"servers": [{"url": "{origin}/v1", "variables": {"origin": {"default": server.url}}}]}
    async with rpc_module(document("/a/{id}", root=root, parameters=headers, summary=None)) as api:
        assert await api.op(params={"id": "1"}, headers={"X-Tenant": "a"}) == {"ok": True}
        assert await api["op"](params={"id": "2"}, init={"headers": {"X-Tenant": "b"}}) == {
            "ok": True
        }
        with pytest.raises(ValidationError):
            await api.op(params={"id": "3"})
    assert [(each.target, each.headers["X-Tenant"]) for each in server.requests] == [
        ("/v1/a/1", "a"),
        ("/v1/a/2", "b"),
    ]


async def test_a_document_without_a_server_asks_for_base_url():
    with pytest.raises(ValueError, match="pass base_url"):
        await rpc_module(document(root={"servers": [{"url": "/v1"}]})).op()


async def test_a_placeholder_in_the_query_of_a_path_is_a_parameter(server):
    source = document("/a?v=1&x={id}", parameters=[parameter("id", "path", required=True)])
    await http_tool(source, server.url).execute({"query": {"x": "a&b"}})
    assert server.requests[0].target == "/a?v=1&x=a%26b"


async def test_init_takes_bytes_and_leaves_a_multipart_body_its_boundary(server):
    init = {"headers": {"Content-Type": "application/json", "Authorization": b"Bearer abc"}}
    source = document(method="post", requestBody=body({"type": "object"}, MULTIPART))
    await http_tool(source, server.url, init).execute({"body": {"a": "b"}})
    headers = server.requests[0].headers
    assert (headers.get_content_type(), headers["Authorization"]) == (MULTIPART, "Bearer abc")
