"""What a validator of the user's may change is left to the app."""

from typing import Annotated

import pytest
from fastapi import FastAPI, Query
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator
from pydantic.dataclasses import dataclass

from toolwire import Serial, ToolError, ValidationError, app_module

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
    with pytest.raises((ToolError, ValidationError), match="required"):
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
    with pytest.raises(ToolError, match="HTTP 422"):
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
