"""TypedDicts, dataclasses, attrs classes and functions, with every kind of annotation."""

import datetime as dt
import enum
import functools
import json
import pickle
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from decimal import Decimal
from typing import (
    Annotated,
    Any,
    Generic,
    Literal,
    NamedTuple,
    NewType,
    NotRequired,
    Required,
    TypedDict,
    TypeVar,
    Unpack,
)

import attrs
import pydantic
import pytest
from annotated_types import Ge, Gt, Interval, Len, MaxLen, MultipleOf, Predicate
from typing_extensions import TypeAliasType

from tests.core.dialect_rules import PROVIDERS, broken_rules
from tests.core.helpers import error_of, issues_of
from toolwire import (
    CreateDTO,
    HasDefault,
    PrimaryKey,
    SchemaError,
    Sensitive,
    Serial,
    ToolMeta,
    UpdateDTO,
    Validator,
    assert_dto,
    schema_of,
    tool_for,
)

T = TypeVar("T")
UserId = NewType("UserId", int)
Pair = TypeAliasType("Pair", tuple[T, T], type_params=(T,))
Nested = TypeAliasType("Nested", "list[Nested] | int")


class User(TypedDict):
    """A person with an account."""

    id: Annotated[int, Serial, PrimaryKey]
    email: Annotated[str, MaxLen(254)]
    role: Annotated[Literal["admin", "user"], HasDefault]
    nickname: NotRequired[str | None]
    password_hash: Annotated[str, Sensitive]


class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Point(NamedTuple):
    x: int
    y: int = 0


@dataclass
class Page(Generic[T]):
    items: list[T]


@dataclass
class Dates(Page[dt.date]):
    pass


@dataclass
class Tree:
    name: "str"
    children: "list[Tree]" = field(default_factory=list)


@dataclass
class Span:
    start: int
    end: int = 10
    scale: InitVar[int] = 1
    length: int = field(init=False)

    def __post_init__(self, scale):
        if self.start > self.end:
            raise ValueError(f"start {self.start} is after the end")
        if self.start == -1:
            raise LookupError("a fault of the class itself")
        self.length = (self.end - self.start) * scale


@attrs.define
class Booking:
    _room: str
    guests: int = attrs.field(default=1, validator=attrs.validators.in_([1, 2]))


UUID = "3f2b8c1e-0000-4000-8000-000000000001"
VALUES = [
    (Colour, "red", Colour.RED),
    (Level, 2, Level.HIGH),
    (Literal[1, "a", None, Colour.GREEN], "green", Colour.GREEN),
    (float, 2, 2.0),
    (UserId, 2**70, 2**70),
    (dt.datetime, "2030-01-31T09:30:00Z", dt.datetime(2030, 1, 31, 9, 30, tzinfo=dt.UTC)),
    (dt.datetime, "2030-01-31T09:30:00.5", dt.datetime(2030, 1, 31, 9, 30, 0, 500_000)),
    (dt.date, "2030-01-31", dt.date(2030, 1, 31)),
    (dt.time, "09:30:00-02:00", dt.time(9, 30, tzinfo=dt.timezone(dt.timedelta(hours=-2)))),
    (dt.timedelta, "-P1DT2H", -dt.timedelta(days=1, hours=2)),
    (uuid.UUID, UUID, uuid.UUID(UUID)),
    (Decimal, "0.10", Decimal("0.10")),
    (bytes, "AP8=", b"\x00\xff"),
    (tuple[int, str], [1, "a"], (1, "a")),
    (tuple[Level, ...], [1, 1], (Level.LOW, Level.LOW)),
    (set[int], [1, 2], {1, 2}),
    (frozenset[Colour], ["red"], frozenset([Colour.RED])),
    (Sequence[int | None], [1, None], [1, None]),
    (Mapping[int, dt.date], {"7": "2030-01-31"}, {7: dt.date(2030, 1, 31)}),
    (dict[Colour, bool], {"red": True}, {Colour.RED: True}),
    (dict[str, Any], {"a": [None]}, {"a": [None]}),
    (dt.date | str, "2030-01-31", dt.date(2030, 1, 31)),
    (dt.date | str, "soon", "soon"),
    (str | dt.date, "2030-01-31", "2030-01-31"),
    (int | float, 1, 1),
    (Point, {"x": 1}, Point(1)),
    (Page[Level], {"items": [1]}, Page([Level.LOW])),
    (Dates, {"items": ["2030-01-31"]}, Dates([dt.date(2030, 1, 31)])),
    (Pair[Colour], ["red", "green"], (Colour.RED, Colour.GREEN)),
    (Nested, [[1], 2], [[1], 2]),
    (Tree, {"name": "a", "children": [{"name": "b"}]}, Tree("a", [Tree("b")])),
    (Booking, {"room": "a"}, Booking("a")),
]


