"""The providers' rules, stated apart from the code that follows them."""

import re
import warnings

from toolwire._spec import PROVIDERS as PROVIDERS

STRUCTURE = {"type", "title", "description", "enum", "properties", "required", "items", "anyOf"}
LENGTHS = {
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minimum",
    "maximum",
    "pattern",
    "format",
}
REFERENCES = {"$ref", "$defs", "additionalProperties"}
KEYWORDS = {
    "openai-strict": STRUCTURE
    | LENGTHS
    | REFERENCES
    | {"exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
    "openai-compatible": STRUCTURE
    | LENGTHS
    | REFERENCES
    | {"default", "exclusiveMinimum", "exclusiveMaximum"},
    "anthropic-strict": STRUCTURE
    | {"additionalProperties", "default", "pattern", "format", "minItems"},
    "gemini": STRUCTURE
    | LENGTHS
    | {"nullable", "default", "example", "minProperties", "maxProperties"},
    "gemini-json-schema": STRUCTURE | LENGTHS | REFERENCES | {"prefixItems"},
}
SAME_RULES = {
    "openai-responses-strict": "openai-strict",
    "bedrock-strict": "anthropic-strict",
    "gemini-interactions": "gemini-json-schema",
}
NAMES = {"anthropic": r"[\w.-]{1,64}", "bedrock": r"[\w.-]{1,64}", "gemini": r"[A-Za-z_]\w{0,63}"}
NAMES["anthropic-strict"] = NAMES["anthropic"]


def subschemas(schema):
    if isinstance(schema, dict):
        yield schema
        named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
        listed = [
            each
            for keyword in ("anyOf", "oneOf", "allOf", "prefixItems")
            for each in schema.get(keyword, [])
        ]
        for child in [*named, *listed, schema.get("items"), schema.get("additionalProperties")]:
            yield from subschemas(child)


def compiles_in_python(pattern):
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(re.compile(pattern))
    except re.error:
        return False


def broken_rules(provider, root):
    if provider == "json-schema":
        return
    provider = SAME_RULES.get(provider, provider)
    if provider.startswith("openai") and "properties" not in root:
        yield "the root has no properties"
    if root.get("type") != "object" or (
        provider != "mcp" and {"anyOf", "oneOf", "allOf", "not"} & set(root)
    ):
        yield "the root is no plain object"
    if provider == "bedrock" and set(root) - {"type", "properties", "required"}:
        yield "the root is not bare"
    for schema in subschemas(root):
        types = schema.get("type", [])
        types = [types] if isinstance(types, str) else types
        names = set(schema.get("properties", ()))
        yield from (f"keyword {each}" for each in set(schema) - KEYWORDS.get(provider, set(schema)))
        yield from (
            f"name {each}"
            for each in names
            if not re.fullmatch(NAMES.get(provider, "(?s).*"), each, re.A)
        )
        if (
            "array" in types
            and "items" not in schema
            and (provider.startswith("openai") or provider == "gemini")
        ):
            yield "array without items"
        if provider in KEYWORDS and "$ref" in schema and len(schema) > 1:
            yield "$ref with siblings"
        strings = [each for each in schema.get("enum", ()) if isinstance(each, str)]
        if provider.startswith("openai"):
            patterns = [schema.get("pattern", ""), *schema.get("patternProperties", ())]
            yield from (f"pattern {each}" for each in patterns if not compiles_in_python(each))
            if provider.endswith("strict") and re.search('["\n\r]', "".join(strings)):
                yield "enum value with a quote or a line break"
        elif provider.endswith("strict") and "enum" in schema and len(types) > 1:
            yield "enum beside a list of types"
        if provider.endswith(("strict", "bedrock")) and re.search(
            r"\(\?<?[=!]", schema.get("pattern", "")
        ):
            yield "lookaround"
        if provider == "openai-compatible":
            if {"type", "anyOf"} <= set(schema) or "/" in "".join(strings):
                yield "type beside anyOf, or a slash in an enum"
            if not re.fullmatch(r"(?s)\^.*\$", schema.get("pattern", "^$")):
                yield "unanchored pattern"
        if provider == "mcp" and any(
            isinstance(each, bool) for each in schema.get("properties", {}).values()
        ):
            yield "boolean property"
        if provider.startswith("gemini") and "title" in schema:
            yield "title"
        if provider.startswith("gemini") and None in schema.get("enum", ()):
            yield "null in an enum"
        if provider == "gemini":
            if "" in strings or ("anyOf" in schema and len(schema) > 1):
                yield "empty enum value, or anyOf with siblings"
            if len(types) > 1 or not all(isinstance(each, str) for each in schema.get("enum", ())):
                yield "type list, or enum of other than strings"
            if "object" in types and not names and schema is not root:
                yield "empty object"
        if provider.endswith("strict"):
            if not types and not {"anyOf", "$ref"} & set(schema):
                yield "untyped"
            if "object" in types and schema.get("additionalProperties") is not False:
                yield "open object"
            if (
                "object" in types
                and provider.startswith("openai")
                and set(schema["required"]) != names
            ):
                yield "optional property"


def uses_declared_keys(schema, value):
    """For schemas without references or unions."""
    if isinstance(value, list):
        return all(uses_declared_keys(schema.get("items", {}), item) for item in value)
    if isinstance(value, dict) and "properties" in schema:
        declared = schema["properties"]
        return all(
            key in declared and uses_declared_keys(declared[key], item)
            for key, item in value.items()
        )
    return True


def as_json_schema(schema):
    """A document with Gemini's `nullable` spelled the standard way."""
    if isinstance(schema, list):
        return [as_json_schema(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    converted = {
        key: as_json_schema(each)
        for key, each in schema.items()
        if (key, each) != ("nullable", True)
    }
    return {"anyOf": [converted, {"type": "null"}]} if schema.get("nullable") is True else converted
