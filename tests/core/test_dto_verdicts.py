"""A class's checks give a `CreateDTO` the verdict that they give an instance."""

import dataclasses
import enum
import warnings
from datetime import date, timedelta
from typing import Annotated, ClassVar, Literal

import attrs
import pydantic
import pytest
from pydantic import AfterValidator, BaseModel, Field, field_validator, model_validator
from sqlalchemy import orm
from sqlalchemy.ext.hybrid import hybrid_property

from toolwire import CreateDTO, UpdateDTO, ValidationError, assert_dto


class Address(BaseModel):
    city: str = Field(alias="town")


class Level(enum.Enum):
    LOW = 1


class Slugged(BaseModel):
    title: str
    slug: str | None = None

    @model_validator(mode="before")
    @classmethod
    def fill(cls, data):
        return {"slug": data["title"].lower(), **data}

    @model_validator(mode="after")
    def has_slug(self):
        assert self.slug
        return self


class Nested(BaseModel):
    address: Address
    days: list[date] = []
    level: Literal[Level.LOW] = Level.LOW
    wait: timedelta = timedelta(0)

    @model_validator(mode="before")
    @classmethod
    def as_written(cls, data):
        assert data["address"]["town"] != "Ys"
        assert all(day.startswith("20") for day in data.get("days", []))
        return data


class Written(BaseModel):
    site: pydantic.HttpUrl | None = None
    password: pydantic.SecretStr | None = None
    address: Address | None = None

    @field_validator("site", "password", mode="before")
    @classmethod
    def starts_well(cls, text):
        assert text.startswith("https")
        return text

    @field_validator("address", mode="before")
    @classmethod
    def is_near(cls, data):
        assert data["town"] != "Ys"
        return {"town": data["town"].upper()}

    @field_validator("address")
    @classmethod
    def was_read(cls, address):
        assert address.city.isupper()
        return address


class Distinct(BaseModel):
    first: Annotated[str, AfterValidator(str.strip)] = "x"
    second: str

    @field_validator("*")
    @classmethod
    def is_new(cls, value, info):
        assert value.lower() not in info.data.values()
        return value.lower()


class Stripped(BaseModel, str_strip_whitespace=True, strict=True):
    name: str

    @model_validator(mode="after")
    def is_named(self):
        assert self.name
        return self


class Reflective(BaseModel):
    MOST: ClassVar[int] = 5
    a: int = 0
    b: int = 0

    @model_validator(mode="after")
    def by_type(self):
        assert sum(getattr(self, name) for name in type(self).model_fields) <= type(self).MOST
        return self

    @model_validator(mode="after")
    def by_items(self):
        assert dict(self)["a"] >= 0
        assert self.model_dump()["b"] >= 0
        return self


with warnings.catch_warnings():
    warnings.simplefilter("ignore")

    class Old(BaseModel):
        low: int
        high: int
        steps: list[int] = []

        @pydantic.root_validator(pre=True)
        def first(cls, values):
            assert values["low"] != 1
            return values

        @pydantic.validator("high")
        def above(cls, value, values):
            assert value > values["low"]
            return value

        @pydantic.validator("steps", each_item=True)
        def positive(cls, value):
            assert value > 0
            return value

        @pydantic.root_validator(skip_on_failure=True)
        def last(cls, values):
            assert values["high"] < 9
            return values


@pydantic.dataclasses.dataclass
class Ordered:
    name: str

    def __post_init__(self):
        self.name = self.name.lower()

    @model_validator(mode="after")
    def is_lower(self):
        assert self.name.islower()
        return self


@attrs.define
class Converted:
    code: str = attrs.field()
    again: str = attrs.field(converter=str.lower)

    @code.validator
    def is_repeated(self, _attribute, value):
        assert value == self.again


@dataclasses.dataclass
class Sized:
    items: list[int]

    def __len__(self):
        return len(self.items)

    def __post_init__(self):
        assert len(self) < 2


class Base(orm.DeclarativeBase): ...


class Ticket(Base):
    __tablename__ = "tickets"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    code: orm.Mapped[str]
    seats: orm.Mapped[int | None]

    @orm.validates("code")
    def is_set_once(self, _key, value):
        assert not self.code
        return value.upper()

    @hybrid_property
    def is_single(self):
        return self.code == "ONE"

    @orm.validates("seats")
    def fits(self, _key, value):
        assert value == 1 or not self.is_single
        return value


CASES = [
    (Slugged, {"title": "A"}, {"title": ""}),
    (
        Nested,
        {"address": {"town": "Rye"}, "days": ["2030-01-01"], "wait": "P1D"},
        {"address": {"town": "Ys"}},
    ),
    (Written, {"site": "https://a.example/"}, {"site": "http://a.example/"}),
    (Written, {"password": "https"}, {"password": "http"}),
    (Written, {"address": {"town": "Rye"}}, {"address": {"town": "Ys"}}),
    (Distinct, {"first": "a", "second": "b"}, {"first": " A", "second": "a"}),
    (Distinct, {"second": "b"}, {"second": "x"}),
    (Stripped, {"name": " a"}, {"name": " "}),
    (Reflective, {"a": 1}, {"a": 3, "b": 3}),
    (Reflective, {"b": 1}, {"a": -1}),
    (Old, {"low": 2, "high": 3}, {"low": 1, "high": 3}),
    (Old, {"low": 2, "high": 3}, {"low": 2, "high": 2}),
    (Old, {"low": 2, "high": 3}, {"low": 2, "high": 9}),
    (Old, {"low": 2, "high": 3, "steps": [1]}, {"low": 2, "high": 3, "steps": [0]}),
    (Ordered, {"name": "A"}, {"name": "1"}),
    (Converted, {"code": "a", "again": "A"}, {"code": "a", "again": "b"}),
    (Sized, {"items": [1]}, {"items": [1, 2]}),
    (Ticket, {"code": "two", "seats": 2}, {"code": "one", "seats": 2}),
]


@pytest.mark.parametrize(("cls", "valid", "invalid"), CASES)
def test_a_dto_has_the_verdict_of_its_class(cls, valid, invalid):
    cls(**valid)
    with pytest.raises((ValueError, AssertionError)):
        cls(**invalid)
    assert assert_dto(CreateDTO[cls], valid).keys() == valid.keys()
    assert assert_dto(UpdateDTO[cls], valid).keys() == valid.keys()
    with pytest.raises(ValidationError):
        assert_dto(CreateDTO[cls], invalid)


def test_an_update_does_not_take_what_a_validator_fills_in_for_the_stored_value():
    assert assert_dto(UpdateDTO[Slugged], {"title": ""}) == {"title": ""}
