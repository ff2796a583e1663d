"""The `$defs` of one declaration. Those that are used once end up inlined."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from toolwire._declarations.bindings import Schema, merge
from toolwire._errors import SchemaError

_DEEPEST = 100
_PREFIX = "#/$defs/"


def target_of(schema: Schema) -> str:
    """The name of the definition that a schema refers to. Empty if it is no reference."""
    return str(schema.get("$ref", "")).removeprefix(_PREFIX)


class Definitions:
    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}
        self._schemas: dict[str, Schema] = {}
        """Those that are finished. A name without a schema is still being defined."""
        self._references: list[Schema] = []

    def reference(self, key: Hashable, name: str, define: Callable[[], Schema]) -> Schema:
        """A reference to the schema that `define` makes.

        Do not copy it: inlining finds it by identity.
        """
        if key not in self._names:
            if len(self._names) - len(self._schemas) == _DEEPEST:
                raise SchemaError(f"{name}: the types are nested more than {_DEEPEST} levels deep")
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", name)
            while name in self._names.values():
                name = f"{name}_{len(self._names)}"
            self._names[key] = name
            self._schemas[name] = define()
        reference = {"$ref": _PREFIX + self._names[key]}
        self._references.append(reference)
        return reference

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        """Forgets the definitions and references of a part that turns out to have no schema."""
        names_before = len(self._names)
        references_before = len(self._references)
        try:
            yield
        except SchemaError:
            del self._references[references_before:]
            while len(self._names) > names_before:
                _, name = self._names.popitem()
                self._schemas.pop(name, None)
            raise

    def around(self, root: Schema) -> Schema:
        """`root` as a whole document."""
        by_name = defaultdict(list)
        for reference in self._references:
            by_name[target_of(reference)].append(reference)
        kept = {}
        # Inner definitions were finished first, so each is final before it is copied into another.
        for name, schema in self._schemas.items():
            references = by_name[name]
            inlined = [each for each in references if each is root or len(references) == 1]
            for reference in inlined:
                del reference["$ref"]
                reference.update(merge(schema, reference))
            if len(inlined) < len(references):
                kept[name] = schema
        return root | {"$defs": kept} if kept else root
