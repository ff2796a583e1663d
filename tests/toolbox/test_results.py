"""What a model reads of a result: plain JSON, without `Sensitive` fields."""

import json
from collections import deque
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Generic, NamedTuple, NotRequired, TypeVar
from uuid import UUID

import attrs
import msgspec
import numpy as np
import pydantic
import pytest
import sqlalchemy as sa
import sqlmodel
from sqlalchemy import orm
from typing_extensions import TypedDict

from tests.toolbox.support import chat_response, tool_of
from toolwire import CreateDTO, Sensitive, Serial, UpdateDTO, create_llm_tools, operation

T = TypeVar("T")
Secret = Annotated[str, Sensitive]
ROW, SHOWN = {"id": 1, "token": "hunter2"}, {"id": 1}


class AsDict(TypedDict):
    id: Annotated[int, Serial]
    token: NotRequired[Secret]


class Tree(TypedDict):
    token: Secret
    children: list["Tree"]


class Page(TypedDict, Generic[T]):
    items: list[T]


@dataclass
class AsDataclass:
    id: int
    token: Secret


class AsTuple(NamedTuple):
    id: int
    token: Secret


@attrs.define
class AsAttrs:
    id: int
    token: Secret


class AsStruct(msgspec.Struct):
    id: int
    token: Secret = msgspec.field(name="apiToken")


class AsModel(pydantic.BaseModel):
    id: int
    token: Secret | None = pydantic.Field(serialization_alias="apiToken")


class Base(orm.DeclarativeBase): ...


class AsMapped(Base):
    __tablename__ = "accounts"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    token: orm.Mapped[str] = orm.mapped_column(info={"sensitive": True})


class AsTagged(Base):
    __tablename__ = "tagged"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    token: orm.Mapped[Secret] = orm.mapped_column("token_column")


class ResultRow(sqlmodel.SQLModel, table=True):
    id: int = sqlmodel.Field(primary_key=True)
    token: Secret


async def read(value, annotation=Any, **options):
    """The text that a model gets for `value`, from a handler with the return annotation."""

    def handler():
        return value

    handler.__annotations__["return"] = annotation
    toolbox = create_llm_tools({"M": {"f": operation("Test")(handler)}}, **options)
    (message,) = await toolbox.dispatch("openai", chat_response(("M_f", "")))
    return message["content"]


@pytest.mark.parametrize(
    "kind", [AsDataclass, AsTuple, AsAttrs, AsStruct, AsModel, AsMapped, AsTagged, ResultRow]
)
async def test_a_class_hides_its_sensitive_fields_at_any_depth(kind):
    assert await tool_of(lambda: kind(**ROW)).execute() == SHOWN
    nested = {"a": [(kind(**ROW),)], "b": deque([kind(**ROW)]), "c": iter([kind(**ROW)])}
    assert json.loads(await read(nested)) == {"a": [[SHOWN]], "b": [SHOWN], "c": [SHOWN]}


@pytest.mark.parametrize(
    ("annotation", "value", "shown"),
    [
        (AsDict, ROW, SHOWN),
        (AsDict | None, ROW, SHOWN),
        (AsModel, ROW | {"apiToken": "hunter2"}, SHOWN),
        (AsMapped, ROW, SHOWN),
        (list[AsDict | str], [ROW, "text"], [SHOWN, "text"]),
        (Iterator[AsDict], [ROW], [SHOWN]),
        (tuple[int, AsDict], (1, ROW), [1, SHOWN]),
        (dict[str, list[AsDict]], {"token": [ROW]}, {"token": [SHOWN]}),
        (Page[AsDict], {"items": [ROW]}, {"items": [SHOWN]}),
        (pydantic.RootModel[list[AsDict]], [ROW], [SHOWN]),
        (
            Tree,
            {"token": "a", "children": [{"token": "b", "children": []}]},
            {"children": [{"children": []}]},
        ),
        (Secret, "hunter2", None),
        (CreateDTO[AsDict], ROW, SHOWN),
        (list[UpdateDTO[AsMapped.__table__]], [ROW], [SHOWN]),
        (TypeVar("Bound", bound=AsDict), ROW, SHOWN),
        (AsTagged, {"id": 1, "token_column": "hunter2"}, SHOWN),
    ],
)
async def test_a_return_annotation_hides_keys_of_plain_data(annotation, value, shown):
    assert json.loads(await read(value, annotation)) == shown
    assert "token" in ROW  # The handler's own data is left alone.


