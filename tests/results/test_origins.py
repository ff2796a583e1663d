"""What Pydantic makes of an object keeps that object's marks, and no others."""

import copy
import itertools
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from types import SimpleNamespace
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

import httpx2
import pydantic
import pytest
import sqlalchemy as sa
import sqlmodel
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticOmit, PydanticUseDefault, core_schema
from typing_extensions import TypedDict

from tests.results.test_annotations import Account, Out, Secret, model, seen
from toolwire._results import Writer, origins

ADA = {"name": "ada"}
SHOP = {"name": "shop", "pw": "public"}


class Party(BaseModel, from_attributes=True):
    name: str
    pw: str


class Paged:
    def __iter__(self):
        yield Account()


class Lazy:
    """Stands for another object, as the user of a request often does."""

    __class__ = Account
    name = "ada"
    pw = "hunter2"


def reshaped(annotation, reshape):
    return model(part=Annotated[annotation, BeforeValidator(reshape)])


@pytest.mark.parametrize(
    ("annotation", "part", "shown"),
    [
        (reshaped(Party, lambda items: items[0]), [Account()], ADA),
        (reshaped(Party, lambda link: link.user), SimpleNamespace(user=Account()), ADA),
        (reshaped(list[Party], lambda by: list(by.values())), {1: Account()}, [ADA]),
        (reshaped(dict[str, Party], lambda one: {"a": one}), Account(), {"a": ADA}),
        (reshaped(dict, vars), Account(), ADA),
        (reshaped(Party, vars), Account(), ADA),
        (reshaped(list[Party], lambda items: list(map(vars, items))), [Account()], [ADA]),
        (reshaped(list[Party], lambda x: list(map(Party.model_validate, x))), [Account()], [ADA]),
        (reshaped(Party, lambda data: {**vars(data["user"])}), {"user": Account()}, ADA),
        (model(part=Annotated[list[Party], AfterValidator(copy.deepcopy)]), [Account()], [ADA]),
        (model(part=list[Party]), Paged(), [ADA]),
        (model(part=Iterable[Party]), [Account()], [ADA]),
        (model(part=Party), Lazy(), ADA),
    ],
)
def test_marks_follow_an_object_wherever_it_is_read(annotation, part, shown):
    assert seen({"part": part}, annotation) == {"part": shown}


def test_the_validators_of_a_model_get_the_object_and_keep_its_marks():
    class Flattened(Party):
        @model_validator(mode="before")
        @classmethod
        def flatten(cls, account):
            assert type(account) is Account
            return {"name": account.name, "pw": account.pw}

    class Copied(Party):
        @model_validator(mode="after")
        def again(self):
            return self.model_copy()

    assert seen(Account(), Flattened) == seen(Account(), Copied) == ADA


def test_one_source_hides_nothing_of_another():
    sources = [Account(), SimpleNamespace(**SHOP), SHOP]
    assert seen({"all": sources}, model(all=list[Party])) == {"all": [ADA, SHOP, SHOP]}
    writer = Writer(model(party=Party))
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(writer.write, [{"party": each} for each in sources * 50])
    assert [each.data["party"] for each in answers] == [ADA, SHOP, SHOP] * 50


def test_nothing_is_kept_of_a_result_that_has_been_written():
    seen([Account()], list[Party])
    assert not origins._by_id


@pytest.mark.parametrize("base", [BaseModel, sqlmodel.SQLModel])
def test_a_class_with_its_own_init_keeps_the_marks_of_its_parts(base):
    class Inherited(base):
        parties: list[Party]

    class Own(Inherited):
        note: str

        def __init__(self, **fields):
            super().__init__(note="made", **fields)

    assert seen({"parties": [Account()]}, Inherited) == {"parties": [ADA]}
    for parties in ([Account(), SHOP], deque([Account(), SHOP]), {1: Account(), 2: SHOP}.values()):
        assert seen({"parties": parties}, Own) == {"parties": [ADA, SHOP], "note": "made"}
    with pytest.raises(ValueError, match="a million items"):
        seen({"parties": itertools.repeat(SHOP)}, Own)


def test_an_instance_that_is_validated_again_keeps_its_marks():
    class Checked(Party, revalidate_instances="always"): ...

    class Stored(Checked):
        pw: Secret

    assert seen(Stored(name="ada", pw="hunter2"), Checked) == ADA


def test_an_alias_that_a_dataclass_inherits_is_followed():
    @dataclass
    class Stored:
        passWord: Secret = "hunter2"
        name: str = "ada"

    @dataclass
    class Inner:
        name: str
        pass_word: str

    outer = model(__config__={"alias_generator": to_camel}, inner=Inner)
    assert seen({"inner": Stored()}, outer) == {"inner": ADA}


