"""Tables as declarations, against SQLite."""

import dataclasses
import datetime as dt
import enum
import pickle
import uuid
from decimal import Decimal
from typing import Annotated

import pytest
import sqlalchemy as sa
import sqlmodel
from sqlalchemy.orm import (
    DeclarativeBase,
    Mapped,
    column_property,
    composite,
    deferred,
    mapped_column,
    relationship,
    synonym,
)

from tests.core.helpers import issues_of
from toolwire import (
    CreateDTO,
    SchemaError,
    Sensitive,
    Serial,
    UpdateDTO,
    assert_dto,
    create_llm_tools,
    operation,
    schema_of,
    tool_for,
)


class Role(enum.Enum):
    ADMIN = "admin"
    USER = "user"


class Base(DeclarativeBase):
    pass


class Mapping(Base):
    __tablename__ = "mapped"
    id: Mapped[int] = mapped_column(primary_key=True)
    email: Mapped[str] = mapped_column(sa.String(20))
    role: Mapped[Role] = mapped_column(server_default="USER")
    nickname: Mapped[str | None]
    secret: Mapped[str | None] = mapped_column(info={"sensitive": True})


class Model(sqlmodel.SQLModel, table=True):
    id: int | None = sqlmodel.Field(default=None, primary_key=True)
    email: str = sqlmodel.Field(max_length=20)
    role: Role = Role.USER
    nickname: str | None = None
    secret: str | None = sqlmodel.Field(
        default=None, sa_column_kwargs={"info": {"sensitive": True}}
    )


@pytest.fixture
def database():
    engine = sa.create_engine("sqlite://")
    with engine.begin() as connection:
        yield connection
    engine.dispose()


@pytest.mark.parametrize("declaration", [Mapping, Mapping.__table__, Model])
def test_strict_calls_create_update_and_clear(database, declaration):
    table = getattr(declaration, "__table__", declaration)
    table.create(database)
    create = tool_for(declaration, "openai-strict", "create")
    update = tool_for(UpdateDTO[declaration], "openai-strict", "update")

    def after(statement, spec, text):
        database.execute(statement.values(**assert_dto(spec, text)))
        return tuple(database.execute(table.select()).one())[:4]

    assert after(table.insert(), create, '{"email": "a", "role": null, "nickname": "n"}') == (
        1,
        "a",
        Role.USER,
        "n",
    )
    change = '{"email": null, "role": "admin", "nickname": null}'
    assert after(table.update(), update, change) == (1, "a", Role.ADMIN, "n")
    clear = '{"email": null, "role": null, "nickname": {"value": null}}'
    assert after(table.update(), update, clear) == (1, "a", Role.ADMIN, None)
    for spec in (create, update):
        assert issues_of(spec, {"email": "a" * 21, "id": 2, "secret": "s"}) == [
            (("email",), "too_long"),
            (("id",), "unknown_key"),
            (("secret",), "unknown_key"),
        ]


def test_column_types(database):
    table = sa.Table(
        "ledger",
        sa.MetaData(),
        sa.Column("code", sa.String, primary_key=True, comment="The account"),
        sa.Column("views", sa.BigInteger, nullable=False),
        sa.Column("amount", sa.Numeric(5, 2), nullable=False),
        sa.Column("extra", sa.JSON),
        sa.Column("at", sa.DateTime, nullable=False, server_default=sa.func.now()),
        sa.Column("state", sa.Enum("open", "shut"), default="open", nullable=False),
        sa.Column("half", sa.Integer, sa.Computed("views / 2")),
    )
    schema = schema_of(table)
    assert list(schema["properties"]) == ["code", "views", "amount", "extra", "at", "state"]
    assert schema["required"] == ["code", "views", "amount"]
    assert schema["properties"]["code"]["description"] == "The account"
    assert "code" not in schema_of(UpdateDTO[table])["properties"]

    call = {
        "code": "a",
        "views": 2**63 - 1,
        "amount": "999.99",
        "extra": {"k": [1]},
        "at": "2030-01-31T09:30:00",
    }
    table.create(database)
    database.execute(table.insert().values(**assert_dto(CreateDTO[table], call)))
    row = database.execute(table.select()).one()
    assert row[:6] == (
        "a",
        2**63 - 1,
        Decimal("999.99"),
        {"k": [1]},
        dt.datetime(2030, 1, 31, 9, 30),
        "open",
    )
    for key, value in [
        ("views", 2**63),
        ("amount", "1000"),
        ("amount", "0.001"),
        ("state", "ajar"),
    ]:
        assert issues_of(table, call | {key: value})[0][0] == (key,)