@pytest.mark.parametrize(("annotation", "sent", "value"), VALUES)
def test_types_are_decoded_in_every_dialect(annotation, sent, value):
    validator = Validator(annotation)
    assert (
        repr(validator.validate(sent))
        == repr(validator.validate_json(json.dumps(sent)))
        == repr(value)
    )
    holder = TypedDict("Holder", {"a": annotation})  # noqa: UP013
    for provider in PROVIDERS:
        spec = tool_for(holder, provider, fallback="json-string")
        assert list(broken_rules(provider, spec.parameters)) == []
        assert "x-toolwire" not in json.dumps(spec)
        assert repr(assert_dto(spec, json.dumps(spec.encode({"a": sent})))) == repr({"a": value}), (
            provider
        )


@pytest.mark.parametrize(
    ("annotation", "sent"),
    [
        (Colour, "RED"),
        (Level, True),
        (int, "1"),
        (dt.datetime, "1700000000"),
        (dt.date, "2030-02-30"),
        (dt.timedelta, "P1M"),
        (uuid.UUID, "3f2b"),
        (Decimal, "NaN"),
        (bytes, "!"),
        (tuple[int, str], [1]),
        (set[int], [1, 1]),
        (dict[int, int], {"01": 1}),
        (Point, {"x": 1, "z": 1}),
        (Annotated[int, Interval(gt=0, le=5)], 0),
        (Annotated[float, MultipleOf(0.5)], 0.3),
        (Annotated[list[int], Len(1, 2)], []),
        (Annotated[str | None, MaxLen(1)], "ab"),
        (Annotated[Decimal, Gt(0)], "0"),
        (Annotated[dt.date, Ge(dt.date(2030, 1, 1))], "2029-12-31"),
        (Annotated[str, Predicate(str.islower)], "A"),
    ],
)
def test_what_a_type_rejects(annotation, sent):
    assert error_of(annotation, json.dumps(sent)).issues
    assert not Validator(annotation).is_valid(sent)


def test_a_decimal_is_a_string_in_documents_and_exact_as_a_number():
    assert schema_of(Decimal)["type"] == "string"
    assert assert_dto(Decimal, "0.1000000000000000000001") == Decimal("0.1000000000000000000001")


def test_the_first_member_that_fits_wins_even_if_only_its_own_code_can_tell():
    assert assert_dto(Annotated[Decimal, Gt(0)] | str, '"-1"') == "-1"
    assert assert_dto(Span | dict[str, int], {"start": 11}) == {"start": 11}
    assert assert_dto(Span | dict[str, int], {"start": 1}) == Span(1)


@pytest.mark.parametrize("declaration", [User, CreateDTO[User]])
def test_hidden_fields_are_neither_shown_nor_accepted(declaration):
    spec = tool_for(declaration, "anthropic")
    assert (spec.name, spec["description"]) == ("User", "A person with an account.")
    assert (list(spec.parameters["properties"]), spec.parameters["required"]) == (
        ["email", "role", "nickname"],
        ["email"],
    )
    assert issues_of(spec, {"email": "", "id": 1}) == [(("id",), "unknown_key")]
    assert "password_hash" not in str(error_of(spec, {"email": "", "password_hsh": ""}))
    assert issues_of(list[User], [{"email": "", "password_hash": ""}]) == [
        ((0, "password_hash"), "unknown_key")
    ]


def test_an_update_keeps_what_is_absent_and_clears_what_is_null():
    spec = pickle.loads(pickle.dumps(tool_for(UpdateDTO[User], "openai-strict", "update_user")))
    assert assert_dto(spec, {"email": None, "role": None, "nickname": None}) == {}
    assert assert_dto(spec, {"email": None, "role": "user", "nickname": {"value": None}}) == {
        "role": "user",
        "nickname": None,
    }


def test_a_class_that_a_call_cannot_build():
    @dataclass
    class Row:
        id: Annotated[int, Serial]
        name: str

    class Secret(TypedDict):
        token: Annotated[str, Sensitive]

    with pytest.raises(SchemaError, match=r"Row\.id .* CreateDTO\[Row\]"):
        Validator(Row)
    with pytest.raises(SchemaError, match="every field is hidden"):
        Validator(Secret)
    assert assert_dto(CreateDTO[Row], {"name": "a"}) == {"name": "a"}


def test_a_class_runs_its_own_defaults_and_checks():
    assert assert_dto(Span, {"start": 4, "scale": 2}).length == 12
    assert str(error_of(list[Span], [{"start": 987}])) == "[0]: start <value> is after the end"
    assert issues_of(Booking, {"room": "a", "guests": 9}) == [(("guests",), "value_error")]
    with pytest.raises(LookupError):
        assert_dto(Span, '{"start": -1}')


