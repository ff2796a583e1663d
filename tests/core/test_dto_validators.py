"""A DTO refuses what its class's own checks refuse, as far as the call holds what they read."""

import dataclasses
import pickle
from datetime import date
from typing import Annotated

import attrs
import msgspec
import pydantic
import pytest
import sqlmodel
from pydantic import AfterValidator, BaseModel, Field, field_validator, model_validator
from sqlalchemy import orm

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
def test_field_validators_check_a_dto_and_leave_its_values(kind):
    spec = pickle.loads(pickle.dumps(tool_for(kind[User], "anthropic", "save")))
    dto = assert_dto(spec, {"userName": "Ada", "born": "1815-12-10", "tags": ["a"]})
    assert dto == {"name": "Ada", "born": date(1815, 12, 10), "tags": ["a"]}
    assert issues_of(spec, {"userName": " ROOT ", "born": "2020-01-01", "tags": ["a", "b"]}) == [
        (("userName",), "value_error"),
        (("born",), "assertion_error"),
        (("tags",), "assertion_error"),
    ]
    assert "<value> is reserved" in str(error_of(spec, {"userName": "root"}))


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


def in_order(self, *_info):
    if self.first > self.last:
        raise ValueError("must not end before it starts")
    return self


class Span(BaseModel):
    id: Annotated[int, Serial]
    first: int
    last: int = 10


class After(Span):
    check = model_validator(mode="after")(in_order)


class PostInit(Span):
    def model_post_init(self, context):
        in_order(self)


class Before(Span):
    @model_validator(mode="before")
    @classmethod
    def check(cls, data):
        assert data["first"] <= data.get("last", 10), "must not end before it starts"
        return data


class Wrap(Span):
    @model_validator(mode="wrap")
    @classmethod
    def check(cls, data, handler, info):
        return in_order(handler(data))


class WithInfo(Span):
    last: int = Field(10, validate_default=True)

    @field_validator("last")
    @classmethod
    def check(cls, value, info):
        assert info.data["first"] <= value, "must not end before it starts"
        return value


@dataclasses.dataclass(frozen=True)
class Base:
    id: Annotated[int, Serial]
    first: int
    last: int = 10
    __post_init__ = in_order


@dataclasses.dataclass(frozen=True)
class Data(Base):
    def __post_init__(self):
        object.__setattr__(self, "first", self.first + 0)
        super().__post_init__()


@attrs.define
class Attrs:
    id: Annotated[int, Serial]
    first: int = attrs.field(converter=int, validator=lambda self, *_: in_order(self))
    last: int = 10


class Struct(msgspec.Struct):
    id: Annotated[int, Serial]
    first: int
    last: int = 10
    __post_init__ = in_order


class Mapped(orm.DeclarativeBase): ...


class Row(Mapped):
    __tablename__ = "spans"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    first: orm.Mapped[int]
    last: orm.Mapped[int] = orm.mapped_column(default=10)

    @orm.validates("first")
    def check(self, key, value):
        assert value <= self.last, "must not end before it starts"
        return value


@pytest.mark.parametrize("cls", [After, PostInit, Before, Wrap, WithInfo, Data, Attrs, Struct, Row])
def test_a_check_of_the_whole_class_judges_what_the_call_holds(cls):
    for kind in (CreateDTO, UpdateDTO):
        assert assert_dto(kind[cls], {"first": 1, "last": 2}) == {"first": 1, "last": 2}
        assert "must not end before" in str(error_of(kind[cls], {"first": 3, "last": 2}))
    # A new row has the default. What a stored row has is not known.
    assert "must not end before" in str(error_of(CreateDTO[cls], {"first": 11}))
    assert assert_dto(UpdateDTO[cls], {"first": 11}) == {"first": 11}


def test_a_check_that_reads_a_hidden_field_is_given_up_and_the_others_still_run():
    class Order(BaseModel):
        id: Annotated[int, Serial]
        lines: list[int]

        @model_validator(mode="after")
        def by_id(self):
            self.lines.clear()
            assert getattr(self, "id", None)

        @model_validator(mode="after")
        def by_dump(self):
            assert self.model_fields_set == self.model_dump().keys() == {"lines"}
            assert self.is_open, "is closed"

        @property
        def is_open(self):
            return self.lines is not None

    assert assert_dto(CreateDTO[Order], {"lines": [1]}) == {"lines": [1]}


def test_a_validator_in_before_mode_gets_a_date_as_it_was_written():
    class Stay(BaseModel):
        id: Annotated[int, Serial]
        start: date

        @field_validator("start", mode="before")
        @classmethod
        def this_century(cls, text):
            assert text.startswith("20")
            return text

    assert assert_dto(CreateDTO[Stay], {"start": "2030-01-02"}) == {"start": date(2030, 1, 2)}
    assert issues_of(CreateDTO[Stay], {"start": "1930-01-02"}) == [(("start",), "assertion_error")]


def test_post_init_gets_its_init_vars():
    @dataclasses.dataclass
    class Signup:
        id: Annotated[int, Serial]
        password: str
        again: dataclasses.InitVar[str]

        def __post_init__(self, again):
            assert dataclasses.is_dataclass(self)
            assert again == self.password, "must be repeated"

    assert "must be repeated" in str(error_of(CreateDTO[Signup], {"password": "a", "again": "b"}))


def test_an_attrs_factory_is_not_taken_for_a_value():
    @attrs.define
    class Parcel:
        weight: int
        labels: list[str] = attrs.field(factory=list, validator=attrs.validators.instance_of(list))

    assert assert_dto(CreateDTO[Parcel], {"weight": 1}) == {"weight": 1}


def test_a_columns_validator_is_not_shown_its_default():
    class Base(orm.DeclarativeBase):
        pass

    class Guest(Base):
        __tablename__ = "guests"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        email: orm.Mapped[str] = orm.mapped_column(default="")

        @orm.validates("email")
        def has_at_sign(self, key, value):
            if "@" not in value:
                raise ValueError("no at sign")
            return value

    assert assert_dto(CreateDTO[Guest], {}) == {}
    assert "no at sign" in str(error_of(CreateDTO[Guest], {"email": ""}))


def test_a_frozen_struct_that_sets_its_own_field():
    class Span(msgspec.Struct, frozen=True):
        width: int

        def __post_init__(self):
            if self.width == 0:
                raise ValueError("it is empty")
            msgspec.structs.force_setattr(self, "width", abs(self.width))

    assert assert_dto(CreateDTO[Span], {"width": -2}) == {"width": -2}
    assert "it is empty" in str(error_of(CreateDTO[Span], {"width": 0}))
