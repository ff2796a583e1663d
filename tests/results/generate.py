"""Seeded results that nest every kind of record and container, each with its annotation."""

import dataclasses
import datetime
import decimal
import enum
import uuid
from collections import deque
from collections.abc import Sequence
from itertools import count
from types import SimpleNamespace
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

import attrs
import msgspec
import pydantic
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from toolwire import Sensitive
from toolwire._records import fields_of

# Before 2.14, Pydantic cannot dump a deque in a field without a type.
Queue = deque if tuple(map(int, pydantic.VERSION.split(".")[:2])) >= (2, 14) else list

SECRET = "hunter2"
T = TypeVar("T")
numbers = count()


class Colour(enum.Enum):
    RED = "red"


LEAVES = [
    (int, -7),
    (int, 2**70),
    (float, 0.1),
    (float, 1.5e-7),
    (float, 1e22),
    (bool, True),
    (str | None, None),
    (str, 'a "quoted"\n\x01 é 😀'),
    (datetime.date, datetime.date(987, 1, 2)),
    (datetime.datetime, datetime.datetime(2030, 1, 2, 3, 4, 5, 60, datetime.UTC)),
    (datetime.timedelta, datetime.timedelta(days=1, seconds=5)),
    (decimal.Decimal, decimal.Decimal("0.10")),
    (uuid.UUID, uuid.UUID(int=1)),
    (Colour, Colour.RED),
]


def name():
    return f"Record{next(numbers)}"


def dataclass(rng, types, values):
    made = dataclasses.make_dataclass(name(), types.items(), slots=rng.random() < 0.3)
    return made, made(**values)


def generic_child(rng, types, values):
    first = next(iter(types))
    base = dataclasses.make_dataclass(name(), {**types, first: T}.items(), bases=(Generic[T],))
    made = dataclasses.make_dataclass(name(), [], bases=(base[types[first]],))
    return made, made(**values)


def named_tuple(rng, types, values):
    made = NamedTuple(name(), types.items())
    return made, made(**values)


def typed_dict(rng, types, values):
    return TypedDict(name(), types), values


def with_unnamed_key(rng, annotation, value):
    """The record's data in a dict or an object, beside a secret that no field names."""
    if isinstance(value, dict):
        return value | {"unnamed": SECRET}
    data = {field.name: getattr(value, field.name) for field in fields_of(annotation)}
    return rng.choice([dict, SimpleNamespace])(**data, unnamed=SECRET)


def attrs_class(rng, types, values):
    made = attrs.make_class(name(), {key: attrs.field(type=each) for key, each in types.items()})
    return made, made(**values)


def struct(rng, types, values):
    made = msgspec.defstruct(name(), types.items(), rename=rng.choice([None, "camel"]))
    return made, made(**values)


def open_model(rng, types, values):
    return model(rng, types, values, {"extra": "allow"})


def model(rng, types, values, config=None):
    config = config or rng.choice([{}, {"alias_generator": to_camel}])
    first, namespace = next(iter(types)), {}
    match rng.randrange(9):
        case 0:
            namespace["moved"] = pydantic.field_serializer(first)(lambda self, value: [value])
        case 1:
            namespace["whole"] = pydantic.model_serializer(mode="wrap")(
                lambda self, inner: {"data": inner(self)}
            )
        case 2:
            namespace["flat"] = pydantic.model_serializer(
                lambda self: {"all": list(vars(self).values())}
            )
        case 3:
            getter = property(lambda self: getattr(self, first))
            namespace["again"] = pydantic.computed_field(getter, return_type=types[first])
        case 4:
            types = {
                **types,
                first: Annotated[
                    types[first], pydantic.PlainSerializer(lambda value: {"in": value})
                ],
            }
        case 5:
            types = {
                **types,
                first: Annotated[types[first], pydantic.Field(serialization_alias="renamed")],
            }
    made = type(
        name(),
        (pydantic.BaseModel,),
        {"__annotations__": types, "model_config": config, **namespace},
    )
    return made, made.model_construct(**values)


IN_PYDANTIC = [model, model, open_model, dataclass, named_tuple, typed_dict]
ANYWHERE = [*IN_PYDANTIC, generic_child, attrs_class, struct]


def result(rng, *, plants, depth=3, kinds=ANYWHERE, unnamed=True):
    """An annotation and a value.

    With `plants`, `SECRET` is in marked fields, and in keys that the annotation does not name.
    """
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(LEAVES)
    if rng.random() < 0.45:
        inner, value = result(rng, plants=plants, depth=depth - 1, kinds=kinds, unnamed=unnamed)
        options = [
            (list[inner], [value, value]),
            (tuple[int, inner], (1, value)),
            (Sequence[inner], [value]),
            (Queue[inner], Queue([value])),
            (dict[str, inner], {"key": value}),
            (dict[int, inner], {1: value}),
            (inner | None, value),
            (inner | list[int], value),
        ]
        # Without its annotation a dict has nothing to mark it.
        return rng.choice(
            options + ([(Any, value)] if isinstance(value, pydantic.BaseModel) else [])
        )
    record = rng.choice(kinds)
    below = IN_PYDANTIC if record in (model, open_model) else kinds
    # A TypedDict takes further keys inside a model that does.
    unnamed &= record is not open_model
    fields = {
        f"field_{n}": result(rng, plants=plants, depth=depth - 1, kinds=below, unnamed=unnamed)
        for n in range(rng.randint(1, 3))
    }
    if plants and rng.random() < 0.6:
        secret = rng.choice(
            [
                (Annotated[str, Sensitive], SECRET),
                (list[Annotated[str, Sensitive]] | None, [SECRET]),
            ]
        )
        fields = dict(rng.sample([*fields.items(), ("pass_word", secret)], len(fields) + 1))
    annotation, value = record(
        rng,
        {key: each[0] for key, each in fields.items()},
        {key: each[1] for key, each in fields.items()},
    )
    if plants and unnamed and rng.random() < 0.3:
        value = with_unnamed_key(rng, annotation, value)
    return annotation, value
