"""Hidden fields and bound arguments stay out of definitions, calls and messages, however they are
reached.
"""

import dataclasses
import functools
import json
from typing import Annotated, NotRequired

import msgspec
import pydantic
import pytest
from pydantic import AliasChoices, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel, to_pascal
from typing_extensions import TypedDict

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
