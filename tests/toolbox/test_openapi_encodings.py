"""The encodings that the specifications define, and what OpenAPI 3.2 adds."""

import httpx2
import pytest

from tests.toolbox.support import (
    STRING,
    STRINGS,
    body,
    document,
    http_tool,
    http_toolbox,
    mime_parts,
    parameter,
    parts_of,
    ref,
)
from toolwire import ToolError, ValidationError, Validator

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
PNG_URL, PNG = "data:image/png;base64,iVBO/w==", b"\x89PN\xff"
OBJECT = {"type": "object"}


def fields(media_type, schema, **encoding):
    return body(
        {"type": "object", "properties": {"v": schema}}, media_type, encoding={"v": encoding}
    )


async def sent(server, value, request_body, version="3.1.0"):
    await http_tool(
        document(method="post", version=version, requestBody=request_body), server.url
    ).execute({"body": value})
    return server.requests[-1]


@pytest.mark.parametrize(
    ("version", "encoding", "value", "content"),
    [
        ("3.1.0", {"contentType": "application/json"}, "a b", "v=%22a+b%22"),
        ("3.1.0", {"contentType": "application/json"}, [1, 2], "v=%5B1%2C2%5D"),
        ("3.2.0", {"contentType": "application/json"}, ["a", 2], "v=%22a%22&v=2"),
        ("3.1.0", {"contentType": "application/json", "explode": False}, ["a", "b"], "v=a,b"),
        ("3.1.0", {"allowReserved": True}, "a/b&c", "v=a/b%26c"),
        ("3.1.0", {}, [{"a": 1}, None, [1]], "v=%7B%22a%22%3A1%7D&v=%5B1%5D"),
    ],
)
async def test_form_fields(server, version, encoding, value, content):
    assert (
        await sent(server, {"v": value}, fields(FORM, {}, **encoding), version)
    ).body.decode() == content


@pytest.mark.parametrize(
    ("version", "schema", "encoding", "value", "parts"),
    [
        ("3.1.0", STRINGS, {"explode": False}, ["a é", "b"], [("v", None, None, "a é,b".encode())]),
        ("3.1.0", OBJECT, {"style": "deepObject"}, {'a"\n': 1}, [("v[a%22%0A]", None, None, b"1")]),
        (
            "3.0.3",
            STRINGS,
            {"explode": False},
            ["a", "b"],
            [("v", None, None, b"a"), ("v", None, None, b"b")],
        ),
        (
            "3.1.0",
            STRING,
            {"contentType": "application/json"},
            "a",
            [("v", None, "application/json", b'"a"')],
        ),
        (
            "3.1.0",
            STRING,
            {"contentType": "application/json"},
            "[1]",
            [("v", None, "application/json", b"[1]")],
        ),
        ("3.1.0", {}, {}, PNG_URL, [("v", "v.png", "image/png", PNG)]),
        (
            "3.1.0",
            {"type": "array", "items": {}},
            {},
            [PNG_URL],
            [("v", "v.png", "image/png", PNG)],
        ),
        (
            "3.0.3",
            {"title": "Logo"},
            {"contentType": "image/svg+xml"},
            "<svg/>",
            [("v", "v", "image/svg+xml", b"<svg/>")],
        ),
        ("3.0.3", {}, {}, "a", [("v", None, None, b"a")]),
        ("3.1.0", {}, {}, {"a": 1}, [("v", None, "application/json", b'{"a":1}')]),
    ],
)
async def test_multipart_fields(server, version, schema, encoding, value, parts):
    assert (
        parts_of(await sent(server, {"v": value}, fields(MULTIPART, schema, **encoding), version))
        == parts
    )


@pytest.mark.parametrize(
    ("encoding", "content"), [("base64", "iVBO/w=="), ("base64url", "iVBO_w==")]
)
async def test_a_file_is_sent_in_its_content_encoding(server, encoding, content):
    schema = STRING | {"contentMediaType": "image/png", "contentEncoding": encoding}
    for value in (PNG_URL, content):
        (part,) = mime_parts(await sent(server, {"v": value}, fields(MULTIPART, schema)))
        assert part.get_payload() == content
        assert (
            await sent(server, value, body(STRING | {"contentEncoding": encoding}, "image/png"))
        ).body == content.encode()


