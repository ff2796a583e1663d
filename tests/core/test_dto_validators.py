"""A DTO refuses what its model's field validators refuse, or a warning says that it does not."""

import pickle
from datetime import date
from typing import Annotated

import pydantic
import pytest
import sqlmodel
from pydantic import AfterValidator, BaseModel, Field, field_validator, model_validator

from tests.core.helpers import error_of, issues_of
from toolwire import CreateDTO, Sensitive, Serial, UpdateDTO, assert_dto, tool_for


class Named(BaseModel, str_strip_whitespace=True):
    id: Annotated[int, Serial]
    name: str = Field(alias="userName")

    @field_validator("name")
    @classmethod
    def not_reserved(cls, value):
        if value == "root":
            raise ValueError(f"{value} is reserved")
        return f"hashed {value}"


class User(Named):
    born: date | None = None
    tags: list[str] = []

    @field_validator("name", mode="before")
    @classmethod
    def lower(cls, value):
        return value.lower()

    @field_validator("born")
    @classmethod
    def adult(cls, value):
        assert value is None or value.year < 2000
        return value

    @field_validator("tags", mode="wrap")
    @classmethod
    def few(cls, value, handler):
        value.append("own")
        assert len(value) < 3
        return handler(value)


@pytest.mark.parametrize("kind", [CreateDTO, UpdateDTO])
def test_field_validators_check_a_dto_and_leave_its_values(kind, caplog):
    spec = pickle.loads(pickle.dumps(tool_for(kind[User], "anthropic", "save")))
    dto = assert_dto(spec, {"userName": "Ada", "born": "1815-12-10", "tags": ["a"]})
    assert dto == {"name": "Ada", "born": date(1815, 12, 10), "tags": ["a"]}
    assert issues_of(spec, {"userName": " ROOT ", "born": "2020-01-01", "tags": ["a", "b"]}) == [
        (("userName",), "value_error"),
        (("born",), "assertion_error"),
        (("tags",), "assertion_error"),
    ]
    assert "<value> is reserved" in str(error_of(spec, {"userName": "root"}))
    assert not caplog.records


def test_an_absent_field_is_not_checked_and_a_nested_dto_is():
    class Team(BaseModel):
        members: list[Named]

    assert (
        assert_dto(
            tool_for(UpdateDTO[User], "openai-strict"),
            {"userName": None, "born": None, "tags": None},
        )
        == {}
    )
    assert issues_of(CreateDTO[Team], {"members": [{"userName": "root"}]}) == [
        (("members", 0, "userName"), "value_error")
    ]


def test_each_validator_runs_once_and_quotes_no_hidden_value():
    runs = []

    @pydantic.dataclasses.dataclass
    class Door:
        name: Annotated[str, AfterValidator(lambda value: runs.append("annotated") or value)]
        code: Annotated[str, Sensitive] = "tangerine"

        @field_validator("*")
        @classmethod
        def refuse(cls, value):
            runs.append("decorated")
            raise ValueError("not with tangerine")

    assert "tangerine" not in str(error_of(CreateDTO[Door], {"name": "a"}))
    assert runs == ["annotated", "decorated"]


def test_a_table_model_is_checked_too():
    class Checked(sqlmodel.SQLModel, table=True):
        id: int | None = sqlmodel.Field(default=None, primary_key=True)
        name: str = sqlmodel.Field(max_length=9)

        @field_validator("name", mode="before")
        @classmethod
        def refuse(cls, value):
            raise ValueError("no")

    assert issues_of(Checked, {"name": "a"}) == [(("name",), "value_error")]


def test_validators_that_need_the_model_are_named_once(caplog):
    class Stay(BaseModel):
        start: date
        nights: int
        guest: Named

        @field_validator("start", mode="before")
        @classmethod
        def from_text(cls, value): ...

        @field_validator("nights")
        @classmethod
        def with_info(cls, value, info): ...

        @field_validator("guest")
        @classmethod
        def of_an_instance(cls, value): ...

        @model_validator(mode="after")
        def whole(self): ...

    for provider in "openai", "anthropic":
        assert assert_dto(tool_for(UpdateDTO[Stay], provider), {"nights": 1}) == {"nights": 1}
    (message,) = caplog.messages
    assert "Stay" in message
    assert "whole, from_text, with_info, of_an_instance;" in message
