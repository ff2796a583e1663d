"""For generated response models, the model sees what FastAPI answers, less the sensitive fields."""

import dataclasses
import os
import random
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Annotated, Any, Generic, Literal, TypeVar

import jsonschema_rs
import pydantic
import pytest
import sqlalchemy as sa
from fastapi import FastAPI
from fastapi.testclient import TestClient
from pydantic import AliasChoices, AliasPath, BaseModel, Field
from pydantic.alias_generators import to_camel
from sqlalchemy import orm
from typing_extensions import TypedDict

from tests.results.generate import LEAVES, SECRET, name
from toolwire import Sensitive
from toolwire._results import Writer
from toolwire._results.routes import ResponseModel

SCALE = int(os.environ.get("TOOLWIRE_PROPERTY_SCALE", "1"))
T = TypeVar("T")
Secret = Annotated[str, Sensitive]
OPTIONS = [{"exclude_unset": True}, {"exclude_none": True}, {"by_alias": False}]


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_page: int | None = None


class Other(BaseModel):
    kind: Literal["other"]


class Given(sa.TypeDecorator):
    """A column type whose every cell is one Python object."""

    impl = sa.Integer
    cache_ok = False

    def __init__(self, value):
        super().__init__()
        self.value = value

    def process_result_value(self, _cell, _dialect):
        return self.value


class Generator:
    """Makes annotations and data for them. The name of each hidden field starts with `secret`."""

    def __init__(self, seed, connection):
        self.rng = random.Random(seed)
        self.connection = connection
        self.registry = orm.registry()
        column = sa.Column("value", sa.String, info={"sensitive": True})
        self.vault = sa.Table("vault", sa.MetaData(), column)
        self.vault.create(connection)
        connection.execute(self.vault.insert().values(value=SECRET))

    def any(self, depth):
        if depth == 0 or self.rng.random() < 0.3:
            return self.rng.choice(LEAVES)
        if self.rng.random() < 0.15:
            return self.plain_record(depth)
        inner, value = self.model(depth)
        choices = [
            (inner, value),
            (inner | None, value),
            (Other | inner, value),
            (list[inner], [value, value]),
            (Sequence[inner], (value,)),
            (tuple[int, inner], ["1", value]),
            (dict[int, inner], {"1": value}),
            (Page[inner], self.rng.choice([dict, SimpleNamespace])(items=[value])),
            (pydantic.RootModel[list[inner]], [value]),
        ]
        return self.rng.choice(choices)

    def plain_record(self, depth):
        """A dataclass or a TypedDict, whose rules come from the model around it."""
        inner, value = self.any(depth - 1)
        masked = Annotated[str, pydantic.PlainSerializer(lambda text: text[-1])]
        types = {"inner": inner, "masked": masked, "secret": Secret}
        made = TypedDict(name(), types)
        if self.rng.random() < 0.5:
            made = dataclasses.make_dataclass(name(), types.items())
        return made, {"inner": value, "masked": SECRET, "secret": SECRET}

    def model(self, depth):
        rng = self.rng
        holder = rng.choice([self.as_dict, self.as_object, self.as_mapped, self.as_row])
        config = rng.choice([{}, {"alias_generator": to_camel, "populate_by_name": True}])
        types, data, namespace = {}, {"unnamed": SECRET}, {"model_config": config}
        for number in range(rng.randint(1, 3)):
            field = f"field_{number}"
            types[field], value = self.any(depth - 1)
            data |= self.alias(field, value, namespace)
        if rng.random() < 0.5:
            types["secret_marked"] = Secret
            data["secret_marked"] = SECRET
        if holder != self.as_dict and rng.random() < 0.5:
            # Only the object that holds the data marks it.
            types["secret_stored"] = str
            data["stored"] = SECRET
            namespace["secret_stored"] = Field(validation_alias="stored")
        types["card_number"], data["card_number"] = str, f"{SECRET} 1234"
        types["with_default"], namespace["with_default"] = int | None, rng.choice([None, 5])
        namespace |= self.mask() | self.more_code(types)
        made = type(name(), (BaseModel,), {"__annotations__": types, **namespace})
        value = holder(data)
        if "stored" not in repr(made.model_json_schema()) and rng.random() < 0.2:
            value = made.model_validate(value, from_attributes=True)
        return made, value

    def alias(self, field, value, namespace):
        match self.rng.randrange(7):
            case 0:
                namespace[field] = Field(alias=f"{field}_alias")
                return {f"{field}_alias": value}
            case 1:
                namespace[field] = Field(validation_alias=AliasChoices("absent", f"{field}_second"))
                return {f"{field}_second": value}
            case 2:
                namespace[field] = Field(validation_alias=AliasPath(f"{field}_outer", "in", 0))
                return {f"{field}_outer": {"in": [value], "beside": SECRET}}
            case 3:
                namespace[field] = Field(serialization_alias=f"{field}_out")
        return {field: value}

    def mask(self):
        """One of the ways to show only the end of a card's number."""

        def whole(self):
            self.card_number = self.card_number[-4:]
            return self

        def wrapped(self, handler):
            dumped = handler(self)
            return {key: each for key, each in dumped.items() if "card" not in key}

        ways = [
            pydantic.field_validator("card_number")(lambda cls, text: text[-4:]),
            pydantic.field_validator("card_number", mode="before")(lambda cls, text: text[-4:]),
            pydantic.model_validator(mode="after")(whole),
            pydantic.field_serializer("card_number")(lambda self, text: text[-4:]),
            pydantic.model_serializer(mode="wrap")(wrapped),
        ]
        return {"mask": self.rng.choices(ways, [3, 3, 3, 3, 1])[0]}

    def more_code(self, types):
        def computed(getter, annotation):
            return pydantic.computed_field(property(getter), return_type=annotation)

        match self.rng.randrange(8):
            case 0:
                return {"again": computed(lambda self: self.field_0, types["field_0"])}
            case 1:
                return {"secret_computed": computed(lambda self: SECRET, Secret)}
            case 2 if "secret_marked" in types:
                return {"has_secret": computed(lambda self: bool(self.secret_marked), bool)}
            case 3:
                serializer = pydantic.field_serializer("field_0", mode="wrap")
                return {"boxed": serializer(lambda self, value, handler: {"box": handler(value)})}
        return {}

    def as_dict(self, data):
        return data

    def as_object(self, data):
        types = {key: Secret if key == "stored" else Any for key in data}
        return dataclasses.make_dataclass(name(), types.items())(**data)

    def as_mapped(self, data):
        columns = [
            sa.Column(key, sa.PickleType, info={"sensitive": key == "stored"}) for key in data
        ]
        key = sa.Column("id", sa.Integer, primary_key=True)
        made = type(name(), (), {})
        self.registry.map_imperatively(made, sa.Table(name(), sa.MetaData(), key, *columns))
        return made(**data)

    def as_row(self, data):
        columns = [
            (self.vault.c.value if key == "stored" else sa.literal_column("1", Given(value))).label(
                key
            )
            for key, value in data.items()
        ]
        return self.connection.execute(sa.select(*columns)).one()


