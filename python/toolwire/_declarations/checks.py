"""A class's own checks, run on its `CreateDTO` or `UpdateDTO`.

A DTO lacks some fields, so no instance can be built. The checks get a stand-in for one, and a check
is given up when it reads a field that the call does not hold. What they change is dropped: a DTO
often goes on to `Model(**dto)`, which would otherwise hash a password twice.
"""

import copy
import dataclasses
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from toolwire._declarations.secrets import Secrets
from toolwire._declarations.stand_in import NotHeld, StandIn
from toolwire._declarations.visibility import unbuildable_field
from toolwire._records import UNSTATED, Field, Record, records_within
from toolwire._records.pydantic import is_pydantic
from toolwire._records.standard import init_vars

Dto = dict[str, Any]
Check = Callable[[StandIn], object]


def check_of(record: Record, fields: list[Field], is_new: bool) -> Callable[[Dto], Dto] | None:
    """The hook for a DTO of `fields`, keyed by alias. None if the class has no checks.

    In a row that `is_new`, a field that is left out has its default.
    """
    cls = record.cls
    if not isinstance(cls, type):
        return None
    # A nested class that cannot be built is a dict, where a check expects an instance.
    fields = [field for field in fields if _holds_instances(field)]
    checks = list(_checks(record))
    if is_pydantic(cls):
        from toolwire._declarations.foreign.pydantic.checks import checks_of

        checks[:0] = checks_of(record, fields)
    if not checks:
        return None
    stand_in = StandIn.class_for(record)

    def run(**dto: Any) -> None:
        instance = stand_in()
        instance.__pydantic_fields_set__ = {each.name for each in fields if each.alias in dto}
        for field in fields:
            value = dto.get(field.alias, field.default if is_new else UNSTATED)
            if value is not UNSTATED:
                setattr(instance, field.name, copy.deepcopy(value))
        for check in checks:
            with suppress(NotHeld):
                check(instance)

    discreet = Secrets(record.owner).around(run)
    return lambda dto: discreet(**dto) or dto


def _holds_instances(field: Field) -> bool:
    records = records_within(field.annotation)
    return not any(unbuildable_field(record.owner, record.fields) for record in records)


def _checks(record: Record) -> Iterator[Check]:
    cls = record.cls
    for attribute in getattr(cls, "__attrs_attrs__", ()):
        if attribute.validator or attribute.converter:
            yield partial(_check_attribute, attribute)
    for name, (validator, _) in getattr(getattr(cls, "__mapper__", None), "validators", {}).items():
        yield partial(_check_column, validator, name)
    if hasattr(cls, "__attrs_post_init__"):
        yield cls.__attrs_post_init__
    if hasattr(cls, "__post_init__"):
        given = init_vars(cls) if dataclasses.is_dataclass(cls) else []
        yield partial(_post_init, cls.__post_init__, given)


def _post_init(post_init: Callable[..., None], given: list[str], self: StandIn) -> None:
    try:
        post_init(self, *(getattr(self, name) for name in given))
    except TypeError as error:
        # msgspec's functions, such as `force_setattr`, take only a real instance.
        if "must be a `msgspec.Struct`" not in str(error):
            raise


def _check_attribute(attribute: Any, self: StandIn) -> None:
    """The converter and the validator of an attrs field."""
    value = getattr(self, attribute.name)
    convert = attribute.converter
    if hasattr(convert, "takes_self"):  # An `attrs.Converter`.
        more = [self] * convert.takes_self + [attribute] * convert.takes_field
        value = convert.converter(value, *more)
    elif convert:
        value = convert(value)
    setattr(self, attribute.name, value)
    if attribute.validator:
        attribute.validator(self, attribute, value)


def _check_column(validator: Callable[..., Any], name: str, self: StandIn) -> None:
    """One of SQLAlchemy's `@validates` methods. With `include_removes` it takes a flag too."""
    if name not in self.__pydantic_fields_set__:
        return  # It is not shown a default.
    flags = [False] * (len(inspect.signature(validator).parameters) > 3)
    validator(self, name, getattr(self, name), *flags)