async def test_the_required_headers_of_a_part(server):
    headers = {
        "Content-ID": {"required": True, "schema": {"const": "<logo>"}},
        "X-Optional": {"schema": STRING},
    }
    (part,) = mime_parts(
        await sent(server, {"v": "a"}, fields("multipart/related", STRING, headers=headers))
    )
    assert (part["Content-ID"], part["X-Optional"]) == ("<logo>", None)


async def test_a_text_body_is_sent_in_its_character_set(server):
    request_body = body(STRING, "text/plain; charset=ISO-8859-1")
    assert (await sent(server, "é", request_body)).body == b"\xe9"
    with pytest.raises(ToolError, match="iso-8859-1"):
        await sent(server, "猫", request_body)


@pytest.mark.parametrize(
    ("collection", "text"), [(None, "a,b"), ("pipes", "a|b"), ("ssv", "a b"), ("tsv", "a\tb")]
)
async def test_collection_formats_in_headers_and_parts(server, collection, text):
    declared = [
        STRINGS | {"name": "v", "in": place, "collectionFormat": collection}
        for place in ("header", "formData")
    ]
    source = document(method="post", version="2.0", consumes=[MULTIPART], parameters=declared)
    await http_tool(source, server.url).execute(
        {"headers": {"v": ["a", "b"]}, "body": {"v": ["a", "b"]}}
    )
    assert (server.requests[0].headers["v"], parts_of(server.requests[0])) == (
        text,
        [("v", None, None, text.encode())],
    )


@pytest.mark.parametrize(
    ("media_type", "content"),
    [
        ("application/jsonl", '{"data":"a\\nb"}\n{"event":"end","data":"","retry":5}\n'),
        ("application/json-seq", '\x1e{"data":"a\\nb"}\n\x1e{"event":"end","data":"","retry":5}\n'),
        ("text/event-stream", "data: a\ndata: b\n\nevent: end\ndata: \nretry: 5\n\n"),
    ],
)
@pytest.mark.parametrize(
    "media", [{"itemSchema": OBJECT}, {"schema": {"type": "array", "items": OBJECT}}]
)
async def test_sequences(server, media_type, media, content):
    request_body = {"content": {media_type: media}}
    request = await sent(
        server, [{"data": "a\nb"}, {"event": "end", "data": "", "retry": 5}], request_body, "3.2.0"
    )
    assert (request.headers["Content-Type"], request.body.decode()) == (media_type, content)
    with pytest.raises(ValidationError):
        await sent(server, [1], request_body, "3.2.0")


async def test_an_event_name_cannot_start_another_event(server):
    with pytest.raises(ToolError, match="one line"):
        await sent(
            server,
            [{"event": "a\n\ndata: b"}],
            {"content": {"text/event-stream": {"itemSchema": OBJECT}}},
        )


async def test_parts_by_position(server):
    schema = {"type": "array", "prefixItems": [OBJECT], "items": {}}
    encodings = {
        "prefixEncoding": [{"contentType": "application/ld+json"}],
        "itemEncoding": {"contentType": "image/*"},
    }
    request = await sent(
        server, [{"a": 1}, PNG_URL, PNG_URL], body(schema, "multipart/mixed", **encodings), "3.2.0"
    )
    assert request.headers.get_content_type() == "multipart/mixed"
    assert [part[2:] for part in parts_of(request)] == [
        ("application/ld+json", b'{"a":1}'),
        *[("image/png", PNG)] * 2,
    ]


async def test_the_methods_and_references_of_3_2():
    node = {
        "summary": "Test",
        "requestBody": {"content": {"application/json": {"$ref": "#/components/mediaTypes/M"}}},
    }
    source = {
        "openapi": "3.2.0",
        "$self": "https://shop.test/v1/api",
        "paths": {"/a": {"query": node, "additionalOperations": {"COPY": node, "Link": node}}},
        "components": {
            "mediaTypes": {"M": {"schema": {"$ref": "api#/components/schemas/S"}}},
            "schemas": {"S": STRING},
        },
    }
    echo = httpx2.MockTransport(
        lambda request: httpx2.Response(200, text=f"{request.method} {request.content.decode()}")
    )
    toolbox = http_toolbox(source, "http://127.0.0.1:9", client=httpx2.AsyncClient(transport=echo))
    assert [await tool.execute({"body": "x"}) for tool in toolbox] == [
        'QUERY "x"',
        'COPY "x"',
        'Link "x"',
    ]
    with pytest.raises(ValidationError):
        await toolbox["Api_copy_a"].execute({"body": 1})


