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
from benches.workloads import SIZES, compact, msgspec_dict, msgspec_struct, pydantic_model


def with_validator(schema):
    model = pydantic_model(schema)
    unchanged = pydantic.model_validator(mode="after")(lambda instance: instance)
    return pydantic.create_model("Checked", __base__=model, __validators__={"check": unchanged})


def as_data(value):
    return json.loads(compact(value))


def from_text(model):
    return model.model_validate_json


def decoder(declaration):
    return msgspec.json.Decoder(declaration).decode


# How to declare a schema, how to send a call, and the peer's name and reader.
KINDS = {
    "Pydantic model": (pydantic_model, compact, "Pydantic", from_text),
    "Pydantic model from parsed data": (
        pydantic_model,
        as_data,
        "Pydantic",
        lambda model: model.model_validate,
    ),
    "Pydantic model with a validator": (with_validator, compact, "Pydantic", from_text),
    "Pydantic model with a validator, from parsed data": (
        with_validator,
        as_data,
        "Pydantic",
        lambda model: model.model_validate,
    ),
    "Struct": (msgspec_struct, compact, "msgspec", decoder),
    "TypedDict": (msgspec_dict, compact, "msgspec", decoder),
}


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
