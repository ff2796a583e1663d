"""A model's field validators as a check on its `CreateDTO` or `UpdateDTO`.

What they return is dropped. A DTO often goes on to `Model(**dto)`, which would otherwise hash a
password twice.
"""

import copy
import functools
import inspect
import logging
from collections.abc import Callable
from types import NoneType
from typing import Annotated, Any, get_args, get_origin

import pydantic
from typing_extensions import TypedDict
from typing_inspection import typing_objects

from toolwire._declarations.foreign.pydantic import issues_in
from toolwire._declarations.secrets import Secrets
from toolwire._declarations.visibility import unbuildable_field
from toolwire._errors import ValidationError
from toolwire._records import Field, name_of, records_within
from toolwire._records.annotations import is_union, peel

_BY_MODE: dict[str, Any] = {
    "after": pydantic.AfterValidator,
    "before": pydantic.BeforeValidator,
    "wrap": pydantic.WrapValidator,
    "plain": pydantic.PlainValidator,
}


def check_of(owner: Any, fields: list[Field]) -> Callable[[dict[str, Any]], dict[str, Any]] | None:
    """Runs the validators of `fields` on a DTO, keyed by alias.

    Warns of those that cannot run without the model.
    """
    cls = get_origin(owner) or owner
    decorators = cls.__pydantic_decorators__
    config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})
    left_out = [*decorators.model_validators, *decorators.root_validators]
    checked = {}
    for field in fields:
        left_out += _naming(field, decorators.validators)
        if not (validators := _naming(field, decorators.field_validators)):
            continue
        is_plain = _is_plain(field.annotation)
        # Each gets what the one before it returned, so it is all of them or none.
        if any(map(_takes_info, validators.values())) or not (
            is_plain or _can_follow(field, validators, config)
        ):
            left_out += validators
            continue
        steps = [_BY_MODE[each.info.mode](each.func) for each in validators.values()]
        checked[field.alias] = Annotated[(field.annotation if is_plain else Any, *steps)]
    if left_out:
        _warn(name_of(owner), ", ".join(dict.fromkeys(left_out)))
    if not checked:
        return None
    shape = TypedDict("Checked", checked, total=False)  # type: ignore[misc]
    settings: Any = {
        key: value for key, value in config.items() if key.startswith(("str_", "regex_"))
    }
    adapter, secrets = pydantic.TypeAdapter(pydantic.with_config(settings)(shape)), Secrets(owner)

    def check(dto: dict[str, Any]) -> dict[str, Any]:
        try:
            # A copy, as a validator may change its value in place.
            adapter.validate_python(copy.deepcopy({key: dto[key] for key in checked if key in dto}))
        except (ValueError, TypeError) as error:
            issues = issues_in(secrets, error, dto)
        else:
            return dto
        raise ValidationError(issues or [])

    return check


def _naming(field: Field, validators: dict[str, Any]) -> dict[str, Any]:
    return {
        name: each for name, each in validators.items() if {field.name, "*"} & {*each.info.fields}
    }


def _takes_info(validator: Any) -> bool:
    """Whether it asks for `ValidationInfo`, and so may read fields that a DTO lacks."""
    try:
        _, *others = inspect.signature(validator.func).parameters.values()
    except ValueError:  # A built-in function.
        return False
    required = [
        each
        for each in others
        if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
    ]
    return len(required) > (1 if validator.info.mode == "wrap" else 0)


def _is_plain(annotation: Any) -> bool:
    """Whether a DTO holds the value as the call wrote it, and reading it again runs none of the
    user's code.
    """
    bare, metadata, _ = peel(annotation)
    if any(
        hasattr(each, "__get_pydantic_core_schema__") or hasattr(each, "func") for each in metadata
    ):
        return False
    if typing_objects.is_literal(get_origin(bare)):
        return all(_is_plain(type(each)) for each in get_args(bare))
    is_json = is_union(bare) or (get_origin(bare) or bare) in (
        str,
        int,
        float,
        bool,
        NoneType,
        Any,
        list,
        dict,
    )
    return is_json and all(map(_is_plain, get_args(bare)))


def _can_follow(field: Field, validators: dict[str, Any], config: Any) -> bool:
    """Whether the validators expect the value as a DTO holds it: already read, and with no dict for
    an instance.
    """
    if config.get("use_enum_values") or any(
        each.info.mode != "after" for each in validators.values()
    ):
        return False
    return not any(
        unbuildable_field(record.owner, record.fields)
        for record in records_within(field.annotation)
    )


@functools.lru_cache(maxsize=1024)
def _warn(model: str, validators: str) -> None:
    """Cached to warn once, as a declaration is read again for each provider."""
    logging.getLogger("toolwire").warning(
        "a DTO of %s is not checked by these validators, which need the model itself: %s; "
        "build the model in the handler, or declare a model of the fields that a call sets",
        model,
        validators,
    )
