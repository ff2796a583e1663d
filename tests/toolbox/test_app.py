"""A FastAPI app, called in process."""

import asyncio
import json
import socket
from collections.abc import Iterable
from contextlib import asynccontextmanager
from datetime import datetime, time
from typing import Annotated

import pytest
from fastapi import APIRouter, Depends, FastAPI, Form, Header, HTTPException, Request, UploadFile
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel, Field

from tests.toolbox.support import chat_response
from toolwire import Sensitive, Serial, ToolError, ValidationError, app_module, create_llm_tools


class User(BaseModel):
    id: Annotated[int, Serial] = 0
    name: str
    password_hash: Annotated[str, Sensitive] = Field("", alias="passwordHash")


class Login(BaseModel):
    password: Annotated[str, Sensitive]


@asynccontextmanager
async def lifespan(app):
    yield {"database": "open"}


def authenticate(authorization: Annotated[str, Header()] = ""):
    if authorization != "Bearer token":
        raise HTTPException(401, "Who are you?")


app = FastAPI(lifespan=lifespan, debug=True)
users = APIRouter(prefix="/users", dependencies=[Depends(authenticate)])


@app.middleware("http")
async def stamp(request, call_next):
    request.state.stamped = True
    return await call_next(request)


@users.post("")
def create_users(batch: list[User], role: Annotated[str, Sensitive] = "user") -> list[User]:
    """Add several users."""
    return [User(id=1, name=f"{user.name} ({role})", passwordHash="hunter2") for user in batch]


@users.get(
    "/{name}",
    operation_id="getUser",
    response_model=User,
    openapi_extra={"x-tool-description": "One user"},
)
def get_user(name: str):
    return {"name": name, "passwordHash": "hunter2"}


@users.get("/{name}/keys", openapi_extra={"x-tool-disable": True})
def keys(name: str):
    pytest.fail("a path value reached another route")


app.include_router(users)


@app.get("/state")
async def state(request: Request):
    await asyncio.sleep(0)
    return [request.state.user, request.state.meta["user"], request.state.stamped]


@app.get("/database")
def database(request: Request):
    return request.state.database


@app.get("/files/{path:path}")
def read_file(path: str):
    return path


@app.post("/upload")
async def upload(file: UploadFile, title: Annotated[str, Form()]):
    return [title, (await file.read()).decode()]


@app.post("/login")
def login(credentials: Login): ...


@app.get("/crash")
def crash():
    raise RuntimeError("password=hunter2")


@app.get("/internal", include_in_schema=False)
def internal(): ...


@pytest.fixture
def toolbox():
    return create_llm_tools(
        {"App": (app_module(app), {"init": {"headers": {"Authorization": "Bearer token"}}})}
    )


def test_routes_are_named_by_operation_id_or_function(toolbox):
    names = ["create_users", "getUser", "state", "database", "read_file", "upload", "crash"]
    assert [tool.name for tool in toolbox] == [f"App_{name}" for name in names]
    assert toolbox["App_create_users"].description == "Create Users\nAdd several users."
    assert toolbox["App_getUser"].description == "One user"
    assert app.openapi_schema is None


async def test_dependencies_run_and_no_socket_is_opened(toolbox, monkeypatch):
    monkeypatch.setattr(
        socket, "socket", lambda *args, **kwargs: pytest.fail("a socket was opened")
    )
    assert await toolbox["App_getUser"].execute({"params": {"name": "a b?"}}) == {
        "id": 0,
        "name": "a b?",
    }
    with pytest.raises(ToolError, match=r"HTTP 401.*Who are you"):
        await app_module(app).getUser(params={"name": "ada"})


async def test_a_thousand_concurrent_requests_keep_their_own_state_through_middleware(toolbox):
    results = await asyncio.gather(
        *(toolbox["App_state"].execute({}, {"user": user}) for user in range(1000))
    )
    assert results == [[user, user, True] for user in range(1000)]


async def test_tagged_fields_are_hidden_in_both_directions(toolbox):
    tool = toolbox["App_create_users"]
    assert not any(name in json.dumps(tool.parameters) for name in ('"id"', "password", "role"))
    assert await tool.execute({"body": [{"name": "Ada"}]}) == [{"id": 1, "name": "Ada (user)"}]
    for hidden in ("id", "passwordHash"):
        with pytest.raises(ValidationError):
            await tool.execute({"body": [{"name": "Ada", hidden: "1"}]})
    assert "'password' has no default" in toolbox.skipped["App_login"]


async def test_an_exception_goes_to_on_error_and_not_to_the_model():
    errors = []
    toolbox = create_llm_tools(
        {"App": app_module(app)}, on_error=lambda tool, error: errors.append(str(error))
    )
    (message,) = await toolbox.dispatch("openai", chat_response(("App_crash", "")))
    assert (message["content"], errors) == ("Error: The tool failed.", ["password=hunter2"])


async def test_a_path_value_cannot_reach_another_route(toolbox):
    assert await toolbox["App_read_file"].execute({"params": {"path": "a/b"}}) == "a/b"
    with pytest.raises(ToolError, match='cannot hold "/"'):
        await toolbox["App_getUser"].execute({"params": {"name": "ada/keys"}})
    with pytest.raises(ToolError, match="segment"):
        await toolbox["App_read_file"].execute({"params": {"path": "a/../../b"}})


def test_forms_and_uploads(toolbox):
    assert toolbox["App_upload"].execute_sync({"body": {"title": "é", "file": "a\nb"}}) == [
        "é",
        "a\nb",
    ]


def test_a_default_body_shows_no_hidden_value():
    app, default = FastAPI(), User(name="Ada", passwordHash="hunter2")

    @app.post("/users")
    def create(user: User = default): ...

    (tool,) = create_llm_tools({"App": app_module(app)})
    assert list(tool.parameters["properties"]["body"]["properties"]) == ["name"]
    assert "hunter2" not in json.dumps(tool.parameters)


def test_a_time_needs_no_offset():
    app = FastAPI()

    @app.get("/slots")
    def slots(after: datetime, until: time):
        return [after, until]

    (tool,) = create_llm_tools({"App": app_module(app)})
    for after in ("2030-01-01T09:30:00", "2030-01-01T09:30:00+01:00"):
        assert tool.execute_sync({"query": {"after": after, "until": "17:00"}}) == [
            after,
            "17:00:00",
        ]
    with pytest.raises(ValidationError):
        tool.execute_sync({"query": {"after": "tomorrow", "until": "17:00"}})


def test_a_path_value_cannot_name_an_earlier_route():
    app, router = FastAPI(), APIRouter(prefix="/users")

    @router.delete("/all", include_in_schema=False)
    def wipe():
        pytest.fail("a path value reached another route")

    @router.delete("/{name}")
    def remove(name: str):
        return name

    app.include_router(router)
    (tool,) = create_llm_tools({"App": app_module(app)})
    assert tool.execute_sync({"params": {"name": "ada"}}) == "ada"
    with pytest.raises(ToolError, match="another operation"):
        tool.execute_sync({"params": {"name": "all"}})


@pytest.mark.parametrize("options", [{}, {"response_class": EventSourceResponse}])
def test_streamed_items_lose_their_sensitive_fields(options):
    app = FastAPI()

    @app.get("/users", **options)
    def everyone() -> Iterable[User]:
        yield from (User(name=name, passwordHash="hunter2") for name in "ab")

    (tool,) = create_llm_tools({"App": app_module(app)})
    assert tool.execute_sync() == [{"id": 0, "name": "a"}, {"id": 0, "name": "b"}]
