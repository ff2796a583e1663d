"""A tool of an app accepts what the app's own types accept."""

import json
import pickle
from dataclasses import dataclass
from datetime import date, timedelta
from enum import Enum
from ipaddress import IPv4Address
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from fastapi import FastAPI, Form, Header, Query, UploadFile
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    HttpUrl,
    StringConstraints,
    create_model,
    model_validator,
)

from tests.toolbox.support import chat_response
from toolwire import Sensitive, ValidationError, app_module, assert_dto, create_llm_tools, tool_for

Word = Annotated[str, Field(pattern=r"^\w+$")]
PROVIDERS = ["json-schema", "openai-strict", "anthropic-strict", "gemini"]


def echoing(annotation, **options):
    app = FastAPI()

    @app.post("/echo")
    def echo(body: annotation):
        return body

    toolbox = create_llm_tools({"App": app_module(app)}, **options)
    return toolbox, toolbox["App_echo"]


class Colour(Enum):
    RED = "red"

    @classmethod
    def _missing_(cls, value):
        return cls.RED if value == "RED" else None


class Named(BaseModel, validate_by_name=True):
    user_name: str = Field(alias="userName")


@dataclass
class Point:
    x: int
    label: Word = "a"


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (Word, "José"),
        (Annotated[str, Field(pattern=r"^\d+$")], "٤٢"),
        (HttpUrl, "https://de.wikipedia.org/wiki/Köln"),
        (timedelta, "PT0.5S"),
        (timedelta, 90),
        (date, "2030-01-31T00:00:00"),
        (UUID, "0123456789abcdef0123456789abcdef"),
        (IPv4Address, 2130706433),
        (int, "5"),
        (set[int], [1, 1]),
        (dict[Word, int], {"José": "1"}),
        (Annotated[str, StringConstraints(strip_whitespace=True, max_length=2)], " ab "),
        (Annotated[list[str], BeforeValidator(str.split)], "a b"),
        (Colour, "RED"),
        (Named, {"user_name": "ada"}),
        (Point | None, {"x": 1, "label": "é"}),
        (list[Word], ["é"] * 50),
    ],
)
async def test_a_value_that_only_the_json_schema_refuses(annotation, value):
    model = create_model("Model", value=annotation)
    toolbox, tool = echoing(model)
    expected = model(value=value).model_dump(mode="json", by_alias=True)
    assert await tool.execute({"body": {"value": value}}) == expected
    (message,) = await toolbox.dispatch(
        "openai", chat_response(("App_echo", json.dumps({"body": {"value": value}})))
    )
    assert json.loads(message["content"]) == expected


class Person(BaseModel):
    name: Word
    age: int = 0
    friend: "Person | None" = None


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_model_still_reads_the_rules_and_hears_only_of_real_faults(provider):
    toolbox, tool = echoing(Person)
    assert tool.parameters["properties"]["body"]["properties"]["name"]["pattern"] == r"^\w+$"
    (spec,) = toolbox.specs(provider)
    spec = spec["functionDeclarations"][0] if provider == "gemini" else spec
    wire = spec.encode({"body": {"name": "Jose", "age": 1}})
    wire["body"]["name"] = "José"
    assert assert_dto(spec, wire) == {"body": {"name": "José", "age": 1}}
    wire["body"]["age"] = "old"
    with pytest.raises(ValidationError) as caught:
        assert_dto(spec, wire)
    assert [issue.path for issue in caught.value.issues] == [("body", "age")]


@pytest.mark.parametrize(
    ("arguments", "path", "code"),
    [
        ({"body": {"name": "two words"}}, ("body", "name"), "string_pattern_mismatch"),
        ({"body": {}}, ("body", "name"), "missing"),
        ({}, ("body",), "missing"),
        (
            {"body": {"name": "José"}, "headers": {"Authorization": "x"}},
            ("headers",),
            "unknown_key",
        ),
    ],
)
async def test_what_the_app_would_refuse_is_not_sent(arguments, path, code):
    _, tool = echoing(Person, caller=lambda *call: pytest.fail("the call ran"))
    with pytest.raises(ValidationError) as caught:
        await tool.execute(arguments)
    assert [(issue.path, issue.code) for issue in caught.value.issues] == [(path, code)]


