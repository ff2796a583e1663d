"""A call is judged by the route's own types and validators, before anything is sent."""

import json
import pickle
from contextvars import ContextVar
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import pytest
from fastapi import Body, Depends, FastAPI, Form, Header, Query, UploadFile
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    model_validator,
)
from pydantic.dataclasses import dataclass

from tests.toolbox.support import chat_response
from toolwire import Sensitive, Serial, ValidationError, app_module, assert_dto, create_llm_tools

Word = Annotated[str, Field(pattern=r"^\w+$")]


class Before(BaseModel):
    name: Word

    @model_validator(mode="before")
    @classmethod
    def same(cls, data):
        return data


class Hiding(Before):
    id: Annotated[int, Serial] = 0


@dataclass
class Record:
    name: Word

    @model_validator(mode="before")
    @classmethod
    def same(cls, data):
        return data


class Other(BaseModel):
    count: int


class Initialised(BaseModel):
    name: Annotated[str, Field(max_length=2)]

    def __init__(self, **data):
        super().__init__(**{key: value[:2] for key, value in data.items()})


def route_taking(annotation):
    app = FastAPI()

    @app.post("/save")
    def save(body: annotation):
        return body

    return app_module(app).save


@pytest.mark.parametrize("annotation", [Before, Before | Other, Record, Hiding, Initialised])
async def test_a_model_with_code_that_runs_first(annotation):
    save = route_taking(annotation)
    assert (await save(body={"name": "José"}))["name"].startswith("Jo")
    with pytest.raises(ValidationError, match="required"):
        await save(body={})


async def test_such_a_model_still_refuses_its_hidden_fields():
    with pytest.raises(ValidationError, match="id"):
        await route_taking(Hiding)(body={"name": "José", "id": 1})


@pytest.mark.parametrize("validator", [AfterValidator(str.strip), BeforeValidator(str.strip)])
@pytest.mark.parametrize(
    "bound", [Field(max_length=2), Field(pattern="^[A-Z]+$"), Field(min_length=1, max_length=2)]
)
async def test_a_bound_applies_to_what_a_validator_returns(validator, bound):
    class Country(BaseModel):
        code: Annotated[str, validator, bound]

    save = route_taking(Country)
    assert await save(body={"code": " NO "}) == {"code": "NO"}
    with pytest.raises(ValidationError, match=r"body\.code"):
        await save(body={"code": "Norway"})


async def test_an_open_query_model_cannot_reach_parameters_that_the_document_lacks():
    class Filter(BaseModel, extra="allow"):
        page: int = 1

    app = FastAPI()

    @app.get("/find")
    def find(query: Annotated[Filter, Query()]):
        return query

    with pytest.raises(ValidationError, match="unknown key"):
        await app_module(app).find(query={"admin": "1"})


Amount = Annotated[Decimal, Field(gt=0, decimal_places=2)]


class Span(BaseModel):
    first_day: int
    last_day: int

    @model_validator(mode="after")
    def in_order(self):
        if self.first_day > self.last_day:
            raise ValueError("the days are out of order")
        return self


class Scan(BaseModel):
    file: UploadFile
    pages: Annotated[Decimal, Field(gt=0)]


def priced(price: Amount): ...
def in_body(body: list[Amount]): ...
def embedded(price: Annotated[Amount, Body()], note: Annotated[str, Body()] = ""): ...
def in_header(x_price: Annotated[Amount, Header()]): ...
def in_form(price: Annotated[Amount, Form()], file: UploadFile | None = None): ...
def in_dependency(checked: Annotated[None, Depends(priced)]): ...
def body_model(span: Span): ...
def query_model(span: Annotated[Span, Query()]): ...
def header_model(span: Annotated[Span, Header()]): ...
def form_model(span: Annotated[Span, Form()]): ...
def file_model(scan: Annotated[Scan, Form(media_type="multipart/form-data")]): ...


def toolbox_for(endpoint, path="/do", **options):
    app = FastAPI()
    app.post(path, name="do")(endpoint)
    return create_llm_tools({"App": (app_module(app), options)})


