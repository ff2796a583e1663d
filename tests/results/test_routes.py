"""What a route's objects hide stays hidden, however they are held and whichever route answers."""

from dataclasses import dataclass
from typing import Annotated, Any
from uuid import UUID

import pytest
from fastapi import APIRouter, FastAPI
from fastapi.responses import RedirectResponse
from pydantic import AliasPath, BaseModel, Field, SecretStr, field_serializer

from toolwire import Sensitive, app_module, create_llm_tools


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
