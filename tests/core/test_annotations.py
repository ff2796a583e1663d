"""Less common annotations and column types are honoured, or refused by the name of their field."""

import datetime as dt
import enum
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated

import msgspec
import pydantic
import pytest
import sqlalchemy as sa
from annotated_types import Timezone
from sqlalchemy.dialects import mysql, postgresql
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedAsDataclass, Session, mapped_column
from typing_extensions import TypedDict

from tests.core.helpers import error_of
from toolwire import SchemaError, assert_dto, schema_of, tool_for


class Floor(enum.IntEnum):
    GROUND = 0


class Stock(TypedDict, extra_items=int):
    shop: str


def model_of(annotation):
    return pydantic.create_model("Call", own=(annotation, ...))


@pytest.mark.parametrize(
    ("declaration", "valid", "invalid"),
    [
        (Stock, {"shop": "a", "pears": 2}, {"shop": "a", "pears": "2"}),
        (
            list[Annotated[dt.datetime, Timezone(dt.UTC)]],
            ["2030-01-01T00:00:00Z"],
            ["2030-01-01T00:00:00+01:00"],
        ),
        (list[Annotated[str, pydantic.Field(pattern=re.compile("^ab$", re.I))]], ["AB"], ["ABC"]),
        (
            model_of(Annotated[str, pydantic.Field(pattern=re.compile("^ab$", re.I))]),
            {"own": "AB"},
            {"own": "B"},
        ),
        (model_of(dict[Floor, str]), {"own": {"0": "a"}}, {"own": {"1": "a"}}),
        (list[str | Callable[[], int]], ["a"], [1]),
    ],
)
def test_metadata_is_honoured(declaration, valid, invalid):
    assert assert_dto(declaration, valid)
    assert error_of(declaration, invalid).issues


class Opaque:
    pass


def sort(order: Opaque): ...


@pytest.mark.parametrize(
    "declaration",
    [
        sort,
        pydantic.create_model(
            "Call", __config__={"arbitrary_types_allowed": True}, order=(list[Opaque], ...)
        ),
        msgspec.defstruct("Call", [("order", Opaque)]),
    ],
)
def test_a_type_without_a_json_form_is_refused_by_its_field(declaration):
    with pytest.raises(SchemaError, match=r"\.order"):
        schema_of(declaration)


@pytest.mark.parametrize(
    ("column", "given", "expected", "invalid"),
    [
        (postgresql.INET(), "10.0.0.1/8", "10.0.0.1/8", "10.0.0"),
        (postgresql.CIDR(), "10.0.0.0/8", "10.0.0.0/8", "10.0.0.1/8"),
        (postgresql.MACADDR(), "08:00:2b:01:02:03", "08:00:2b:01:02:03", "08:00"),
        (postgresql.MONEY(), "1.10", Decimal("1.10"), "$1"),
        (postgresql.HSTORE(), {"a": None}, {"a": None}, {"a": 1}),
        (postgresql.BIT(2), "01", "01", "011"),
        (postgresql.CITEXT(), "a", "a", 1),
        (postgresql.INTERVAL(), "PT1S", dt.timedelta(seconds=1), "soon"),
        (
            postgresql.INT4RANGE(),
            {"lower": 1, "upper": 3},
            postgresql.Range(1, 3),
            {"lower": 2**31},
        ),
        (postgresql.ARRAY(postgresql.INET()), ["::1"], ["::1"], ["x"]),
        (mysql.SET("read", "write"), ["read", "write"], {"read", "write"}, ["run"]),
        (mysql.BIGINT(unsigned=True), 2**64 - 1, 2**64 - 1, -1),
        (mysql.TINYINT(), -128, -128, 128),
    ],
    # The order in a set's repr differs between processes.
    ids=lambda value: repr(sorted(value) if isinstance(value, set) else value),
)
def test_a_dialects_column_types(column, given, expected, invalid):
    table = sa.Table("rows", sa.MetaData(), sa.Column("own", column, nullable=False))
    assert assert_dto(table, {"own": given}) == {"own": expected}
    assert error_of(table, {"own": invalid}).issues[0].path[0] == "own"


def test_what_the_mapper_fills_is_not_required():
    class Base(DeclarativeBase): ...

    class Vehicle(Base):
        __tablename__ = "vehicles"
        id: Mapped[int] = mapped_column(primary_key=True)
        kind: Mapped[str]
        revision: Mapped[int] = mapped_column()
        __mapper_args__ = {  # noqa: RUF012
            "polymorphic_on": "kind",
            "polymorphic_identity": "any",
            "version_id_col": revision,
        }

    class Trip(MappedAsDataclass, Base):
        __tablename__ = "trips"
        id: Mapped[int] = mapped_column(primary_key=True, init=False)
        stops: Mapped[list[str]] = mapped_column(sa.JSON, default_factory=list)

    engine = sa.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with Session(engine) as session:
        session.add_all([owner(**assert_dto(owner, "{}")) for owner in (Vehicle, Trip)])
        session.commit()
        assert (session.get(Vehicle, 1).kind, session.get(Trip, 1).stops) == ("any", [])
    engine.dispose()


def test_a_pair_of_decimals_is_an_array_in_a_strict_dialect():
    def move(to: tuple[Decimal, Decimal]): ...

    spec = tool_for(move, "openai-strict")
    assert assert_dto(spec, {"to": ["59.9", "10.7"]}) == {"to": (Decimal("59.9"), Decimal("10.7"))}
