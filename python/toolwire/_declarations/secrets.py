"""The hidden fields of a type, whose values are kept out of what a user's validator says."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from toolwire._errors import ValidationError
from toolwire._hook_errors import issues_from
from toolwire._masking import frames_of, without_secrets
from toolwire._native import Issue
from toolwire._records import UNSTATED, Field, Record, hidden_within, is_record, records_within

_MOST_VALUES = 100_000


class Secrets:
    """The hidden fields within one annotation."""

    def __init__(self, annotation: Any) -> None:
        records = list(records_within(annotation))
        self.hidden = [(each, field) for each in records for field in each.fields if field.hidden]
        """Each with its record. Whoever needs them reads this, as the walk is costly."""
        self._classes = {record.cls for record in records}
        fields = [field for _, field in self.hidden]
        self._names = {field.name for field in fields}
        self._defaults = [field.default for field in fields if field.default is not UNSTATED]
        self._are_known = all(field.default is not UNSTATED for field in fields if field.sensitive)

    def within(self, record: Record, field: Field) -> list[tuple[Record, Field]]:
        """The hidden fields within one visible field of a record."""
        if not self.hidden and record.cls in self._classes:
            return []
        return list(hidden_within(field.annotation))

    def masked(self, message: str, error: object) -> str:
        """`message` without the hidden values.

        A computed one is looked for in the frames that raised `error`.
        """
        if not self._names:
            return message
        frames = frames_of(error)
        found = self._held_in([dict(frame.f_locals) for frame in frames])
        if found is None or not (frames or self._are_known):
            return "invalid value"
        return without_secrets(message, filter(_is_telling, [*self._defaults, *found]))

    def issues_from(self, error: BaseException, values: list[Any]) -> list[Issue] | None:
        """What the user's code finds wrong with `values`. None if `error` is no complaint."""
        return issues_from(error, values, partial(self.masked, error=error))

    def around(self, build: Callable[..., Any]) -> Callable[..., Any]:
        """Wraps `build`, so that its error messages quote no hidden value."""
        if not self._names:
            return build

        def discreet(**given: Any) -> Any:
            try:
                return build(**given)
            except (ValueError, TypeError, AssertionError) as error:
                issues = self.issues_from(error, list(given.values()))
                if issues is None:
                    raise
            raise ValidationError(issues)

        return discreet

    def _held_in(self, pending: list[Any]) -> list[Any] | None:
        """The values under a hidden name, at any depth. None if there are too many to search."""
        found: list[Any] = []
        seen: dict[int, Any] = {}
        while pending:
            value = pending.pop()
            if id(value) in seen or isinstance(value, str | int | float):
                continue
            if len(seen) == _MOST_VALUES:
                return None
            seen[id(value)] = value
            for name, part in _parts(value):
                if isinstance(name, str) and name in self._names:
                    found += _leaves(part)
                pending.append(part)
        return found


def _parts(value: Any) -> Iterator[tuple[object, Any]]:
    cls = type(value)
    if isinstance(value, dict):
        yield from value.items()
    elif cls.__name__ == "ValidationInfo":
        yield None, value.data
    elif is_record(cls):
        slots = [name for base in cls.__mro__ for name in vars(base).get("__slots__", ())]
        names = [*slots, *getattr(cls, "__struct_fields__", ()), *getattr(cls, "_fields", ())]
        yield from getattr(value, "__dict__", {}).items()
        yield from (
            (name, getattr(value, name, None)) for name in names if not name.startswith("__")
        )
    elif isinstance(value, list | tuple | set | frozenset):
        yield from enumerate(value)


def _leaves(value: Any) -> list[Any]:
    """A hidden value and, as a message may quote only a part of it, its own fields."""
    return [value, *(part for _, part in _parts(value))]


def _is_telling(value: Any) -> bool:
    """False for an empty value, which reveals nothing. Masking it would garble the message."""
    return not isinstance(value, str | int | float) or bool(value)