async def test_a_pydantic_model_keeps_its_own_serialisation():
    class Account(pydantic.BaseModel, extra="allow"):
        key: pydantic.SecretStr
        internal: str = pydantic.Field(exclude=True)
        owner: Any
        members: pydantic.RootModel[list[AsModel]]

        @pydantic.computed_field
        def admin(self) -> AsDict:
            return ROW

    account = Account(
        key="hunter2",
        internal="hunter2",
        owner=AsDataclass(**ROW),
        members=[ROW],
        more=AsModel(**ROW),
    )
    expected = {
        "key": "**********",
        "owner": SHOWN,
        "members": [SHOWN],
        "more": SHOWN,
        "admin": SHOWN,
    }
    assert json.loads(await read(account)) == expected


async def test_redaction_shows_nothing_that_pydantic_would_withhold():
    class Public(pydantic.BaseModel):
        id: int

    class Stored(Public):
        token: Secret
        internal: str = "hunter2"

    class Reply(pydantic.BaseModel):
        one: Public
        many: dict[int, list[Public]]
        pair: AsTuple

    reply = Reply(one=Stored(**ROW), many={1: [Stored(**ROW)]}, pair=AsTuple(**ROW))
    assert json.loads(await read(reply)) == {"one": SHOWN, "many": {"1": [SHOWN]}, "pair": [1]}
    assert json.loads(await read(pydantic.RootModel[list[Public]]([Stored(**ROW)]))) == [SHOWN]


async def test_a_serializer_cannot_move_a_sensitive_field_into_view():
    class Wrapped(AsModel):
        @pydantic.model_serializer(mode="wrap")
        def envelope(self, handler):
            return {"data": handler(self)}

    assert json.loads(await read(Wrapped(**ROW))) == {"data": SHOWN}


async def test_rows_of_a_query_hide_sensitive_columns():
    engine = sa.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add(AsMapped(**ROW))
        for query in [sa.select(AsMapped.__table__), sa.select(AsMapped.id, AsMapped.token)] * 2:
            assert json.loads(await read(session.execute(query).all())) == [SHOWN]
            assert json.loads(await read(session.execute(query).mappings().all())) == [SHOWN]
        assert json.loads(await read(session.execute(sa.select(AsMapped)).all())) == [
            {"AsMapped": SHOWN}
        ]
    engine.dispose()


@pytest.mark.parametrize("kind", [AsMapped, AsTagged, ResultRow])
async def test_a_selected_attribute_stays_hidden_behind_labels_aliases_and_subqueries(kind):
    alias = orm.aliased(kind)
    plain = sa.select(kind.id, kind.token)
    queries = [plain, sa.select(kind.id, kind.token.label("key")), sa.select(alias.id, alias.token)]
    engine = sa.create_engine("sqlite://")
    kind.__table__.create(engine)
    with orm.Session(engine) as session:
        session.add(kind(**ROW))
        for query in [*queries, sa.select(plain.subquery()), sa.select(kind.__table__)]:
            assert json.loads(await read(session.execute(query).all())) == [SHOWN], str(query)
    engine.dispose()


async def test_an_async_generator_is_read_to_its_end():
    async def rows() -> AsyncIterator[AsDict]:
        yield ROW

    assert await tool_of(rows).execute() == tool_of(rows).execute_sync() == [SHOWN]


@pytest.mark.parametrize("formatter", ["mcp", lambda tool, result: repr(result)])
async def test_formatters_and_callers_are_behind_the_redaction(formatter):
    assert "hunter2" not in await read(AsDataclass(**ROW), result_formatter=formatter)
    assert "hunter2" not in await read(
        None, AsDict, result_formatter=formatter, caller=lambda *call: ROW
    )


async def test_values_that_json_lacks_are_written_as_arguments_are_read():
    class Colour(Enum):
        RED = "red"

    pairs = [
        (Decimal("0.10"), "0.10"),
        (2**70, 2**70),
        (float("nan"), None),
        (datetime(2030, 1, 2, tzinfo=UTC), "2030-01-02T00:00:00+00:00"),
        (-timedelta(days=1, seconds=10.5), "-P1DT10.5S"),
        (timedelta(), "PT0S"),
        (b"\xff", "/w=="),
        ({Colour.RED}, ["red"]),
        ({UUID(int=0): 1, 2: 3}, {str(UUID(int=0)): 1, "2": 3}),
        (pydantic.HttpUrl("https://example.com/a"), "https://example.com/a"),
        (np.array([[1, 2]]), [[1, 2]]),
        ("é\ud800", "é?"),
    ]
    assert json.loads(await read([value for value, _ in pairs])) == [
        written for _, written in pairs
    ]
    assert (await read("plain text"), await read("")) == ("plain text", '""')


async def test_an_unknown_object_is_never_shown_by_its_repr():
    class Connection:
        def __repr__(self):
            return "hunter2"

    errors = []
    assert (
        await read(Connection(), on_error=lambda tool, error: errors.append(error))
        == "Error: The tool did run, but its result cannot be shown. Do not repeat the call."
    )
    assert "Connection cannot be written as JSON" in str(errors[0])
