"""What a class's own checks are given in place of an instance, which a DTO cannot be built into."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from types import FunctionType
from typing import Any

from toolwire._records import UNSTATED, Record

_METHODS = (FunctionType, cached_property, classmethod, staticmethod)
# Python looks for these on the real class of an object.
_OPERATORS = ("__iter__", "__len__", "__getitem__", "__contains__")


class NotHeld(BaseException):
    """A check has read a field that the call does not hold. The user's `except` lets it pass."""


class _StandInClass(type):
    """Makes `type(self)` in a check have the attributes of the user's class."""

    __record__: Record

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls.__record__.cls, name)


class StandIn:
    """Passes for an instance of a class, with only some of its fields."""

    __slots__ = ("__dict__", "__pydantic_fields_set__")
    __record__: Record
    __pydantic_fields_set__: set[str]
    """The names of the fields that the call gives."""
    __pydantic_extra__ = __pydantic_private__ = None

    @classmethod
    def class_for(cls, record: Record) -> Any:
        namespace = {name: getattr(record.cls, name, None) for name in _OPERATORS}
        namespace = {name: method for name, method in namespace.items() if method}
        # `super()` and `isinstance` go by `__class__`.
        namespace |= {"__class__": record.cls, "__record__": record}
        return _StandInClass(record.name, (cls,), namespace)

    def __getattr__(self, name: str) -> Any:
        cls = self.__class__
        member = inspect.getattr_static(cls, name, UNSTATED)
        if isinstance(member, _METHODS) or inspect.getattr_static(member, "fget", None):
            return member.__get__(self, cls)
        # The class holds the default of a dataclass's field, and a descriptor for a slot.
        if any(field.name == name for field in self.__record__.fields):
            raise NotHeld
        if name.startswith("__") or name == "keys":  # `dict(self)` looks for that method.
            return getattr(cls, name)
        if member is UNSTATED or hasattr(member, "__get__"):
            raise NotHeld
        return member


Check = Callable[[StandIn], object]


def _lacks(instance: StandIn, key: object) -> bool:
    fields = instance.__record__.fields
    return any(key in field.names for field in fields if field.name not in vars(instance))


@contextmanager
def unless_lacking(instance: StandIn) -> Iterator[None]:
    """Gives up a check that reads a field which the stand-in lacks, also from a dump of it."""
    try:
        yield
    except NotHeld:
        pass
    except KeyError as error:
        if not any(_lacks(instance, key) for key in error.args):
            raise


class Data(dict[str, Any]):
    """Some values of a stand-in, for a check that takes a dict."""

    def __init__(self, instance: StandIn, values: dict[str, Any]) -> None:
        super().__init__(values)
        self._instance = instance

    def __contains__(self, key: object) -> bool:
        if _lacks(self._instance, key):
            raise NotHeld
        return super().__contains__(key)

    def __missing__(self, key: str) -> Any:
        raise NotHeld if _lacks(self._instance, key) else KeyError(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401
