"""What a schema tells the core about the Python objects to build.

The core's `shape::Binding` reads it.
"""

from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]
BINDING = "x-toolwire"


def bind(schema: Schema, **binding: Any) -> Schema:
    schema.setdefault(BINDING, {}).update(binding)
    return schema


def merge(target: Schema, outer: Schema) -> Schema:
    """One schema for `target` and the keywords that stood beside a reference to it."""
    merged = target | outer
    if BINDING in target and BINDING in outer:
        calls = target[BINDING].get("calls", []) + outer[BINDING].get("calls", [])
        merged[BINDING] = target[BINDING] | outer[BINDING] | {"calls": calls}
    return merged


class Hooks(list[Any]):
    """The objects that bindings point to, by position."""

    def add(self, hook: object) -> int:
        self.append(hook)
        return len(self) - 1

    def call(self, schema: Schema, function: Callable[[Any], Any]) -> Schema:
        """Makes the core call `function` on the value, after any calls that `schema` already has.

        The core knows `set` and `frozenset`, and has them refuse equal items.
        """
        bind(schema)[BINDING].setdefault("calls", []).append(self.add(function))
        return schema
