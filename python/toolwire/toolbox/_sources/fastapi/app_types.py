"""Whether the Pydantic types of a route accept a value. Imports the `fastapi` extra.

The app validates the request again, so none of the user's own code runs here: what it would decide
is left to the app.
"""

from functools import cached_property
from typing import Annotated, Any

import pydantic
from pydantic_core import SchemaValidator, core_schema

from toolwire._records import fields_of
from toolwire._results.marks import Marks
from toolwire._results.places import without_marked

Path = tuple[str | int, ...]

_DATA_KEYS = frozenset({"default", "expected", "members", "metadata", "serialization", "config"})
_USER_HOOKS = frozenset({"post_init", "custom_init", "missing", "slots"})


class AppType:
    """The type of one parameter, or of a body."""

    def __init__(self, field: Any, marks: Marks | None = None) -> None:
        """`field` is FastAPI's. `marks` are given if it holds fields that a call must not set."""
        self._field = field
        self._marks = marks

    def faults(self, value: Any) -> list[Path]:
        """Where `value` does not fit."""
        if self._marks is not None and without_marked(value, self._marks) is not value:
            return [()]
        try:
            self._validator.validate_python(value)
        except pydantic.ValidationError as error:
            return [each["loc"] for each in error.errors()]
        return []

    @cached_property
    def _validator(self) -> SchemaValidator:
        info, config = self._field.field_info, getattr(self._field, "config", None)
        rules = [*info.metadata, pydantic.Field(discriminator=info.discriminator)]
        annotation: Any = Annotated[(info.annotation, *rules)]
        adapter = pydantic.TypeAdapter(annotation, config=config)
        return SchemaValidator(self._without_user_code(adapter.core_schema))

    def _without_user_code(self, node: Any) -> Any:
        if isinstance(node, list | tuple):
            return type(node)(map(self._without_user_code, node))
        if not isinstance(node, dict):
            return node
        if not isinstance(
            kind := node.get("type"), str
        ):  # Fields by name, or the members of a union by tag.
            return {key: self._without_user_code(each) for key, each in node.items()}
        if kind == "chain":  # What follows the user's code would see another value.
            last = next(
                (at for at, step in enumerate(node["steps"]) if _has_user_code(step)),
                len(node["steps"]),
            )
            node = node | {"steps": node["steps"][: last + 1]}
        copy = {
            key: each if key in _DATA_KEYS else self._without_user_code(each)
            for key, each in node.items()
        }
        reference = {"ref": node["ref"]} if "ref" in node else {}
        if kind == "function-after" and _has_user_code(
            node
        ):  # Also a bound that is checked after the user's code.
            return core_schema.chain_schema([copy["schema"]]) | reference
        if _is_user_function(node):
            # A function that runs first may turn anything into what the type needs, hidden fields
            # included.
            if self._marks is not None and "schema" in copy:
                return core_schema.chain_schema([copy["schema"]]) | reference
            return core_schema.any_schema() | reference
        if kind == "tagged-union" and callable(node["discriminator"]):
            return core_schema.union_schema(list(copy["choices"].values())) | reference
        if kind == "default":
            return (
                core_schema.with_default_schema(
                    copy["schema"], default=None, validate_default=False
                )
                | reference
            )
        if kind == "enum" and node.get("missing") is not None:
            return core_schema.any_schema() | reference
        if kind in ("model", "dataclass", "typed-dict") and "cls" in node:
            # A model's own validator or `__init__` may run before its fields are read.
            if _innermost(copy)["type"] == "any" or (
                node.get("custom_init") and self._marks is None
            ):
                return core_schema.any_schema() | reference
            _close_if_hiding(copy)
            copy["cls"] = type(node["cls"].__name__, (), {})
        return {key: each for key, each in copy.items() if key not in _USER_HOOKS}


def _close_if_hiding(record: dict[str, Any]) -> None:
    """Makes the hidden fields of a class unknown keys, and unknown keys an error."""
    if not (hidden := {field.name for field in fields_of(record["cls"]) or () if field.hidden}):
        return
    inner = _innermost(record)
    inner["extra_behavior"] = "forbid"
    inner.pop("extras_schema", None)
    if isinstance(fields := inner["fields"], dict):
        inner["fields"] = {name: each for name, each in fields.items() if name not in hidden}
    else:
        inner["fields"] = [each for each in fields if each["name"] not in hidden]


def _innermost(node: dict[str, Any]) -> dict[str, Any]:
    """The node that reads the fields of a class."""
    while node["type"] == "chain" or "schema" in node:
        node = node["steps"][0] if node["type"] == "chain" else node["schema"]
    return node


def _has_user_code(node: dict[str, Any]) -> bool:
    """Whether a function of the user's may have replaced the value that `node` gives."""
    inner = node.get("steps") or ([node["schema"]] if "schema" in node else [])
    return _is_user_function(node) or any(map(_has_user_code, inner))


def _is_user_function(node: dict[str, Any]) -> bool:
    if not node["type"].startswith("function-"):
        return False
    function = node["function"]["function"]
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    return module.partition(".")[0] not in ("pydantic", "pydantic_core")