def query_string(media_type, schema):
    return {"name": "q", "in": "querystring", "content": {media_type: {"schema": schema}}}


@pytest.mark.parametrize(
    ("media_type", "value", "query"),
    [
        (FORM, {"a": "x y", "b": [1, 2], "key": "mine"}, "a=x%20y&b=1&b=2"),
        ("application/json", {"a": "&"}, "%7B%22a%22%3A%22%26%22%7D"),
        ("text/plain", "key=mine#", "key%3Dmine%23"),
    ],
)
async def test_a_whole_query_string(server, media_type, value, query):
    source = document(version="3.2.0", parameters=[query_string(media_type, {})])
    await http_tool(source, server.url, {"query": {"key": "k"}}).execute({"query": value})
    assert server.requests[0].target == f"/things?{query}&key=k"


def test_a_key_in_a_query_string_is_no_argument():
    root = {
        "components": {"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "key"}}}
    }
    schema = {"properties": {"key": STRING, "word": STRING}, "required": ["key"]}
    tool = http_tool(document(version="3.2.0", root=root, parameters=[query_string(FORM, schema)]))
    assert tool.parameters["properties"]["query"] == {
        "properties": {"word": STRING},
        "required": [],
    }


async def test_a_path_may_allow_reserved_characters_but_no_slash(server):
    source = document(
        "/{v}", version="3.2.0", parameters=[parameter("v", "path", allowReserved=True)]
    )
    await http_tool(source, server.url).execute({"params": {"v": "a:b@c/d?"}})
    assert server.requests[0].target == "/a:b@c%2Fd%3F"


def test_the_default_of_a_discriminator_takes_every_other_tag():
    schemas = {
        name: {"properties": {"kind": STRING}, "required": [name]} for name in ("Cat", "Other")
    }
    discriminator = {
        "propertyName": "kind",
        "mapping": {"cat": "Cat", "other": "Other"},
        "defaultMapping": "Other",
    }
    request_body = body({"oneOf": [ref("Cat"), ref("Other")], "discriminator": discriminator})
    tool = http_tool(
        document(
            version="3.2.0", root={"components": {"schemas": schemas}}, requestBody=request_body
        )
    )
    accepted = [
        Validator(tool.parameters).is_valid({"body": {"kind": "fish", name: 1}}) for name in schemas
    ]
    assert accepted == [False, True]


def operation(**node):
    return {"post": {"summary": "Test", **node}}


@pytest.mark.parametrize(
    ("path_item", "reason"),
    [
        ({"GET": {"summary": "Test"}}, "'GET' is not a method"),
        ({"additionalOperations": {"NO SPACE": {"summary": "Test"}}}, "cannot be sent"),
        (operation(parameters=[parameter("v", "body")]), "is in 'body'"),
        (operation(parameters=[parameter("v", "query", style="semicolons")]), "style 'semicolons'"),
        (
            operation(parameters=[parameter("v", "query"), query_string(FORM, OBJECT)]),
            "the only one",
        ),
        (
            operation(requestBody=fields(MULTIPART, STRINGS, itemEncoding={})),
            "inside another encoding",
        ),
        (
            operation(requestBody=fields(MULTIPART, STRING, headers={"X-Id": {"required": True}})),
            "header 'X-Id'",
        ),
        (operation(requestBody=body(STRINGS, MULTIPART)), "need names"),
        (operation(requestBody={"content": {"text/csv": {"itemSchema": STRING}}}), "text/csv"),
    ],
)
def test_what_is_not_supported_is_skipped_with_its_reason(path_item, reason):
    toolbox = http_toolbox({"openapi": "3.2.0", "paths": {"/a": path_item}})
    assert (len(toolbox), [reason in each for each in toolbox.skipped.values()]) == (0, [True])
