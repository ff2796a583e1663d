"""Hidden fields and bound arguments stay out of definitions, calls and messages, however they are
reached.
"""

import dataclasses
import functools
import json
from typing import Annotated, Generic, Literal, NotRequired

import msgspec
import pydantic
import pytest
from pydantic import AliasChoices, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel, to_pascal
from typing_extensions import TypedDict, TypeVar

from tests.core.helpers import error_of
from toolwire import SchemaError, Sensitive, Serial, assert_dto, schema_of, tool_for

SECRET = "tangerine-4471"


class Member(TypedDict):
    full_name: str
    may_pay: NotRequired[Annotated[bool, Sensitive]]


@dataclasses.dataclass
class Locker:
    full_name: str
    may_pay: Annotated[bool, Serial] = False
    door_code: Annotated[str, Sensitive] = SECRET


@pytest.mark.parametrize("extra", ["ignore", "allow", None])
@pytest.mark.parametrize("spell", [to_camel, to_pascal, str.upper])
@pytest.mark.parametrize("part", [Member, Locker])
def test_a_hidden_field_under_an_alias_that_it_inherits(part, spell, extra):
    config = ConfigDict(alias_generator=spell, populate_by_name=True, extra=extra)
    model = pydantic.create_model("Call", __config__=config, parts=(list[part], ...))
    shown = json.dumps(tool_for(model, "openai"))
    assert not any(word in shown for word in (spell("may_pay"), "may_pay", SECRET))
    call = {spell("full_name"): "A"}
    assert len(assert_dto(model, {spell("parts"): [call]}).parts) == 1
    for key in (spell("may_pay"), "may_pay"):
        assert error_of(model, {spell("parts"): [call | {key: True}]}).issues[0].path[-1] == key


def test_each_alias_of_a_hidden_field_is_refused():
    class Call(BaseModel, extra="allow"):
        name: str = ""
        role: Annotated[str, Sensitive] = Field(
            "guest", validation_alias=AliasChoices("Role", "rank")
        )

    assert [error_of(Call, {key: "admin"}).issues[0].path for key in ("Role", "rank")] == [
        ("Role",),
        ("rank",),
    ]


def test_a_union_that_would_let_a_hidden_field_through_is_refused():
    class Account(BaseModel):
        name: str
        role: Annotated[str, Sensitive] = "guest"

    class Call(BaseModel):
        who: Account | dict[str, str]

    with pytest.raises(SchemaError, match=r"Account\.role"):
        schema_of(Call)


def complain(self):
    raise ValueError(f"{self.door_code} does not open it")


class ModelLock(BaseModel):
    door_code: Annotated[str, Sensitive] = Field(default_factory=lambda: SECRET)
    check = pydantic.model_validator(mode="after")(complain)
    door: int


class StructLock(msgspec.Struct):
    door: int
    door_code: Annotated[str, Sensitive] = SECRET
    __post_init__ = complain


@dataclasses.dataclass
class PlainLock:
    door: int
    door_code: Annotated[str, Sensitive] = SECRET
    __post_init__ = complain


@pytest.mark.parametrize("lock", [ModelLock, StructLock, PlainLock])
def test_no_message_shows_a_hidden_value(lock):
    message = str(error_of(lock, '{"door": 1}'))
    assert "does not open it" in message
    assert SECRET not in message


def ferry(route: str, token: str) -> str:
    """Departures."""


def wrapped(function):
    return functools.wraps(function)(lambda *args, **keywords: function(*args, **keywords))


BOUND = functools.partial(ferry, token=SECRET)


@pytest.mark.parametrize(
    "function",
    [
        wrapped(BOUND),
        wrapped(wrapped(BOUND)),
        functools.partial(wrapped(BOUND)),
        functools.lru_cache(BOUND),
        functools.update_wrapper(functools.partial(ferry, token=SECRET), ferry),
    ],
)
def test_a_bound_argument_behind_any_wrapper(function):
    spec = tool_for(function, "openai", "ferry")
    assert (list(spec.parameters["properties"]), SECRET in json.dumps(spec)) == (["route"], False)
    assert error_of(spec, {"route": "a", "token": "b"}).issues[0].path == ("token",)


class Opening(BaseModel):
    kind: Literal["open"]
    role: Annotated[str, Sensitive] = "guest"


class Promoting(BaseModel):
    kind: Literal["promote"]
    role: str


class Renaming(BaseModel):
    name: str
    role: str


def holding(annotation):
    return pydantic.create_model("Call", part=(annotation, ...))


@pytest.mark.parametrize(
    ("other", "call"),
    [(Promoting, {"kind": "promote", "role": "admin"}), (Renaming, {"name": "A", "role": "admin"})],
)
def test_a_member_that_is_told_apart_may_take_the_key_of_a_hidden_field(other, call):
    model = holding(Opening | other)
    assert type(assert_dto(model, {"part": call}).part) is other
    assert error_of(model, {"part": {"kind": "open", "role": "admin"}}).issues


@pytest.mark.parametrize(
    "annotation",
    [
        list[Opening] | list[dict[str, str]],
        dict[str, Opening] | dict[str, dict[str, str]],
        pydantic.Json[Opening],
        Annotated[Opening, pydantic.WithJsonSchema({"type": "object"})],
    ],
)
def test_a_schema_that_cannot_keep_a_field_hidden_is_refused(annotation):
    with pytest.raises(SchemaError, match="role is hidden"):
        schema_of(holding(annotation))


def test_a_replaced_schema_is_refused_beside_one_that_hides():
    class Call(BaseModel):
        first: Opening
        second: Annotated[Opening, pydantic.WithJsonSchema({"type": "object"})]

    with pytest.raises(SchemaError, match=r"Call\.second: Opening\.role is hidden"):
        schema_of(Call)


def test_a_hidden_field_behind_an_alias_path_is_refused():
    class Call(BaseModel):
        part: Opening = Field(validation_alias=pydantic.AliasPath("parts", 0))

    with pytest.raises(SchemaError, match="through its AliasPath"):
        schema_of(Call)


def test_a_mark_in_the_default_of_a_type_variable_hides():
    T = TypeVar("T", default=Annotated[str, Sensitive])

    @dataclasses.dataclass
    class Box(Generic[T]):
        label: str
        content: T = ""

    assert list(schema_of(Box)["properties"]) == ["label"]
    assert list(schema_of(Box[int])["properties"]) == ["label", "content"]
