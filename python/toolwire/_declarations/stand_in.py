"""What a class's own checks are given in place of an instance, which a DTO cannot be built into."""

import inspect
from functools import cached_property
from types import FunctionType
from typing import Any

from toolwire._records import UNSTATED, Record

_METHODS = (FunctionType, property, cached_property, classmethod, staticmethod)


class NotHeld(BaseException):
    """A check has read a field that the call does not hold. The user's `except` lets it pass."""


class StandIn:
    """Passes for an instance of a class, with only some of its fields."""

    __slots__ = ("__dict__", "__pydantic_fields_set__")
    __record__: Record
    __pydantic_fields_set__: set[str]
    """The names of the fields that the call gives."""
    __pydantic_extra__ = __pydantic_private__ = None

    @classmethod
    def class_for(cls, record: Record) -> Any:
        # `super()` and `isinstance` go by `__class__`, but `asdict` looks at the real class.
        fields = getattr(record.cls, "__dataclass_fields__", {})
        namespace = {"__class__": record.cls, "__dataclass_fields__": fields, "__record__": record}
        return type(record.name, (cls,), namespace)

    def __getattr__(self, name: str) -> Any:
        cls = self.__class__
        member = inspect.getattr_static(cls, name, UNSTATED)
        if isinstance(member, _METHODS):
            return member.__get__(self, cls)
        if name.startswith("__"):
            return getattr(cls, name)
        # The class holds the default of a dataclass's field, and a descriptor for a slot.
        is_field = any(field.name == name for field in self.__record__.fields)
        if is_field or member is UNSTATED or hasattr(member, "__get__"):
            raise NotHeld
        return member


class Data(dict[str, Any]):
    """Some values of a stand-in, for a check that takes a dict."""

    def __init__(self, instance: StandIn, values: dict[str, Any]) -> None:
        super().__init__(values)
        lacking = [each for each in instance.__record__.fields if each.name not in vars(instance)]
        self._lacking = {name for field in lacking for name in field.names}

    def __contains__(self, key: object) -> bool:
        if key in self._lacking:
            raise NotHeld
        return super().__contains__(key)

    def __missing__(self, key: str) -> Any:
        raise NotHeld if key in self._lacking else KeyError(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401
