"""Plans a direct run, in which the core builds the classes of Pydantic or msgspec itself.

The core first reads the whole call, with no effects, so that it can still leave it to the library.
The user's code, and the fields that only the library can build, wait in *steps* until then. This
file has what the planners of both libraries share.
"""

import functools
import logging
import re
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from toolwire._declarations.bindings import Hooks, Schema, bind
from toolwire._native import Engine, Layout, Step

Visit = Callable[[], Step | None]
"""Plans one type. It gives None if a value needs no step, and may raise `Unsupported`."""
Failure = tuple[list[str | int], BaseException, bool]
"""Where a step failed, its exception, and whether a validator raised that."""

_ANNOTATIONS = {"title", "description", "examples", "example", "deprecated", "$comment"}
_ANNOTATIONS |= {"readOnly", "writeOnly"}
# Default factories without side effects.
PURE_FACTORIES = (list, dict, set, frozenset, tuple, str, int, float, bool, bytes)


class Unsupported(Exception):
    """Only the library can build this type."""


class Field(NamedTuple):
    """A field of a `Layout`."""

    name: str
    key: str
    step: Step | None
    default: object = ...
    factory: Callable[[], object] | None = None
    has_pure_factory: bool = False

    @property
    def waits(self) -> bool:
        """True if the field is finished only once the call has been accepted."""
        return self.step is not None or not (self.factory is None or self.has_pure_factory)


# What a named type needs, from the least to the most.
_NOTHING, _STEPS, _LIBRARY = range(3)


class Planner:
    """Collects the bindings and steps of one declaration."""

    def __init__(self, hooks: Hooks) -> None:
        self.hooks = hooks
        self._assumed: dict[Hashable, int] = {}

    def plan(self, visit: Visit) -> Step | None:
        """The step of the root. `bindings` then has each binding, with its target.

        A type that refers to itself is first assumed to need nothing. If it does need something,
        the walk is repeated.
        """
        first_hook = len(self.hooks)
        while True:
            del self.hooks[first_hook:]
            self.bindings: list[tuple[Any, Schema]] = []
            self._tentative: list[tuple[Any, Schema]] = []
            self._shared: dict[int, int] = {}
            self._positions: dict[Hashable, int] = {}
            self._needs: dict[Hashable, int] = {}
            step = visit()
            self.bindings += self._tentative
            mistaken = {
                name: need
                for name, need in self._needs.items()
                if need > self._assumed.get(name, need)
            }
            if not mistaken:
                return step
            self._assumed |= mistaken

    def named(self, name: Hashable, visit: Visit) -> Step | None:
        """Plans a type that may be met again, also within itself."""
        if name not in self._positions:
            self._positions[name] = self.hooks.add(None)
            self._needs[name] = self._define(self._positions[name], visit)
        position = self._positions[name]
        if name in self._needs:
            need = self._needs[name]
        else:
            need = self._assumed.setdefault(name, _NOTHING)
        if need == _LIBRARY:
            raise Unsupported
        if need == _NOTHING:
            return None
        return self.hooks[position] or Step.at(position)

    def _define(self, position: int, visit: Visit) -> int:
        outer = self._tentative
        self._tentative = []
        try:
            self.hooks[position] = visit()
            self.bindings += self._tentative
        except Unsupported:
            return _LIBRARY
        finally:
            self._tentative = outer
        return _NOTHING if self.hooks[position] is None else _STEPS

    def attempt(self, visit: Visit) -> Step | None:
        """Calls `visit`, and forgets its bindings if it raises `Unsupported`."""
        count = len(self._tentative)
        try:
            return visit()
        except Unsupported:
            del self._tentative[count:]
            raise

    def bind(self, target: object, **binding: object) -> None:
        self._tentative.append((target, binding))

    def bind_call(self, target: object, function: Callable[[Any], object]) -> None:
        """`function` has no effects. If it raises, the library gets the call."""
        self.bind(target, calls=[self.hook(function)])

    def bind_class(self, target: object, layout: Layout, parts: list[str]) -> Step | None:
        """`parts` are the keys of the fields that the library builds."""
        self.bind(target, parts=parts, **{"class": self.hook(layout)})
        return None if layout.is_final else Step.instance(layout)

    def hook(self, hook: object) -> int:
        """Gives an object one position, so that equal types have equal schemas."""
        if id(hook) not in self._shared:
            self._shared[id(hook)] = self.hooks.add(hook)
        return self._shared[id(hook)]


def require(condition: object) -> None:
    if not condition:
        raise Unsupported


def is_plain_class(cls: type) -> bool:
    """True if the class is not abstract and has no `__del__`."""
    return not (getattr(cls, "__abstractmethods__", None) or hasattr(cls, "__del__"))


def only_annotate(keywords: object) -> bool:
    """Whether what a user adds to a JSON Schema leaves its meaning alone."""
    return isinstance(keywords, dict) and all(
        key in _ANNOTATIONS or str(key).startswith("x-") for key in keywords
    )


def are_plain_choices(values: Iterable[object]) -> bool:
    """Libraries differ on whether `true` is `1`, and on floats."""
    kinds = {type(value) for value in values}
    return kinds <= {str, int, type(None)} or kinds <= {str, bool, type(None)}


@functools.cache
def is_trusted(library: str, version: str, tested: range, agrees: Callable[[], bool]) -> bool:
    """Whether to build the classes of this version of a library.

    `tested` counts versions as 100 times the major plus the minor. A later version, or a
    pre-release, is trusted if it `agrees` with a direct run.
    """
    major, minor, rest = re.split(r"\D+", f"{version}..", maxsplit=2)
    number = 100 * int(major) + int(minor)
    if number < tested.start:
        return False
    if number in tested and rest.strip(".").isdigit():
        return True
    try:
        if agrees():
            return True
    except Exception:
        pass  # Anything may have changed, and the library still works by itself.
    logging.getLogger("toolwire").warning(
        "%s %s builds instances in a way that this toolwire does not know, "
        "so validation is left to it, which is slower",
        library,
        version,
    )
    return False


def read_directly(schema: Schema, hooks: Hooks, text: str) -> Any:
    """What a direct run makes of `text`, where there is no library to fall back on."""
    no_library = hooks.add((None, lambda *_: None))
    schema = bind(schema, foreign=no_library, direct=True)
    return Engine(schema, hooks, True, None, None).validate_json(text)
