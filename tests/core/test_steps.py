"""The user's code and the library's types, which wait until the native pass has accepted a call."""

import dataclasses
import gc
import json
import weakref
from typing import Annotated, Generic, Literal, TypeVar

import msgspec
import pydantic
import pytest
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, HttpUrl, create_model
from pydantic_core import PydanticOmit, PydanticUseDefault
from typing_extensions import TypeAliasType

from tests.core.helpers import issues_of
from tests.core.test_direct import Consulted, model_of, struct_of, without_library
from tests.core.test_own_classes import always_handing_over, complaint, portrait
from toolwire import ValidationError, Validator, assert_dto, tool_for

T = TypeVar("T")


def positive(number):
    if number <= 0:
        raise ValueError(f"{number} is not positive")
    return number


Positive = Annotated[int, AfterValidator(positive)]


def raising(error):
    def validate(value):
        if value == 0:
            raise error
        return value

    return validate


def test_a_call_that_falls_back_has_run_no_code_before():
    calls = []

    class Order(BaseModel):
        first: Annotated[int, AfterValidator(lambda value: calls.append(value) or value)]
        link: Annotated[str, BeforeValidator(lambda value: calls.append(value) or value)]
        last: int

    text = '{"first": 1, "link": "a", "last": "2"}'
    with pytest.raises(Consulted):
        without_library(Order)(text)
    assert calls == []
    assert assert_dto(Order, text).last == 2
    assert calls == [1, "a"]


def test_validators_run_in_declared_order_and_see_the_fields_before_them():
    seen = []

    class Trip(BaseModel, str_to_lower=True):
        start: Positive
        note: str = "none"
        link: HttpUrl | None = None
        end: int

        @pydantic.field_validator("link", "end")
        @classmethod
        def look(cls, value, info):
            seen.append((info.field_name, dict(info.data), info.mode, info.config["str_to_lower"]))
            info.data["note"] = "changed"
            return value

    for text in ['{"end": 2, "link": "http://a.example", "start": 1}', '{"end": 2, "start": 0}']:
        seen.clear()
        try:
            expected = portrait(Trip.model_validate_json(text))
        except pydantic.ValidationError:
            expected = None
        by_pydantic = seen.copy()
        seen.clear()
        if expected is None:
            assert [each.path for each in complaint(without_library(Trip), text)] == [("start",)]
        else:
            assert portrait(without_library(Trip)(text)) == expected
        assert seen == by_pydantic != []


class Line(BaseModel):
    size: Positive
    link: Annotated[HttpUrl, BeforeValidator(str.strip)] | None = None


def test_every_failure_is_reported_where_the_model_sent_it_and_without_its_value():
    model = model_of(dict[str, list[Line]])
    data = {"own": {"a": [{"size": -77}, {"size": 1, "link": "ftp://b.example"}]}}
    issues = complaint(without_library(model), json.dumps(data))
    assert issues == complaint(always_handing_over(model), json.dumps(data))
    assert issues[0].message == "value error, <value> is not positive"

    strict = tool_for(model, "openai-strict")
    assert issues_of(strict, strict.encode(data)) == [
        (("own", 0, "value", 0, "size"), "value_error"),
        (("own", 0, "value", 1, "link"), "url_scheme"),
    ]


def test_a_bug_in_a_validator_reaches_the_caller_and_ends_the_steps():
    calls = []
    item = Annotated[int, AfterValidator(raising(KeyError("bug"))), AfterValidator(calls.append)]
    with pytest.raises(KeyError, match="bug"):
        without_library(model_of(list[item]))('{"own": [1, 0, 2]}')
    assert calls == [1]


@pytest.mark.parametrize("validator", [AfterValidator, BeforeValidator])
@pytest.mark.parametrize("signal", [PydanticOmit, PydanticUseDefault])
@pytest.mark.parametrize(
    ("wrap", "value"),
    [
        (lambda item: item, 0),
        (lambda item: list[item], [1, 0, 2]),
        (lambda item: dict[str, item | None], {"a": 0, "b": None}),
    ],
)
def test_a_validator_can_omit_a_value_or_ask_for_the_default(validator, signal, wrap, value):
    model = model_of(wrap(Annotated[int, validator(raising(signal))]), "default")
    text = json.dumps({"own": value})
    assert portrait(without_library(model)(text)) == portrait(model.model_validate_json(text))


def test_omitted_items_do_not_count_towards_the_least_length():
    item = Annotated[int, AfterValidator(raising(PydanticOmit))]
    read = without_library(model_of(Annotated[list[item], Field(min_length=2)]))
    assert read('{"own": [1, 0, 2]}').own == [1, 2]
    assert [(each.path, each.code) for each in complaint(read, '{"own": [1, 0]}')] == [
        (("own",), "too_short")
    ]


def test_a_default_is_validated_only_where_the_model_asks_for_it():
    double = Annotated[int, AfterValidator(lambda number: 2 * number)]
    assert without_library(model_of(double, 1))("{}").own == 1
    assert without_library(model_of(double, 1, validate_default=True))("{}").own == 2
    assert complaint(without_library(model_of(Positive, 0, validate_default=True)), "{}")


def test_the_classes_around_one_that_pydantic_builds_stay_native():
    class Point(BaseModel):
        x: int

        @pydantic.model_validator(mode="before")
        @classmethod
        def mirror(cls, data):
            return {"x": -data["x"]}

    @dataclasses.dataclass
    class Size:
        width: int

    shape = create_model("Shape", at=(Point, ...), size=(Size, ...))
    found = without_library(model_of(list[shape]))(
        '{"own": [{"at": {"x": 1}, "size": {"width": 2}}]}'
    )
    assert (found.own[0].at.x, found.own[0].size) == (-1, Size(2))
    assert issues_of(shape, {"at": {"x": 1, "y": 2}, "size": {"width": 2}}) == [
        (("at", "y"), "unknown_key")
    ]


