"""Nothing in a document, a request or a response is lost or changed without a word."""

import json
from decimal import Decimal

import httpx2
import pytest

from tests.toolbox.support import (
    STRING,
    body,
    document,
    http_tool,
    http_toolbox,
    parameter,
    parts_of,
    ref,
)
from toolwire import ToolError, ValidationError

FORM, MULTIPART, XML = "application/x-www-form-urlencoded", "multipart/form-data", "application/xml"
EVENTS, LATIN = "text/event-stream", "; charset=iso-8859-1"
OBJECT = {"type": "object", "properties": {"a": STRING}}
NESTED = {"type": "object", "properties": {"a": OBJECT}}


def written(folder, files):
    """The path of the first file."""
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder / next(iter(files))


def post(**node):
    return document(method="post", **node)


@pytest.mark.parametrize(
    "components",
    [
        {"securitySchemes": {"k": {"$ref": "k.json"}}},
        {"securitySchemes": {"$ref": "k.json"}},
        {"$ref": "k.json"},
    ],
)
def test_no_parameter_is_offered_while_a_security_scheme_is_out_of_reach(components):
    source = document(parameters=[parameter("key", "query")], root={"components": components})
    source["paths"]["/{id}"] = {
        "get": {"operationId": "one", "summary": "One", "parameters": [parameter("id", "path")]}
    }
    toolbox = http_toolbox(source)
    assert [tool.name for tool in toolbox] == ["Api_one"]
    assert "security scheme" in toolbox.skipped["Api_op"]
    assert "root=" in toolbox.skipped["Api_op"]


@pytest.mark.parametrize("text", ["", "operationId: a\nsummary: A"])
def test_a_reference_to_what_is_no_path_item(tmp_path, text):
    path = written(
        tmp_path,
        {"api.json": {"openapi": "3.0.0", "paths": {"/a": {"$ref": "p.yaml"}}}, "p.yaml": text},
    )
    assert "no method" in http_toolbox(path, root=tmp_path).skipped["Api_a"]


@pytest.mark.parametrize("name", ["api.json", "api.yaml"])
@pytest.mark.parametrize(
    "text",
    [
        '"paths": {"/a": {"put": OP}, "/a": {"get": OP}}',
        '"paths": {"/a": {"get": OP, "get": OP}}',
        '"paths": {"/b": {"put": OP}}, "paths": {"/a": {"get": OP}}',
    ],
)
def test_a_key_that_is_written_twice(tmp_path, name, text):
    text = '{"openapi": "3.0.0", ' + text.replace("OP", '{"summary": "A"}') + "}"
    toolbox = http_toolbox(
        written(tmp_path, {name: text if name.endswith("json") else f"# YAML\n{text}"})
    )
    assert [tool.name for tool in toolbox] == ["Api_get_a"]
    (reason,) = toolbox.skipped.values()
    assert "more than once" in reason


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ({"swagger": "2.0", "x-ms-paths": document("/a?op=1")["paths"]}, "x-ms-paths"),
        (post(requestBody=body(STRING, FORM)), "only an object"),
        (post(requestBody=body({"type": "array"}, FORM)), "only an object"),
        (post(requestBody=body(STRING | {"format": "binary"}, MULTIPART)), "only an object"),
        (
            document("/users/:id", parameters=[parameter("id", "path", required=True)]),
            "has no {id}",
        ),
        (post(requestBody={"required": True, "schema": OBJECT}), "no content"),
        (
            post(
                requestBody=body(
                    NESTED | {"required": ["a"]}, MULTIPART, encoding={"a": {"contentType": XML}}
                )
            ),
            XML,
        ),
        (
            post(
                parameters=[
                    {
                        "name": "a",
                        "in": "query",
                        "required": True,
                        "content": {XML: {"schema": OBJECT}},
                    }
                ]
            ),
            XML,
        ),
    ],
)
def test_an_operation_that_can_never_work_is_skipped(source, reason):
    assert reason in http_toolbox(source).skipped["Api_op"]