def test_a_table_with_callable_defaults_pickles():
    metadata = sa.MetaData()
    sa.Table("owners", metadata, sa.Column("id", sa.Uuid, primary_key=True, default=uuid.uuid4))
    notes = sa.Table(
        "notes",
        metadata,
        sa.Column("id", sa.Integer, primary_key=True, default=lambda: 1),
        sa.Column("owner", sa.ForeignKey("owners.id"), nullable=False),
        sa.Column("role", sa.Enum(Role), default=Role.USER),
        sa.Column("changed", sa.DateTime, default=dt.datetime.now, onupdate=dt.datetime.now),
        sa.Column("secret", sa.String, info={"sensitive": True}),
    )
    for declaration in (notes, UpdateDTO[notes], list[CreateDTO[notes]]):
        spec = tool_for(declaration, "openai-strict", "call")
        assert pickle.loads(pickle.dumps(spec)) == spec
    assert notes.c.changed.default.is_callable


@dataclasses.dataclass
class Place:
    x: int
    y: int


class Guarded(Base):
    __tablename__ = "guarded"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column()
    kind: Mapped[Annotated[str, Serial]]
    tagged: Mapped[Annotated[str, Sensitive]] = mapped_column("tagged_column")
    late = deferred(sa.Column(sa.String), info={"sensitive": True})
    wrapped = column_property(sa.Column(sa.String), info={"sensitive": True})
    stored: Mapped[str]
    first = synonym("stored")
    second = synonym("first", info={"sensitive": True})
    kept: Mapped[str]
    tagged_synonym: Mapped[Annotated[str, Sensitive]] = synonym("kept")
    place: Mapped[Place] = composite(
        mapped_column("x"), mapped_column("y"), info={"sensitive": True}
    )
    derived = column_property(name + "!", info={"sensitive": True})
    title = synonym("name")


class Heir(Guarded):
    pass


class TaggedModel(sqlmodel.SQLModel, table=True):
    id: int | None = sqlmodel.Field(default=None, primary_key=True)
    name: str
    tagged: Annotated[str, Sensitive] = ""


@pytest.mark.parametrize(
    "owner", [Guarded, Heir, Guarded.__table__, TaggedModel, TaggedModel.__table__]
)
@pytest.mark.parametrize("kind", [CreateDTO, UpdateDTO])
def test_what_an_attribute_hides_is_hidden_in_the_class_and_in_its_table(owner, kind):
    built = tool_for(kind[owner], "anthropic", "save")
    for spec in built, pickle.loads(pickle.dumps(built)):
        assert list(spec.parameters["properties"]) == ["name"]
        assert assert_dto(spec, {"name": "a"}) == {"name": "a"}
        for key in (
            "kind",
            "tagged",
            "tagged_column",
            "late",
            "wrapped",
            "stored",
            "second",
            "kept",
            "x",
        ):
            assert [code for _, code in issues_of(spec, {"name": "a", key: "b"})] == ["unknown_key"]


def test_what_an_attribute_hides_is_in_no_result_under_any_of_its_names():
    secrets = dict.fromkeys(["tagged", "late", "wrapped", "stored", "kept"], "secret")
    row = Guarded(id=1, name="a", kind="b", place=Place(1, 2), **secrets)
    row.derived = "secret"
    names = "title", "first", "second", "tagged_synonym", "place", "derived"
    shape = dataclasses.make_dataclass("Out", [(name, str) for name in names])

    def whole():
        return row

    def shaped() -> shape:
        return row

    toolbox = create_llm_tools(
        {"M": {each.__name__: operation("Test")(each) for each in (whole, shaped)}}
    )
    assert toolbox["M_whole"].reply_sync({}).data == {"id": 1, "name": "a", "kind": "b"}
    assert toolbox["M_shaped"].reply_sync({}).data == {"title": "a"}


def test_a_table_is_read_before_the_rest_of_its_class_can_be():
    class Own(DeclarativeBase):
        pass

    class Early(Own):
        __tablename__ = "early"
        id = sa.Column(sa.Integer, primary_key=True)
        amount: "Mapped[ForTypeCheckers]" = sa.Column(sa.Integer)  # noqa: F821
        later = relationship("Undefined")

    class Unclear(Own):
        __tablename__ = "unclear"
        id = sa.Column(sa.Integer, primary_key=True)
        amount: "Mapped[Annotated[ForTypeCheckers, Sensitive]]" = sa.Column(sa.Integer)  # noqa: F821

    try:
        assert list(schema_of(Early.__table__)["properties"]) == ["amount"]
        with pytest.raises(SchemaError, match=r"Unclear\.amount"):
            schema_of(Unclear.__table__)
    finally:
        Own.registry.dispose()
