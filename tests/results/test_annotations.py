"""A result that is not of its annotation's class: aliases, generics, Pydantic's rules and the
schema.
"""

import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from types import SimpleNamespace
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

import attrs
import jsonschema_rs
import msgspec
import numpy as np
import pandas as pd
import pydantic
import pytest
import sqlmodel
from pydantic import AliasChoices, AliasPath, BaseModel, Field, SecretStr
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from toolwire import Media, Sensitive
from toolwire._results import Writer

T = TypeVar("T")
Secret = Annotated[str, Sensitive]
MASK = "**********"


def seen(value, annotation=Any):
    """What is written.

    It fits the schema, and is the same after a hook or a middleware has had the result.
    """
    writer = Writer(annotation)
    data, redacted = writer.write(value).data, writer.redact(value)
    assert jsonschema_rs.is_valid(writer.schema() or {}, data)
    assert redacted is value or Writer().write(redacted).data == data
    return data


@dataclass
class Author:
    name: str
    password_hash: str = "hunter2"


@dataclass
class Post:
    author: Author


@dataclass
class Account:
    name: str = "ada"
    pw: Secret = "hunter2"


class Login(TypedDict):
    name: str
    pw: Secret


class Out(BaseModel):
    name: str


@dataclass
class OutRecord:
    name: str


def model(**fields):
    return pydantic.create_model("Made", **fields)


def test_an_alias_path_reads_only_its_part():
    shape = model(by=(str, Field(validation_alias=AliasPath("author", "name"))))
    assert seen(Post(Author("ada")), shape) == {"by": "ada"}
    assert seen({"author": {"name": "ada", "password_hash": "hunter2"}}, shape) == {"by": "ada"}
    assert seen({"by": "ada"}, shape) == {"by": "ada"}
    last = model(tag=(str, Field(validation_alias=AliasPath("tags", -1))))
    assert seen(SimpleNamespace(tags=["a", "b"]), last) == {"tag": "b"}


def test_each_choice_of_an_alias_is_read_and_hidden():
    choices = Field(None, validation_alias=AliasChoices("nickname", "name"))
    assert seen(Author("ada"), model(nick=(str | None, choices))) == {"nick": "ada"}
    assert seen({"id": 1, "name": "hunter2"}, model(id=int, key=(Secret, choices))) == {"id": 1}


def test_what_the_source_hides_is_hidden_under_an_alias():
    @dataclass
    class Holder:
        login: Login

    @pydantic.dataclasses.dataclass
    class Renamed:
        password: str = Field(validation_alias="pw")

    holder = Holder({"name": "ada", "pw": "hunter2"})
    assert (
        seen(Account(), model(password=(str, Field(validation_alias="pw"))))
        == seen(Account(), Renamed)
        == {}
    )
    assert seen(holder, model(data=(dict, Field(validation_alias="login")))) == {
        "data": {"name": "ada"}
    }
    deep = model(password=(str, Field("", validation_alias=AliasPath("login", "pw"))))
    assert seen(holder, deep) == seen(SimpleNamespace(login=Account()), deep) == {}


@dataclass
class Page(Generic[T]):
    items: list[T]


class StructPage(msgspec.Struct, Generic[T]):
    items: list[T]


@attrs.define
class AttrsPage(Generic[T]):
    items: list[T]


class TuplePage(NamedTuple, Generic[T]):
    items: list[T]


@pydantic.dataclasses.dataclass
class PydanticPage(Generic[T]):
    items: list[T]


@pydantic.dataclasses.dataclass
class RuledPage(Generic[T]):
    items: list[T]
    cursor: str = Field("hunter2", exclude=True)


class ModelPage(BaseModel, Generic[T]):
    items: list[T]


@pytest.mark.parametrize(
    "page", [Page, StructPage, AttrsPage, TuplePage, PydanticPage, RuledPage, ModelPage]
)
@pytest.mark.parametrize("item", [Out, OutRecord])
def test_a_generic_wrapper_shows_the_fields_of_its_argument(page, item):
    assert seen(page(items=[Author("ada")]), page[item]) == {"items": [{"name": "ada"}]}
    assert seen([Page([Author("ada")])], list[page[item]]) == [{"items": [{"name": "ada"}]}]
    assert seen(page(items=[{"name": "ada", "pw": "hunter2"}]), page[Login]) == {
        "items": [{"name": "ada"}]
    }


