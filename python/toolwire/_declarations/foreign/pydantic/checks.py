"""The validators of a Pydantic class, which Pydantic runs on the stand-in for one of its DTOs.

The stand-in is the context of that validation, and takes the value of each field as it passes.
"""

import inspect
from collections.abc import Callable
from itertools import takewhile
from types import SimpleNamespace
from typing import Annotated, Any, get_args

import pydantic
from pydantic_core import PydanticSerializationError, to_jsonable_python
from typing_extensions import TypedDict

from toolwire._declarations.foreign.pydantic.errors import issues_in
from toolwire._declarations.secrets import Secrets
from toolwire._declarations.stand_in import Check, Data, StandIn, unless_lacking
from toolwire._errors import ValidationError
from toolwire._records import UNSTATED, Field, Record, fields_of, is_record, unwrap
from toolwire._records.annotations import is_alias, peel
from toolwire._records.pydantic import config_of, is_secret

_SETTINGS = ("str_", "use_enum_values", "regex_engine")
_BY_MODE: dict[str, Any] = {
    "after": pydantic.AfterValidator,
    "before": pydantic.BeforeValidator,
    "plain": pydantic.PlainValidator,
}


def with_validators(record: Record, fields: list[Field], post_init: Check) -> Check:
    """One check that runs the class's validators and `post_init`, in Pydantic's order."""
    decorators = record.cls.__pydantic_decorators__
    of_fields = [*decorators.validators.values(), *decorators.field_validators.values()]
    members = {}
    for field in fields:
        own = [_step(each) for each in of_fields if {field.name, "*"} & set(each.info.fields)]
        members[field.name] = _member(field, own)

    config = config_of(record.cls)
    infos = record.cls.__pydantic_fields__
    always = [f for f in fields if infos[f.name].validate_default or config.get("validate_default")]

    def start(data: dict[str, Any], info: Any) -> object:
        return _written(info.context, always) | dict(data)

    def finish(_values: object, info: Any) -> object:
        post_init(info.context)
        return info.context

    of_class = [*decorators.root_validators.values(), *decorators.model_validators.values()]
    steps = [pydantic.BeforeValidator(start), pydantic.AfterValidator(finish)]
    steps += map(_step, of_class)
    settings: Any = {key: config[key] for key in config if key.startswith(_SETTINGS)}
    shape = TypedDict("Checked", members, total=False)  # type: ignore[misc]
    pydantic.with_config(settings | {"arbitrary_types_allowed": True})(shape)
    adapter: Any = pydantic.TypeAdapter(Annotated[(shape, *steps)])
    secrets = Secrets(record.owner)

    def check(instance: StandIn) -> None:
        given = [field for field in fields if field.name in instance.__pydantic_fields_set__]
        data = _written(instance, given)
        try:
            adapter.validate_python(Data(instance, data), context=instance)
            return
        except pydantic.ValidationError as error:
            issues = issues_in(secrets, error, data)
        raise ValidationError(issues or [])

    return check


def _member(field: Field, steps: list[Any]) -> Any:
    """The annotation that takes one field through its validators."""
    has_code = _has_code(field.annotation)

    def read(value: object, handler: Callable[[object], object], info: Any) -> object:
        held = vars(info.context).get(field.name, UNSTATED)
        if value != _as_written(held):
            return handler(value)
        # The DTO has the value already. Only the class's settings are still to be applied.
        return held if has_code else handler(held)

    def keep(value: object, info: Any) -> object:
        # What a validator fills in does not replace what a stored row has.
        if field.name in vars(info.context):
            setattr(info.context, field.name, value)
        return value

    bare, _ = unwrap(field.annotation)
    alias = pydantic.Field(validation_alias=field.alias)
    return Annotated[
        (bare, pydantic.WrapValidator(read), *steps, pydantic.AfterValidator(keep), alias)
    ]


def _has_code(annotation: object) -> bool:
    """Whether reading a value again might run the user's code twice."""
    bare, metadata, _ = peel(annotation)
    if any(hasattr(each, "__get_pydantic_core_schema__") for each in (bare, *metadata)):
        return True
    return is_record(bare) or is_alias(bare) or any(map(_has_code, get_args(bare)))


def _written(instance: Any, fields: list[Field]) -> dict[str, Any]:
    held = [field for field in fields if field.name in vars(instance)]
    return {field.alias: _as_written(vars(instance)[field.name]) for field in held}


def _as_written(value: Any) -> Any:
    """A value as a call gives it, which is what a validator in `before` mode expects."""
    if is_secret(type(value)):
        return _as_written(value.get_secret_value())
    if isinstance(value, dict):
        return {key: _as_written(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_as_written, value))
    if fields := fields_of(type(value)):
        held = [field for field in fields if not field.hidden and hasattr(value, field.name)]
        return {field.alias: _as_written(getattr(value, field.name)) for field in held}
    try:
        return to_jsonable_python(value)
    except (PydanticSerializationError, ValueError):
        return value


def _step(validator: Any) -> Any:
    """A validator as metadata. One that reads what the call does not hold lets the value pass."""
    mode = validator.info.mode

    def run(value: Any, info: Any, *handler: Any) -> Any:
        with unless_lacking(info.context):
            if getattr(validator.info, "each_item", False) and isinstance(value, list):
                return [_call(validator.func, info, item) for item in value]
            if mode == "after" and type(validator.info).__name__.startswith("Root"):
                # Pydantic 1's kind takes the values, the extra ones, and the names that were given.
                _call(validator.func, info, (Data(value, vars(value)), None, set()))
                return value
            return _call(validator.func, info, value, *handler)
        return handler[0](value) if handler else value

    if mode == "wrap":
        return pydantic.WrapValidator(lambda value, handler, info: run(value, info, handler))
    return _BY_MODE[mode](lambda value, info: run(value, info))


def _call(function: Callable[..., Any], info: Any, *arguments: Any) -> Any:
    """Calls a validator. If it takes an `info`, that has the fields before the one at hand."""
    try:
        others = list(inspect.signature(function).parameters.values())[len(arguments) :]
    except ValueError:  # A built-in function.
        others = []
    if not others or others[0].default is not inspect.Parameter.empty:
        return function(*arguments)
    instance = info.context
    name = info.field_name
    data = Data(instance, dict(takewhile(lambda item: item[0] != name, vars(instance).items())))
    config = config_of(instance.__class__)
    own = SimpleNamespace(data=data, field_name=name, config=config, context=None, mode="json")
    return function(*arguments, own)
