"""The JSON Schema of a Pydantic type, with the bindings that make the core build it."""

import copy
import datetime
import functools
import uuid
from collections.abc import Callable
from typing import Annotated, Any

import pydantic
from pydantic_core import SchemaValidator

from toolwire._declarations.bindings import Hooks, Schema, bind
from toolwire._declarations.foreign.direct import Unsupported, is_trusted, read_directly
from toolwire._declarations.foreign.pydantic.errors import combine, judge
from toolwire._declarations.foreign.pydantic.json_schema import json_schema
from toolwire._declarations.foreign.pydantic.planner import PydanticPlanner
from toolwire._declarations.secrets import Secrets
from toolwire._native import Steps

# 2.13 and 2.14. Earlier versions give a UUID another `is_safe` than the core does.
TESTED_VERSIONS = range(213, 215)


def direct_schema(
    adapter: pydantic.TypeAdapter[Any], secrets: Secrets, where: str, hooks: Hooks
) -> Schema | None:
    """The schema of a direct run; None if Pydantic has to build the whole value."""
    # A plugin wraps the validator, and expects to see every call.
    if type(adapter.validator) is not SchemaValidator:
        return None
    if not is_trusted("Pydantic", pydantic.VERSION, TESTED_VERSIONS, _agrees):
        return None
    return _bound_schema(adapter.core_schema, secrets, where, hooks)


def _bound_schema(core: Any, secrets: Secrets, where: str, hooks: Hooks) -> Schema | None:
    planner = PydanticPlanner(core, hooks)
    try:
        step = planner.plan(planner.visit_root)
    except Unsupported:
        return None
    schema = json_schema(core, secrets, where, planner)
    if step is not None:
        bind(schema, steps=hooks.add(Steps(step, judge, functools.partial(combine, secrets))))
    return schema


def _agrees() -> bool:
    """Whether a direct run and Pydantic make the same of a sample, with the same calls."""
    calls: list[str] = []

    def log(value: object, info: pydantic.ValidationInfo) -> object:
        calls.append(repr((value, info.data, info.field_name, info.mode, info.context)))
        return value

    class Item(pydantic.BaseModel, extra="allow"):
        _own: list[int] = pydantic.PrivateAttr(default_factory=list)
        size: Annotated[float, pydantic.AfterValidator(log)] = pydantic.Field(0, alias="Size")

    class Sample(pydantic.BaseModel):
        id: uuid.UUID
        at: datetime.datetime
        items: list[Annotated[Item, pydantic.AfterValidator(log)]]
        data: Annotated[bytes, pydantic.AfterValidator(log)]
        tags: list[str] = []

    def portrait(read: Callable[[str], Sample]) -> object:
        calls.clear()
        sample = read(
            f'{{"data": "a", "id": "{uuid.NAMESPACE_DNS}", "at": "2030-01-31T09:30:00+01:00",'
            ' "items": [{"Size": 1}, {}]}'
        )
        given = sample.model_dump(exclude_unset=True)
        return copy.deepcopy(sample), repr(sample), given, sample.id.is_safe, calls.copy()

    hooks = Hooks()
    schema = _bound_schema(
        pydantic.TypeAdapter(Sample).core_schema, Secrets(Sample), "Sample", hooks
    )
    if schema is None:
        return False
    ours = portrait(functools.partial(read_directly, schema, hooks))
    return ours == portrait(Sample.model_validate_json)