def test_neither_the_sources_own_annotation_nor_another_member_widens_a_field():
    @dataclass
    class Brief:
        author: OutRecord

    shown = {"author": {"name": "ada"}}
    assert seen(Post(Author("ada")), Brief) == seen(Brief(Author("ada")), Brief | Post) == shown
    assert seen(SimpleNamespace(post=Post(Author("ada"))), model(post=(Brief, ...))) == {
        "post": shown
    }


class Card(BaseModel):
    number: str
    pin: str = Field(exclude=True)
    holder: Annotated[str, pydantic.PlainSerializer(lambda name: name[0])]

    @pydantic.field_serializer("number")
    def mask(self, number):
        return f"*{number[-1]}"


@pydantic.dataclasses.dataclass
class CardRecord:
    number: str
    holder: Annotated[str, pydantic.PlainSerializer(lambda name: name[0])]
    pin: str = Field(exclude=True)

    @pydantic.field_serializer("number")
    def mask(self, number):
        return f"*{number[-1]}"


@pytest.mark.parametrize("shape", [Card, CardRecord])
def test_pydantics_exclusions_and_serializers_hold_for_any_source(shape):
    fields, shown = (
        {"number": "hunter2", "pin": "hunter2", "holder": "ada"},
        {"number": "*2", "holder": "a"},
    )
    assert seen(shape(**fields)) == shown
    for source in (shape(**fields), SimpleNamespace(**fields), fields):
        assert seen(source, shape) == seen(source, shape | None) == shown
        assert seen(SimpleNamespace(cards=[source]), model(cards=(list[shape], ...))) == {
            "cards": [shown]
        }
        assert seen({"cards": [source]}, model(cards=(list[shape], ...))) == {"cards": [shown]}
    assert seen({**fields, "more": 1}, shape) == shown
    with pytest.raises(TypeError, match=r"does not fit its annotation: Card.*number: missing"):
        seen({"error": "none"}, shape)


def test_a_dict_goes_through_a_model_serializer_and_may_be_a_dump():
    class Masked(Out):
        @pydantic.model_serializer
        def dump(self):
            return {"name": "*"}

    class Dated(BaseModel):
        day: date

        @pydantic.field_serializer("day")
        def spell(self, day):
            return day.isoformat()

    assert seen({"name": "hunter2"}, Masked) == {"name": "*"}
    assert (
        seen({"day": "2030-01-02"}, Dated)
        == seen({"day": date(2030, 1, 2)}, Dated)
        == {"day": "2030-01-02"}
    )


def test_a_serializer_is_not_given_the_hidden_parts_of_a_dict():
    class Flat(BaseModel):
        login: Login
        name: str = ""
        pw: Secret = ""

        @pydantic.field_serializer("login", "name")
        def flat(self, value):
            return f"{value}{vars(self)}"

    data = seen({"login": {"name": "ada", "pw": "hunter2"}, "pw": "hunter2"}, Flat)
    assert "ada" in data["login"]
    assert "hunter2" not in json.dumps(data)


def test_a_plain_value_is_masked_where_a_secret_type_is_annotated():
    @dataclass
    class Key:
        key: SecretStr | None

    for shape in (Key, model(key=(SecretStr | None, ...))):
        for source in (
            {"key": "hunter2"},
            SimpleNamespace(key="hunter2"),
            Key("hunter2"),
            Key(SecretStr("hunter2")),
        ):
            assert seen(source, shape) == {"key": MASK}
            assert "hunter2" not in repr(Writer(shape).redact(source))
        assert seen({"key": None}, shape) == {"key": None}
    assert seen({"key": "hunter2"}, dict[str, SecretStr]) == {"key": MASK}
    assert seen(["hunter2"], list[SecretStr]) == [MASK] == [Writer(SecretStr).redact("hunter2")]
    assert seen("plain", SecretStr | str) == "plain"
    assert Writer(Key).redact(real := Key(SecretStr("hunter2"))) is real


