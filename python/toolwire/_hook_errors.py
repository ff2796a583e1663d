"""Exceptions from a user's validators, as issues that state the rule and quote no value."""

from collections.abc import Callable, Sequence

from toolwire._errors import ValidationError
from toolwire._masking import frames_of, without_values
from toolwire._native import Issue


def issues_from(
    error: BaseException, values: Sequence[object], mask: Callable[[str], str] = str
) -> list[Issue] | None:
    """The issues that a hook's `error` reports about `values`; None if it is a bug.

    `mask` sees the whole message first.
    """
    if isinstance(error, ValidationError):
        return error.issues
    if is_bug(error):
        return None
    said = str(error)
    path: tuple[str, ...] = ()
    alias = _attrs_alias(error)
    if alias is not None:
        said = str(error.args[0])
        path = (alias,)
    message = without_values(mask(said), values, error)
    return [Issue(path, "value_error", message or "invalid value")]


def is_bug(error: BaseException) -> bool:
    """Whether an exception is no complaint about a value, so that the model must not read it."""
    if not isinstance(error, TypeError):
        return not isinstance(error, ValueError | AssertionError)
    if _attrs_alias(error) is not None:
        return False
    # Without a user's code, it comes from building a value, such as a set of unhashable items.
    modules = [str(frame.f_globals.get("__name__")) for frame in frames_of(error)]
    return not all(module.startswith("toolwire.") for module in modules)


def _attrs_alias(error: BaseException) -> str | None:
    """The validators of attrs raise with their message, the attribute, and the value."""
    if len(error.args) < 2:
        return None
    alias = getattr(error.args[1], "alias", None)
    if not isinstance(alias, str):
        return None
    return alias
