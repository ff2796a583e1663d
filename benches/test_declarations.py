"""One call for each kind of declaration, against the library that owns it."""

import datetime
import decimal
import enum
import json
import uuid
from typing import TypedDict

import msgspec
import pydantic
import pytest

from benches.test_calls import prepared, run, spec
from benches.workloads import (
    SIZES,
    compact,
    msgspec_dict,
    msgspec_struct,
    pydantic_model,
    with_field_validator,
)


def with_validator(schema):
    unchanged = pydantic.model_validator(mode="after")(lambda instance: instance)
    validators = {"check": unchanged}
    return pydantic.create_model("Call", __base__=pydantic_model(schema), __validators__=validators)


def with_url(schema):
    link = (pydantic.HttpUrl, pydantic.Field(alias="a_link"))
    return pydantic.create_model("Call", __base__=pydantic_model(schema), link=link)


def with_link(write):
    return lambda value: write(value | {"a_link": "https://a.example/x"})


def with_post_init(schema):
    namespace = {"__post_init__": lambda self: None}
    return msgspec.defstruct("Call", [], bases=(msgspec_struct(schema),), namespace=namespace)


def as_data(value):
    return json.loads(compact(value))


def from_text(model):
    return model.model_validate_json


def from_data(model):
    return model.model_validate


def decoder(declaration):
    return msgspec.json.Decoder(declaration).decode


# How to declare a schema, how to send a call, and the peer's name and reader.
KINDS = {
    "Pydantic model": (pydantic_model, compact, "Pydantic", from_text),
    "Pydantic model from parsed data": (pydantic_model, as_data, "Pydantic", from_data),
    "Struct": (msgspec_struct, compact, "msgspec", decoder),
    "Struct with __post_init__": (with_post_init, compact, "msgspec", decoder),
    "TypedDict": (msgspec_dict, compact, "msgspec", decoder),
}
for part, declare, as_text, as_parsed in [
    ("a validator", with_validator, compact, as_data),
    ("a field validator", with_field_validator, compact, as_data),
    ("a URL", with_url, with_link(compact), with_link(as_data)),
]:
    name = f"Pydantic model with {part}"
    KINDS[name] = (declare, as_text, "Pydantic", from_text)
    KINDS[f"{name}, from parsed data"] = (declare, as_parsed, "Pydantic", from_data)


def is_closed(schema, value):
    """Whether a call has only declared keys.

    A class refuses others, where its library would ignore them.
    """
    if isinstance(value, dict):
        return all(
            key in schema["properties"] and is_closed(schema["properties"][key], value[key])
            for key in value
        )
    return not isinstance(value, list) or all(is_closed(schema["items"], item) for item in value)


@pytest.mark.parametrize("is_ours", [True, False], ids=["toolwire", "peer"])
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("kind", KINDS)
def test_own_class(race, kind, size, is_ours):
    declare, write, peer, reader = KINDS[kind]
    made = prepared(
        size,
        lambda schema: (schema, (spec if is_ours else reader)(declare(schema))),
        lambda value: value,
    )
    calls = [(read, write(value)) for (schema, read), value in made if is_closed(schema, value)]
    contender, statement = (
        ("toolwire", "assert_dto(made, sent)") if is_ours else (peer, "made(sent)")
    )
    run(race, f"{kind}, {size}", contender, statement, calls)


class Status(enum.Enum):
    OPEN = "open"
    PAID = "paid"


class Invoice(TypedDict):
    id: uuid.UUID
    issued: datetime.datetime
    due: datetime.date
    total: decimal.Decimal
    status: Status
    labels: set[str]
    lines: dict[str, int]


INVOICE = {
    "id": "3f2b8c1e-0000-4000-8000-00000000000a",
    "issued": "2030-01-31T09:30:00Z",
    "due": "2030-03-01",
    "total": "249.50",
    "status": "open",
    "labels": ["rush", "export"],
    "lines": {"bolts": 40, "nuts": 40},
}
InvoiceModel = pydantic.create_model("Invoice", **Invoice.__annotations__)


@pytest.mark.parametrize("is_ours", [True, False], ids=["toolwire", "peer"])
@pytest.mark.parametrize(
    ("declaration", "peer", "reader"),
    [(Invoice, "msgspec", decoder), (InvoiceModel, "Pydantic", from_text)],
)
def test_rich_types(race, declaration, peer, reader, is_ours):
    contender, statement = (
        ("toolwire", "assert_dto(made, sent)") if is_ours else (peer, "made(sent)")
    )
    made = (spec if is_ours else reader)(declaration)
    run(
        race,
        f"UUID, dates, Decimal, set and map, as for {peer}",
        contender,
        statement,
        [(made, compact(INVOICE))],
    )
