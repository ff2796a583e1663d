"""Rows of queries, and the labels of pandas tables."""

import pickle
import sqlite3
from contextlib import closing
from types import SimpleNamespace
from typing import Annotated

import pandas as pd
import pydantic
import pytest
import sqlalchemy as sa
from sqlalchemy import orm

from tests.results.test_annotations import Card, Login, Out, Secret, model, seen
from toolwire import Sensitive
from toolwire._results import Writer


class Base(orm.DeclarativeBase): ...


class User(Base):
    __tablename__ = "users"
    name: orm.Mapped[str] = orm.mapped_column(primary_key=True)
    note: orm.Mapped[str]
    pw: orm.Mapped[str] = orm.mapped_column(info={"sensitive": True})


@pytest.fixture
def session():
    engine = sa.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add(User(name="ada", note="private", pw="hunter2"))
        session.flush()
        yield session
    engine.dispose()


@pytest.fixture(params=["sqlite3", "sqlalchemy"])
def select(request, session):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.row_factory = sqlite3.Row
        run = (
            connection.execute
            if request.param == "sqlite3"
            else lambda text: session.execute(sa.text(text))
        )
        yield lambda columns: run(f"select {columns}").fetchone()


def test_a_row_has_its_names_and_follows_its_annotation(select):
    row = select("'ada' name, 'hunter2' phrase")
    assert seen(row) == {"name": "ada", "phrase": "hunter2"}
    assert seen(row, Out) == seen(select("'ada' name, 'hunter2' pw"), Login) == {"name": "ada"}
    assert seen(row, tuple[str, Secret]) in ({"name": "ada"}, ["ada"])
    assert seen(row, tuple[str, pydantic.SecretStr]) in (
        {"name": "ada", "phrase": "*" * 10},
        ["ada", "*" * 10],
    )
    assert seen(SimpleNamespace(user=row), model(user=(Out, ...))) == {"user": {"name": "ada"}}
    assert seen(select("'hunter2' number, 'hunter2' pin, 'ada' holder"), Card) == {
        "number": "*2",
        "holder": "a",
    }


def test_a_repeated_column_name_is_an_error_where_it_would_be_shown(select):
    row = select("1 id, 2 id, 'ada' name")
    assert seen(row, Out) == {"name": "ada"}
    assert seen(row, tuple[int, int, str]) == [1, 2, "ada"]
    with pytest.raises(ValueError, match="two columns named 'id'"):
        seen(row)
    with pytest.raises(TypeError, match=r"does not fit its annotation: Made\.id"):
        seen(row, model(id=(int, ...)))


@pytest.mark.filterwarnings("ignore:SELECT statement has a cartesian")
def test_the_entities_of_a_row_follow_their_positions(session):
    ada = {"name": "ada"}
    named = session.execute(sa.select(User, orm.aliased(User, name="Other"))).one()
    assert (
        seen(named, tuple[Out, Out]) == seen(named, tuple[Out, ...]) == {"User": ada, "Other": ada}
    )
    unnamed = session.execute(sa.select(User, orm.aliased(User))).one()
    assert seen(unnamed, tuple[Out, Out]) == [ada, ada]
    with pytest.raises(ValueError, match="without a name"):
        seen(unnamed)


def test_a_sensitive_column_is_hidden_however_it_is_fetched(session):
    for source in (session, session.connection()):
        row = source.execute(sa.select(User.name, User.pw, User.pw)).one()
        assert seen(row) == seen(row._mapping) == {"name": "ada"}
        holder = model(user=(model(name=(str, ...), pw=(str, "")), ...))
        assert seen(SimpleNamespace(user=row), holder) == {"user": {"name": "ada"}}
        assert Writer().write(source.scalars(sa.select(User.name, User.pw))).data == ["ada"]
        assert Writer().redact(source.scalars(sa.select(User.name))) == ["ada"]
        for use in (Writer().write, Writer().redact):
            with pytest.raises(TypeError, match="Sensitive"):
                use(source.scalars(sa.select(User.pw)))