def error_of(toolbox, arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    (call,) = toolbox.specs("openai").read(chat_response(("App_do", text))).calls
    return call.error


@pytest.mark.parametrize(
    ("endpoint", "call", "path"),
    [
        (priced, lambda value: {"query": {"price": value}}, ("query", "price")),
        (in_dependency, lambda value: {"query": {"price": value}}, ("query", "price")),
        (in_body, lambda value: {"body": ["1", value]}, ("body", 1)),
        (embedded, lambda value: {"body": {"price": value}}, ("body", "price")),
        (in_header, lambda value: {"headers": {"x-price": value}}, ("headers", "x-price")),
        (in_form, lambda value: {"body": {"price": value, "file": "a"}}, ("body", "price")),
        (file_model, lambda value: {"body": {"pages": value, "file": "a"}}, ("body", "pages")),
    ],
)
async def test_a_rule_that_the_schema_lacks_is_in_the_error_of_the_call(endpoint, call, path):
    toolbox = toolbox_for(endpoint)
    for wrong in ("-5", "abc", 0):
        assert [issue.path for issue in error_of(toolbox, call(wrong)).issues] == [path]
    for right in ("2.50", 2.5):
        assert error_of(toolbox, call(right)) is None
        assert await toolbox["App_do"].execute(call(right)) is None


@pytest.mark.parametrize(
    ("endpoint", "group", "names"),
    [
        (body_model, "body", ["first_day", "last_day"]),
        (query_model, "query", ["first_day", "last_day"]),
        (header_model, "headers", ["first-day", "last-day"]),
        (form_model, "body", ["first_day", "last_day"]),
    ],
)
async def test_a_model_is_judged_as_a_whole(endpoint, group, names):
    toolbox = toolbox_for(endpoint)
    right, wrong = ({group: dict(zip(names, days, strict=True))} for days in ([1, 2], [2, 1]))
    assert "out of order" in str(error_of(toolbox, wrong))
    assert error_of(toolbox, {group: {names[0]: 1}}).issues[0].path == (group, names[1])
    assert await toolbox["App_do"].execute(right) is None


async def test_a_model_that_init_completes_is_judged_by_its_other_fields():
    toolbox = toolbox_for(query_model, init={"query": {"last_day": 9}})
    assert await toolbox["App_do"].execute({"query": {"first_day": 1}}) is None
    assert error_of(toolbox, {"query": {"first_day": "soon"}}) is not None


async def test_a_validator_that_needs_the_request_is_left_to_the_app():
    tenant = ContextVar("tenant")

    async def set_tenant():
        tenant.set("acme")

    def find(
        name: Annotated[str, AfterValidator(lambda name: f"{tenant.get()}/{name}")],
        _: Annotated[None, Depends(set_tenant)],
    ):
        return name

    assert await toolbox_for(find)["App_do"].execute({"query": {"name": "a"}}) == "acme/a"


async def test_a_number_that_the_app_would_round_is_refused_where_its_type_holds_more():
    class Payment(BaseModel):
        amount: Decimal = Decimal(0)
        ratio: float = 0

    def pay(payment: Payment) -> str:
        return str(payment.amount)

    toolbox = toolbox_for(pay)
    digits = "1.000000000000000001"
    assert "as a string" in str(error_of(toolbox, f'{{"body": {{"amount": {digits}}}}}'))
    assert error_of(toolbox, f'{{"body": {{"ratio": {digits}}}}}') is None
    assert await toolbox["App_do"].execute({"body": {"amount": digits}}) == digits


class Profile(BaseModel, extra="allow", validate_by_name=True):
    name: str
    role: Annotated[str, Sensitive] = Field("user", validation_alias=AliasChoices("rank", "level"))


def hiding_form(profile: Annotated[Profile, Form()]): ...
def hiding_query(profile: Annotated[Profile, Query()]): ...
def hiding_field(name: Annotated[str, Form()], rank: Annotated[str, Sensitive, Form()] = ""): ...
def hiding_body(name: Annotated[str, Body()], rank: Annotated[str, Sensitive, Body()] = ""): ...


@pytest.mark.parametrize(
    ("endpoint", "group", "keys"),
    [
        (hiding_form, "body", ["role", "rank", "level"]),
        (hiding_query, "query", ["role", "rank", "level"]),
        (hiding_field, "body", ["rank"]),
        (hiding_body, "body", ["rank"]),
    ],
)
async def test_a_hidden_field_cannot_be_set_under_any_name(endpoint, group, keys):
    toolbox = toolbox_for(endpoint)
    assert await toolbox["App_do"].execute({group: {"name": "Ada"}}) is None
    for key in keys:
        assert key not in json.dumps(toolbox["App_do"].parameters)
        assert error_of(toolbox, {group: {"name": "Ada", key: "admin"}}) is not None


def test_a_hidden_body_is_no_argument():
    def promote(role: Annotated[str, Sensitive, Body()] = "user"): ...

    assert toolbox_for(promote)["App_do"].parameters["properties"] == {}


def test_a_spec_that_the_first_release_pickled_still_validates():
    spec = pickle.loads(
        (Path(__file__).parent.parent / "stored/version-1-route.pickle").read_bytes()
    )
    assert assert_dto(spec, {"query": {"page": 2}}) == {"query": {"page": 2}}
    with pytest.raises(ValidationError):
        assert_dto(spec, {"query": {"page": "two"}})