def test_a_validator_may_ask_for_the_default_or_to_be_left_out():
    def unless_none(value):
        if value is None:
            raise PydanticUseDefault
        return value

    class Listed(Out):
        @model_validator(mode="before")
        @classmethod
        def only_named(cls, data):
            if not data:
                raise PydanticOmit
            return data

    shape = model(size=(Annotated[int, BeforeValidator(unless_none)], 3), all=list[Listed])
    assert seen({"size": None, "all": [{}, ADA]}, shape) == {"size": 3, "all": [ADA]}


def test_an_iterator_is_not_read_twice_in_search_of_names():
    shape = model(items=list[int], total=(int, Field(alias="count")))
    assert seen({"items": [1], "total": 1}, shape) == {"items": [1], "count": 1}
    with pytest.raises(TypeError, match="count: missing"):
        Writer(shape).write({"items": iter([1]), "total": 1})


class Card(BaseModel):
    kind: Literal["card"] = "card"
    number: Secret = "hunter2"


class Invoice(BaseModel):
    kind: Literal["invoice"] = "invoice"
    number: str = "7"


@pytest.mark.parametrize("hold", [lambda each: each, vars])
def test_one_member_of_a_union_hides_nothing_of_another(hold):
    @dataclass
    class Stored:
        payments: list[Card | Invoice]

    payments = [hold(Card()), hold(Invoice())]
    shown = [{"kind": "card"}, {"kind": "invoice", "number": "7"}]
    shape = model(payments=list[Card | Invoice])
    assert (
        seen({"payments": payments}, shape) == seen(Stored(payments), shape) == {"payments": shown}
    )
    assert seen(payments, list[pydantic.RootModel[Card | Invoice]]) == shown


def test_a_dict_that_pydantic_has_chosen_stays_whole():
    class Few(TypedDict):
        name: str

    for other in (Out, Few):
        shape = model(part=dict[str, Any] | other)
        assert seen(shape.model_construct(part=SHOP)) == {"part": SHOP}


def test_a_field_of_the_base_class_of_all_models_shows_nothing():
    assert seen({"data": Party(**SHOP)}, model(data=BaseModel)) == {"data": {}}


def test_a_typed_dict_takes_further_keys_in_a_model_that_does():
    class Few(TypedDict):
        name: str

    assert seen({"few": SHOP}, model(__config__={"extra": "allow"}, few=Few)) == {"few": SHOP}


@pytest.fixture
def row():
    engine = sa.create_engine("sqlite://")
    with engine.connect() as connection:
        yield connection.execute(sa.text("select 'ada' as name, 'hunter2' as hash")).one()
    engine.dispose()


def test_a_row_is_an_object_to_a_model_and_to_its_validators(row):
    class Unpacked(Out):
        @model_validator(mode="before")
        @classmethod
        def unpack(cls, cells):
            name, _ = cells
            return {"name": name}

    assert seen([row], list[Unpacked]) == seen([tuple(row)], list[Unpacked]) == [ADA]
    for extra in ("allow", "forbid"):
        assert seen(row, model(__config__={"extra": extra}, name=str)) == ADA


@pytest.mark.parametrize("shape", [Out, TypedDict("Few", {"name": str})])
@pytest.mark.parametrize("hold", [tuple, list])
def test_cells_without_their_names_are_no_record(shape, hold):
    with pytest.raises((TypeError, AttributeError)):
        seen([hold(["ada", "hunter2"])], list[shape])


def test_a_page_that_is_a_sequence_is_a_record_where_it_has_the_fields():
    class Page(Sequence):
        number = 2

        def __len__(self):
            return 1

        def __getitem__(self, index):
            return [Account()][index]

    assert seen(Page(), model(number=int)) == {"number": 2}


def test_a_model_that_is_made_of_a_scalar_masks_it():
    class Masked(BaseModel):
        last: str

        @model_validator(mode="before")
        @classmethod
        def mask(cls, number):
            assert number.isdigit()
            return {"last": number[-1]}

    assert seen(["4112"], list[Masked]) == [{"last": "2"}]
    assert Writer(Masked).write("Not found.").text == "Not found."


def test_a_type_that_writes_itself_does_so_outside_a_model():
    class Masking:
        @classmethod
        def __get_pydantic_core_schema__(cls, source, handler):
            serializer = core_schema.plain_serializer_function_ser_schema(lambda _: "*")
            return core_schema.any_schema(serialization=serializer)

    class Text(Masking, str): ...

    @dataclass
    class Key(Masking):
        value: str

    assert seen([Text("hunter2")], list[Text]) == seen([Key("hunter2")], list[Key]) == ["*"]


