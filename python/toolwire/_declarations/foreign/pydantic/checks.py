"""The validators of a Pydantic class, as checks on the stand-in for one of its DTOs."""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any

import pydantic
from typing_extensions import TypedDict

from toolwire._declarations.foreign.pydantic.errors import issues_in
from toolwire._declarations.scalars import as_json
from toolwire._declarations.secrets import Secrets
from toolwire._declarations.stand_in import Data, NotHeld
from toolwire._errors import ValidationError
from toolwire._records import UNSTATED, Field, Record, records_within, unwrap
from toolwire._records.annotations import metadata_within
from toolwire._records.pydantic import config_of

_BY_MODE: dict[str, Any] = {
    "after": pydantic.AfterValidator,
    "before": pydantic.BeforeValidator,
    "wrap": pydantic.WrapValidator,
    "plain": pydantic.PlainValidator,
}


def checks_of(record: Record, fields: list[Field]) -> Iterator[Callable[[Any], object]]:
    """The checks, in the order in which Pydantic runs them."""
    decorators = record.cls.__pydantic_decorators__
    whole = [*decorators.root_validators.values(), *decorators.model_validators.values()]
    for each in whole:
        if each.info.mode != "after":
            yield partial(_check_input, each, fields)
    if check := _field_check(record, fields):
        yield check
    if getattr(record.cls, "__pydantic_post_init__", None):
        yield lambda instance: instance.model_post_init(None)
    for each in decorators.root_validators.values():
        if each.info.mode == "after":
            yield partial(_check_values, each.func)
    for each in decorators.model_validators.values():
        if each.info.mode == "after":
            yield partial(_check_instance, each.func)


def _check_input(validator: Any, fields: list[Field], instance: Any) -> None:
    """A model validator in `before` or `wrap` mode, which expects the call as it was written."""
    given = [field for field in fields if field.name in instance.__pydantic_fields_set__]
    data = Data(instance, {each.alias: _as_written(vars(instance)[each.name]) for each in given})
    handler = [lambda _data: instance] if validator.info.mode == "wrap" else []
    _call(validator.func, instance, None, data, *handler)


def _check_values(function: Callable[..., Any], instance: Any) -> None:
    function(Data(instance, vars(instance)))


def _check_instance(function: Callable[..., Any], instance: Any) -> None:
    _call(function, instance, None, instance)


def _as_written(value: Any) -> Any:
    written = as_json(value)
    return value if written is UNSTATED else written


def _call(function: Callable[..., Any], instance: Any, name: str | None, *arguments: Any) -> Any:
    """Calls a validator, with an `info` if it takes one. Pydantic 1's take `values` instead."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # A built-in function.
        return function(*arguments)
    data = Data(instance, vars(instance))
    others = list(parameters.values())[len(arguments) :]
    if others and others[0].name == "values":
        return function(*arguments, values=data)
    if others and others[0].default is inspect.Parameter.empty:
        config = config_of(instance.__class__)
        info = SimpleNamespace(data=data, field_name=name, config=config, context=None, mode="json")
        return function(*arguments, info)
    return function(*arguments)


def _step(validator: Any, name: str) -> Any:
    """A field's validator as metadata. One that reads what the call does not hold lets it pass."""

    def run(value: Any, *rest: Any) -> Any:
        *handler, info = rest
        try:
            if getattr(validator.info, "each_item", False) and isinstance(value, list):
                return [_call(validator.func, info.context, name, item) for item in value]
            return _call(validator.func, info.context, name, value, *handler)
        except NotHeld:
            return handler[0](value) if handler else value

    if validator.info.mode == "wrap":
        return pydantic.WrapValidator(lambda value, handler, info: run(value, handler, info))
    return _BY_MODE[validator.info.mode](lambda value, info: run(value, info))


def _field_check(record: Record, fields: list[Field]) -> Callable[[Any], None] | None:
    decorators = record.cls.__pydantic_decorators__
    validators = [*decorators.validators.values(), *decorators.field_validators.values()]
    annotations = {}
    reread = set()
    for field in fields:
        own = [each for each in validators if {field.name, "*"} & set(each.info.fields)]
        if not own:
            continue
        # The value is read again as the call wrote it, unless that would run the user's code twice.
        metadata = metadata_within(field.annotation)
        has_code = any(hasattr(item, "__get_pydantic_core_schema__") for item in metadata)
        annotation: Any = Any
        if not (has_code or any(records_within(field.annotation))):
            annotation, _ = unwrap(field.annotation)
            reread.add(field.name)
        else:
            own = [each for each in own if each.info.mode == "after" or has_code]
        if own:
            annotations[field.name] = Annotated[(annotation, *(_step(v, field.name) for v in own))]
    if not annotations:
        return None
    aliases = {field.name: field.alias for field in fields}
    config = config_of(record.cls)
    settings: Any = {key: config[key] for key in config if key.startswith(("str_", "use_enum"))}
    by_alias = {aliases[name]: annotation for name, annotation in annotations.items()}
    shape = TypedDict("Checked", by_alias, total=False)  # type: ignore[misc]
    adapter: Any = pydantic.TypeAdapter(pydantic.with_config(settings)(shape))
    secrets = Secrets(record.owner)

    def check(instance: Any) -> None:
        held = vars(instance)
        names = [name for name in annotations if name in instance.__pydantic_fields_set__]
        data = {aliases[n]: _as_written(held[n]) if n in reread else held[n] for n in names}
        try:
            validated = adapter.validate_python(data, context=instance)
        except pydantic.ValidationError as error:
            issues = issues_in(secrets, error, data)
        else:
            held.update((name, validated[aliases[name]]) for name in names)
            return
        raise ValidationError(issues or [])

    return check
