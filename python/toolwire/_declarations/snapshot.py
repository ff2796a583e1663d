"""Finds what can change in a declaration, so that a cache can check it at each hit."""

import functools
import inspect
from enum import Enum
from typing import Any, TypeVar, get_args, get_origin

from toolwire._cache import DEFINING_ATTRIBUTES, is_standard
from toolwire._errors import SchemaError
from toolwire._native import Snapshot
from toolwire._records import fields_of, unwrap
from toolwire._records.annotations import options_of
from toolwire._records.sqlalchemy import is_table

_FUNCTION_ATTRIBUTES = ("__doc__", "__name__", "__code__", "__defaults__", "__kwdefaults__")
_COLUMN_ATTRIBUTES = ("comment", "doc", "nullable", "type", "default", "server_default")

_JSON_SCHEMA_METHOD = "__get_pydantic_json_schema__"
"""Pydantic calls this each time that it writes a schema."""
_CORE_SCHEMA_METHOD = "__get_pydantic_core_schema__"
"""It calls this each time too, except for a model and its fields, which it builds once."""
_SCHEMA_OPTIONS = (
    "json_schema_extra",
    "model_title_generator",
    "field_title_generator",
    "examples",
    "json_schema",
    "extra_json_schema",
)
"""Options of Pydantic and msgspec that hold data for the schema, or a function that gives it."""

_TRUSTED_MODULES = ("pydantic.", "pydantic_extra_types.", "toolwire.")

_MOST_PARTS = 100_000


class _Unpredictable(Exception):
    """The schema depends on a user's callback, which can give another answer at any time."""


def snapshot_of(declaration: object) -> Snapshot | None:
    """The state of all that a declaration's schema is read from; None if that cannot be known."""
    walk = _Walk()
    try:
        walk.annotation(declaration)
    except (_Unpredictable, SchemaError, RecursionError):
        # Compiling the declaration reports what is wrong with it.
        return None
    return Snapshot(walk.attributes, walk.containers)


class _Walk:
    """Collects the attributes and the containers to watch."""

    def __init__(self) -> None:
        self.attributes: list[tuple[object, str]] = []
        self.containers: list[Any] = []
        self._seen: dict[tuple[int, str, bool], object] = {}
        self._is_in_model = False

    def annotation(self, annotation: Any) -> None:
        if not self._is_new(annotation, "annotation"):
            return
        bare, metadata = unwrap(annotation)
        for item in metadata:
            self._metadata(item)
        if bare is not annotation:
            self.annotation(bare)
            return
        arguments = options_of(bare) if isinstance(bare, TypeVar) else get_args(bare)
        for argument in arguments:
            if not isinstance(argument, str | bytes | int | list | Enum):
                self.annotation(argument)
        owner = get_origin(bare) or bare
        if not is_standard(owner) and self._is_new(owner, "owner"):
            self._owner(owner)

    def _is_new(self, part: object, role: str) -> bool:
        """Whether `part` is met for the first time in this role. It is kept, and so is its id."""
        key = (id(part), role, self._is_in_model)
        if key in self._seen:
            return False
        if len(self._seen) == _MOST_PARTS:
            raise _Unpredictable
        self._seen[key] = part
        return True

    def _owner(self, owner: Any) -> None:
        # Reading the fields can complete a class, so it comes before the attributes are listed.
        fields = fields_of(owner)
        was_in_model = self._is_in_model
        self._is_in_model |= hasattr(owner, "__pydantic_core_schema__")
        if isinstance(owner, type):
            self._class(owner)
        elif callable(owner):
            self._function(owner)
        if is_table(owner):
            self._table(getattr(owner, "__table__", owner))
        for field in fields:
            self.annotation(field.annotation)
            self._data(field.default)
        self._is_in_model = was_in_model

    def _class(self, cls: type) -> None:
        self._refuse_schema_methods(cls)
        namespace = vars(cls)
        for name in DEFINING_ATTRIBUTES:
            if name in namespace or name == "__name__":
                self.attributes.append((cls, name))
        config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", None)
        if isinstance(config, dict):
            self.containers.append(config)
            for name in _SCHEMA_OPTIONS:
                self._option(config.get(name))
        infos = getattr(cls, "__pydantic_fields__", None)
        if infos is not None:
            # Pydantic reads its fields again only at a rebuild, which replaces the core schema.
            for info in infos.values():
                self._metadata(info)
        elif "__annotations__" in namespace:
            self.containers.append(namespace["__annotations__"])

    def _function(self, function: Any) -> None:
        """A function, and each one that it wraps."""
        while function is not None and self._is_new(function, "function"):
            if inspect.ismethod(function):
                function = function.__func__
            if inspect.isfunction(function):
                self.attributes += [(function, name) for name in _FUNCTION_ATTRIBUTES]
                self.attributes.append((function, "__annotations__"))
                self.containers += [function.__annotations__, vars(function)]
                self._data(function.__kwdefaults__)
            if isinstance(function, functools.partial):
                self.containers.append(function.keywords)
                function = function.func
            else:
                function = getattr(function, "__wrapped__", None)

    def _table(self, table: Any) -> None:
        if hasattr(table, "comment"):
            self.attributes.append((table, "comment"))
        self.containers.append(table.columns)
        for column in table.columns:
            self.attributes += [
                (column, name) for name in _COLUMN_ATTRIBUTES if hasattr(column, name)
            ]
            self._data(getattr(column, "info", None))

    def _metadata(self, item: object) -> None:
        self._refuse_schema_methods(item if isinstance(item, type) else type(item))
        for name in _SCHEMA_OPTIONS:
            self._option(getattr(item, name, None))

    def _option(self, value: object) -> None:
        if callable(value):
            raise _Unpredictable
        self._data(value)

    def _data(self, value: object) -> None:
        """JSON data that a user may edit in place, such as the list of an `enum`."""
        if not isinstance(value, dict | list | set | tuple) or not self._is_new(value, "data"):
            return
        if not isinstance(value, tuple):
            self.containers.append(value)
        for item in value.values() if isinstance(value, dict) else value:
            self._data(item)

    def _refuse_schema_methods(self, cls: type) -> None:
        """Pydantic's own methods depend on nothing but their class and its options."""
        names = [_JSON_SCHEMA_METHOD]
        if not self._is_in_model:
            names.append(_CORE_SCHEMA_METHOD)
        for name in names:
            method = getattr(cls, name, None)
            module = getattr(method, "__module__", None) or ""
            if method is not None and not module.startswith(_TRUSTED_MODULES):
                raise _Unpredictable