def test_a_record_that_is_a_key_hides_its_fields():
    class Frozen(BaseModel, frozen=True):
        name: str = "ada"
        pw: Secret

    for annotation in (dict[Frozen, int], Any):
        holder = model(scores=(annotation, ...))
        assert seen(holder(scores={Frozen(pw="hunter2"): 1})) == {"scores": {'{"name": "ada"}': 1}}
        with pytest.raises(ValueError, match="two keys"):
            seen(holder(scores={Frozen(pw="a"): 1, Frozen(pw="b"): 2}))


def test_a_struct_keeps_its_tag():
    class Approved(msgspec.Struct, tag=True):
        id: int

    class Rejected(Approved, tag=7, tag_field="kind"):
        pass

    class Private(Approved):
        pw: Secret = "hunter2"

    value = [Approved(1), Rejected(2)]
    assert seen(value) == seen(value, list[Approved]) == json.loads(msgspec.json.encode(value))
    assert Writer().redact(value) is value
    assert seen(Private(1)) == Writer().redact(Private(1)) == {"type": "Private", "id": 1}


class Hero(sqlmodel.SQLModel, table=True):
    __tablename__ = "unsaved_heroes"
    id: int | None = sqlmodel.Field(None, primary_key=True)


class Camel(BaseModel, alias_generator=to_camel, populate_by_name=True):
    user_name: str


Total = model(total=(float, ...), count=(int, 0))


@pytest.mark.parametrize(
    ("value", "annotation", "shown"),
    [
        (Total(total=float("nan")), Total, {"total": None, "count": 0}),
        (
            SimpleNamespace(total=Decimal("1.5"), count=Decimal(2)),
            Total,
            {"total": 1.5, "count": 2},
        ),
        ({"total": Decimal("1.5"), "count": Decimal(2)}, Total, {"total": 1.5, "count": 2}),
        ([Decimal("1.50")], list[float | Decimal], ["1.50"]),
        ({"user_name": "ada"}, Camel, {"userName": "ada"}),
        (Account(), model(name=(str, ...), pw=(str, ...)), {"name": "ada"}),
        (Hero(), Hero, {"id": None}),
        (([1],), TuplePage[int], [[1]]),
        (TuplePage([1]), tuple[list[int]], {"items": [1]}),
    ],
)
def test_a_result_fits_its_schema(value, annotation, shown):
    assert Writer(annotation).schema() is not None
    assert seen(value, annotation) == shown


@pytest.mark.parametrize("extra", ["ignore", "allow"])
@pytest.mark.parametrize("annotation", [Media, Media | None, Media | str, Any])
def test_media_in_a_model_is_media(annotation, extra):
    inner = pydantic.create_model("Shot", __config__={"extra": extra}, image=(annotation, ...))
    shot = inner(image=Media(b"\x89PNG", "image/png"))
    described = {"image": {"media_type": "image/png", "size": 4}}
    for value, shown in [
        (shot, described),
        (model(all=(Any, ...))(all=[shot]), {"all": [described]}),
    ]:
        for each in (value, Writer().redact(value)):
            answer = Writer().write(each)
            assert (answer.data, answer.pieces[1][1]) == (shown, b"\x89PNG")


def test_an_untyped_field_of_a_model_takes_what_a_result_does():
    data = {"n": np.int64(3), "rows": pd.DataFrame({"a": [1]}), "page": AttrsPage([pd.NaT])}
    shown = {"n": 3, "rows": [{"a": 1}], "page": {"items": [None]}}
    assert seen(model(data=(dict[str, Any], ...))(data=data)) == {"data": shown}
    assert seen(pydantic.create_model("Open", __config__={"extra": "allow"})(**data)) == shown
    with pytest.raises(Exception, match="cannot be written"):
        seen(model(data=(Any, ...))(data=object()))