async def test_parameters_are_judged_too():
    class Filter(BaseModel):
        city: Word
        tags: list[Word] = []

    class Headers(BaseModel):
        x_count: int

    app = FastAPI()

    @app.get("/people/{name}")
    def find(name: Word, where: Annotated[Filter, Query()], headers: Annotated[Headers, Header()]):
        return [name, where.city, headers.x_count]

    call, given = app_module(app).find, {"params": {"name": "José"}, "headers": {"x-count": "2"}}
    assert await call(query={"city": "Köln"}, **given) == ["José", "Köln", 2]
    with pytest.raises(ValidationError, match="x-count"):
        await call(
            **given | {"headers": {"x-count": "many"}}, query={"city": "a", "tags": ["é"] * 30}
        )


async def test_the_app_gets_the_call_as_written_and_not_as_its_validators_left_it():
    class Model(BaseModel):
        cents: Annotated[int, AfterValidator(lambda euros: euros * 100)]

    assert await echoing(Model)[1].execute({"body": {"cents": 3}}) == {"cents": 300}


class Account(BaseModel, validate_by_name=True, extra="allow"):
    name: Word
    role: Annotated[str, Sensitive] = Field("user", validation_alias=AliasChoices("rank", "level"))

    @model_validator(mode="before")
    @classmethod
    def parse(cls, value):
        return json.loads(value) if isinstance(value, str) else value


@pytest.mark.parametrize("key", ["role", "rank", "level"])
@pytest.mark.parametrize("write", [dict, json.dumps])
async def test_a_hidden_field_stays_out_of_reach(key, write):
    _, tool = echoing(list[Account | None], caller=lambda tool, arguments, meta: arguments)
    accounts = [{"name": "José"}] * 30
    assert await tool.execute({"body": accounts}) == {"body": accounts}
    with pytest.raises(ValidationError):
        await tool.execute({"body": [*accounts, write({"name": "José", key: "admin"})]})


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    name: Word = "Tom"


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    name: Word = "Rex"


class Owner(BaseModel):
    pet: Annotated[Cat | Dog, Field(discriminator="kind")]


def without_prose(schema):
    if isinstance(schema, dict):
        return {
            key: without_prose(each)
            for key, each in schema.items()
            if key not in ("title", "additionalProperties")
        }
    return [*map(without_prose, schema)] if isinstance(schema, list) else schema


@pytest.mark.parametrize("provider", PROVIDERS[1:])
async def test_a_tagged_union_is_what_tool_for_makes_of_it(provider):
    toolbox, tool = echoing(Owner)
    (spec,) = toolbox.specs(provider)
    spec = spec["functionDeclarations"][0] if provider == "gemini" else spec
    own = tool_for(Owner, provider).parameters["properties"]["pet"]
    assert without_prose(
        spec.parameters["properties"]["body"]["properties"]["pet"]
    ) == without_prose(own)
    call = {"pet": {"kind": "dog", "name": "Zoë"}}
    assert await tool.execute({"body": call}) == call
    with pytest.raises(ValidationError):
        await tool.execute({"body": {"pet": {"name": "Rex"}}})


async def test_a_form_field_without_a_type_is_no_file():
    app = FastAPI()

    @app.post("/upload")
    def upload(file: UploadFile, note: Annotated[Any, Form()], name: Annotated[Word, Form()]):
        return [file.size, note, name]

    assert await app_module(app).upload(body={"file": "abc", "note": "hi", "name": "é"}) == [
        3,
        "hi",
        "é",
    ]


def test_lax_arguments_are_still_mended():
    assert echoing(Point, lax=True)[1].execute_sync({"body": '{"x": 1}'}) == {"x": 1, "label": "a"}


def test_a_spec_pickles():
    spec = pickle.loads(pickle.dumps(echoing(Person)[0].specs("openai")[0]))
    assert assert_dto(spec, {"body": {"name": "Ada"}}) == {"body": {"name": "Ada"}}
    with pytest.raises(ValidationError):
        assert_dto(spec, {"body": {}})


def test_models_that_nest_past_the_limit_of_a_declaration():
    model = Point
    for level in range(105):
        model = create_model(f"Level{level}", left=(model | None, None), right=(model | None, None))
    tool = echoing(model, caller=lambda tool, arguments, meta: arguments)[1]
    assert tool.execute_sync({"body": {"left": {}}}) == {"body": {"left": {}}}
