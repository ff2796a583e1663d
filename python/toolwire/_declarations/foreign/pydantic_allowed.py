"""The allow-list of core schemas whose values the core may build itself."""

import enum
import operator
from itertools import combinations
from typing import Any

import pydantic
from pydantic_core import SchemaValidator

from toolwire._declarations.foreign.direct import (
    are_plain_choices,
    is_harmless,
    is_known,
    is_plain_class,
    only_annotate,
)
from toolwire._declarations.foreign.pydantic_keys import paths_of

# Earlier versions give a UUID another `is_safe` than the core does.
KNOWN_VERSIONS = {(2, 13), (2, 14)}

# The options of these are checked by the JSON Schema, or else by Pydantic's validator for that one
# value.
SCALARS = {
    "any",
    "none",
    "bool",
    "int",
    "float",
    "str",
    "date",
    "time",
    "datetime",
    "timedelta",
    "uuid",
    "decimal",
}
COMMON_OPTIONS = {"type", "ref", "metadata", "serialization", "strict"}
_COLLECTION = {"items_schema", "min_length", "max_length", "fail_fast"}
_OPTIONS = {
    "literal": {"expected"},
    "enum": {"cls", "members", "sub_type", "missing"},
    "list": _COLLECTION,
    "set": _COLLECTION,
    "frozenset": _COLLECTION,
    "tuple": _COLLECTION | {"variadic_item_index"},
    "dict": {"keys_schema", "values_schema", "min_length", "max_length", "fail_fast"},
    "nullable": {"schema"},
    "union": {"choices"},
    "tagged-union": {"choices", "discriminator", "from_attributes"},
    "function-after": {"function", "schema"},
    "definition-ref": {"schema_ref"},
    "model": {
        "cls",
        "generic_origin",
        "schema",
        "custom_init",
        "root_model",
        "post_init",
        "config",
        "frozen",
    },
    "model-fields": {"fields", "model_name", "computed_fields"},
    "model-field": {
        "schema",
        "validation_alias",
        "serialization_alias",
        "serialization_exclude",
        "frozen",
    }
    | {"serialization_exclude_if"},
    "default": {
        "schema",
        "default",
        "default_factory",
        "default_factory_takes_data",
        "validate_default",
    },
}
STRING_SETTINGS = {
    "str_max_length",
    "str_min_length",
    "str_strip_whitespace",
    "str_to_lower",
    "str_to_upper",
}
# Settings that change only what is coerced, what an error says, or how a model is written.
_SETTINGS = STRING_SETTINGS | {
    "title",
    "strict",
    "extra_fields_behavior",
    "from_attributes",
    "revalidate_instances",
}
_SETTINGS |= {
    "validate_by_alias",
    "validate_by_name",
    "loc_by_alias",
    "allow_inf_nan",
    "coerce_numbers_to_str",
}
_SETTINGS |= {
    "regex_engine",
    "cache_strings",
    "hide_input_in_errors",
    "validation_error_cause",
    "serialize_by_alias",
}
# The members of a union that Pydantic never prefers to one that fits exactly, by the JSON that they
# take.
_JSON_KINDS = {
    "str": "string",
    "bool": "boolean",
    "int": "integer",
    "float": "number",
    "none": "null",
}
_JSON_KINDS |= {"list": "array", "dict": "object", "model": "object"}


def can_build(adapter: pydantic.TypeAdapter[Any]) -> bool:
    # A plugin wraps the validator, and expects to see every call.
    if (
        not is_known(pydantic.VERSION, KNOWN_VERSIONS)
        or type(adapter.validator) is not SchemaValidator
    ):
        return False
    core: Any = adapter.core_schema
    root, definitions = (
        (core["schema"], core["definitions"]) if core["type"] == "definitions" else (core, [])
    )
    check = _Check(root, {each["ref"]: each for each in definitions})
    if not all(map(check.allows, [root, *definitions])):
        return False
    # A type alias that several models share would follow the settings of just one.
    return not check.has_string_settings or all(
        each["type"] in ("model", "enum") for each in definitions
    )


def _is_pydantic_own(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).startswith("pydantic.")


def _is_own_string(choice: object) -> bool:
    return isinstance(choice, enum.Enum) and isinstance(choice, str) and choice == choice.value


def _has_own_json_schema(node: Any) -> bool:
    """If the user has changed the JSON Schema, it may take what Pydantic would not."""
    metadata = node.get("metadata", {})
    functions = metadata.get("pydantic_js_annotation_functions", ())
    return (
        all(map(_is_pydantic_own, metadata.get("pydantic_js_functions", ())))
        and (
            not functions
            or (
                node["type"] == "uuid"
                and all(each.__module__ == "pydantic.types" for each in functions)
            )
        )
        and all(
            only_annotate(metadata.get(key, {}))
            for key in ("pydantic_js_updates", "pydantic_js_extra")
        )
    )