def less_secrets(data):
    if isinstance(data, dict):
        return {key: less_secrets(each) for key, each in data.items() if key[:6] != "secret"}
    return list(map(less_secrets, data)) if isinstance(data, list) else data


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(2 * SCALE))
def test_the_model_sees_what_the_route_answers_less_the_sensitive_fields(seed):
    engine = sa.create_engine("sqlite://")
    app, refused, count = FastAPI(), 0, 40
    with engine.connect() as connection, TestClient(app) as client:
        generator = Generator(seed, connection)
        for case in range(count):
            annotation, value = generator.model(3)
            options = generator.rng.choice(OPTIONS)
            settings = {f"response_model_{key}": each for key, each in options.items()}
            endpoint = (lambda given: lambda: given)(value)
            app.get(f"/{case}", response_model=annotation)(endpoint)
            app.get(f"/{case}/options", response_model=annotation, **settings)(endpoint)
            expected = less_secrets(client.get(f"/{case}").json())
            writer = Writer(annotation)
            try:
                shown = writer.write(value).data
            except TypeError as error:
                # A serializer of a whole model, around a computed field that needs a secret.
                assert "Sensitive" in str(error), case
                refused += 1
                continue
            assert shown == expected, case
            assert SECRET not in repr(shown), case
            assert Writer().write(writer.redact(value)).data == expected, case
            assert jsonschema_rs.is_valid(writer.schema() or {}, shown), case
            with_options = less_secrets(client.get(f"/{case}/options").json())
            assert ResponseModel(annotation, **options).dump(value) == with_options, case
    generator.registry.dispose()
    engine.dispose()
    assert refused < count / 4
