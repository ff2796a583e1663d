"""Which classes the core builds without their library, and that the rest is left to it."""

import datetime as dt
import enum
import gc
import itertools
import json
import math
import uuid
import weakref
from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec
import pydantic
import pytest
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, WithJsonSchema, create_model

from tests.core.helpers import issues_of
from tests.core.own_classes import Models, Structs
from tests.core.test_own_classes import portrait
from toolwire import ValidationError, Validator, assert_dto, tool_for
from toolwire._declarations import translate
from toolwire._declarations.foreign.msgspec import direct as msgspec_direct
from toolwire._declarations.foreign.pydantic import direct as pydantic_direct
from toolwire._native import Engine

ID = "3f2b8c1e-0000-4000-8000-00000000000a"
# Under an older Pydantic there is no direct run. Under any other, these tests insist on it.
IS_PYDANTIC_TOO_OLD = tuple(map(int, pydantic.VERSION.split(".")[:2])) < (2, 13)


class Consulted(Exception):
    pass


def skip_on_older_pydantic(declaration):
    if IS_PYDANTIC_TOO_OLD and not isinstance(declaration, type(msgspec.Struct)):
        pytest.skip("this version of Pydantic builds its own models")


def without_library(declaration):
    """A reader that fails where the library would be asked."""
    skip_on_older_pydantic(declaration)

    def read(_text):
        raise Consulted

    schema, hooks, *_ = translate(declaration)
    hooks = [(read, hook[1]) if type(hook) is tuple else hook for hook in hooks]
    return Engine(schema, hooks, True, None, None).validate_json


class Unit(enum.Enum):
    KG = "kg"


class Size(enum.StrEnum):
    SMALL = "s"


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: list[str] = []


class Node(BaseModel):
    children: list["Node"] = Field(default_factory=list)


COMMON = [
    (Annotated[int, Field(ge=1, multiple_of=2)], 4),
    (float, 3),
    (Annotated[str, Field(pattern="^a", max_length=3)], "abc"),
    (str | None, None),
    (int | str, "1"),
    (Unit, "kg"),
    (Literal["a", "b"], "b"),
    (dt.datetime, "2030-01-31T09:30:00.25+05:30"),
    (pydantic.AwareDatetime, "2030-01-31T09:30:00Z"),
    (dt.date, "2030-01-31"),
    (dt.time, "09:30:00"),
    (dt.timedelta, "PT1H"),
    (uuid.UUID, ID),
    (pydantic.UUID4, ID),
    (Annotated[Decimal, Field(ge=0, decimal_places=2)], "19.90"),
    (set[Unit], ["kg"]),
    (tuple[int, str], [1, "a"]),
    (dict[str, list[float]], {"a": [1, 2.5]}),
    (dict[str, Any], {"a": [1, None]}),
    (Annotated[Cat | Dog, Field(discriminator="kind")], {"kind": "dog"}),
    (list[Cat | Dog], [{"kind": "dog"}, {"lives": 1, "kind": "cat"}]),
    (Node, {"children": [{}, {"children": []}]}),
    (list[float | int], [1, 1.0, 2.5]),
    (Literal["auto"] | int, "auto"),
    (dt.date | str, "2030-01-31"),
    (pydantic.HttpUrl | None, "https://a.example"),
    (dict[int, bytes], {"1": "a"}),
    (Annotated[int, pydantic.AfterValidator(abs)], -1),
    (Annotated[int, pydantic.BeforeValidator(abs)], -1),
    (Annotated[int, WithJsonSchema({"type": "number"})], 1),
    (Literal[Size.SMALL, "s"], "s"),
]
SETTINGS = [
    {},
    {"strict": True, "frozen": True},
    {"extra": "allow", "populate_by_name": True},
    {"str_strip_whitespace": True, "use_enum_values": True},
]


@pytest.mark.parametrize(("annotation", "value"), COMMON, ids=str)
def test_common_models_need_no_pydantic(annotation, value):
    for settings in SETTINGS:
        fields = {
            "own": (annotation, Field(alias="Own", description="Any.")),
            "rest": (list[int], [1]),
        }
        model = create_model("Call", __config__=ConfigDict(**settings), **fields)
        text = json.dumps({"Own": value})
        expected = portrait(model.model_validate_json(text))
        assert portrait(assert_dto(model, text)) == expected
        if not settings.get("strict"):
            assert portrait(without_library(model)(text)) == expected


