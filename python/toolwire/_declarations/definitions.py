"""The `$defs` of one declaration. Those that are used once end up inlined."""

import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from toolwire._declarations.bindings import Schema, merge
from toolwire._errors import SchemaError

_DEEPEST = 100


class Definitions:
    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}
        self._schemas: dict[str, Schema] = {}
        self._references: dict[str, list[Schema]] = {}
        self._depth = 0
        # Each key that was asked for, and whether that defined it or only referred to it.
        self._history: list[tuple[Hashable, bool]] = []

    def reference(self, key: Hashable, name: str, define: Callable[[], Schema]) -> Schema:
        """A reference to the schema that `define` makes.

        Do not copy it: inlining finds it by identity.
        """
        if key not in self._names:
            if self._depth == _DEEPEST:
                raise SchemaError(f"{name}: the types are nested more than {_DEEPEST} levels deep")
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", name)
            while name in self._references:
                name = f"{name}_{len(self._references)}"
            self._names[key] = name
            self._references[name] = []
            self._depth += 1
            self._history.append((key, True))
            self._schemas[name] = define()
            self._depth -= 1
        reference = {"$ref": f"#/$defs/{self._names[key]}"}
        self._references[self._names[key]].append(reference)
        self._history.append((key, False))
        return reference

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        """Forgets the definitions and references of a part that turns out to have no schema."""
        start = len(self._history)
        depth = self._depth
        try:
            yield
        except SchemaError:
            self._depth = depth
            while len(self._history) > start:
                key, is_definition = self._history.pop()
                if is_definition:
                    name = self._names.pop(key)
                    del self._references[name]
                    self._schemas.pop(name, None)
                else:
                    self._references[self._names[key]].pop()
            raise

    def around(self, root: Schema) -> Schema:
        """`root` as a whole document."""
        kept = {}
        # Inner definitions were finished first, so each is final before it is copied into another.
        for name, schema in self._schemas.items():
            references = self._references[name]
            inlined = [each for each in references if each is root or len(references) == 1]
            for reference in inlined:
                del reference["$ref"]
                reference.update(merge(schema, reference))
            if len(inlined) < len(references):
                kept[name] = schema
        return root | {"$defs": kept} if kept else root
