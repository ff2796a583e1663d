"""Reading Pydantic's core schemas: their nodes, and where they look for each field.

A class cannot tell: a dataclass or a TypedDict inherits aliases and settings from the model
that holds it.
"""

from collections.abc import Callable, Iterator
from typing import Any

from toolwire._declarations.foreign.fields import Path
from toolwire._records.pydantic import core_fields

Node = dict[str, Any]
"""A core schema."""

RECORDS = ("model", "dataclass", "typed-dict")
# The options of a node that hold the user's data, or schemas that take no part in validation.
NOT_VALIDATED = ("metadata", "serialization", "default", "computed_fields")


def paths_of(record: Node) -> dict[str, list[Path]]:
    config = record.get("config", {})
    by_name = config.get("validate_by_name") or config.get("populate_by_name")
    found = {}
    for name, field in core_fields(record).items():
        alias = field.get("validation_alias") if config.get("validate_by_alias", True) else None
        if alias is None or isinstance(alias, str):
            paths = [(name if alias is None else alias,)]
        else:
            paths = [tuple(path) for path in (alias if isinstance(alias[0], list) else [alias])]
        found[name] = list(dict.fromkeys([*paths, (name,)] if by_name else paths))
    return found


def is_open(record: Node) -> bool:
    """Whether the class, or the model that holds it, says what to do with an unknown key."""
    extra = record.get("config", {}).get("extra_fields_behavior")
    own = record.get("extra_behavior")
    return own == "allow" or (own != "forbid" and extra in ("allow", "ignore"))


def nodes_within(root: Node, linked: Callable[[Node], object], *skipped: str) -> Iterator[Node]:
    """`root` and each node that validates a part of it, but not through the `skipped` options.

    `linked` gives what a node leads to apart from its options.
    """
    skipped += NOT_VALIDATED
    seen = set()
    pending: list[Any] = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, list | tuple):
            pending += item
        elif isinstance(item, dict) and id(item) not in seen:
            seen.add(id(item))
            if not isinstance(item.get("type"), str):
                pending += item.values()  # Fields by name, or members by tag.
                continue
            yield item
            pending += [item[option] for option in item if option not in skipped]
            pending.append(linked(item))


def own_schema(node: Node) -> object:
    """Pydantic validates a nested model by the model's own schema."""
    return getattr(node.get("cls"), "__dict__", {}).get("__pydantic_core_schema__")
