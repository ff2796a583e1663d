"""The annotation decides what is shown, and `Sensitive` subtracts from that."""

import functools
import gc
import pickle
import sys
import weakref
from collections.abc import Generator, ItemsView, ValuesView
from dataclasses import InitVar, dataclass
from types import MappingProxyType, SimpleNamespace
from typing import Annotated, Any, Generic, Literal, NamedTuple, Protocol, Self, TypeVar, Unpack

import attrs
import msgspec
import pydantic
import pydantic_core
import pytest
import sqlalchemy as sa
import sqlmodel
from pydantic import AfterValidator, BaseModel, Field, SerializeAsAny
from sqlalchemy import orm
from sqlalchemy.ext.associationproxy import association_proxy
from sqlalchemy.ext.hybrid import hybrid_property
from typing_extensions import TypedDict

from tests.results.test_annotations import Account, Login, Out, OutRecord, Secret, model, seen
from toolwire import CreateDTO, Sensitive, create_llm_tools, operation, tools_for
from toolwire._results import Writer

T = TypeVar("T")
ADA, STORED = {"name": "ada"}, {"name": "ada", "password_hash": "hunter2"}
LOGIN = {"name": "ada", "pw": "hunter2"}


class Base(orm.DeclarativeBase): ...


class Named(Base):
    __tablename__ = "named"
    name: orm.Mapped[str] = orm.mapped_column(primary_key=True)


class NamedRow(sqlmodel.SQLModel, table=True):
    name: str = sqlmodel.Field(primary_key=True)


SHAPES = [
    Out,
    OutRecord,
    Named,
    NamedRow,
    TypedDict("OutDict", {"name": str}),
    NamedTuple("OutTuple", [("name", str)]),
    attrs.make_class("OutAttrs", {"name": attrs.field(type=str)}),
    msgspec.defstruct("OutStruct", [("name", str)]),
    pydantic.dataclasses.dataclass(type("OutData", (), {"__annotations__": {"name": str}})),
]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("hold", [dict, MappingProxyType, lambda data: SimpleNamespace(**data)])
def test_a_record_class_shows_its_fields_and_no_others(shape, hold):
    value = hold(STORED)
    assert seen(value, shape) == seen(value, shape | None) == seen(value, shape | dict) == ADA
    assert seen({"a": [value]}, dict[str, list[shape]]) == {"a": [ADA]}
    # Neither does a list in place of one record show more, nor one record in place of a list.
    assert Writer(list[shape]).write(value).data == ADA
    assert issubclass(shape, tuple) or Writer(shape).write([value]).data == [ADA]


@pytest.mark.parametrize("shape", SHAPES)
def test_data_that_is_some_other_thing_is_an_error_and_not_an_empty_record(shape):
    error = {"error": "hunter2"}
    with pytest.raises(TypeError, match=r"lacks|missing") as raised:
        seen(error, shape)
    assert "hunter2" not in str(raised.value)
    assert raised.value.__context__ is None
    assert seen(error, shape | dict[str, str]) == error
    assert Writer(shape).write("Not found.").text == "Not found."


@pytest.mark.parametrize("shape", SHAPES)
def test_python_code_gets_its_own_dict_where_nothing_is_left_out(shape):
    assert Writer(shape).redact(ADA) is ADA
    assert Writer(shape).redact(STORED) == ADA


def test_further_keys_are_shown_where_the_class_declares_them():
    class Open(TypedDict, extra_items=OutRecord):
        pw: Secret

    class OpenModel(BaseModel, extra="allow"):
        __pydantic_extra__: dict[str, Out]
        pw: Secret

    for shape in (Open, OpenModel):
        assert seen({"pw": "hunter2", "more": STORED}, shape) == {"more": ADA}


def test_a_class_that_holds_itself_shows_its_fields_at_each_level():
    @dataclass
    class Node:
        name: str
        parent: Self | None = None

    assert seen(STORED | {"parent": STORED}, Node) == ADA | {"parent": ADA}


def test_a_dto_may_lack_fields_but_shows_no_others():
    assert seen(STORED, CreateDTO[model(id=int, name=str)]) == ADA


def test_a_union_goes_by_its_tags():
    class Cat(msgspec.Struct, tag=True):
        code: Secret

    class Dog(msgspec.Struct, tag=True):
        code: str

    class Fish(TypedDict):
        type: Literal["Fish"]
        depth: int

    pets = [{"type": each, "code": "c", "depth": 1} for each in ("Cat", "Dog", "Fish")]
    assert seen(pets, list[Cat | Dog | Fish]) == [
        {"type": "Cat"},
        {"type": "Dog", "code": "c"},
        {"type": "Fish", "depth": 1},
    ]