def test_a_class_is_built_whichever_field_is_described_last():
    def holder(name, annotation):
        inner = create_model(
            "Inner", __config__=pydantic.ConfigDict(defer_build=True), x=(float, ...)
        )
        return create_model(name, own=(annotation(inner), ...)), inner

    first, inner = holder("First", lambda inner: inner)
    second = create_model("Second", own=(dict[int, inner], ...))
    model = create_model("Call", first=(first, ...), second=(second, ...))
    text = '{"first": {"own": {"x": 1}}, "second": {"own": {"1": {"x": 1}}}}'
    assert portrait(without_library(model)(text)) == portrait(model.model_validate_json(text))


class Tree(BaseModel):
    branches: list["Branch"] = []
    size: Positive


class Branch(BaseModel):
    tree: Tree | None = None


Nested = TypeAliasType("Nested", "list[Nested] | dict[str, Positive]")


@pytest.mark.parametrize(
    ("annotation", "value", "path"),
    [
        (Tree, {"size": 1, "branches": [{"tree": {"size": 0}}]}, ("branches", 0, "tree", "size")),
        (Nested, [[{"a": 0}]], (0, 0, "a")),
    ],
)
def test_a_validator_runs_at_every_depth_of_a_recursive_type(annotation, value, path):
    issues = complaint(without_library(model_of(annotation)), json.dumps({"own": value}))
    assert [each.path for each in issues] == [("own", *path)]


def test_a_recursive_class_runs_its_model_validator_as_often_as_in_pydantic():
    calls = []

    class Folder(BaseModel):
        inner: list["Folder"] = []
        by_number: dict[int, "Folder"] = {}

        @pydantic.model_validator(mode="after")
        def count(self):
            calls.append(len(self.inner))
            return self

    data = {"inner": [{}], "by_number": {"1": {}}}
    for model, text in [(Folder, json.dumps(data)), (model_of(Folder), json.dumps({"own": data}))]:
        calls.clear()
        model.model_validate_json(text)
        by_pydantic = calls.copy()
        assert_dto(model, text)
        assert calls == 2 * by_pydantic


def test_each_member_of_a_tagged_union_keeps_its_own_validators():
    class Up(BaseModel):
        kind: Literal["up"]
        by: Positive

    class Down(BaseModel):
        kind: Literal["down"]
        by: int

        @pydantic.model_validator(mode="after")
        def as_number(self):
            return -self.by

    read = without_library(model_of(list[Annotated[Up | Down, Field(discriminator="kind")]]))
    moves = read('{"own": [{"kind": "down", "by": 2}, {"kind": "up", "by": 3}]}').own
    assert moves == [-2, Up(kind="up", by=3)]


def test_lax_reading_comes_before_the_library_also_in_a_part():
    model = model_of(list[bytes], [])
    assert assert_dto(model, {"own": '["a"]'}, lax=True).own == [b"a"]
    assert assert_dto(model, {"own": None}, lax=True).own == []


def test_a_validator_of_a_parameter_sees_the_built_value_once():
    def count(
        tags: Annotated[set[int], AfterValidator(len)], sizes: list[Positive], at: HttpUrl
    ): ...

    call = {"tags": [4, 5], "sizes": [1], "at": "http://a.example"}
    assert assert_dto(count, call) == {"tags": 2, "sizes": [1], "at": HttpUrl(call["at"])}
    assert issues_of(count, call | {"sizes": [0]}) == [(("sizes", 0), "value_error")]


class Box(msgspec.Struct, Generic[T], frozen=True):
    content: T

    def __post_init__(self):
        if not self.content:
            raise ValueError("the box is empty")


def test_post_init_of_structs_runs_in_the_order_of_the_call():
    calls = []

    class Leaf(msgspec.Struct):
        name: str
        made: list[str] = msgspec.field(default_factory=lambda: calls.append("factory") or [])

        def __post_init__(self):
            calls.append(self.name)

    pair = msgspec.defstruct("Pair", [("left", Leaf), ("right", Leaf)])
    without_library(pair)('{"left": {"name": "a"}, "right": {"name": "b", "made": []}}')
    assert_dto(pair, '{"right": {"name": "d", "made": []}, "left": {"name": "c"}}')
    assert calls == ["factory", "a", "b", "d", "factory", "c"]


def test_a_struct_reports_what_msgspec_would():
    struct = struct_of(list[Box[bytes]])
    assert without_library(struct)('{"own": [{"content": "YQ=="}]}').own == [Box(b"a")]
    for content in ["", "é"]:
        text = json.dumps({"own": [{"content": "YQ=="}, {"content": content}]})
        issues = complaint(without_library(struct), text)
        assert issues == complaint(always_handing_over(struct), text)
        assert issues[0].path[:2] == ("own", 1)


def test_steps_keep_nothing_alive():
    class Marker:
        def check(self, value, info):
            self.last = info
            return positive(value)

    marker = Marker()
    validators = {"check": pydantic.field_validator("own")(staticmethod(marker.check))}
    marker.validator = Validator(create_model("Call", __validators__=validators, own=(int, ...)))
    with pytest.raises(ValidationError):
        assert_dto(marker.validator, '{"own": 0}')
    reference = weakref.ref(marker)
    del marker, validators
    gc.collect()
    gc.collect()
    assert reference() is None
