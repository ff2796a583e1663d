"""The `$defs` that the operations of a document share. Each is converted and checked once.

A tool is compiled when it is first needed, yet a fault in its schema must be known when it is made. So each definition
is compiled alone, and its fault is passed on to everything that reaches it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from toolwire import SchemaError, Validator
from toolwire.toolbox._sources.openapi.document import Node
from toolwire.toolbox._sources.openapi.keywords import COMBINATORS
from toolwire.toolbox._sources.openapi.limits import VALUE_BYTES, check_limits

_SURELY_COMPILES = 400_000 * VALUE_BYTES
"""The size up to which sound definitions also stay within the compiler's limits together."""


class Part(NamedTuple):
    """A converted schema."""

    schema: Any
    uses: tuple[str, ...]
    """The definitions that it refers to itself."""


class Definitions:
    def __init__(self) -> None:
        self._converters: dict[str, Callable[[], Part]] = {}
        self._parts: dict[str, Part] = {}
        self._outlines: dict[str, Part] = {}
        self._faults: dict[str, str] = {}
        self._sizes: dict[str, int] = {}
        self._total_size = 0
        self._checked: dict[tuple[int, tuple[str, ...]], Part] = {}

    def declare(self, name: str, convert: Callable[[], Part]) -> None:
        self._converters[name] = convert

    def check(self, part: Part, path: tuple[str, ...]) -> None:
        """Raises the `SchemaError` of compiling the argument at `path`, unless that is only about its total size."""
        if self._checked.get((id(part), path)) is part:
            return
        self._admit(part.uses)
        for name in part.uses:
            if name in self._faults:
                raise SchemaError(self._faults[name])
        schema = part.schema
        for name in reversed(path):
            schema = {"properties": {name: schema}}
        Validator(schema | {"$defs": _reached(part.uses, self._outlines)})
        self._checked[id(part), path] = part

    def are_large(self, names: Iterable[str]) -> bool:
        """Whether only compiling can tell if these checked definitions, and all that they reach, fit the limits."""
        if self._total_size <= _SURELY_COMPILES:
            return False
        return sum(map(self._sizes.__getitem__, self.reached(names))) > _SURELY_COMPILES

    def reached(self, names: Iterable[str]) -> Node:
        """These checked definitions, and all that they reach."""
        return _reached(names, self._parts)

    def _admit(self, names: Iterable[str]) -> None:
        """Converts and checks the definitions that are reached for the first time."""
        new: dict[str, Part] = {}
        pending = [*names][::-1]
        while pending:
            if (convert := self._converters.pop(name := pending.pop(), None)) is None:
                continue
            try:
                part = convert()
                self._sizes[name] = check_limits([part.schema])
                self._total_size += self._sizes[name]
            except SchemaError as error:
                self._faults[name], part = str(error), Part(True, ())
            self._parts[name] = new[name] = part
            self._outlines[name] = _outline(part.schema)
            pending += reversed(part.uses)
        users = defaultdict(list)
        for name, part in new.items():
            for used in part.uses:
                users[used].append(name)
        self._pass_faults_on(users)
        for name, part in new.items():
            if name not in self._faults:
                try:
                    around = _reached(part.uses, self._outlines)
                    Validator({"$ref": f"#/$defs/{name}", "$defs": around | {name: part.schema}})
                except SchemaError as error:
                    self._faults[name] = str(error)
        self._pass_faults_on(users)

    def _pass_faults_on(self, users: dict[str, list[str]]) -> None:
        faulty = [name for name in users if name in self._faults]
        for name in faulty:
            for user in users.get(name, ()):
                if user not in self._faults:
                    self._faults[user] = self._faults[name]
                    faulty.append(user)


def _reached(names: Iterable[str], parts: dict[str, Part]) -> Node:
    found: Node = {}
    pending = [*names][::-1]
    while pending:
        if (name := pending.pop()) not in found:
            found[name], uses = parts[name]
            pending += reversed(uses)
    return found


def _outline(schema: Any) -> Part:
    """Only the references and combinators that apply to the value itself: the compiler limits their chains."""
    uses: list[str] = []

    def outline(node: Any) -> Node:
        if not isinstance(node, dict):
            return {}
        kept: Node = {"allOf": members} if (members := [*map(outline, _applied_in_place(node))]) else {}
        if "$ref" in node:
            kept["$ref"] = node["$ref"]
            uses.append(node["$ref"].removeprefix("#/$defs/"))
        return kept

    return Part(outline(schema), tuple(uses))


def _applied_in_place(schema: Node) -> Iterator[Any]:
    for keyword in COMBINATORS:
        yield from schema.get(keyword, ())
    yield from (schema[keyword] for keyword in ("not", "if", "then", "else") if keyword in schema)
    yield from schema.get("dependentSchemas", {}).values()
