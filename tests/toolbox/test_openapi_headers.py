"""Headers with characters beyond ASCII."""

import json

import pytest
from fastapi import Cookie, FastAPI, Header, HTTPException
from fastapi.responses import RedirectResponse

from tests.toolbox.support import STRING, document, http_tool, parameter
from toolwire import ToolError, app_module

app = FastAPI()


@app.get("/echo")
def echo(x_name: str = Header(), city: str | None = Cookie(None)):
    return [x_name, city]


@app.get("/moved")
def moved(x_name: str = Header()):
    return RedirectResponse("/echo")


@app.get("/refuse")
def refuse(x_name: str = Header(), x_own: str = Header()):
    raise HTTPException(403, f"{x_name} {x_own}")


@pytest.mark.parametrize("route", ["echo", "moved"])
@pytest.mark.parametrize("name", ["Ada", "José", "JosÃ©"])
async def test_an_app_reads_a_header_as_it_was_given(route, name):
    call = getattr(app_module(app), route)
    assert await call(headers={"x-name": name}, init={"cookies": {"city": "Málaga"}}) == [
        name,
        "Málaga",
    ]
    assert await call(init={"headers": {"x-name": name}}) == [name, None]


async def test_what_an_app_would_misread_is_refused():
    with pytest.raises(ToolError, match=r"headers\.x-name: .* latin-1"):
        await app_module(app).echo(headers={"x-name": "Łukasz"})
    for group in "headers", "cookies":
        with pytest.raises(ValueError, match="init: own") as raised:
            await app_module(app).echo(headers={"x-name": "Ada"}, init={group: {"own": "Łukasz"}})
        assert "ukasz" not in repr(raised.value)


async def test_an_echoed_credential_is_still_redacted():
    with pytest.raises(ToolError, match=r"José \[redacted\]"):
        await app_module(app).refuse(
            headers={"x-name": "José"}, init={"headers": {"x-own": "sÃ©same"}}
        )


async def test_another_server_gets_ascii_or_the_bytes_that_init_gives(server):
    as_json = {
        "name": "x-json",
        "in": "header",
        "content": {"application/json": {"schema": STRING}},
    }
    source = document(parameters=[parameter("x-name", "header"), as_json])
    with pytest.raises(ToolError, match=r"headers\.x-name: .* ascii"):
        await http_tool(source, server.url).execute({"headers": {"x-name": "José"}})
    with pytest.raises(ValueError, match="give the bytes"):
        await http_tool(source, server.url, {"headers": {"x-name": "José"}}).execute({})

    tool = http_tool(source, server.url, {"headers": {"x-name": "Łukasz".encode()}})
    await tool.execute({"headers": {"x-json": "Łukasz"}})
    (request,) = server.requests
    assert request.headers["x-name"].encode("latin-1").decode() == "Łukasz"
    assert json.loads(request.headers["x-json"]) == "Łukasz"
