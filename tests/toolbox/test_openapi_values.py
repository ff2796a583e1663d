"""A value reaches the server, and the model, as it was meant; or else the call fails."""

import json
from decimal import Decimal

import pytest

from tests.loopback import Reply, serve
from tests.toolbox.support import (
    STRING,
    STRINGS,
    body,
    chat_response,
    document,
    http_tool,
    http_toolbox,
    parameter,
)
from toolwire import ToolError, create_llm_tools, pick, rpc_module

LONG = "1.000000000000000001"
NUMBER = {"type": "number"}
FORM = "application/x-www-form-urlencoded"


def object_of(**properties):
    return {"type": "object", "properties": properties}


PAYMENT = document(
    "/pay/{share}",
    "post",
    parameters=[
        parameter("share", "path", NUMBER),
        parameter("fee", "query", NUMBER),
        parameter("x-rate", "header", NUMBER),
    ],
    requestBody=body(object_of(amounts={"type": "array", "items": NUMBER})),
)
PAYMENT_CALL = """{"params": {"share": N}, "query": {"fee": N}, "headers": {"x-rate": N},
    "body": {"amounts": [1.0, N, 0.1]}}""".replace("N", LONG)


@pytest.mark.parametrize("way", ["execute", "reply", "direct", "openai", "openai-strict"])
async def test_a_number_is_sent_with_all_its_digits(server, way):
    toolbox = http_toolbox(PAYMENT, server.url)
    if way == "direct":
        await rpc_module(PAYMENT, server.url).op(**json.loads(PAYMENT_CALL, parse_float=Decimal))
    elif way.startswith("openai"):
        await toolbox.dispatch(way, chat_response(("Api_op", PAYMENT_CALL)))
    else:
        await getattr(toolbox["Api_op"], way)(PAYMENT_CALL.encode())
    (request,) = server.requests
    assert request.target == f"/pay/{LONG}?fee={LONG}"
    assert request.headers["x-rate"] == LONG
    assert request.body.decode() == f'{{"amounts":[1.0,{LONG},0.1]}}'


async def test_a_long_number_in_a_part_that_the_dialect_rewrote_is_refused(server):
    prices = {"type": "object", "additionalProperties": NUMBER}
    toolbox = http_toolbox(document(method="post", requestBody=body(prices)), server.url)
    wire = json.dumps(toolbox["Api_op"].spec("openai-strict").encode({"body": {"pen": 1.5}}))
    call = chat_response(("Api_op", wire.replace("1.5", LONG)))
    (message,) = await toolbox.dispatch("openai-strict", call)
    assert "would be rounded" in message["content"]
    assert server.requests == []


@pytest.mark.parametrize(
    ("media_type", "frame"),
    [
        ("application/json", "[{}]"),
        ("application/jsonl", "{}\n"),
        ("text/event-stream", "data: {}\n\n"),
    ],
)
async def test_a_number_is_read_with_all_its_digits(media_type, frame):
    content = frame.format(f"[{LONG}, 1e999, 1e-999, 0.1, 2.50, 1E2]").encode()
    with serve(lambda request: Reply(content, headers={"Content-Type": media_type})) as server:
        tool = http_tool(document(), server.url)
        (numbers,) = await tool.execute({})
        assert LONG in (await tool.reply({})).text
    assert numbers == [Decimal(LONG), Decimal("1e999"), Decimal("1e-999"), 0.1, 2.5, 100]
    assert [type(number) for number in numbers[3:]] == [float] * 3


def tool_among(server, own, *others):
    """The tool of `DELETE own`. The other operations are left out."""
    paths = {own: {"delete": {"operationId": "own", "summary": "Delete"}}}
    for method, path in map(str.split, others):
        paths.setdefault(path, {})[method] = {}
    module = rpc_module({"openapi": "3.1.0", "paths": paths}, server.url)
    return create_llm_tools({"Api": pick(module, ["own"])})["Api_own"]


@pytest.mark.parametrize(
    ("own", "other", "value"),
    [
        ("/users/{v}", "/users/all", "all"),
        ("/users/{v}", "/users/all/", "ALL"),
        ("/users/{v}", "/users/all", "/all/"),
        ("/users/{v}", "/users/all", "all.json"),
        ("/users/{v}", "/users/all#variant", "all"),
        ("/users/{v}", "/users/{id}/keys", "ada/keys"),
        ("/users/{v}/keys", "/users/me/{kind}", "me"),
        ("/jobs/{v}", "/jobs/{id}:purge", "7:purge"),
        ("/{v}/old", "/[é]/old", "[é]"),
    ],
)
async def test_a_path_value_cannot_name_another_operation(server, own, other, value):
    tool = tool_among(server, own, f"delete {other}")
    with pytest.raises(ToolError, match="another operation"):
        await tool.execute({"params": {"v": value}})
    await tool.execute({"params": {"v": "allison"}})
    assert [request.target for request in server.requests] == [own.format(v="allison")]


@pytest.mark.parametrize(
    "other", ["get /users/all/1", "delete /users/{name}/{id}", "delete /{kind}/{name}/1"]
)
async def test_another_method_or_a_more_general_path_is_no_rival(server, other):
    await tool_among(server, "/users/{v}/1", other).execute({"params": {"v": "all"}})
    assert server.requests[0].target == "/users/all/1"


NULLABLE = {"type": ["string", "null"]}


@pytest.mark.parametrize("where", ["query", FORM, "multipart/form-data"])
@pytest.mark.parametrize(
    ("schema", "value", "is_sent"),
    [
        (STRINGS, [], False),
        (STRINGS | {"default": ["a"]}, [], False),
        (STRINGS | {"default": []}, [], True),
        (NULLABLE, None, True),
        (NULLABLE | {"default": "a"}, None, False),
    ],
)
async def test_what_cannot_be_written_is_left_out_only_if_that_says_the_same(
    server, where, schema, value, is_sent
):
    if where == "query":
        source = document(method="delete", parameters=[parameter("ids", "query", schema)])
    else:
        source = document(method="post", requestBody=body(object_of(ids=schema), where))
    group = "query" if where == "query" else "body"
    reply = await http_tool(source, server.url).reply({group: {"ids": value}})
    assert len(server.requests) == is_sent
    assert (f"{group}.ids: " in reply.text) != is_sent


async def test_a_form_cannot_clear_a_field_in_a_patch(server):
    source = document(method="patch", requestBody=body(object_of(bio=NULLABLE), FORM))
    with pytest.raises(ToolError, match="null cannot be sent"):
        await http_tool(source, server.url).execute({"body": {"bio": None}})


async def test_plain_text_is_not_sent_as_base64(server):
    schema = STRING | {"contentMediaType": "image/png", "contentEncoding": "base64"}
    tool = http_tool(document(method="put", requestBody=body(schema, "image/png")), server.url)
    with pytest.raises(ToolError, match="expected base64"):
        await tool.execute({"body": "Hello, world"})


def test_a_tool_has_the_tags_of_its_operation():
    assert http_tool(document(tags=["billing", "admin"])).tags == {"billing", "admin"}
    assert http_tool(document(tags=7)).tags == set()
