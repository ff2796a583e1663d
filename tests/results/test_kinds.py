"""What the model sees of each kind of result, and what fails closed."""

import io
import itertools
import json
from collections.abc import AsyncIterable
from dataclasses import dataclass
from datetime import date
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple

import mcp_types
import numpy as np
import pandas as pd
import polars as pl
import pydantic
import pytest
import sqlalchemy as sa
from fastapi import APIRouter, FastAPI
from fastapi.sse import EventSourceResponse, ServerSentEvent
from fastapi.testclient import TestClient
from sqlalchemy import orm
from typing_extensions import TypedDict

from toolwire import Media, Sensitive, app_module, create_llm_tools
from toolwire._results import Writer

Secret = Annotated[str, Sensitive]


def seen(value, annotation=Any):
    return Writer(annotation).write(value).data


class Base(orm.DeclarativeBase): ...


class Pen(Base):
    __tablename__ = "pens"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    farm_id: orm.Mapped[int] = orm.mapped_column(sa.ForeignKey("farms.id"))
    code: orm.Mapped[str] = orm.mapped_column(info={"sensitive": True})


class Farm(Base):
    __tablename__ = "farms"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    bank_account: orm.Mapped[str]
    pens: orm.Mapped[list[Pen]] = orm.relationship()


class PenModel(pydantic.BaseModel):
    id: int
    code: str = ""


class FarmModel(pydantic.BaseModel):
    id: int
    pens: list[PenModel]


@dataclass
class FarmRecord:
    id: int
    pens: list[PenModel]


class FarmDict(TypedDict):
    id: int
    pens: list[PenModel]


class Account(pydantic.BaseModel):
    name: str = "ada"
    token: Secret = "hunter2"


@pytest.mark.parametrize("shape", [FarmModel, FarmRecord, FarmDict])
def test_an_object_of_another_class_shows_the_fields_of_the_annotation(shape):
    farm = Farm(id=1, bank_account="hunter2", pens=[Pen(id=2, code="hunter2")])
    shown = {"id": 1, "pens": [{"id": 2}]}
    assert seen(farm, shape) == seen(farm, shape | None) == Writer(shape).redact(farm) == shown
    assert seen({"all": [farm]}, dict[str, list[shape]]) == {"all": [shown]}
    assert seen(SimpleNamespace(id=1, pens=[], more="hunter2"), shape) == {"id": 1, "pens": []}
    with pytest.raises((TypeError, AttributeError), match="pens"):
        seen(SimpleNamespace(id=1), shape)


def test_a_subclass_shows_the_fields_of_the_annotation_and_keeps_its_own_marks():
    class Stored(PenModel):
        code: Secret = "hunter2"
        internal: str = "hunter2"

    assert seen(Stored(id=1), PenModel) == {"id": 1}
    assert (
        seen(Stored(id=1), pydantic.BaseModel)
        == seen(Stored(id=1))
        == {"id": 1, "internal": "hunter2"}
    )


def test_in_a_union_the_first_class_that_fits_shapes_the_result():
    assert seen(Pen(id=2, code="hunter2", farm_id=1), FarmRecord | PenModel) == {"id": 2}


def test_a_row_shows_the_fields_of_the_annotation():
    @dataclass
    class Brief:
        id: int

    engine = sa.create_engine("sqlite://")
    with engine.connect() as connection:
        rows = connection.execute(sa.text("select 1 as id, 'hunter2' as bank_account"))
        assert seen(rows, list[Brief]) == [{"id": 1}]
    engine.dispose()


def test_a_container_class_hides_what_its_generic_base_marks():
    class Login(TypedDict):
        name: str
        token: Secret

    class Logins(list[Login]): ...

    class Pair(NamedTuple):
        name: str
        token: Secret

    assert seen(Logins([{"name": "ada", "token": "hunter2"}])) == [{"name": "ada"}]
    assert seen(("ada", "hunter2"), Pair) == seen(("ada", "hunter2"), tuple[str, Secret]) == ["ada"]


def test_a_serializer_that_reaches_for_something_hidden_fails_closed():
    class Moved(Account):
        @pydantic.model_serializer
        def dump(self):
            return {"inner": self.token}

    class Swapped(Account):
        @pydantic.field_serializer("name")
        def swap(self, name):
            return self.token

    class Flattened(pydantic.BaseModel):
        account: Account = Account()

        @pydantic.field_serializer("account")
        def flat(self, account):
            return list(account.model_dump().values())

    for value in (Moved(), Swapped()):
        with pytest.raises(TypeError, match="Sensitive"):
            seen(value)
    assert seen(Flattened()) == {"account": ["ada"]}