def test_python_code_gets_the_row_itself_if_nothing_in_it_is_hidden(select):
    row = select("1 id, x'00' id")
    assert Writer().redact(row) is row
    assert Writer(tuple[int, bytes]).redact(row) is row


SALES = pd.DataFrame({"city": ["Oslo", "Oslo", "Rome"], "n": [1, 2, 4]})


@pytest.mark.parametrize(
    ("frame", "first"),
    [
        (SALES.iloc[[0, 1]], {"city": "Oslo", "n": 1}),
        (SALES[SALES.n > 1], {"index": 1, "city": "Oslo", "n": 2}),
        (SALES.set_index("city", drop=False), {"city": "Oslo", "n": 1}),
        (SALES.set_index(["city", "n"], drop=False)[["city"]], {"n": 1, "city": "Oslo"}),
        (SALES.groupby("city").agg({"city": "count"}), {"city_index": "Oslo", "city": 2}),
        (pd.DataFrame({"n": {2020: 10, 2021: 12}}).rename_axis("year"), {"year": 2020, "n": 10}),
        (pd.DataFrame({"n": {2020: 10, 2021: 12}}), {"index": 2020, "n": 10}),
        (pd.DataFrame({"n": {"Oslo": 10}}), {"index": "Oslo", "n": 10}),
        (
            pd.DataFrame({"n": [1]}, index=pd.MultiIndex.from_tuples([("a", 2)])),
            {"level_0": "a", "level_1": 2, "n": 1},
        ),
    ],
)
def test_a_table_keeps_its_labels(frame, first):
    assert seen(frame)[0] == first


def test_an_index_is_hidden_with_the_column_of_its_name():
    counted = SALES.groupby("city").agg({"city": "count", "n": "sum"})
    assert seen(
        counted, list[model(city=(Annotated[int, Sensitive], ...), __config__={"extra": "allow"})]
    ) == [{"n": 3}, {"n": 4}]


class Vault(Base):
    __tablename__ = "vaults"
    name: orm.Mapped[str] = orm.mapped_column(primary_key=True)
    code: orm.Mapped[str] = orm.mapped_column("stored_code", info={"sensitive": True})
    shouted = orm.column_property(sa.func.upper(code))


@pytest.fixture
def vault(session):
    session.add(vault := Vault(name="ada", code="hunter2"))
    session.flush()
    return vault


def test_a_column_property_that_is_made_from_a_sensitive_column_is_hidden(vault):
    assert seen(vault, model(name=str, shouted=str)) == {"name": "ada"}


def test_an_unpickled_row_of_a_table_hides_by_the_name_of_a_column(session, vault):
    row = session.execute(sa.select(Vault.__table__)).one()
    assert seen(pickle.loads(pickle.dumps(row))) == {"name": "ada"}


def test_an_unpickled_row_of_raw_sql_keeps_its_labels(session):
    row = session.execute(sa.text("select 'ada' as who")).one()
    assert seen(pickle.loads(pickle.dumps(row))) == {"who": "ada"}


def test_a_label_in_a_bundle_that_may_be_sensitive_needs_an_annotation(session):
    query = sa.select(orm.Bundle("user", User.name, User.pw.label("other")))
    for result in (session.execute(query).one(), session.scalars(query).one()):
        with pytest.raises(TypeError, match="'other' of a Bundle"):
            seen(result)
    assert seen(session.scalars(query).one(), Out) == {"name": "ada"}


def test_a_label_in_a_bundle_is_shown_if_no_sensitive_column_is_of_its_type(session):
    query = sa.select(orm.Bundle("user", User.name, sa.func.date("2020-01-01", "x").label("day")))
    assert seen(session.scalars(query).one()) == {"name": "ada", "day": None}


def test_a_row_of_raw_sql_hides_the_names_of_sensitive_columns(session, vault):
    assert seen(session.execute(sa.text("select * from vaults")).all()) == [{"name": "ada"}]