class Get(msgspec.Struct, tag=True):
    key: str


class Put(msgspec.Struct, tag=True, rename="upper"):
    key: str
    values: list[int] = []
    note: str | msgspec.UnsetType = msgspec.UNSET


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (Annotated[str, msgspec.Meta(pattern="^a", description="Any.")], "abc"),
        (list[Get | Put | None], [{"KEY": "a", "type": "Put"}, None, {"type": "Get", "key": "b"}]),
        (dt.datetime | None, "2030-01-31T09:30:00Z"),
        (tuple[uuid.UUID, Decimal, dt.timedelta], [ID, "1.10", "PT1S"]),
        (dict[str, frozenset[Unit]], {"a": ["kg"]}),
        (float, 1),
    ],
    ids=str,
)
def test_common_structs_need_no_msgspec(annotation, value):
    struct, text = msgspec.defstruct("Call", [("own", annotation)]), json.dumps({"own": value})
    found, expected = without_library(struct)(text), msgspec.json.decode(text, type=struct)
    assert portrait(found) == portrait(expected)
    assert gc.is_tracked(found) or not gc.is_tracked(expected)


@pytest.mark.parametrize("library", [Models, Structs])
def test_most_generated_classes_get_a_direct_run(library):
    skip_on_older_pydantic(library(0).cls)
    direct = sum(translate(library(seed).cls)[0]["x-toolwire"]["direct"] for seed in range(60))
    assert 30 <= direct <= 60


@pytest.mark.parametrize(
    ("annotation", "text"),
    [
        (int, '"1"'),
        (int, "1.0"),
        (dt.datetime, '"2030-01-31 09:30"'),
        (set[int], "[1, 1]"),
        (Annotated[int, pydantic.BeforeValidator(len)], '"abc"'),
        (Annotated[int, pydantic.BeforeValidator(lambda value, info: len(info.data))], "1"),
    ],
)
def test_what_is_not_certain_is_left_to_pydantic(annotation, text):
    model, text = create_model("Call", own=(annotation, ...)), f'{{"own": {text}}}'
    with pytest.raises(Consulted):
        without_library(model)(text)
    assert portrait(assert_dto(model, text)) == portrait(model.model_validate_json(text))


def claim_version(monkeypatch, version):
    monkeypatch.setattr(pydantic, "VERSION", version)
    monkeypatch.setattr(msgspec, "__version__", version)


SAMPLES = [(Cat, '{"kind": "cat"}'), (Get, '{"type": "Get", "key": "a"}')]


@pytest.mark.parametrize("version", ["2.15.0", "2.14.0b1", "3.0", "99.0.0.dev1+g1a2b"])
@pytest.mark.parametrize(("cls", "text"), SAMPLES)
def test_a_later_version_that_agrees_keeps_the_direct_run(monkeypatch, version, cls, text):
    claim_version(monkeypatch, version)
    assert without_library(cls)(text) == by_library(cls, text)


@pytest.mark.parametrize(("cls", "text"), SAMPLES)
def test_an_earlier_version_does_its_own_building(monkeypatch, cls, text):
    claim_version(monkeypatch, "0.18.0")
    with pytest.raises(Consulted):
        without_library(cls)(text)


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize(("cls", "text"), SAMPLES)
def test_a_later_version_that_differs_does_its_own_building(monkeypatch, caplog, fails, cls, text):
    module = pydantic_direct if cls is Cat else msgspec_direct
    read_directly = module.read_directly

    def differently(*arguments):
        sample = read_directly(*arguments)
        if fails:
            raise AttributeError("a slot is gone")
        sample.tags.append("more")
        return sample

    monkeypatch.setattr(module, "read_directly", differently)
    claim_version(monkeypatch, f"98.{int(fails)}.{len(text)}")
    with pytest.raises(Consulted):
        without_library(cls)(text)
    assert Validator(cls).validate_json(text) == by_library(cls, text)
    assert caplog.text.count("validation is left to it") == 1