def test_a_serializer_of_another_field_and_a_computed_field_still_work():
    class Styled(Account):
        @pydantic.field_serializer("name")
        def shout(self, name):
            return name.upper()

        @pydantic.computed_field
        def has_token(self) -> bool:
            return bool(self.token)

    assert seen(Styled()) == {"name": "ADA", "has_token": True}


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (pd.DataFrame({"a": [1, 2], "b": [0.5, None]}), [{"a": 1, "b": 0.5}, {"a": 2, "b": None}]),
        (pd.DataFrame({"a": ["x", "x"], "b": [1, 2]}).groupby("a").sum(), [{"a": "x", "b": 3}]),
        (
            pd.DataFrame({"at": pd.to_datetime(["2030-01-02", None])}),
            [{"at": "2030-01-02T00:00:00"}, {"at": None}],
        ),
        (pd.Series({"north": 31, "south": pd.NA}), {"north": 31, "south": None}),
        (pd.Series([1, 2], index=["a", "a"]), [["a", 1], ["a", 2]]),
        (
            pl.DataFrame({"day": [date(2030, 1, 2)], "n": [None]}),
            [{"day": "2030-01-02", "n": None}],
        ),
        (pl.Series([1, 2]), [1, 2]),
        (
            [np.float32(0.5), np.bool_(True), np.datetime64("2030-01-02", "ns")],
            [0.5, True, "2030-01-02T00:00:00"],
        ),
        ({"key": pydantic.SecretStr("hunter2")}, {"key": "**********"}),
        ([io.StringIO("a\nb"), io.BytesIO(b"a\nb")], ["a\nb", "YQpi"]),
        ({(1, None): {1: 2}.keys()}, {"[1, null]": [1]}),
    ],
    ids=lambda each: type(each).__name__,
)
def test_tables_and_their_scalars(value, shown):
    assert seen(value) == shown


def test_what_has_no_certain_or_finite_form_is_an_error():
    class Columns:
        def __iter__(self):
            yield "name"

    cycle = []
    cycle.append({"again": cycle})
    doubled = ["x" * 1_000_000]
    for _ in range(40):
        doubled = [doubled, doubled]
    cases = [
        (Columns(), "cannot be written"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns"),
        (cycle, "contains itself"),
        (itertools.count(), "a million items"),
        (doubled, "longer than"),
    ]
    for value, cause in cases:
        with pytest.raises((TypeError, ValueError), match=cause):
            seen(value)


def test_media_keeps_its_place_among_texts_and_is_described_in_the_text():
    picture, described = Media(b"abc", "Image/PNG; x=1"), '{"media_type": "image/png", "size": 3}'
    piece = ("image/png", b"abc", described)
    block = mcp_types.ImageContent(type="image", data="YWJj", mime_type="image/png")
    assert Writer().write(picture).pieces == Writer().write(block).pieces == [piece]
    assert Writer().write(["Before", picture, "After"]).pieces == ["Before", piece, "After"]
    assert Writer().write({"chart": picture}).pieces == [f'{{"chart": {described}}}', piece]


def test_a_long_result_is_cut_and_says_by_how_much():
    assert Writer().write("é" * 30, 10).text == "é" * 10 + "\n[20 more characters were left out.]"
    assert Writer().write([1, 2], 6).data == [1, 2]


def test_the_schema_of_a_result_has_no_hidden_field():
    class Tree(TypedDict):
        owner: Account
        children: list["Tree"]

    assert Writer(Account).schema() == {
        "type": "object",
        "properties": {"name": {"type": "string"}},
    }
    assert "token" not in json.dumps(Writer(Tree).schema())
    assert [Writer(each).schema() for each in (Any, None, Account | None, list[Media | str])] == [
        None
    ] * 4


class Envelope(pydantic.BaseModel):
    payload: Any


def test_a_route_is_screened_for_tools_alone_whatever_its_annotation():
    app, router = FastAPI(), APIRouter()

    @router.get("/bare")
    def bare():
        return [Account()]

    @app.get("/open")
    async def open_field() -> Envelope:
        return Envelope(payload=Account())

    @app.get("/column")
    def column() -> PenModel:
        return Pen(id=1, code="hunter2")

    @app.get("/events", response_class=EventSourceResponse)
    def events() -> AsyncIterable[ServerSentEvent]:
        yield ServerSentEvent(event="login", data=Account())

    @app.get("/typed", response_class=EventSourceResponse)
    async def typed() -> AsyncIterable[Account]:
        yield ServerSentEvent(event="login", data={"name": "ada", "token": "hunter2"})
        yield Account()

    app.include_router(router)
    shown = {"name": "ada"}
    assert {
        tool.name: tool.execute_sync({}) for tool in create_llm_tools({"A": app_module(app)})
    } == {
        "A_bare": [shown],
        "A_open_field": {"payload": shown},
        "A_column": {"id": 1},
        "A_events": [{"event": "login", "data": shown}],
        "A_typed": [{"event": "login", "data": shown}, shown],
    }
    assert TestClient(app).get("/bare").json() == [{"name": "ada", "token": "hunter2"}]
