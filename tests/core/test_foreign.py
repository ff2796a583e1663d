"""Types that Pydantic and msgspec own."""

import datetime as dt
import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Literal

import msgspec
import pytest
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, RootModel, field_validator

from tests.core.dialect_rules import PROVIDERS, broken_rules
from tests.core.helpers import error_of, issues_of
from toolwire import CreateDTO, SchemaError, Sensitive, Serial, UpdateDTO, Validator, assert_dto, schema_of, tool_for


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = Field(9, le=9)


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: dict[str, int]


class Owner(BaseModel):
    """Someone with pets."""

    full_name: str = Field(alias="fullName")
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]] = []
    balance: Decimal = Decimal(0)
    since: dt.date | None = None
    token: Annotated[str, Sensitive] = Field("", validation_alias=AliasChoices("apiToken", "tok"))

    @field_validator("full_name")
    @classmethod
    def not_reserved(cls, name):
        if name == "administrator":
            raise ValueError(f"{name} is reserved")
        return name.title()


class Line(msgspec.Struct, rename="camel"):
    unit_price: Decimal
    count: Annotated[int, msgspec.Meta(ge=1)] = 1


class Order(msgspec.Struct):
    lines: list[Line]
    labels: dict[str, str] = {}
    id: Annotated[int, Serial] = 0


@dataclass
class Visit:
    pet: Cat
    line: Line


OWNER = {"fullName": "a b", "pets": [{"kind": "dog", "tricks": {"sit": 1}}, {"kind": "cat"}], "balance": "1.10"}
ORDER = {"lines": [{"unitPrice": "0.10"}], "labels": {"a": "b"}}
CASES = [
    (Owner, OWNER, Owner.model_validate(OWNER)),
    (Order, ORDER, Order([Line(Decimal("0.10"))], {"a": "b"})),
    (Visit, {"pet": {"kind": "cat"}, "line": {"unitPrice": "1"}}, Visit(Cat(kind="cat"), Line(Decimal(1)))),
    (RootModel[list[int]], [1], RootModel[list[int]]([1])),
]


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(("cls", "sent", "value"), CASES)
def test_instances_come_back_from_every_dialect(provider, cls, sent, value):
    spec = tool_for(cls, provider, "call")
    assert list(broken_rules(provider, spec.parameters)) == []
    wire = spec.encode(sent)
    assert assert_dto(spec, wire) == assert_dto(spec, json.dumps(wire)) == value


def test_their_errors_become_ours_without_values():
    error = error_of(Owner, {"fullName": "administrator", "pets": [{"kind": "cat", "lives": 10}]})
    assert [issue.path for issue in error.issues] == [("fullName",), ("pets", 0, "lives")]
    assert "administrator" not in repr(error)
    assert issues_of(Order, {"lines": [{"unitPrice": "1", "count": 0}]})[0][0] == ("lines", 0, "count")
    assert issues_of(Order, {"lines": [{}]}) == [(("lines", 0, "unitPrice"), "missing")]


def test_paths_are_as_the_model_sent_them():
    pet = {"kind": "dog", "tricks": [{"key": "sit", "value": "x"}]}
    error = error_of(tool_for(Owner, "openai-strict"), {"fullName": "a", "pets": [pet]})
    assert error.issues[0].path == ("pets", 0, "tricks", 0, "value")


def test_a_number_reaches_a_decimal_exactly():
    digits = "0.1000000000000000000001"
    assert assert_dto(Line, f'{{"unitPrice": {digits}}}').unit_price == Decimal(digits)
    assert assert_dto(Owner, '{"fullName": "a", "balance": 0.1}').balance == Decimal("0.1")


@pytest.mark.parametrize("key", ["token", "apiToken", "tok"])
def test_a_hidden_field_is_rejected_by_any_name_in_an_open_model_too(key):
    class Open(Owner):
        model_config = ConfigDict(extra="allow")

    assert key not in json.dumps(schema_of(Open))
    assert assert_dto(Open, {"fullName": "a", "other": 1}).other == 1
    for cls in (Owner, Open):
        assert issues_of(list[cls], [{"fullName": "a", key: "x"}]) == [((0, key), "unknown_key")]


def test_models_are_closed_unless_they_say_otherwise():
    class Tolerant(Cat):
        model_config = ConfigDict(extra="ignore")

    assert issues_of(Cat, {"kind": "cat", "x": 1}) == [(("x",), "unknown_key")]
    assert issues_of(Order, {"lines": [], "id": 1}) == [(("id",), "unknown_key")]
    assert assert_dto(Tolerant, {"kind": "cat", "x": 1}) == Tolerant(kind="cat")


def test_dtos_of_a_model_are_dicts_by_attribute():
    class Row(BaseModel):
        id: Annotated[int, Serial]
        full_name: str = Field(alias="fullName", max_length=3)

    with pytest.raises(SchemaError, match="CreateDTO"):
        Validator(Row)
    assert assert_dto(CreateDTO[Row], {"fullName": "a"}) == {"full_name": "a"}
    assert issues_of(UpdateDTO[Row], {"fullName": "long"}) == [(("fullName",), "too_long")]
