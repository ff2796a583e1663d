"""The `$defs` that the operations of a document share. Each is converted and checked once.

A tool is compiled when it is first needed, yet a fault in its schema must be known when it is made.
So each definition is compiled alone, and its fault is passed on to everything that reaches it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from math import inf
from typing import Any, NamedTuple

from toolwire._errors import SchemaError
from toolwire._validator import Validator
from toolwire.toolbox._sources.openapi.document import Node
from toolwire.toolbox._sources.openapi.keywords import COMBINATORS
from toolwire.toolbox._sources.openapi.linked import sent_verbatim

_SURELY_COMPILES = 400_000
"""Up to this many JSON values, sound definitions stay within the compiler's limits together."""
_IN_PLACE = frozenset({"$ref", *COMBINATORS, "not", "if", "then", "else", "dependentSchemas"})
# The compiler's limits on the references and combinators that apply to one value.
_MAX_CHAIN = 64
_MAX_FAN_OUT = 100_000


class Part(NamedTuple):
    """A converted schema."""

    schema: Any
    uses: tuple[str, ...]
    """The definitions that it refers to itself."""


class _Span(NamedTuple):
    """What applies to one value."""

    chain: float
    """The longest row of references and combinators."""
    subschemas: float


_ENDLESS = _Span(inf, inf)


