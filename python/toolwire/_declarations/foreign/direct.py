"""What building a library's classes in the core needs of either library.

The core builds a class itself only if all that a call can reach is on an allow-list. Whatever such
a direct run does not take goes to the library, so the run must not have had any effect by then.
"""

import datetime
import inspect
import re
import time
import uuid
from collections.abc import Callable, Container, Iterable
from typing import Any

from toolwire._declarations.bindings import BINDING, Hooks, Schema, bind

_ANNOTATIONS = {
    "title",
    "description",
    "examples",
    "example",
    "deprecated",
    "readOnly",
    "writeOnly",
    "$comment",
}
# Calling one of these for nothing is never noticed.
_HARMLESS: tuple[Any, ...] = (list, dict, set, frozenset, tuple, str, int, float, bool, bytes)
_HARMLESS += (
    uuid.uuid4,
    time.time,
    datetime.datetime.now,
    datetime.datetime.utcnow,
    datetime.date.today,
)


class SharedHooks:
    """Gives an object one position, so that equal types have equal schemas.

    A dialect compares schemas to tell whether a tuple can be sent as a plain array.
    """

    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self._positions: dict[int, int] = {}

    def add(self, hook: object) -> int:
        if id(hook) not in self._positions:
            self._positions[id(hook)] = self._hooks.add(hook)
        return self._positions[id(hook)]

    def call(self, schema: Schema, function: Callable[[Any], Any]) -> Schema:
        return bind(schema, calls=[*schema.get(BINDING, {}).get("calls", ()), self.add(function)])


def splits_a_tuple(node: Any) -> bool:
    """Whether bindings alone tell the positions of a tuple apart.

    A strict dialect would then send an object.
    """
    if not isinstance(node, dict):
        return isinstance(node, list) and any(map(splits_a_tuple, node))
    if isinstance(positions := node.get("prefixItems"), list):
        unbound = _without_bindings(positions)
        if positions[1:] != positions[:-1] and unbound[1:] == unbound[:-1]:
            return True
    return any(map(splits_a_tuple, node.values()))


def _without_bindings(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _without_bindings(value) for key, value in node.items() if key != BINDING}
    return [*map(_without_bindings, node)] if isinstance(node, list) else node


def is_known(version: str, known: Container[tuple[int, int]]) -> bool:
    """Whether the tests have compared our instances with those of this version of a library."""
    found = re.fullmatch(r"(\d+)\.(\d+)(\.\d+)?", version)
    return found is not None and (int(found[1]), int(found[2])) in known


def is_harmless(factory: Any) -> bool:
    """Any other factory may be on the outermost class alone, which is built last."""
    return factory in _HARMLESS


def is_plain_class(cls: type) -> bool:
    """Whether an instance can be made without the class's consent, and dropped without being
    noticed.
    """
    return not (inspect.isabstract(cls) or hasattr(cls, "__del__"))


def only_annotate(keywords: Any) -> bool:
    """Whether what a user adds to a JSON Schema leaves its meaning alone."""
    return isinstance(keywords, dict) and all(
        key in _ANNOTATIONS or str(key).startswith("x-") for key in keywords
    )


def are_plain_choices(values: Iterable[object]) -> bool:
    """Libraries differ on whether `true` is `1`, and on floats."""
    kinds = {type(value) for value in values}
    return kinds <= {str, int, type(None)} or kinds <= {str, bool, type(None)}