def test_postponed_qualifiers():
    class Filter(TypedDict, total=False):
        name: "Required[str]"
        limit: "int"

    assert schema_of(Filter)["required"] == ["name"]


def forecast(
    city: str,
    meta: ToolMeta,
    days: Annotated[int, Ge(1)] = 3,
    *,
    key: Annotated[str, Sensitive] = "",
):
    """Get the weather.

    Args:
        city: Where to look.
        days: How far ahead.
        key: The account's secret.
    """


def test_a_function_gives_keyword_arguments():
    spec = tool_for(forecast, "anthropic")
    assert (spec.name, spec["description"]) == ("forecast", "Get the weather.")
    assert spec.parameters["properties"] == {
        "city": {"type": "string", "description": "Where to look."},
        "days": {"type": "integer", "minimum": 1, "description": "How far ahead.", "default": 3},
    }
    assert assert_dto(spec, '{"city": "Oslo"}') == {"city": "Oslo"}
    assert list(schema_of(functools.partial(forecast, days=1))["properties"]) == ["city"]
    assert assert_dto(lambda: None, "") == {}


@pytest.mark.parametrize(
    "annotation", [complex, Callable[[], int], "Unknown", dict[Point, int], Annotated[int, Len(1)]]
)
def test_an_unsupported_annotation_names_its_field(annotation):
    with pytest.raises(SchemaError, match=r"Holder\.odd"):
        Validator(TypedDict("Holder", {"odd": annotation}))


def test_a_pydantic_field_as_a_default_is_read_and_never_passed_on():
    def search(
        query: str = pydantic.Field(description="Words"), limit: int = pydantic.Field(5, le=9)
    ): ...

    @dataclass
    class Search:
        query: str = pydantic.Field(description="Words")
        limit: int = pydantic.Field(5, le=9)
        seen: Annotated[list[str], Sensitive] = pydantic.Field(default_factory=list)  # noqa: RUF009

    for declaration, value in [(search, {"query": "a", "limit": 5}), (Search, Search("a", 5, []))]:
        assert schema_of(declaration)["properties"]["query"]["description"] == "Words"
        assert assert_dto(declaration, {"query": "a"}) == value
        assert (
            assert_dto(tool_for(declaration, "openai-strict"), '{"query": "a", "limit": null}')
            == value
        )
        assert issues_of(declaration, {"limit": 10}) == [
            (("limit",), "too_large"),
            (("query",), "missing"),
        ]


def test_unpacked_keywords_are_arguments():
    class Options(TypedDict):
        limit: int
        after: NotRequired[str]

    def search(query: str, **options: Unpack[Options]): ...

    schema = schema_of(search)
    assert (list(schema["properties"]), schema["required"]) == (
        ["query", "limit", "after"],
        ["query", "limit"],
    )


@pytest.mark.parametrize(
    "annotation",
    [tuple[int, *tuple[str, ...]], tuple[int, Unpack[tuple[str, ...]]]],  # noqa: UP044
)
def test_a_tuple_with_an_unpacked_part_is_refused(annotation):
    with pytest.raises(SchemaError, match="not a supported type"):
        Validator(annotation)


def test_string_constraints_that_change_the_value_apply():
    name = Annotated[
        str, pydantic.StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)
    ]
    assert assert_dto(list[name], [" Ada "]) == ["ada"]
    assert not Validator(name).is_valid(" ")


@pytest.mark.parametrize(
    ("item", "items"),
    [(Decimal, ["1.0", "1"]), (dt.datetime, ["2030-01-01T01:00:00+01:00", "2030-01-01T00:00:00Z"])],
)
def test_a_set_refuses_items_that_are_equal_once_decoded(item, items):
    assert issues_of(set[item], items) == [((), "repeated_item")]


def test_a_bound_with_an_offset_asks_for_one():
    after = Annotated[dt.datetime, Ge(dt.datetime(2030, 1, 1, tzinfo=dt.UTC))]
    assert str(error_of(after, '"2031-01-01T00:00:00"')).endswith("expected a UTC offset")


def test_a_parameter_takes_an_alias_and_a_default_from_a_pydantic_field():
    def send(
        tries: Annotated[int, pydantic.Field(default=3)],
        from_: str = pydantic.Field("me", alias="from"),
    ): ...

    assert assert_dto(send, {"from": "a"}) == {"from_": "a", "tries": 3}
    assert assert_dto(send, {"tries": 1}) == {"from_": "me", "tries": 1}
