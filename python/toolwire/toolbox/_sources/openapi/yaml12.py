"""YAML 1.2 as JSON data, built from libyaml's events. Imports the `openapi` extra.

PyYAML's own loader reads YAML 1.1, where `no` is false and `2024-01-01` a date, and it overflows
the C stack on a deep document.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from toolwire.toolbox._sources.openapi.limits import (
    MAX_BYTES,
    MAX_DEPTH,
    VALUE_BYTES,
    too_deep,
    too_large,
)
from toolwire.toolbox._sources.openapi.repeats import with_repeats

# The core schema, less the infinities and NaN, which JSON lacks.
_PLAIN = re.compile(
    r"(?P<null>~|null|Null|NULL|)|(?P<true>true|True|TRUE)|(?P<false>false|False|FALSE)"
    r"|(?P<decimal>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
)
_READERS: dict[str | None, Callable[[str], Any]] = {
    "null": lambda text: None,
    "true": lambda text: True,
    "false": lambda text: False,
    "decimal": int,
    "based": lambda text: int(text, 0),
    "float": float,
}
# A block scalar whose text starts with a tab: valid, and found in generated documents, but libyaml
# refuses it.
_TAB_FIRST = re.compile(rb"[|>][-+]?\r?\n[\r\n ]* \t")
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}


def load(content: bytes) -> Any:
    """The first document of `content`.

    An alias shares its value; `check_limits` bounds what that expands to.
    """
    try:
        loader = yaml.SafeLoader if _TAB_FIRST.search(content) else yaml.CSafeLoader
        events = yaml.parse(content, Loader=loader)
        if not any(isinstance(event, yaml.DocumentStartEvent) for event in events):
            return None
        return _Builder(events).value(next(events), 1)
    except yaml.YAMLError as error:
        problem = str(error).replace(' in "<byte string>",', " at")
        raise ValueError(" ".join(problem.split())) from None


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, Any] = {}
        self._merged = 0

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _invalid(
                    f"the alias *{event.anchor} is undefined, or inside its own anchor", event
                )
            return self._anchors[event.anchor]
        if isinstance(event, yaml.ScalarEvent):
            value: Any = _scalar(event)
        elif depth > MAX_DEPTH:
            raise too_deep()
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        keys: list[str] = []
        for event in self._until(yaml.MappingEndEvent):
            key = self.value(event, depth + 1)
            if isinstance(key, dict | list):
                raise _invalid("a key must be a scalar", event)
            value = self.value(next(self._events), depth + 1)
            if key == "<<" and not getattr(event, "style", None):
                self._merge(mapping, value, event)
            else:
                # Keys are text in OpenAPI: `200`, `null` and `1.10` stay as written.
                keys.append(getattr(event, "value", str(key)))
                mapping[keys[-1]] = value
        return with_repeats(mapping, keys)

    def _merge(self, mapping: dict[str, Any], sources: object, event: object) -> None:
        """YAML 1.1's merge key, which real documents still use."""
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                raise _invalid("only mappings can be merged with <<", event)
            self._merged += VALUE_BYTES * (len(source) + 1)
            if self._merged > MAX_BYTES:
                raise too_large()
            for key, value in source.items():
                mapping.setdefault(key, value)

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event


def _scalar(event: Any) -> object:
    is_typed = event.tag in _TYPED_TAGS if event.tag else event.implicit[0]
    if is_typed and (match := _PLAIN.fullmatch(event.value)):
        return _READERS[match.lastgroup](event.value)
    return event.value


def _invalid(problem: str, event: Any) -> ValueError:
    return ValueError(f"{problem} at line {event.start_mark.line + 1}")
