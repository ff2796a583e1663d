"""Where Pydantic looks for each field of a class, as its core schema says.

The class alone cannot tell: a dataclass or a TypedDict inherits aliases and settings from the model
that holds it.
"""

from collections.abc import Iterator
from typing import Any

from toolwire._declarations.foreign.records import Path
from toolwire._records.pydantic import core_fields

RECORDS = ("model", "dataclass", "typed-dict")


def paths_of(record: Any) -> dict[str, list[Path]]:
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


def is_open(record: Any) -> bool:
    """Whether the class, or the model that holds it, says what to do with an unknown key."""
    extra = record.get("config", {}).get("extra_fields_behavior")
    own = record.get("extra_behavior")
    return own == "allow" or (own != "forbid" and extra in ("allow", "ignore"))


def records_in(core: Any) -> Iterator[Any]:
    """Each class's core schema within `core`, and within the own schema of each model there.

    Pydantic validates a nested model by the model's own schema.
    """
    seen = set()
    pending = [core]
    while pending:
        node = pending.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, list | tuple):
            pending += node
        elif isinstance(node, dict):
            pending += node.values()
            if node.get("type") in RECORDS and isinstance(node.get("cls"), type):
                yield node
                pending.append(vars(node["cls"]).get("__pydantic_core_schema__"))