def test_a_serializer_reads_what_another_field_shows():
    class Owned(BaseModel):
        title: str = ""
        owner: Account = Account()

        @pydantic.field_serializer("title")
        def titled(self, _title):
            return self.owner.name

    assert seen(Owned()) == {"title": "ada", "owner": ADA}


def test_secret_bytes_are_masked_as_text():
    assert seen([pydantic.SecretBytes(b"hunter2")]) == ["*" * 10]


def test_a_copy_that_a_model_makes_of_its_part_keeps_the_marks():
    class Team(BaseModel):
        lead: Party

        def model_post_init(self, context):
            self.lead = self.lead.model_copy()

        @pydantic.computed_field
        def again(self) -> Party:
            return self.lead.model_copy()

    assert seen({"lead": Account()}, Team) == {"lead": ADA, "again": ADA}


@pytest.mark.parametrize("mode", ["before", "wrap"])
def test_a_validator_that_hands_its_objects_on_hides_no_more(mode):
    ways = {"before": lambda cls, data: dict(data), "wrap": lambda cls, data, inner: inner(data)}

    class Deal(BaseModel):
        buyer: Party
        seller: Party
        check = model_validator(mode=mode)(ways[mode])

    data = {"buyer": Account(), "seller": SimpleNamespace(**SHOP)}
    assert seen(data, Deal) == {"buyer": ADA, "seller": SHOP}


def test_an_object_that_was_read_before_still_hides_in_a_validators_data():
    account = Account()
    shape = model(first=Party, second=reshaped(list[Party], lambda items: list(map(vars, items))))
    data = {"first": account, "second": {"part": [account]}}
    assert seen(data, shape) == {"first": ADA, "second": {"part": [ADA]}}


def test_an_instance_of_a_generic_model_keeps_the_marks_of_its_arguments():
    T = TypeVar("T")

    class Box(BaseModel, Generic[T]):
        content: T

    assert seen({"box": Box[Secret](content="hunter2")}, model(box=Box[str])) == {"box": {}}


def test_only_a_subclass_is_validated_again_where_the_class_says_so():
    class Cents(BaseModel, revalidate_instances="subclass-instances"):
        amount: Annotated[int, AfterValidator(lambda amount: amount * 100)]

    assert seen({"price": Cents(amount=1)}, model(price=Cents)) == {"price": {"amount": 100}}


FROM_PYDANTIC_2_14 = pytest.mark.skipif(
    pydantic.version.version_short() < "2.14", reason="any named tuple counts as an exact match"
)


class Done(BaseModel):
    id: int


class Pending(TypedDict):
    id: str


class Anything(TypedDict, total=False):
    name: str


class Single(NamedTuple):
    name: str


class Strict(BaseModel, strict=True):
    day: date


@dataclass(init=False)
class Bare:
    name: str


class Cached(BaseModel):
    etag: str | None = Field(None, validation_alias="ETag")


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (Done | Pending, {"id": "007"}),
        (Done | Anything, {}),
        pytest.param(Single | dict, SHOP, marks=FROM_PYDANTIC_2_14),
        (Anything | list[int], deque([1])),
        (pydantic.Json[Strict], '{"day": "2030-01-02"}'),
        (Iterable[str], SHOP),
        (Bare, ADA),
        (Cached, httpx2.Headers({"ETag": "abc"})),
    ],
    ids=["typed dict", "empty", "named tuple", "deque", "json", "iterable", "dataclass", "headers"],
)
def test_the_hooks_change_nothing_of_what_pydantic_makes(annotation, value):
    shape = model(part=annotation, party=Party)
    data = {"part": value, "party": SimpleNamespace(**SHOP)}
    assert seen(data, shape) == shape.model_validate(data).model_dump(mode="json")


def test_a_validator_that_changes_its_input_is_not_run_again_in_search_of_names():
    class Moved(BaseModel):
        tags: list[str]
        total: int = Field(alias="count")

        @model_validator(mode="before")
        @classmethod
        def move(cls, data):
            return data | {"tags": data.pop("raw", [])}

    with pytest.raises(TypeError, match="count: missing"):
        seen({"raw": ["a"], "total": 1}, Moved)


@pytest.mark.parametrize("annotation", [Any, Iterable[int]])
def test_a_serializer_uses_up_no_iterator_of_another_field(annotation):
    class Counted(BaseModel):
        title: str = ""
        inner: model(numbers=annotation, pw=(Secret, "hunter2"))

        @pydantic.field_serializer("title")
        def titled(self, title):
            return title

    shown = {"title": "", "inner": {"numbers": [1]}}
    assert Writer(Counted).write({"inner": {"numbers": iter([1])}}).data == shown
