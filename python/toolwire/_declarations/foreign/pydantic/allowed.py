"""What a Pydantic core schema may hold for the core to build its values.

Whatever is not listed here, such as an option of a later release, is left to Pydantic.
"""

import enum

from toolwire._declarations.foreign.direct import are_plain_choices, is_plain_class, only_annotate
from toolwire._records.core_schemas import Node, paths_of

COMMON_OPTIONS = {"type", "ref", "metadata", "serialization", "strict"}
# Each scalar, with the options that the core checks just as Pydantic does. For any other option,
# Pydantic's validator of that one value is called.
SCALARS = {
    "any": "",
    "none": "",
    "bool": "",
    "int": "ge gt le lt",
    "float": "ge gt le lt allow_inf_nan",
    "str": "min_length max_length",
    "date": "",
    "time": "microseconds_precision",
    "datetime": "microseconds_precision",
    "timedelta": "",
    "uuid": "",
    "decimal": "",
}
_OPTIONS = SCALARS | {
    "literal": "expected",
    "enum": "cls members sub_type missing",
    "list": "items_schema min_length max_length",
    "set": "items_schema min_length max_length",
    "frozenset": "items_schema min_length max_length",
    "tuple": "items_schema min_length max_length variadic_item_index",
    "dict": "keys_schema values_schema min_length max_length",
    "nullable": "schema",
    "union": "choices",
    "tagged-union": "choices discriminator from_attributes",
    "function-after": "function schema",
    "function-wrap": "function schema",
    "definition-ref": "schema_ref",
    "model": "cls generic_origin schema custom_init root_model post_init config frozen",
    "model-fields": "fields model_name computed_fields extras_schema extras_keys_schema",
    "model-field": "schema validation_alias frozen "
    "serialization_alias serialization_exclude serialization_exclude_if",
    "default": "schema default default_factory default_factory_takes_data validate_default",
}
_KNOWN_OPTIONS = {kind: COMMON_OPTIONS.union(names.split()) for kind, names in _OPTIONS.items()}

STRING_SETTINGS = {
    "str_max_length",
    "str_min_length",
    "str_strip_whitespace",
    "str_to_lower",
    "str_to_upper",
}
# The settings that change how a single value is read.
_VALUE_SETTINGS = STRING_SETTINGS | {
    "strict",
    "allow_inf_nan",
    "coerce_numbers_to_str",
    "regex_engine",
    "val_json_bytes",
    "val_temporal_unit",
    "url_preserve_empty_path",
}
_SETTINGS = _VALUE_SETTINGS | {
    "title",
    "extra_fields_behavior",
    "from_attributes",
    "revalidate_instances",
    "validate_default",
    "validate_by_alias",
    "validate_by_name",
    "loc_by_alias",
    "cache_strings",
    "hide_input_in_errors",
    "validation_error_cause",
    "serialize_by_alias",
    "polymorphic_serialization",
}
# The JSON that these take. In a union, Pydantic prefers none of them to a member that fits exactly.
_JSON_KINDS = {
    "str": "string",
    "bool": "boolean",
    "int": "integer",
    "float": "number",
    "none": "null",
    "list": "array",
    "dict": "object",
    "model": "object",
}


def has_known_options(node: Node) -> bool:
    return node.keys() <= _KNOWN_OPTIONS.get(node["type"], set())


def has_own_json_schema(node: Node) -> bool:
    """If the user has changed the JSON Schema, it may take what Pydantic would not."""
    metadata = node.get("metadata")
    if not metadata:
        return True
    wrappers = metadata.get("pydantic_js_annotation_functions", [])
    # That of `UUID4` and its like only names the format.
    if not all(node["type"] == "uuid" and each.__module__ == "pydantic.types" for each in wrappers):
        return False
    functions = metadata.get("pydantic_js_functions", ())
    return (
        all(str(getattr(each, "__module__", "")).startswith("pydantic.") for each in functions)
        and only_annotate(metadata.get("pydantic_js_updates", {}))
        and only_annotate(metadata.get("pydantic_js_extra", {}))
    )


def is_url(wrapper: Node) -> bool:
    module = getattr(wrapper["function"]["function"], "__module__", None)
    return module == "pydantic.networks" and wrapper["schema"]["type"] in ("url", "multi-host-url")


def reads_values_alike(config: Node, other: Node) -> bool:
    return all(config.get(name) == other.get(name) for name in _VALUE_SETTINGS)


def has_plain_values(literal: Node) -> bool:
    """Of an enum's members, JSON can give only the strings that equal their values."""
    values = []
    for value in literal["expected"]:
        if isinstance(value, enum.Enum) and isinstance(value, str) and value == value.value:
            value = value.value
        values.append(value)
    return are_plain_choices(values) and len(set(values)) == len(values)


def is_plain_model(model: Node) -> bool:
    """Whether an instance is no more than its fields, each read from a key of its own."""
    cls = model["cls"]
    settings = {name for name in model.get("config", {}) if not name.startswith("ser_json_")}
    paths = paths_of(model).values()
    keys = [key for own in paths for key in {path[0] for path in own}]
    return (
        model["schema"]["type"] == "model-fields"
        and has_known_options(model["schema"])
        and settings <= _SETTINGS
        and is_plain_class(cls)
        and cls.__new__ is object.__new__
        and not (model.get("custom_init") or model.get("root_model"))
        and only_annotate(cls.model_config.get("json_schema_extra") or {})
        # The schema would say what the model writes, which need not be what it takes.
        and cls.model_config.get("json_schema_mode_override") != "serialization"
        and len(set(keys)) == len(keys)
        and all(len(own[0]) == 1 for own in paths)
    )


def json_kind(node: Node) -> str | None:
    return "string" if _strings_of(node) else _JSON_KINDS.get(node["type"])


def excludes(fitting: Node, other: Node) -> bool:
    """Whether the model `other` refuses each call that has the declared form of `fitting`."""
    fields = fitting["schema"]["fields"]
    given = {paths[0][0]: fields[name]["schema"] for name, paths in paths_of(fitting).items()}
    for name, paths in paths_of(other).items():
        found = [given[path[0]] for path in paths if path[0] in given]
        both = [other["schema"]["fields"][name]["schema"], *found]
        if all(each["type"] == "default" for each in both):
            continue
        if not found:
            return True
        # Two tags differ, and a call has to give one of them.
        tags = [_strings_of(each) for each in both]
        if len(tags) == 2 and all(tags) and tags[0].isdisjoint(tags[1]):
            return True
    return False


def _strings_of(node: Node) -> set[str]:
    """The values of a literal that has only strings."""
    if node["type"] == "default":
        node = node["schema"]
    values = node.get("expected", ())
    return set(values) if all(isinstance(each, str) for each in values) else set()
