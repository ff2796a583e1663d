"""`toolwire serve` as a process, with the official MCP client on the other end."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
import yaml
from mcp import Client, MCPError, StdioServerParameters

from tests.cli.samples import SAVED_AS, assert_bad_input, resave, write_json
from tests.loopback import serve
from toolwire._cli.backend import load_backend

PETS = """\
openapi: 3.0.3
info: {title: Pets, version: "1"}

paths:
  /pets/{id}:
    get:
      operationId: getPet
      description: |
        Hämta ett djur
        by its id.
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses: {"200": {description: A pet}}
"""
SHOP = '''
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request

from toolwire import create_llm_tools, operation

print("noise on standard output")


@operation
def double(number: int) -> int:
    """Double a number."""
    return 2 * number


@asynccontextmanager
async def lifespan(app):
    app.state.stock = 12
    yield


toolbox = create_llm_tools({"Maths": {"double": double}})
app = FastAPI(lifespan=lifespan)


@app.get("/stock", operation_id="stock", summary="Count the stock")
def stock(request: Request):
    return {"stock": request.app.state.stock, "user": request.headers["x-user"]}
'''


@pytest.fixture(autouse=True)
def sources(scratch_directory):
    Path("pets.yaml").write_text(PETS, encoding="utf-8")
    Path("shop.py").write_text(SHOP)


@pytest.fixture
def api():
    with serve(lambda request: {"name": "Rex"}) as server:
        yield server


def over_stdio(*arguments):
    command = ["-P", "-m", "toolwire", "serve", *arguments]
    return Client(StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ)))


@asynccontextmanager
async def over_http(*arguments, stdin):
    command = [sys.executable, "-m", "toolwire", "serve", *arguments, "--http", "--port", "0"]
    with subprocess.Popen(command, stdin=stdin, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            port = int(url.removeprefix("http://127.0.0.1:").removesuffix("/mcp"))
            while process.poll() is None:
                with (
                    suppress(ConnectionRefusedError),
                    socket.create_connection(("127.0.0.1", port)),
                ):
                    break
                await asyncio.sleep(0.05)
            async with Client(url) as client:
                yield client
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 0)


async def assert_serves_pets(client, api):
    (tool,) = (await client.list_tools()).tools
    bad = await client.call_tool(tool.name, {"params": {"id": "../admin"}})
    good = await client.call_tool(tool.name, {"params": {"id": 7}})
    assert (tool.name, bad.is_error, good.structured_content) == (
        "api_getPet",
        True,
        {"name": "Rex"},
    )
    assert "t0k:en" not in tool.model_dump_json()
    assert [(each.target, each.headers["Authorization"]) for each in api.requests] == [
        ("/pets/7", "Bearer t0k:en")
    ]


async def test_a_document_over_stdio(api):
    saved = resave("pets.yaml", lambda content: SAVED_AS["bom"](SAVED_AS["crlf"](content)))
    async with over_stdio(
        saved, "--base-url", api.url, "--header", "Authorization: Bearer t0k:en"
    ) as client:
        await assert_serves_pets(client, api)


async def test_a_piped_document_over_http(api):
    with open("pets.yaml") as document:
        async with over_http(
            "-", "--base-url", api.url, "-H", "Authorization:Bearer t0k:en", stdin=document
        ) as client:
            await assert_serves_pets(client, api)


async def test_a_split_document_with_undescribed_operations(api):
    Path("api").mkdir()
    write_json(
        "api/main.json", {"openapi": "3.1.0", "paths": {"/pets": {"get": {"$ref": "list.yaml"}}}}
    )
    Path("api/list.yaml").write_text("operationId: listPets")
    async with over_stdio(
        "api/main.json", "--base-url", api.url, "--root", ".", "--include-undescribed"
    ) as client:
        (tool,) = (await client.list_tools()).tools
    assert (tool.name, tool.description) == ("api_listPets", "listPets: GET /pets")


async def test_a_toolbox():
    async with over_stdio("shop:toolbox") as client:
        assert (await client.call_tool("Maths_double", {"number": 21})).content[0].text == "42"


async def test_an_app_with_its_lifespan():
    async with over_stdio("shop:app", "--header", "X-User: ada") as client:
        assert (await client.call_tool("api_stock", {})).structured_content == {
            "stock": 12,
            "user": "ada",
        }


@pytest.mark.parametrize("variant", SAVED_AS)
@pytest.mark.parametrize("name", ["pets.yaml", "pets.json"])
def test_files_as_people_save_them(api, name, variant):
    write_json("pets.json", yaml.safe_load(PETS))
    clean, _ = load_backend("pets.yaml", api.url, {})
    saved, _ = load_backend(resave(name, SAVED_AS[variant]), api.url, {})
    assert saved.specs("mcp") == clean.specs("mcp")
    assert saved["api_getPet"].description.startswith("Hämta ett djur\nby")


def test_bad_input(toolwire, api):
    base_url = ["--base-url", api.url]
    Path("shop.py").write_text(SHOP.replace("print", "str"))
    Path("tabs.yaml").write_text("openapi: 3.0.3\npaths:\n\t/a: {}\n")
    write_json("empty.json", {"openapi": "3.1.0", "paths": {}})

    assert_bad_input(toolwire("serve", "pets.yaml"), "pets.yaml", "--base-url")
    assert_bad_input(toolwire("serve", "pets.yaml", "--base-url", "pets"), "http://")
    assert_bad_input(
        toolwire("serve", "tabs.yaml", *base_url), "tabs.yaml: not valid YAML", "line 3"
    )
    assert_bad_input(toolwire("serve", "empty.json", *base_url), "empty.json", "no operation")
    assert_bad_input(
        toolwire("serve", "-", "--http", *base_url, stdin=json.dumps([1])),
        "<stdin>",
        "not an OpenAPI",
    )
    assert_bad_input(
        toolwire("serve", "shop:double"), "shop:double", "expected a toolbox or a FastAPI app"
    )
    assert_bad_input(toolwire("serve", "shop:toolbox", *base_url), "shop:toolbox", "--base-url")
    assert_bad_input(toolwire("serve", "shop:app", *base_url), "shop:app", "--base-url")
    assert_bad_input(
        toolwire("serve", "shop:toolbox", "--http", "--port", str(api.server_port)), "in use"
    )
    assert_bad_input(toolwire("serve", "shop:app", "--root", "."), "shop:app", "--root")
    assert_bad_input(
        toolwire("serve", "shop:toolbox", "--include-undescribed"),
        "shop:toolbox",
        "--include-undescribed",
    )
    assert toolwire("serve", "pets.yaml", *base_url, "--root", "pets.yaml").exit_code == 2
    assert toolwire("serve", "-").exit_code == 2


@pytest.mark.parametrize("header", ["s3cret", "Name: s3cret\r\nOther: 1", "Two words: s3cret"])
def test_a_bad_header_is_refused_without_being_shown(toolwire, header):
    result = toolwire("serve", "pets.yaml", "--header", header)
    assert result.exit_code == 2
    assert "--header" in result.stderr
    assert "s3cret" not in result.stderr


def test_a_missing_extra_gives_the_install_command(toolwire, api, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    monkeypatch.delitem(sys.modules, "toolwire.integrations.mcp", raising=False)
    assert_bad_input(toolwire("serve", "pets.yaml", "--base-url", api.url), 'pip install ".[mcp]"')


@pytest.mark.parametrize(
    ("statement", "code", "said"),
    [('print("starting")', 0, "starting"), ("1 / 0", 2, "failed to start")],
)
def test_a_lifespan_leaves_standard_output_to_the_protocol(statement, code, said):
    Path("shop.py").write_text(SHOP.replace("app.state.stock = 12", statement))
    command = [sys.executable, "-m", "toolwire", "serve", "shop:app"]
    result = subprocess.run(command, input="", capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (code, "")
    assert said in result.stderr


def test_another_host_than_loopback_needs_a_token(toolwire, api, monkeypatch):
    monkeypatch.delenv("TOOLWIRE_TOKEN", raising=False)
    result = toolwire("serve", "pets.yaml", "--base-url", api.url, "--http", "--host", "0.0.0.0")
    assert_bad_input(result, "--token", "TOOLWIRE_TOKEN")


async def test_a_client_without_the_token_is_refused(api):
    arguments = ["pets.yaml", "--base-url", api.url, "--token", "s3cret"]
    with pytest.raises(ExceptionGroup) as caught:
        async with over_http(*arguments, stdin=subprocess.DEVNULL):
            pass
    assert caught.group_contains(MCPError)