def test_a_factory_runs_once_for_each_instance_and_in_pydantics_order():
    numbers = itertools.count()

    class Line(BaseModel):
        number: int = Field(default_factory=numbers.__next__)

    class Order(BaseModel):
        number: int = Field(default_factory=numbers.__next__)
        size: int = 0
        _own: int = PrivateAttr(default_factory=numbers.__next__)

    class Whole(Order):
        lines: list[Line]

    assert [assert_dto(Order, text).number for text in ("{}", '{"size": "1"}', "{}")] == [0, 2, 4]
    whole = assert_dto(Whole, '{"lines": [{}, {}], "size": "1"}')
    assert sorted([whole.number, *(line.number for line in whole.lines), whole._own]) == [
        6,
        7,
        8,
        9,
    ]


def test_the_library_gets_the_text_as_it_was_written():
    class Call(BaseModel):
        count: pydantic.StrictInt = 0
        price: Decimal = Decimal(0)
        anything: Any = None

    assert issues_of(Call, '{"count": 1.0}') == [(("count",), "int_type")]
    call = assert_dto(Call, '{"price": 1.10, "anything": [1.0, 1e2, 100000000000000000000]}')
    assert (str(call.price), repr(call.anything)) == ("1.10", "[1.0, 100.0, 100000000000000000000]")


@pytest.mark.parametrize("has_validator", [False, True])
def test_a_strict_mode_builds_the_member_whose_form_was_sent(has_validator):
    class Read(BaseModel):
        id: Annotated[int, pydantic.AfterValidator(abs)] if has_validator else int

    class Write(BaseModel):
        id: int
        note: str | None = None

    spec = tool_for(
        create_model("Call", op=(Read | Write, ...), note=(str | None, None)), "openai-strict"
    )
    for data, member in [({"id": 1}, Read), ({"id": 1, "note": None}, Write)]:
        call = assert_dto(spec, spec.encode({"op": data}))
        assert (type(call.op), call.model_fields_set) == (member, {"op"})


def test_instances_and_their_classes_are_collected():
    model = create_model("Call", items=(list[Any], []))
    struct = msgspec.defstruct("Call", [("own", Any, None)], weakref=True)
    built = [Validator(cls).validate_json("{}") for cls in (model, struct)]
    built[0].items.append(built[0])
    built[1].own = [built[1]]
    # Before 0.22, msgspec itself keeps the class alive.
    classes = [struct] if tuple(map(int, msgspec.__version__.split(".")[:2])) >= (0, 22) else []
    references = [weakref.ref(each) for each in (*built, *classes)]
    del built, model, struct, classes
    gc.collect()
    assert [reference() for reference in references] == [None] * len(references)


def test_a_set_refuses_items_that_are_equal_once_decoded():
    for annotation, text in [
        (set[Decimal], '["1.0", "1"]'),
        (frozenset[uuid.UUID], json.dumps([ID, ID.upper()])),
    ]:
        with pytest.raises(ValidationError, match="repeated"):
            assert_dto(annotation, text)
    assert portrait(assert_dto(set[uuid.UUID], [ID])) == portrait({uuid.UUID(ID)})


class Closing(BaseModel):
    def __del__(self):
        pass


class Written(BaseModel, json_schema_mode_override="serialization"):
    count: Annotated[int, pydantic.PlainSerializer(str, return_type=str)]


class ClosingStruct(msgspec.Struct):
    def __del__(self):
        pass


def described(annotation):
    return Annotated[annotation, msgspec.Meta(description="Any.")]


def model_of(annotation, default=..., **settings):
    return create_model("Call", __config__=ConfigDict(**settings), own=(annotation, default))


def struct_of(annotation, default=msgspec.NODEFAULT):
    return msgspec.defstruct("Call", [("own", annotation, default)])


def by_library(cls, text):
    return (
        cls.model_validate_json(text)
        if issubclass(cls, BaseModel)
        else msgspec.json.decode(text, type=cls)
    )


@pytest.mark.parametrize(
    ("cls", "value"),
    [
        (model_of(Closing), {}),
        (model_of(Written), {"count": "1"}),
        (struct_of(bytes), "YQ=="),
        (struct_of(ClosingStruct), {}),
        (struct_of(described(Get | Put) | None), {"type": "Get", "key": "a"}),
        (struct_of(described(float | None) | str), 1),
        (struct_of(float | Any), 1),
    ],
)
def test_only_the_doubtful_field_is_left_to_its_library(cls, value):
    text = json.dumps({"own": value})
    assert portrait(without_library(cls)(text)) == portrait(by_library(cls, text))


