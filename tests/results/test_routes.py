"""What a route's objects hide stays hidden, however they are held and whichever route answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from fastapi import APIRouter, BackgroundTasks, Depends, FastAPI, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from fastapi.testclient import TestClient
from pydantic import AliasPath, BaseModel, Field, SecretStr, field_serializer

from toolwire import Sensitive, ToolError, app_module, create_llm_tools


class User(BaseModel, frozen=True):
    name: str = "ada"
    pw: Annotated[str, Sensitive] = "hunter2"


class Envelope(BaseModel):
    payload: Any


@dataclass
class Owned:
    owner: User
    pw: Annotated[str, Sensitive] = "hunter2"


class Aliased(BaseModel):
    name: str = Field(validation_alias=AliasPath("owner", "name"))
    near: str = Field(validation_alias="pw")
    far: str = Field(validation_alias=AliasPath("owner", "pw"))


class Priced(BaseModel):
    price: int
    key: SecretStr

    @field_serializer("price")
    def halve(self, price):
        return price // 2

    @field_serializer("key")
    def hint(self, key):
        return key.get_secret_value()[:2]


ADA = {"name": "ada"}


def answer(annotation, make):
    app = FastAPI()

    @app.get("/")
    def route() -> annotation:
        return make()

    (tool,) = create_llm_tools({"A": app_module(app)})
    return tool.execute_sync({})


@pytest.mark.parametrize(
    ("annotation", "make", "shown"),
    [
        (dict, lambda: {1: User(), "a": 1, None: [User()]}, {"1": ADA, "a": 1, "None": [ADA]}),
        (dict, lambda: {UUID(int=0): User()}, {str(UUID(int=0)): ADA}),
        (dict[int, list], lambda: {1: iter([User()])}, {"1": [ADA]}),
        (list, lambda: {"a": User()}.values(), [ADA]),
        (list, lambda: (each for each in [User(), {"pw": 1}]), [ADA, {"pw": 1}]),
        (list, lambda: {User()}, [ADA]),
        (set, lambda: [User()], [ADA]),
        (set[User], lambda: [User()], [ADA]),
        (Envelope, lambda: Envelope(payload=[iter([1]), User()]), {"payload": [[1], ADA]}),
        (Envelope, lambda: Envelope(payload=iter([User()])), {"payload": [ADA]}),
        (Envelope, lambda: Envelope(payload={1: iter([User()])}), {"payload": {"1": [ADA]}}),
        (dict, lambda: {User(): 1}, {'{"name": "ada"}': 1}),
        (Aliased, lambda: Owned(User()), ADA),
        (Priced, lambda: {"price": 8, "key": "hunter2"}, {"price": 4, "key": "hu"}),
    ],
)
def test_objects_are_screened_in_any_container(annotation, make, shown):
    assert answer(annotation, make) == shown


@pytest.mark.parametrize("target", ["/typed", "/router/bare", "/inner/dict", "/typed/"])
def test_a_redirect_is_screened_by_the_route_that_answers(target):
    app, router, inner = FastAPI(), APIRouter(prefix="/router"), FastAPI()

    @app.post("/users")
    def create():
        return RedirectResponse(target, 303)

    @app.get("/typed")
    def typed() -> User:
        return User()

    @router.get("/bare", include_in_schema=False)
    async def bare():
        return User()

    @inner.get("/dict", response_model=None)
    def as_dict() -> User:
        return User().model_dump()

    app.include_router(router)
    app.mount("/inner", inner)
    assert create_llm_tools({"A": app_module(app)})["A_create"].execute_sync({})["response"] == ADA


class Login(BaseModel):
    """Names a field that only the objects behind it mark."""

    name: str
    pw: str = ""


def only_tool(app):
    (tool,) = create_llm_tools({"A": app_module(app)})
    return tool


@pytest.mark.parametrize("options", [{}, {"response_class": EventSourceResponse}])
def test_each_item_of_a_stream_follows_the_rule(options):
    app = FastAPI()

    @app.get("/", **options)
    async def logins() -> Iterable[Login]:
        yield User()
        yield {"name": "bob", "hash": "hunter2"}

    items = only_tool(app).execute_sync()
    assert [item["name"] for item in items] == ["ada", "bob"]
    assert "hunter2" not in str(items)


def test_so_does_an_event_that_the_route_makes():
    app = FastAPI()

    @app.get("/", response_class=EventSourceResponse)
    def users() -> Iterable[User]:
        yield ServerSentEvent(event="new", data=User().model_dump())
        yield ServerSentEvent(data=User())

    assert only_tool(app).execute_sync() == [{"event": "new", "data": ADA}, ADA]


@pytest.mark.parametrize(
    ("options", "make"),
    [
        ({}, lambda: JSONResponse(User().model_dump())),
        ({"response_model": Login}, lambda: User().model_dump()),
        ({"response_model": None}, lambda: {"name": "ada", "hash": "hunter2"}),
    ],
)
def test_the_return_annotation_counts_beside_the_response_model(options, make):
    app = FastAPI()

    @app.get("/", **options)
    def me() -> User:
        return make()

    assert only_tool(app).execute_sync() == ADA


def test_an_error_that_a_route_builds_is_screened_too():
    app = FastAPI()
    app.post("/", response_model=User)(lambda: JSONResponse(User().model_dump(), 409))
    assert only_tool(app).reply_sync().text == 'HTTP 409 Conflict: {"name":"ada"}'


def test_a_route_is_still_screened_after_its_router_has_grown():
    app, router = FastAPI(), APIRouter()
    router.get("/me")(lambda: User())
    app.include_router(router)
    tool = only_tool(app)
    assert tool.execute_sync() == ADA
    router.get("/later")(lambda: None)
    assert tool.execute_sync() == ADA


async def test_the_status_headers_class_and_tasks_of_a_route_are_kept():
    app, seen = FastAPI(), []

    @app.middleware("http")
    async def note(request, call_next):
        response = await call_next(request)
        seen.append((response.status_code, response.headers.get("x-trace")))
        return response

    def traced(response: Response):
        response.headers["x-trace"] = "7"

    @app.post("/users", status_code=201, dependencies=[Depends(traced)])
    def create(tasks: BackgroundTasks) -> User:
        tasks.add_task(seen.append, "mailed")
        return User()

    @app.put("/users")
    def refuse(response: Response) -> User:
        response.status_code = 409
        return User()

    @app.get("/page", response_class=HTMLResponse)
    def page() -> str:
        return "<p>"

    async with app_module(app) as module:
        assert await module.page() == "<p>"
        with pytest.raises(ToolError, match=r'HTTP 409 Conflict: \{"name":"ada"\}'):
            await module.refuse()
        assert await module.create() == ADA
    assert seen == [(200, None), (409, None), (201, "7"), "mailed"]
    assert TestClient(app).post("/users").json() == User().model_dump()


@pytest.mark.parametrize("annotation", [User, None])
async def test_the_model_is_told_that_a_route_ran_whose_answer_cannot_be_shown(annotation):
    class Opaque:
        def __init__(self):
            self.name = ["hunter2"]

    app = FastAPI()
    app.post("/", response_model=annotation)(lambda: Opaque())
    assert (await only_tool(app).reply()).text.startswith("The tool did run")


def test_one_member_of_a_union_hides_nothing_of_another():
    class Card(BaseModel):
        kind: Literal["card"] = "card"
        number: Annotated[str, Sensitive] = "hunter2"

    class Invoice(BaseModel):
        kind: Literal["invoice"] = "invoice"
        number: str = "7"

    shown = [{"kind": "card"}, {"kind": "invoice", "number": "7"}]
    assert answer(list[Card | Invoice], lambda: [Card(), Invoice()]) == shown
