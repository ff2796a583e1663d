"""Which places of a value its annotations hide from the model."""

from collections.abc import Awaitable, Coroutine
from functools import cached_property
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

from toolwire._declarations import is_subclass, is_table, options_of, unwrap
from toolwire._results.records import record_fields
from toolwire._tags import Create, Sensitive, Serial, Update, has_tag


class Marks:
    """What some annotations say about one place. In a union, one member's mark is enough.

    `Sensitive` hides a place; in arguments (`inbound`), `Serial` does too. Places below are read on demand, so
    recursive types are fine.
    """

    def __init__(self, annotations: list[Any], *, hidden: bool = False, inbound: bool = False) -> None:
        self.hidden = hidden
        self._inbound = inbound
        self._annotations = annotations
        self._elements: list[Any] = []
        self._fields: dict[str, list[Any]] = {}
        self._hidden_keys: set[str] = set()
        self._children: dict[str, Marks] = {}
        self._by_class: dict[type, Marks] = {}
        seen: list[Any] = []
        for annotation in annotations:
            self._read(annotation, seen)

    @cached_property
    def element(self) -> "Marks":
        """The marks of an item of a collection, or a value of a mapping."""
        return Marks(self._elements, inbound=self._inbound) if self._annotations else self

    def field(self, key: Any) -> "Marks":
        if key not in self._fields:
            return self.element
        if key not in self._children:
            annotations = self._fields[key] + self._elements
            self._children[key] = Marks(annotations, hidden=key in self._hidden_keys, inbound=self._inbound)
        return self._children[key]

    def with_class(self, kind: type) -> "Marks":
        """These marks and those of the class of the value that was found here."""
        if kind not in self._by_class:
            self._by_class[kind] = Marks([*self._annotations, kind], inbound=self._inbound)
        return self._by_class[kind]

    def _read(self, annotation: Any, seen: list[Any]) -> None:
        bare, metadata = unwrap(annotation)
        self.hidden |= has_tag(metadata, Sensitive) or (self._inbound and has_tag(metadata, Serial))
        if bare is Any or bare in seen:
            return
        seen.append(bare)
        origin, arguments = get_origin(bare), get_args(bare)
        if isinstance(bare, TypeVar):
            origin, arguments = Union, options_of(bare)
        if origin in (Union, UnionType, Awaitable, Coroutine, Create, Update):
            for member in arguments:
                self._read(member, seen)
        elif not isinstance(origin or bare, type) and not is_table(bare):
            return
        elif (fields := record_fields(bare)) is None:
            self._elements += arguments
        elif is_subclass(bare, "pydantic", "RootModel"):
            self._read(fields[0].annotation, seen)
        else:
            for field in fields:
                for key in {field.name, field.alias, field.key}:
                    self._fields.setdefault(key, []).append(field.annotation)
                    if field.sensitive or (self._inbound and field.serial):
                        self._hidden_keys.add(key)