async def test_a_placeholder_that_is_spelt_otherwise_than_its_parameter(server):
    source = document("/{userId}", parameters=[parameter("id", "path", required=True)])
    await http_tool(source, server.url).execute({"params": {"userId": "7"}})
    assert server.requests[-1].target == "/7"


@pytest.mark.parametrize(
    ("node", "argument"),
    [
        ({"requestBody": body(NESTED, MULTIPART, encoding={"a": {"contentType": XML}})}, "body"),
        ({"requestBody": body(NESTED, FORM, encoding={"a": {"contentType": XML}})}, "body"),
        (
            {"parameters": [{"name": "a", "in": "query", "content": {XML: {"schema": OBJECT}}}]},
            "query",
        ),
    ],
)
async def test_an_optional_object_is_not_sent_as_xml(server, node, argument):
    tool = http_tool(post(**node), server.url)
    await tool.execute({argument: {}})
    with pytest.raises(ToolError, match=f"cannot be written as {XML}"):
        await tool.execute({argument: {"a": {"a": "x"}}})


async def test_an_object_takes_json_from_a_list_of_content_types(server):
    source = post(
        requestBody=body(
            NESTED, MULTIPART, encoding={"a": {"contentType": f"{XML}, application/json"}}
        )
    )
    await http_tool(source, server.url).execute({"body": {"a": {"a": "x"}}})
    assert parts_of(server.requests[-1]) == [("a", None, "application/json", b'{"a":"x"}')]


@pytest.mark.parametrize(
    ("media_type", "schema", "value", "content"),
    [
        ("application/json", OBJECT, {"a": "é€"}, rb'{"a":"\u00e9\u20ac"}'),
        ("application/jsonl", {"type": "array"}, ["é"], b'"\\u00e9"\n'),
        (FORM, OBJECT, {"a": "é &"}, b"a=%E9+%26"),
        ("application/sql", STRING, "é", b"\xe9"),
    ],
)
async def test_a_body_is_in_the_charset_of_its_label(server, media_type, schema, value, content):
    await http_tool(post(requestBody=body(schema, media_type + LATIN)), server.url).execute(
        {"body": value}
    )
    assert (server.requests[-1].headers["Content-Type"], server.requests[-1].body) == (
        media_type + LATIN,
        content,
    )


@pytest.mark.parametrize(
    ("outer", "target"), [("pipes", "/things?a=1%2C2%7C3"), ("multi", "/things?a=1%2C2&a=3")]
)
async def test_nested_collection_formats(server, outer, target):
    inner = {"type": "array", "items": {"type": "integer"}}
    nested = {
        "name": "a",
        "in": "query",
        "type": "array",
        "collectionFormat": outer,
        "items": inner,
    }
    await http_tool(document(version="2.0", parameters=[nested]), server.url).execute(
        {"query": {"a": [[1, 2], [3]]}}
    )
    assert server.requests[-1].target == target


async def test_allow_reserved_keeps_what_is_percent_encoded(server):
    source = document(parameters=[parameter("a", "query", allowReserved=True)])
    await http_tool(source, server.url).execute({"query": {"a": "a%2Fb/5%"}})
    assert server.requests[-1].target == "/things?a=a%2Fb/5%25"


async def test_a_broken_response_costs_only_its_own_media_types(server):
    await http_tool(
        document(responses={"202": ref("No"), "200": {"content": {"text/csv": {}}}}), server.url
    ).execute({})
    assert server.requests[-1].headers["Accept"] == "text/csv"


async def result_of(content, media_type, *, framed=True):
    def respond(request):
        headers = {"content-type": media_type} if media_type else {}
        response = httpx2.Response(
            200, headers=headers, content=content, extensions={"http_version": b"HTTP/1.1"}
        )
        if not framed:
            del response.headers["content-length"]
        return response

    async with httpx2.AsyncClient(transport=httpx2.MockTransport(respond)) as client:
        return await http_tool(document(), "http://api.test", client=client).execute({})