def test_what_one_member_of_a_union_hides_is_hidden_if_the_data_fits_both():
    public, private = model(name=str, pw=str), model(name=str, pw=Secret)
    assert seen(LOGIN, public | private) == seen(LOGIN, public | Login) == ADA
    assert seen(public(**LOGIN), public | private) == LOGIN


def test_a_validator_masks_wherever_it_is_written():
    masked = Annotated[str, AfterValidator(lambda text: text[-1])]

    @dataclass
    class Card:
        number: masked
        pin: Annotated[str, Field(exclude=True)] = "hunter2"

    for shape in (Card, model(number=masked), TypedDict("CardDict", {"number": masked})):
        for value in ({"number": "hunter2"}, Card("hunter2")):
            assert seen(value, shape) == {"number": "2"}
    assert seen("hunter2", masked) == Writer(masked).redact("hunter2") == "2"


def test_a_part_that_was_assigned_without_validation_follows_its_field():
    holder = model(user=Out, users=list[Out], anything=SerializeAsAny[Out])
    wider = pydantic.create_model("Wider", __base__=Out, age=(int, 3), pw=(Secret, "hunter2"))
    value = holder.model_construct(user=STORED, users=[Account()], anything=wider(name="ada"))
    assert seen(value) == {"user": ADA, "users": [ADA], "anything": {"name": "ada", "age": 3}}


def test_the_return_annotation_of_a_serializer_hides():
    class Fetched(BaseModel):
        by_method: int = 1
        by_function: Annotated[int, pydantic.PlainSerializer(lambda _: LOGIN, Login)] = 1
        whole: int = 1

        @pydantic.field_serializer("by_method")
        def fetch(self, _id) -> Account:
            return Account()

        @pydantic.field_serializer("whole")
        def look_up(self, _id) -> Secret:
            return "hunter2"

    assert seen(Fetched()) == {"by_method": ADA, "by_function": ADA}


def test_a_tag_in_place_of_a_type_or_a_default_still_hides():
    @dataclass
    class Slip:
        name: str
        typed: Sensitive
        given: str = Sensitive

    assert seen(Slip("ada", "hunter2", "hunter2")) == ADA


class Logins(list[Login]): ...


class ByName(dict[str, T], Generic[T]): ...


@pytest.mark.parametrize(
    ("value", "annotation", "shown"),
    [
        (Logins([LOGIN]), Any, [ADA]),
        ([LOGIN], type("Inherited", (Logins,), {}), [ADA]),
        ({"a": LOGIN}, ByName[Login], {"a": ADA}),
        ({"a": LOGIN}.items(), ItemsView[str, Login], [["a", ADA]]),
        ({"a": LOGIN}.values(), ValuesView[Login], [ADA]),
        ([LOGIN], Generator[Login, None, dict], [ADA]),
        ({"hunter2": 1}, dict[Secret, int], {}),
    ],
)
def test_a_mark_is_found_in_any_container(value, annotation, shown):
    assert seen(value, annotation) == shown


def test_a_mark_on_an_attribute_of_any_class_is_honoured():
    class Plain:
        name = "ada"
        written: Secret = "hunter2"

        @property
        def read(self) -> Secret:
            return "hunter2"

        @functools.cached_property
        def cached(self) -> Secret:
            return "hunter2"

    class Shaped(Protocol):
        pw: Secret

    fields = dict.fromkeys(["name", "written", "read", "cached"], str)
    assert seen(Plain(), model(**fields)) == seen(Plain(), TypedDict("Fields", fields)) == ADA
    assert seen(LOGIN, Shaped) == ADA


class Key(Base):
    __tablename__ = "keys"
    name: orm.Mapped[str] = orm.mapped_column(primary_key=True)
    owner: orm.Mapped[str] = orm.mapped_column(sa.ForeignKey("people.name"))


class Person(Base):
    __tablename__ = "people"
    name: orm.Mapped[str] = orm.mapped_column(primary_key=True)
    password: orm.Mapped[str] = orm.mapped_column(info={"sensitive": True})
    keys: orm.Mapped[list[Key]] = orm.relationship(info={"sensitive": True})
    tagged: orm.Mapped[Annotated[Key, Sensitive]] = orm.relationship(Key, viewonly=True)
    key_names = association_proxy("keys", "name")

    @hybrid_property
    def pin(self) -> Secret:
        return self.name + "hunter2"