@pytest.mark.parametrize("cls", [Closing, ClosingStruct])
def test_a_class_that_would_notice_a_dropped_instance_is_left_to_its_library(cls):
    with pytest.raises(Consulted):
        without_library(cls)("{}")


def test_a_bound_on_the_length_of_a_fixed_tuple_does_not_loosen_it():
    model = model_of(Annotated[tuple[int, int], Field(min_length=1, max_length=3)])
    assert assert_dto(model, {"own": [1, 2]}).own == (1, 2)
    for items in ([1], [1, 2, 3]):
        with pytest.raises(ValidationError):
            assert_dto(model, {"own": items})


@pytest.mark.parametrize(
    ("cls", "data"),
    [
        (
            struct_of(described(described(Get) | msgspec.UnsetType)),
            {"own": {"type": "Get", "key": "a"}},
        ),
        (struct_of(described(described(float) | msgspec.UnsetType)), {"own": 1}),
        (struct_of(float, math.inf), {}),
        (
            struct_of(Annotated[dt.date, msgspec.Meta(examples=[dt.date(2030, 1, 31)])]),
            {"own": "2030-01-31"},
        ),
        (
            struct_of(
                Annotated[int, msgspec.Meta(extra_json_schema={"x-form": {"$ref": "slider"}})]
            ),
            {"own": 1},
        ),
        (model_of(float, Field(math.inf, examples=[1, math.inf])), {}),
        (model_of(float, Field(ge=Decimal("0.1"))), {"own": 0.1}),
        (model_of(int, Field(le=10**400)), {"own": 1}),
    ],
)
def test_annotations_and_unusual_bounds_do_not_get_in_the_way(cls, data):
    text = json.dumps(data)
    assert portrait(assert_dto(tool_for(cls, "openai"), text)) == portrait(by_library(cls, text))


@pytest.mark.parametrize(
    "cls",
    [
        *(
            declare(tuple[item, item])
            for declare in (model_of, struct_of)
            for item in (dt.datetime, dt.timedelta, Decimal, tuple[float, float], set[int])
        ),
        model_of(tuple[pydantic.UUID4, pydantic.UUID4]),
        model_of(tuple[Size, Size], use_enum_values=True),
        model_of(dict[str, int], str_to_lower=True),
        model_of(tuple[pydantic.HttpUrl, pydantic.HttpUrl]),
        model_of(float | int | None),
        model_of(list[Annotated[Cat | Dog, pydantic.AfterValidator(id)]]),
        struct_of(
            tuple[
                Annotated[str, msgspec.Meta(pattern="a")], Annotated[str, msgspec.Meta(pattern="a")]
            ]
        ),
        struct_of(
            tuple[
                Annotated[dt.time, msgspec.Meta(tz=True)], Annotated[dt.time, msgspec.Meta(tz=True)]
            ]
        ),
    ],
)
def test_a_definition_is_the_same_whoever_builds(monkeypatch, cls):
    skip_on_older_pydantic(cls)

    def definitions(is_direct):
        assert translate(cls)[0]["x-toolwire"]["direct"] is is_direct
        schema, hooks, *_ = translate(cls)
        return [
            Engine(
                schema, hooks, True, None, (provider, False, "f", None, False, None)
            )._parameters()
            for provider in ("json-schema", "openai-strict", "gemini")
        ]

    direct = definitions(True)
    claim_version(monkeypatch, "0.1.0")
    assert definitions(False) == direct


@pytest.mark.parametrize(
    ("cls", "items"),
    [
        (struct_of(tuple[dt.time, str]), ["10:00:00", "a"]),
        (struct_of(tuple[list[int], tuple[int, ...]]), [[1], [2]]),
        (model_of(tuple[set[int], frozenset[int]]), [[1], [2]]),
        (
            model_of(tuple[str, Annotated[str, pydantic.StringConstraints(strip_whitespace=True)]]),
            [" a", " b"],
        ),
    ],
)
@pytest.mark.parametrize("provider", ["openai-strict", "gemini"])
def test_a_tuple_whose_positions_look_alike_is_sent_as_an_array(cls, items, provider):
    spec = tool_for(cls, provider)
    ((key, schema),) = spec.parameters["properties"].items()
    text = json.dumps({key: items})
    assert schema["type"] == "array"
    assert portrait(assert_dto(spec, text)) == portrait(by_library(cls, text))
