"""Specs that share their `$defs`, for a provider that takes them without rewriting.

Each tool holds every definition that it reaches. Where a document's schemas all link to each other,
compiling and copying them for each tool would cost the square of its size.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from toolwire import _native
from toolwire._errors import SchemaError
from toolwire._frozen import thaw
from toolwire._spec import Note, ToolSpec, tool_for
from toolwire._validator import Validator
from toolwire.toolbox._sources.openapi.document import Node


class _LinkedSpec(ToolSpec[Any]):
    """Equal to the spec of the whole schema, which it compiles when a call first needs it."""

    _compiles_lazily = True
    _outline: ToolSpec[Any]
    _compile_whole: Callable[[], ToolSpec[Any]]

    @cached_property
    def validator(self) -> Validator[Any]:
        return self._compile_whole().validator

    @property
    def name(self) -> str:
        return self._outline.name

    @property
    def provider(self) -> str:
        return self._outline.provider

    @property
    def parameters(self) -> Node:
        schema: Node = thaw(_schema_in(self))
        return schema

    @property
    def notes(self) -> list[Note]:
        return []


def sent_verbatim(definitions: Node, provider: str) -> Node | None:
    """`definitions` as `provider` is sent them; None if they are rewritten, or do not compile."""
    every = {"prefixItems": [{"$ref": f"#/$defs/{name}"} for name in definitions]}
    schema = {"type": "object", "properties": {"every": every}, "$defs": definitions}
    try:
        spec = tool_for(schema, provider, "every")
    except SchemaError:
        return None
    if not spec.validator._is_verbatim():
        return None
    sent: Node = _schema_in(spec)["$defs"]
    return sent


def linked(
    outline: ToolSpec[Any], definitions: Node, compile_whole: Callable[[], ToolSpec[Any]]
) -> ToolSpec[Any]:
    """`outline`, with `definitions` from `sent_verbatim` for the stand-ins in its `$defs`."""
    if not outline.validator._is_verbatim():
        return compile_whole()
    spec: _LinkedSpec = _native.Spec.__new__(_LinkedSpec, None)
    spec._outline = outline
    spec._compile_whole = compile_whole
    dict.update(spec, outline)
    shared = _schema_in(spec)["$defs"]
    dict.clear(shared)
    dict.update(shared, definitions)
    return spec


def _schema_in(envelope: Node) -> Node:
    """The schema in any provider's envelope: the outermost object with `$defs`."""
    levels = [envelope]
    for level in levels:
        if "$defs" in level:
            return level
        levels += [value for value in level.values() if isinstance(value, dict)]
    raise AssertionError("a linked spec has $defs")