@pytest.fixture
def session():
    engine = sa.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add(Person(name="ada", password="hunter2", keys=[Key(name="hunter2")]))
        session.commit()
        yield session
    engine.dispose()


class Shouted(sqlmodel.SQLModel, table=True):
    name: str = sqlmodel.Field(primary_key=True)

    @pydantic.field_serializer("name")
    def shout(self, name):
        return name.upper()


def test_an_expired_row_is_loaded_for_its_serializer(session):
    Shouted.__table__.create(session.connection())
    session.add(row := Shouted(name="ada"))
    session.commit()
    assert seen(row) == {"name": "ADA"}


def test_a_relationship_a_proxy_and_a_hybrid_property_can_be_sensitive(session):
    person = session.get(Person, "ada")
    fields = {"name": str, "keys": list[Out], "tagged": Out, "key_names": list[str], "pin": str}
    assert seen(person, model(**fields)) == seen(person, TypedDict("Fields", fields)) == ADA


@pytest.mark.parametrize(
    "column",
    [
        Person.pin,
        Person.pin.label("other"),
        sa.func.lower(Person.password),
        sa.cast(Person.password, sa.Text).label("other"),
        sa.select(Person.password).scalar_subquery().label("other"),
        sa.case((Person.name == "ada", Person.password)).label("other"),
    ],
)
def test_a_column_that_is_made_from_a_sensitive_one_is_hidden(session, column):
    query = sa.select(Person.name, column)
    assert seen(session.execute(query).one()) == ADA
    assert seen(session.execute(sa.select(query.subquery())).one()) == ADA


def test_a_test_or_a_count_of_a_sensitive_column_is_shown(session):
    query = sa.select(Person.password.is_not(None).label("is_set"), sa.func.count(Person.password))
    assert seen(session.execute(query).one()) == {"is_set": True, "count": 1}


def test_a_row_that_knows_only_its_names_hides_by_name(session):
    bundled = sa.select(orm.Bundle("person", Person.name, Person.password))
    assert seen(session.execute(bundled).one()) == {"person": ADA}
    assert seen(session.scalars(bundled).all()) == [ADA]
    row = session.execute(sa.select(Person.name, Person.password)).one()
    assert seen(pickle.loads(pickle.dumps(row))) == ADA


def test_nothing_is_shown_once_a_private_name_of_a_library_is_gone(session, monkeypatch):
    monkeypatch.delattr(pydantic.types, "_SecretBase")
    assert seen("hunter2", pydantic.SecretStr) == "*" * 10
    row = session.execute(sa.select(Person.__table__)).one()
    monkeypatch.delattr(sys.modules["sqlalchemy.orm.mapper"], "_all_registries")
    with pytest.raises(ImportError):
        seen(row)


def test_a_reply_follows_the_return_annotation_of_its_function():
    def me() -> Out:
        """Get the current user."""

    tools = tools_for([me], "anthropic")
    (call,) = tools.read(
        {"content": [{"type": "tool_use", "id": "1", "name": "me", "input": {}}]}
    ).calls
    (message,) = tools.reply([(call, STORED)])
    assert message["content"][0]["content"] == '{"name": "ada"}'


def test_a_writer_is_freed_with_the_classes_that_it_has_compiled():
    shape = model(name=str, inner=list[OutRecord])
    writer = Writer(list[shape])
    writer.write([{"name": "ada", "inner": [STORED]}])
    alive = weakref.ref(shape)
    del shape, writer
    for clear in sys.modules["typing"]._cleanups:
        clear()
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("shape", [Out, OutRecord])
def test_items_past_the_end_of_a_tuple_follow_its_annotations(shape):
    assert seen((STORED, STORED), tuple[shape]) == [ADA, ADA]
    assert seen((STORED, 1, STORED), tuple[shape, int]) == [ADA, 1, ADA]
    unpacked = tuple[int, Unpack[tuple[shape, ...]]]  # noqa: UP044
    assert seen((1, STORED, STORED), unpacked) == [1, ADA, ADA]


def test_a_field_may_hold_any_json():
    assert seen({"data": '{"a": 1}'}, model(data=pydantic.Json)) == {"data": {"a": 1}}


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="Pydantic 1 does not run there")
def test_a_model_of_pydantic_1_is_refused_and_not_ignored():
    old = pytest.importorskip("pydantic.v1").create_model("Old", name=(str, ...))
    with pytest.raises(TypeError, match="Pydantic 1"):
        seen(STORED, old)


