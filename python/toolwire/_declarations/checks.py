"""A class's own checks, run on its `CreateDTO` or `UpdateDTO`.

A DTO lacks some fields, so no instance can be built. The checks get a stand-in for one, and a check
is given up when it reads a field that the call does not hold. What they change is dropped: a DTO
often goes on to `Model(**dto)`, which would otherwise hash a password twice.
"""

import copy
import dataclasses
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from toolwire._declarations.secrets import Secrets
from toolwire._declarations.stand_in import Check, StandIn, unless_lacking
from toolwire._declarations.visibility import unbuildable_field
from toolwire._records import UNSTATED, Field, Record, records_within
from toolwire._records.pydantic import has_validators, is_pydantic
from toolwire._records.standard import init_vars

Dto = dict[str, Any]


def check_of(record: Record, fields: list[Field], is_new: bool) -> Callable[[Dto], Dto] | None:
    """The hook for a DTO of `fields`, keyed by alias. None if the class has no checks.

    In a row that `is_new`, a field that is left out has its default.
    """
    cls = record.cls
    if not isinstance(cls, type):
        return None
    # A nested class that cannot be built is a dict, where a check expects an instance.
    fields = [field for field in fields if _holds_instances(field)]
    checks = list(_checks(record, is_new))
    check: Check = partial(_run_all, checks)
    if is_pydantic(cls) and (checks or has_validators(cls)):
        from toolwire._declarations.foreign.pydantic.checks import with_validators

        check = with_validators(record, fields, check)
    elif not checks:
        return None
    stand_in = StandIn.class_for(record)

    def run(**dto: Any) -> None:
        instance = stand_in()
        instance.__pydantic_fields_set__ = {each.name for each in fields if each.alias in dto}
        for field in fields:
            value = dto.get(field.alias, field.default if is_new else UNSTATED)
            if value is not UNSTATED:
                setattr(instance, field.name, copy.deepcopy(value))
        check(instance)

    discreet = Secrets(record.owner).around(run)
    return lambda dto: discreet(**dto) or dto


def _run_all(checks: list[Check], instance: StandIn) -> None:
    for check in checks:
        with unless_lacking(instance):
            check(instance)


def _holds_instances(field: Field) -> bool:
    records = records_within(field.annotation)
    return not any(unbuildable_field(record.owner, record.fields) for record in records)


def _checks(record: Record, is_new: bool) -> Iterator[Check]:
    cls = record.cls
    attributes = getattr(cls, "__attrs_attrs__", ())
    yield from (partial(_convert, each) for each in attributes if each.converter)
    yield from (partial(_validate, each) for each in attributes if each.validator)
    validators = getattr(getattr(cls, "__mapper__", None), "validators", {})
    for field in record.fields:
        if field.name in validators:
            yield partial(_check_column, validators[field.name][0], field.name, is_new)
    if getattr(cls, "__pydantic_post_init__", None):
        yield lambda instance: instance.model_post_init(None)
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


def _convert(attribute: Any, self: StandIn) -> None:
    """The converter of an attrs field."""
    value = getattr(self, attribute.name)
    convert = attribute.converter
    if hasattr(convert, "takes_self"):  # An `attrs.Converter`.
        more = [self] * convert.takes_self + [attribute] * convert.takes_field
        value = convert.converter(value, *more)
    else:
        value = convert(value)
    setattr(self, attribute.name, value)


def _validate(attribute: Any, self: StandIn) -> None:
    attribute.validator(self, attribute, getattr(self, attribute.name))


def _check_column(validator: Callable[..., Any], name: str, is_new: bool, self: StandIn) -> None:
    """One of SQLAlchemy's `@validates` methods. With `include_removes` it takes a flag too."""
    if name not in self.__pydantic_fields_set__:
        return  # It is not shown a default.
    flags = [False] * (len(inspect.signature(validator).parameters) > 3)
    # While it runs, the attribute has its old value, which an update does not hold.
    value = vars(self).pop(name)
    if is_new:
        setattr(self, name, None)
    with unless_lacking(self):
        value = validator(self, name, value, *flags)
    setattr(self, name, value)
