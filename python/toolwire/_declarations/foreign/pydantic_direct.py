"""The bindings that make the core build what Pydantic would, for a core schema that is on the
allow-list.
"""

import copy
import datetime
import enum
import functools
from collections.abc import Callable
from typing import Any

from pydantic_core import SchemaValidator

from toolwire._declarations.bindings import BINDING, Hooks, Schema, bind
from toolwire._declarations.foreign.direct import SharedHooks
from toolwire._declarations.foreign.pydantic_allowed import COMMON_OPTIONS, SCALARS, STRING_SETTINGS
from toolwire._declarations.foreign.pydantic_keys import paths_of
from toolwire._native import Layout

_COLLECTIONS: dict[str, Any] = {"set": set, "frozenset": frozenset, "tuple": tuple}
_BOUNDS = ("ge", "gt", "le", "lt")
# The options of a scalar that the core checks just as Pydantic does.
_CHECKED = {
    "int": _BOUNDS,
    "float": (*_BOUNDS, "allow_inf_nan"),
    "str": ("min_length", "max_length"),
}
_CHECKED |= dict.fromkeys(["datetime", "time"], ("microseconds_precision",))


class Binder:
    """Wraps the methods of a JSON Schema generator."""

    def __init__(self, hooks: Hooks) -> None:
        self._hooks = SharedHooks(hooks)
        self._config: Any = {}
        self._getters: dict[str, Callable[[Any], Any]] = {}
        self._validators: list[tuple[Any, Callable[[Any], Any]]] = []

    def around(self, generate: Callable[[Any], Schema]) -> Callable[[Any], Schema]:
        def generate_bound(node: Any) -> Schema:
            outer = self._config
            self._config = node.get("config", {}) if node["type"] == "model" else outer
            generated = self._bound(generate(node), node)
            self._config = outer
            return generated

        return generate_bound

    def _bound(self, generated: Schema, node: Any) -> Schema:
        kind, hooks = node["type"], self._hooks
        if kind in SCALARS:
            return self._scalar(generated, node)
        if kind in _COLLECTIONS:
            return hooks.call(generated, _COLLECTIONS[kind])
        if kind == "function-after":
            getter = node["function"]["function"]
            return hooks.call(generated, self._getters.setdefault(repr(getter), getter))
        if kind == "model":
            return bind(generated, **{"class": hooks.add(_layout(node))})
        if kind == "dict" and not STRING_SETTINGS.isdisjoint(self._config):
            # One validator takes all the keys, because two of them may become equal.
            if (
                generated.get("propertyNames", {}).pop(BINDING, None)
                and not generated["propertyNames"]
            ):
                del generated["propertyNames"]
            keys = node | {"values_schema": {"type": "any"}}
            return hooks.call(generated, self._validator(keys))
        members = node["members"] if kind == "enum" else node.get("expected", ())
        if any(isinstance(member, enum.Enum) for member in members):
            return bind(generated, members=[hooks.add(member) for member in members])
        return generated

    def _scalar(self, generated: Schema, node: Any) -> Schema:
        kind = node["type"]
        options = node.keys() - COMMON_OPTIONS - set(_CHECKED.get(kind, ()))
        if kind in ("float", "date") or (kind == "uuid" and not options):
            bind(generated, codec=kind)
        elif kind in ("datetime", "time") and BINDING in generated:
            bind(generated, **{"class": self._hooks.add(_zone_class())})
        is_exact = not options and kind != "timedelta"
        if kind == "str":
            is_exact = is_exact and STRING_SETTINGS.isdisjoint(self._config)
        elif kind == "decimal":
            is_exact = is_exact and BINDING in generated
        elif kind in ("int", "float"):
            is_exact = is_exact and all(
                _is_ordinary(node[bound]) for bound in _BOUNDS if bound in node
            )
        return generated if is_exact else self._hooks.call(generated, self._validator(node))

    def _validator(self, node: Any) -> Callable[[Any], Any]:
        """Pydantic's own validator for one value. It runs none of the user's code."""
        schema: Any = {
            key: value
            for key, value in node.items()
            if key not in ("ref", "metadata", "serialization")
        }
        for source, validate in self._validators:
            if source == (self._config, schema):
                return validate
        validate = SchemaValidator(schema, self._config).validate_python
        self._validators.append(((self._config, schema), validate))
        return validate


def _is_ordinary(bound: object) -> bool:
    """Whether a JSON Schema and Pydantic are certain to read a bound alike."""
    return isinstance(bound, int | float) and -(2**53) < bound < 2**53


@functools.cache
def _zone_class() -> type:
    aware: datetime.time = SchemaValidator({"type": "time"}).validate_python("00:00Z")
    return type(aware.tzinfo)


def _layout(model: Any) -> Layout:
    cls, defaults, factories = model["cls"], {}, {}
    for name, field in model["schema"]["fields"].items():
        value = field["schema"]
        if "default_factory" in value:
            factories[name] = value["default_factory"]
        elif "default" in value and (copier := _copier(value["default"])):
            factories[name] = copier
        elif "default" in value:
            defaults[name] = value["default"]
    fields = [(name, paths[0][0]) for name, paths in paths_of(model).items()]
    allows_extra = model.get("config", {}).get("extra_fields_behavior") == "allow"
    init_private = cls.model_post_init if "post_init" in model else None
    return Layout(cls, fields, defaults, factories, model=(allows_extra, init_private))


def _copier(default: Any) -> Callable[[], Any] | None:
    """Pydantic copies a default that has no hash."""
    try:
        hash(default)
    except TypeError:
        is_empty = type(default) in (list, dict, set) and not default
        return default.copy if is_empty else functools.partial(copy.deepcopy, default)
    return None