class Definitions:
    """A definition is declared when it is referred to, and converted when a tool reaches it."""

    def __init__(self) -> None:
        self._converters: dict[str, Callable[[], Part]] = {}
        self._parts: dict[str, Part] = {}
        self._spans: dict[str, _Span] = {}
        self._faults: dict[str, str] = {}
        self._sizes: dict[str, int] = {}
        self._total_size = 0
        self._large: dict[frozenset[str], str | None] = {}
        """The fault of each large set of definitions that has been tried."""
        self._sound: set[int] = set()
        """The `id`s of the parts that have compiled as definitions."""
        self._checked: dict[tuple[int, tuple[str, ...]], Part] = {}
        self._sent: dict[tuple[str, int], Node | None] = {}

    def declare(self, name: str, convert: Callable[[], Part]) -> None:
        self._converters[name] = convert

    def check(self, part: Part, path: tuple[str, ...]) -> None:
        """Raises the `SchemaError` of compiling the argument at `path`, but for its total size."""
        if self._checked.get((id(part), path)) is part:
            return
        self._admit(part.uses)
        for name in part.uses:
            if name in self._faults:
                raise SchemaError(self._faults[name])
        if len(path) == 1 and id(part) in self._sound:  # It has compiled at the same depth.
            return
        schema = part.schema
        for name in reversed(path):
            schema = {"properties": {name: schema}}
        Validator(schema | {"$defs": self._stand_ins(schema, part.uses)})
        self._checked[id(part), path] = part

    def check_size(self, names: tuple[str, ...]) -> None:
        """Raises `SchemaError` if these checked definitions are too large with all they reach."""
        if self._total_size <= _SURELY_COMPILES:
            return
        reached = self.reached(names)
        if sum(map(self._sizes.__getitem__, reached)) <= _SURELY_COMPILES:
            return
        key = frozenset(reached)
        if key not in self._large:
            references = [{"$ref": f"#/$defs/{name}"} for name in names]
            self._large[key] = _fault_of({"prefixItems": references, "$defs": reached})
        if fault := self._large[key]:
            raise SchemaError(fault)

    def reached(self, names: Iterable[str]) -> Node:
        """These checked definitions, and all that they reach."""
        found: Node = {}
        pending = list(names)[::-1]
        while pending:
            name = pending.pop()
            if name not in found:
                part = self._parts[name]
                found[name] = part.schema
                pending += reversed(part.uses)
        return found

    def as_sent(self, provider: str) -> Node | None:
        """Every sound definition, read-only, as `provider` is sent it.

        None if any has to be rewritten.
        """
        key = (provider, len(self._parts))
        if key not in self._sent:
            sound = {
                name: part.schema
                for name, part in self._parts.copy().items()
                if name not in self._faults
            }
            self._sent[key] = sent_verbatim(sound, provider)
        return self._sent[key]

    def _admit(self, names: Iterable[str]) -> None:
        """Converts and checks the definitions that are reached for the first time."""
        new = self._convert(names)
        users = defaultdict(list)
        for name, part in new.items():
            for used in part.uses:
                users[used].append(name)
        self._pass_on([name for name in users if name in self._faults], users)
        for name, part in new.items():
            if name in self._faults:
                continue
            root = {"$ref": f"#/$defs/{name}"}
            definitions = self._stand_ins([root, part.schema], part.uses) | {name: part.schema}
            if fault := _fault_of(root | {"$defs": definitions}):
                self._faults[name] = fault
                self._pass_on([name], users)
            else:
                self._sound.add(id(part))

    def _convert(self, names: Iterable[str]) -> dict[str, Part]:
        """Those of these definitions, and of all that they reach, that are new."""
        new: dict[str, Part] = {}
        pending = list(names)[::-1]
        while pending:
            name = pending.pop()
            if name not in self._converters:
                continue
            try:
                part = self._converters.pop(name)()
            except SchemaError as error:
                self._faults[name] = str(error)
                part = Part(True, ())
            self._parts[name] = part
            new[name] = part
            self._sizes[name] = len(_values_in(part.schema))
            self._total_size += self._sizes[name]
            pending += reversed(part.uses)
        return new

    def _pass_on(self, faulty: list[str], users: dict[str, list[str]]) -> None:
        for name in faulty:
            for user in users.get(name, ()):
                if user not in self._faults:
                    self._faults[user] = self._faults[name]
                    faulty.append(user)

    def _stand_ins(self, schema: object, uses: tuple[str, ...]) -> Node:
        """The `$defs` to check `schema` with.

        They can be empty, unless it may pass a limit together with them.
        """
        if uses and self._spans_far(schema):
            return self.reached(uses)
        return dict.fromkeys(uses, True)

    def _spans_far(self, schema: object) -> bool:
        for node in _values_in(schema):
            if type(node) is dict and not _IN_PLACE.isdisjoint(node):
                span = self._span(node, 0)
                if span.chain > _MAX_CHAIN or span.subschemas > _MAX_FAN_OUT:
                    return True
        return False

    def _span(self, schema: object, depth: int) -> _Span:
        if depth > _MAX_CHAIN:
            return _ENDLESS
        if not isinstance(schema, dict):
            return _Span(0, 0)
        below = [self._span(child, depth + 1) for child in _applied_in_place(schema)]
        name = str(schema.get("$ref", "")).removeprefix("#/$defs/")
        if name in self._parts:
            if name not in self._spans:
                self._spans[name] = _ENDLESS  # What a cycle finds.
                self._spans[name] = self._span(self._parts[name].schema, depth + 1)
            below.append(self._spans[name])
        chain = 0.0
        subschemas = 0.0
        for each in below:
            chain = max(chain, 1 + each.chain)
            subschemas += 1 + each.subschemas
        return _Span(chain, subschemas)


def _fault_of(schema: Node) -> str | None:
    try:
        Validator(schema)
    except SchemaError as error:
        return str(error)
    return None


def _values_in(schema: object) -> list[Any]:
    values = [schema]
    for value in values:
        if type(value) is dict:
            values += value.values()
        elif type(value) is list:
            values += value
    return values


def _applied_in_place(schema: Node) -> Iterator[Any]:
    for keyword in schema.keys() & _IN_PLACE:
        value = schema[keyword]
        if isinstance(value, list):
            yield from value
        elif isinstance(value, dict) and keyword == "dependentSchemas":
            yield from value.values()
        elif keyword != "$ref":
            yield value