def test_an_argument_of_the_constructor_is_no_field_of_a_result():
    @dataclass
    class Signup:
        name: str
        password_hash: InitVar[str] = "unset"

    assert seen(Signup("ada", "hunter2")) == seen(STORED, Signup) == ADA


def test_nested_plain_data_is_hidden_by_the_class_that_holds_it():
    class Held(TypedDict):
        name: str
        pw: Secret

    @dataclass
    class Holder:
        inner: Held

    class Outer(BaseModel):
        inner: model(name=str, pw=str)

        @pydantic.computed_field
        def again(self) -> Any:
            return self.inner

    assert seen(Holder(LOGIN), Outer) == {"inner": ADA, "again": ADA}


def test_an_object_deep_in_plain_data_still_hides():
    shape = model(inner=model(all=list[model(name=str, pw=str)]))
    assert seen({"inner": {"all": [Account()]}}, shape) == {"inner": {"all": [ADA]}}


def test_a_cycle_is_no_error_where_the_annotation_does_not_look():
    inner = dict(ADA)
    inner["itself"] = inner
    assert Writer(model(inner=Out)).write({"inner": inner}).data == {"inner": ADA}


@pytest.mark.parametrize("way", ["reply", "middleware"])
def test_the_class_of_a_result_is_freed_with_the_tools_that_wrote_it(way):
    def write(result):
        if way == "reply":
            tools = tools_for([{"name": "me", "input_schema": {"type": "object"}}], "anthropic")
            use = {"type": "tool_use", "id": "1", "name": "me", "input": {}}
            return tools.reply([(tools.read({"content": [use]}).calls[0], result)])

        async def replace(call, meta, proceed):
            return result

        module = {"me": operation(summary="Get the current user")(lambda: None)}
        return create_llm_tools({"m": module}, middleware=[replace])["m_me"].reply_sync().text

    shape = attrs.make_class("Made", ["name"])
    assert "ada" in str(write([shape("ada")]))
    alive = weakref.ref(shape)
    del shape
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("shape", [Out, OutRecord])
@pytest.mark.parametrize("rule", [pydantic.SkipValidation(), AfterValidator(lambda _: STORED)])
def test_data_that_a_rule_lets_pass_still_shows_the_fields_of_its_class(shape, rule):
    assert seen({"user": STORED}, model(user=Annotated[shape, rule])) == {"user": ADA}
    assert seen(STORED, Annotated[shape, rule]) == ADA


def test_the_source_of_a_further_key_keeps_its_marks():
    class Open(BaseModel, extra="allow"):
        __pydantic_extra__: dict[str, model(name=str, pw=str)]

    assert seen({"more": Account()}, Open) == {"more": ADA}


def test_a_serializer_masks_a_key():
    masked = Annotated[str, pydantic.PlainSerializer(lambda text: text[-1])]
    assert seen({"hunter2": 1}, dict[masked, int]) == {"2": 1}
    assert seen({"by": {"hunter2": 1}}, model(by=dict[masked, int])) == {"by": {"2": 1}}


def test_the_return_annotation_of_a_serializer_hides_beneath_another_serializer():
    fetched = Annotated[int, pydantic.PlainSerializer(lambda _: LOGIN, Login)]
    boxed = pydantic.WrapSerializer(lambda value, handler: {"box": handler(value)})
    shape = model(all=list[fetched], inner=Annotated[model(login=fetched), boxed])
    shown = {"all": [ADA], "inner": {"box": {"login": ADA}}}
    assert seen({"all": [1], "inner": {"login": 1}}, shape) == shown


def test_a_root_model_hides_under_the_serializer_of_its_root():
    class Boxed(BaseModel):
        name: str
        pw: Secret

        @pydantic.model_serializer(mode="wrap")
        def box(self, handler):
            return {"box": handler(self)}

    assert seen(LOGIN, pydantic.RootModel[Boxed]) == {"box": ADA}


@pytest.mark.skipif(not hasattr(pydantic_core, "MISSING"), reason="it came with Pydantic 2.12")
def test_a_missing_field_is_left_out():
    missing = pydantic_core.MISSING
    assert seen(ADA, model(name=str, age=(int | missing, missing))) == ADA


def test_two_columns_of_one_name_are_an_error_after_a_redaction_too(session):
    row = session.execute(sa.text("select 'hunter2' as password, 1 as id, 2 as id")).one()
    with pytest.raises(ValueError, match="two columns named 'id'"):
        Writer().write(Writer().redact(row))