class _Check:
    def __init__(self, root: Any, definitions: dict[str, Any]) -> None:
        self._root, self._definitions = root, definitions
        self.has_string_settings = False

    def allows(self, node: Any) -> bool:
        kind = node["type"]
        if not _has_own_json_schema(node):
            return False
        if kind in SCALARS:
            return True
        if kind not in _OPTIONS or not node.keys() <= COMMON_OPTIONS | _OPTIONS[kind]:
            return False
        match kind:
            case "literal":
                # Of an enum's members, JSON can give only those that equal their values, and those
                # are strings.
                values = [each.value if _is_own_string(each) else each for each in node["expected"]]
                return are_plain_choices(values) and len(set(values)) == len(values)
            case "enum":
                return {type(member.value) for member in node["members"]} in ({str}, {int})
            case "list" | "set" | "frozenset":
                return self.allows(node.get("items_schema", {"type": "any"}))
            case "tuple":
                items = node["items_schema"]
                # In the JSON Schema, a bound on the length would take the place of a fixed length.
                is_fixed = "variadic_item_index" not in node
                is_plain = (
                    node.keys().isdisjoint(("min_length", "max_length"))
                    if is_fixed
                    else len(items) == 1
                )
                return is_plain and all(map(self.allows, items))
            case "dict":
                keys = node.get("keys_schema", {"type": "any"})
                is_plain = keys["type"] in ("str", "any") and keys.keys() <= COMMON_OPTIONS
                return (
                    is_plain
                    and self.allows(keys)
                    and self.allows(node.get("values_schema", {"type": "any"}))
                )
            case "nullable":
                return self.allows(node["schema"])
            case "union":
                members = [each[0] if isinstance(each, tuple) else each for each in node["choices"]]
                pairs = combinations(map(self._resolved, members), 2)
                return all(map(self.allows, members)) and all(
                    self._are_apart(*pair) for pair in pairs
                )
            case "tagged-union":
                return not callable(node["discriminator"]) and all(
                    map(self.allows, node["choices"].values())
                )
            case "function-after":
                # What `use_enum_values` adds.
                is_getter = type(node["function"]["function"]) is operator.attrgetter
                return (
                    is_getter
                    and self._resolved(node["schema"])["type"] == "enum"
                    and self.allows(node["schema"])
                )
            case "model":
                return self._allows_model(node)
        return bool(kind == "definition-ref")

    def _resolved(self, node: Any) -> Any:
        return self._definitions[node["schema_ref"]] if node["type"] == "definition-ref" else node

    def _allows_model(self, node: Any) -> bool:
        cls, config, inner = node["cls"], node.get("config", {}), node["schema"]
        self.has_string_settings |= not STRING_SETTINGS.isdisjoint(config)
        settings = {name for name in config if not name.startswith("ser_json_")}
        if not settings <= _SETTINGS or not only_annotate(
            cls.model_config.get("json_schema_extra") or {}
        ):
            return False
        if node.get("custom_init") or cls.__new__ is not object.__new__ or not is_plain_class(cls):
            return False
        # The schema would say what the model writes, which need not be what it takes.
        if cls.model_config.get("json_schema_mode_override") == "serialization":
            return False
        if (
            inner["type"] != "model-fields"
            or not inner.keys() <= COMMON_OPTIONS | _OPTIONS["model-fields"]
        ):
            return False
        if "post_init" in node and cls.model_post_init.__qualname__ != "init_private_attributes":
            return False
        paths = paths_of(node).values()
        keys = [key for own in paths for key in {path[0] for path in own}]
        if len(set(keys)) < len(keys) or any(len(own[0]) > 1 for own in paths):
            return False
        fields = inner["fields"].values()
        factories = [field["schema"].get("default_factory") for field in fields]
        factories += [private.default_factory for private in cls.__private_attributes__.values()]
        may_build = node is self._root or all(
            is_harmless(each) for each in factories if each is not None
        )
        return may_build and all(map(self._allows_field, fields))

    def _allows_field(self, field: Any) -> bool:
        value = field["schema"]
        if not (
            _has_own_json_schema(field) and field.keys() <= COMMON_OPTIONS | _OPTIONS["model-field"]
        ):
            return False
        if value["type"] != "default":
            return self.allows(value)
        is_plain = not (value.get("validate_default") or value.get("default_factory_takes_data"))
        is_plain = is_plain and value.keys() <= COMMON_OPTIONS | _OPTIONS["default"]
        return is_plain and _has_own_json_schema(value) and self.allows(value["schema"])

    def _are_apart(self, first: Any, second: Any) -> bool:
        """Whether a value that fits one of the two is certain to be built as that one."""
        if first["type"] == second["type"] == "model":
            return self._excludes(first, second) and self._excludes(second, first)
        kinds = [_JSON_KINDS.get(each["type"]) for each in (first, second)]
        # The core takes the first member that fits, but Pydantic prefers `int` to `float` in any
        # order.
        return None not in kinds and kinds[0] != kinds[1] and kinds != ["number", "integer"]

    def _excludes(self, fitting: Any, other: Any) -> bool:
        """Whether the model `other` refuses each call that has only the keys of `fitting`, with
        fitting values.
        """
        given = {
            paths[0][0]: fitting["schema"]["fields"][name]
            for name, paths in paths_of(fitting).items()
        }
        for name, paths in paths_of(other).items():
            wanted = other["schema"]["fields"][name]["schema"]
            found = [given[path[0]]["schema"] for path in paths if path[0] in given]
            if wanted["type"] != "default" and not found:
                return True
            # Two tags differ, and a call has to give one of them.
            tags = [
                each["schema"] if each["type"] == "default" else each for each in (wanted, *found)
            ]
            is_given = any(each["type"] != "default" for each in (wanted, *found))
            if is_given and [tag["type"] for tag in tags] == ["literal", "literal"]:
                values = [*tags[0]["expected"], *tags[1]["expected"]]
                if all(isinstance(each, str) for each in values) and len(set(values)) == len(
                    values
                ):
                    return True
        return False
