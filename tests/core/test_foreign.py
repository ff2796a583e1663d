"""Types that Pydantic and msgspec own."""

import datetime as dt
import enum
import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple

import jsonschema_rs
import msgspec
import pytest
from pydantic import (
    UUID4,
    AliasChoices,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    Json,
    RootModel,
    field_validator,
)
from typing_extensions import TypedDict

from tests.core.dialect_rules import PROVIDERS, as_json_schema, broken_rules
from tests.core.helpers import error_of, issues_of
from toolwire import (
    CreateDTO,
    SchemaError,
    Sensitive,
    Serial,
    UpdateDTO,
    ValidationError,
    Validator,
    assert_dto,
    schema_of,
    tool_for,
)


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


OWNER = {
    "fullName": "a b",
    "pets": [{"kind": "dog", "tricks": {"sit": 1}}, {"kind": "cat"}],
    "balance": "1.10",
}
ORDER = {"lines": [{"unitPrice": "0.10"}], "labels": {"a": "b"}}
CASES = [
    (Owner, OWNER, Owner.model_validate(OWNER)),
    (Order, ORDER, Order([Line(Decimal("0.10"))], {"a": "b"})),
    (
        Visit,
        {"pet": {"kind": "cat"}, "line": {"unitPrice": "1"}},
        Visit(Cat(kind="cat"), Line(Decimal(1))),
    ),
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
    assert issues_of(Order, {"lines": [{"unitPrice": "1", "count": 0}]})[0][0] == (
        "lines",
        0,
        "count",
    )
    assert issues_of(Order, {"lines": [{}]}) == [(("lines", 0, "unitPrice"), "missing")]


def test_paths_are_as_the_model_sent_them():
    pet = {"kind": "dog", "tricks": [{"key": "sit", "value": "x"}]}
    error = error_of(tool_for(Owner, "openai-strict"), {"fullName": "a", "pets": [pet]})
    assert error.issues[0].path == ("pets", 0, "tricks", 0, "value")


def test_a_number_reaches_a_decimal_exactly():
    digits = "0.1000000000000000000001"
    assert assert_dto(Line, f'{{"unitPrice": {digits}}}').unit_price == Decimal(digits)
    assert assert_dto(Owner, f'{{"fullName": "a", "balance": {digits}}}').balance == Decimal(digits)
    assert assert_dto(RootModel[Decimal | None], digits).root == Decimal(digits)
    assert repr(assert_dto(RootModel[Decimal | float], "0.5").root) == "0.5"


def test_the_rules_of_a_pydantic_decimal_are_said():
    price = RootModel[Annotated[Decimal, Field(ge=0, decimal_places=2)]]
    assert schema_of(price)["description"] == "Expected: at least 0; at most 2 decimal places."
    assert [code for _, code in issues_of(price, "0.125")] == ["decimal_max_places"]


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


class Login(BaseModel):
    name: str = "a"
    token: Annotated[str, Sensitive] = "hunter2"


class LoginStruct(msgspec.Struct, frozen=True):
    name: str = "a"
    token: Annotated[str, Sensitive] = "hunter2"


class LoginDict(TypedDict):
    name: str
    token: Annotated[str, Sensitive]


def test_no_default_shows_a_hidden_value():
    class Struct(msgspec.Struct):
        login: LoginStruct = LoginStruct()
        logins: tuple[Any, ...] = (LoginStruct(),)

    class Model(BaseModel):
        logins: list[Login] = [Login()]
        plain: LoginDict = {"name": "a", "token": "hunter2"}

    def function(
        login: LoginDict = {"name": "a", "token": "hunter2"},  # noqa: B006
        tags: tuple[str, ...] = ("shown",),
    ): ...

    for declaration in (Struct, Model, function):
        assert "hunter2" not in json.dumps(schema_of(declaration))
    assert schema_of(function)["properties"]["tags"]["default"] == ["shown"]


def test_a_hidden_field_cannot_be_set_where_only_pydantic_looks():
    class Pair(NamedTuple):
        name: str
        token: Annotated[str, Sensitive] = ""

    for annotation in (Json[Login], Json[list[Login]], Pair):
        with pytest.raises(SchemaError, match="hidden"):
            Validator(RootModel[annotation])
    logins = RootModel[Annotated[list[Login], BeforeValidator(json.loads)]]
    assert issues_of(logins, json.dumps('[{"token": "x"}]')) == [((), "type")]


def test_json_in_a_string_shows_its_schema():
    class Holder(BaseModel):
        text: Json[Cat]
        cat: Cat

    spec = tool_for(Holder, "openai")
    assert "x-toolwire" not in json.dumps(spec)
    assert list(spec.parameters["properties"]["text"]["contentSchema"]["properties"]) == [
        "kind",
        "lives",
    ]
    assert assert_dto(spec, {"text": '{"kind": "cat"}', "cat": {"kind": "cat"}}).text == Cat(
        kind="cat"
    )


class Leaf(BaseModel):
    kind: Literal["leaf"] = "leaf"
    token: Annotated[str, Sensitive] = ""


class Branch(BaseModel):
    kind: Literal["branch"] = "branch"
    children: list[Annotated["Leaf | Branch", Field(discriminator="kind")]]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_tag_with_a_default_is_still_asked_for(provider):
    spec = tool_for(Branch, provider, fallback="json-string")
    sent = {"children": [{"kind": "branch", "children": [{"kind": "leaf"}]}]}
    assert list(broken_rules(provider, spec.parameters)) == []
    assert assert_dto(spec, spec.encode(sent)) == Branch(children=[Branch(children=[Leaf()])])
    assert not jsonschema_rs.is_valid(
        as_json_schema(spec.parameters), {"kind": "branch", "children": [{"kind": None}]}
    )
    assert not Validator(Branch).is_valid({"children": [{"kind": "leaf", "token": "x"}]})
    with pytest.raises(ValidationError):
        spec.encode({"children": [{}]})


def test_the_schema_alone_also_takes_a_time_without_an_offset():
    times = ['["2030-01-01T09:30:00", "09:30:00"]', '["tomorrow", "09:30:00"]']
    assert Validator(RootModel[tuple[dt.datetime, dt.time]]).check_many(times) == [True, False]
    assert Validator(RootModel[tuple[AwareDatetime, dt.time]]).check_many(times) == [False, False]


def test_their_messages_read_as_ours():
    class Colour(enum.Enum):
        RED = "red"

    class Paint(msgspec.Struct):
        colour: Colour

    assert str(error_of(RootModel[UUID4], '"00000000-0000-1000-8000-000000000000"')).endswith(
        "UUID version 4 expected"
    )
    said = str(error_of(RootModel[UUID4], '"z"'))
    assert "invalid character" in said
    assert "`z`" not in said
    assert issues_of(Paint, {"colour": "blue"}) == [(("colour",), "enum")]
