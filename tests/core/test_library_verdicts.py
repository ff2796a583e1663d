"""What Pydantic or msgspec accepts is accepted, and every way of asking gives one verdict."""

import dataclasses
import json
import uuid
from decimal import Decimal
from typing import Annotated, Any, Literal, NotRequired

import msgspec
import pytest
from annotated_types import Gt
from pydantic import BaseModel, BeforeValidator, Discriminator, Field, Tag, create_model
from typing_extensions import TypedDict

from tests.core.helpers import issues_of
from tests.core.test_direct import by_library, model_of, struct_of
from tests.core.test_steps import Positive
from toolwire import Sensitive, ValidationError, Validator, assert_dto, tool_for

ID = uuid.UUID(int=0xABC)
MANY = [str(number) for number in range(40)]


@dataclasses.dataclass
class Span:
    start: int
    end: int

    def __post_init__(self):
        if self.end < self.start:
            raise ValueError("it ends before it starts")


@pytest.mark.parametrize(
    ("declaration", "accepted", "refused"),
    [
        (Annotated[Decimal, Gt(0)], "0.1", "0"),
        (Span, {"start": 1, "end": 2}, {"start": 2, "end": 1}),
        (model_of(Positive), {"own": "1"}, {"own": 0}),
        (set[Decimal], ["1", "2"], ["1", "1.0"]),
        (dict[uuid.UUID, int], {str(ID): 1}, {str(ID): 1, str(ID).upper(): 2}),
    ],
)
def test_every_way_of_asking_gives_one_verdict(declaration, accepted, refused):
    validator = Validator(declaration)
    texts = [json.dumps(accepted), bytearray(json.dumps(refused).encode()), "{", b"\xff"]
    assert validator.check_many(iter(texts)) == [True, False, False, False]
    assert [validator.is_valid(accepted), validator.is_valid(refused)] == [True, False]
    validator.validate_json(texts[0])
    with pytest.raises(ValidationError):
        validator.validate_json(texts[1])


def test_check_many_hides_no_bug_of_a_validator():
    validator = Validator(model_of(Annotated[int, BeforeValidator(lambda key: {}[key])]))
    with pytest.raises(KeyError):
        validator.check_many(['{"own": 1}'])
    with pytest.raises(TypeError, match="str or bytes"):
        validator.check_many([1])


@pytest.mark.parametrize("number", [2**53 + 1, 2**63, -(10**30)])
@pytest.mark.parametrize("annotation", [int, Any, tuple[int, int]])
def test_a_set_holds_classes_with_any_integer(number, annotation):
    value = number if annotation in (int, Any) else [number, 1]
    text = json.dumps({"own": [{"own": value}]})
    frozen_struct = msgspec.defstruct("Item", [("own", annotation)], frozen=True)
    frozen_model = create_model("Item", __config__={"frozen": True}, own=(annotation, ...))
    for cls in (model_of(set[frozen_model]), struct_of(frozenset[frozen_struct])):
        assert assert_dto(cls, text) == assert_dto(cls, json.loads(text)) == by_library(cls, text)


class Halt(BaseModel):
    kind: Literal["halt", "wait"] = "halt"
    ids: Annotated[list[int], Sensitive] = []


class Move(BaseModel):
    kind: Literal["move"] = "move"
    ids: list[int]


class Rest(BaseModel):
    hours: int = 0


class Walk(BaseModel):
    ids: list[int]


def kind_of(value):
    return value["kind"]


@pytest.mark.parametrize(
    ("union", "tag"),
    [
        (Annotated[Halt | Move, Field(discriminator="kind")], {"kind": "move"}),
        (
            Annotated[
                Annotated[Rest, Tag("rest")] | Annotated[Move, Tag("move")], Discriminator(kind_of)
            ],
            {"kind": "move"},
        ),
        (Rest | Walk, {}),
    ],
)
@pytest.mark.parametrize("provider", ["json-schema", "openai-strict"])
def test_a_member_is_found_however_many_of_its_values_need_coercing(union, tag, provider):
    model = model_of(union)
    text = json.dumps({"own": tag | {"ids": MANY}})
    spec = tool_for(model, provider)
    assert assert_dto(spec, text) == assert_dto(spec, text, lax=True) == by_library(model, text)


def test_the_tag_says_whose_errors_are_shown():
    model = model_of(Annotated[Halt | Move, Field(discriminator="kind")])
    issues = issues_of(model, {"own": {"kind": "move", "ids": ["x"] * 12}})
    assert {code for _, code in issues} == {"int_parsing"}
    # Were it read as the other member, Pydantic would set the hidden field.
    assert issues_of(model, {"own": {"kind": "wait", "ids": [1]}}) == [
        (("own", "ids"), "unknown_key")
    ]


def test_an_optional_tag_picks_the_member_of_any_union():
    class Stay(TypedDict):
        kind: NotRequired[Literal["stay"]]

    class Go(TypedDict):
        kind: NotRequired[Literal["go"]]
        ids: list[int]

    issues = issues_of(Stay | Go, {"kind": "go", "ids": ["x"] * 12})
    assert {code for _, code in issues} == {"type"}


def as_list(value):
    return value if isinstance(value, list) else [value]


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (dict[uuid.UUID, int], {ID.hex: 1}),
        (Annotated[list[Walk], BeforeValidator(as_list)], {"ids": [1]}),
        (Annotated[dict[str, int], BeforeValidator(dict)], [["a", 1]]),
    ],
)
def test_another_form_is_the_librarys_to_judge(annotation, value):
    model = model_of(annotation)
    text = json.dumps({"own": value})
    assert assert_dto(model, text) == assert_dto(model, {"own": value}) == by_library(model, text)


def test_another_form_never_carries_a_hidden_field():
    model = model_of(Annotated[list[Halt], BeforeValidator(as_list)])
    assert issues_of(model, {"own": {"ids": [1]}}) == [(("own",), "type")]