@pytest.mark.parametrize(
    ("content", "media_type", "result"),
    [
        (
            b"data: 3.10\n\ndata: 1e999\n\ndata: 12e3\n\ndata:  5\n\n",
            EVENTS,
            ["3.10", "1e999", "12e3", " 5"],
        ),
        (
            b"data: 3.1\n\ndata: 1e-7\n\ndata: 0.00001\n\ndata: [1e999]\n\n",
            EVENTS,
            [3.1, 1e-7, 1e-5, [Decimal("1e999")]],
        ),
        (b"hi", "text/plain; charset=base64", "hi"),
        (b"\xef\xbb\xbfa,b", "text/csv", "a,b"),
        ("a,é".encode("utf-16"), "text/csv", "a,é"),
        (
            b'<?xml version="1.0" encoding="latin1"?>\xe9',
            XML,
            '<?xml version="1.0" encoding="latin1"?>é',
        ),
        (b'{"a": 1}', None, {"a": 1}),
        (b"3.10", None, "3.10"),
        (b"\x89PNG", None, b"\x89PNG"),
    ],
)
async def test_responses(content, media_type, result):
    assert await result_of(content, media_type) == result


@pytest.mark.parametrize(("framed", "result"), [(True, [250, 25]), (False, [250])])
async def test_an_unfinished_event_counts_only_if_the_response_is_known_to_be_whole(framed, result):
    assert await result_of(b"data: 250\n\ndata: 25", EVENTS, framed=framed) == result


def test_json_under_another_name(tmp_path):
    assert (
        http_tool(written(tmp_path, {"api-docs": document(summary="Hi 😀")})).description == "Hi 😀"
    )


def test_a_description_in_a_file(tmp_path, caplog):
    said = {"description": {"$ref": "d.md"}}
    source = post(
        parameters=[parameter("a", "query", **said)], requestBody=body(OBJECT | said), **said
    )
    path = written(tmp_path, {"api.json": source, "d.md": "# Hello: you\n"})
    tool = http_tool(path, root=tmp_path)
    assert tool.description == "Test\n# Hello: you"
    assert json.dumps(tool.parameters).count('"description": "# Hello: you"') == 2
    tool = http_tool(path)
    assert (tool.description, "d.md" in json.dumps(tool.parameters)) == ("Test", False)
    assert caplog.text.count("a description is left out") == 1


@pytest.mark.parametrize("keyword", [{"dependencies": {"a": ["b"]}}, {"$dynamicRef": "#node"}])
def test_a_keyword_that_is_not_enforced_is_said(keyword):
    tool = http_tool(post(requestBody=body(OBJECT | keyword)))
    assert next(iter(keyword)) in tool.parameters["properties"]["body"]["description"]


async def test_additional_items():
    tool = http_tool(
        post(requestBody=body({"type": "array", "items": [STRING], "additionalItems": False}))
    )
    with pytest.raises(ValidationError, match="at most 1 item"):
        await tool.execute({"body": ["a", 1]})


def test_anchors():
    schemas = {"Pet": STRING | {"$anchor": "pet"}}
    source = post(requestBody=body({"$ref": "#pet"}), root={"components": {"schemas": schemas}})
    assert http_tool(source).parameters["properties"]["body"] == STRING
    schemas["Other"] = {"$anchor": "pet"}
    assert "more than one" in http_toolbox(source).skipped["Api_op"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("api.json", "string"), ("../api.json", "integer"), ("https://api.test/api.json", "integer")],
)
def test_self_is_compared_from_the_file_that_holds_the_reference(tmp_path, name, kind):
    root = {"$self": "https://api.test/api.json", "x-q": {"type": "integer"}}
    source = post(version="3.2.0", requestBody=body({"$ref": "s/p.json"}), root=root)
    path = written(
        tmp_path,
        {"api.json": source, "s/p.json": {"$ref": f"{name}#/x-q"}, "s/api.json": {"x-q": STRING}},
    )
    assert http_tool(path, root=tmp_path).parameters["properties"]["body"] == {"type": kind}
