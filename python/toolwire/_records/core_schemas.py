"""Reading Pydantic's core schemas: their nodes, and where they look for each field.

A class cannot tell: a dataclass or a TypedDict inherits aliases and settings from the model
that holds it. The form of a core schema is `pydantic_core`'s own API.
"""

from collections.abc import Callable, Iterator
from typing import Any

from toolwire._records.model import Path

Node = dict[str, Any]
"""A core schema, or a part of one."""

RECORDS = ("model", "dataclass", "typed-dict")
# The options of a node that hold the user's data, or schemas that take no part in validation.
NOT_VALIDATED = ("metadata", "serialization", "default", "computed_fields")


class CoreSchema:
    """A whole core schema, parted into its root and its definitions."""

    def __init__(self, whole: Any) -> None:
        self.whole = whole
        self.root: Node = whole["schema"] if whole["type"] == "definitions" else whole
        self.definitions = {each["ref"]: each for each in whole.get("definitions", ())}

    def target(self, node: Node) -> Node | None:
        """The definition that a reference points to."""
        return self.definitions.get(node.get("schema_ref"))


def nodes_within(
    root: Node, linked: Callable[[Node], object], ends: Callable[[Node], bool] | None = None
) -> Iterator[Node]:
    """`root` and each node that validates a part of it, but none below a node that `ends`.

    `linked` gives what a node leads to apart from its options.
    """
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
            if not (ends and ends(item)):
                pending += [item[option] for option in item if option not in NOT_VALIDATED]
                pending.append(linked(item))


def rewritten(part: Any, change: Callable[[Node, Node], Node]) -> Any:
    """A copy of a schema. `change` gets each node and its copy, from the inside out."""
    if type(part) in (list, tuple):
        return type(part)(rewritten(item, change) for item in part)
    if type(part) is not dict:
        return part
    is_node = isinstance(part.get("type"), str)
    copy = dict(part)
    for option, value in part.items():
        # What stands in a string of JSON is read as text, by other rules than Python data.
        if not (is_node and (option in NOT_VALIDATED or part["type"] == "json")):
            copy[option] = rewritten(value, change)
    return change(part, copy) if is_node else copy


def with_own_fields(record: Node, change: Callable[[Node], Node]) -> Node:
    """A class's node, with `change` applied to the part that lists its fields."""
    if lists_fields(record) or "schema" not in record:
        return change(record)
    return record | {"schema": with_own_fields(record["schema"], change)}


class _InPlaceOf(type):
    """A class that stands for another, and makes that one's instances."""

    real: Any
    validator: Callable[[], object]

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, cls.real)

    def __call__(cls, /, **fields: object) -> object:
        """Pydantic gives a dict to the `__init__` of a class that has its own."""
        instance = cls.real.__new__(cls.real)
        vars(instance)["__pydantic_validator__"] = cls.validator()
        instance.__init__(**fields)
        vars(instance).pop("__pydantic_validator__", None)
        return instance


def with_own_validator(record: Node, validator: Callable[[], object]) -> Node:
    """A class's node that is compiled as it stands. Pydantic would reuse the class's validator.

    `validator` gives the one that the class's `__init__` is to use.
    """
    cls = record["cls"]
    namespace = {"real": cls, "validator": validator, "__new__": lambda _: cls.__new__(cls)}
    return record | {"cls": _InPlaceOf(cls.__name__, (), namespace)}


def fields_node(record: Node) -> Node:
    """The part of a class's node that lists its fields. Validators may stand in between."""
    while "schema" in record and not lists_fields(record):
        record = record["schema"]
    return record


def lists_fields(node: Node) -> bool:
    # The `fields` of a dataclass's own node are only names.
    return "fields" in node and node["type"] != "dataclass"


def core_fields(record: Node) -> dict[str, Node]:
    """By name, the fields of a class's node."""
    fields = fields_node(record).get("fields", {})
    if isinstance(fields, dict):
        return dict(fields)
    return {field["name"]: field for field in fields}


def paths_of(record: Node) -> dict[str, list[Path]]:
    """By name, each place where Pydantic looks for a field, in the order that it looks."""
    config = record.get("config", {})
    by_name = config.get("validate_by_name") or config.get("populate_by_name")
    found: dict[str, list[Path]] = {}
    for name, field in core_fields(record).items():
        paths: list[Path] = [(name,)]
        if config.get("validate_by_alias", True) and "validation_alias" in field:
            paths = _alias_paths(field["validation_alias"])
        if by_name:
            paths.append((name,))
        found[name] = list(dict.fromkeys(paths))
    return found


def _alias_paths(alias: str | list[Any]) -> list[Path]:
    """An alias is a key, a path, or a list of paths."""
    if isinstance(alias, str):
        return [(alias,)]
    if isinstance(alias[0], list):
        return list(map(tuple, alias))
    return [tuple(alias)]


def is_open(record: Node) -> bool:
    """Whether the class, or the model that holds it, says what to do with an unknown key."""
    extra = record.get("config", {}).get("extra_fields_behavior")
    own = record.get("extra_behavior")
    return own == "allow" or (own != "forbid" and extra in ("allow", "ignore"))


def own_schema(node: Node) -> object:
    """Pydantic validates a nested model by the model's own schema."""
    return getattr(node.get("cls"), "__dict__", {}).get("__pydantic_core_schema__")
