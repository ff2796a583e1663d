"""Each row of the rewrite table, the refusals, and the `ToolSpec` itself."""

import copy
import json
import pickle

import jsonschema_rs
import pytest

from tests.core.dialect_rules import PROVIDERS, as_json_schema, broken_rules
from tests.core.helpers import INTEGER, NULL, NUMBER, STRING, error_of, issues_of, record
from toolwire import (
    SchemaError,
    ToolSpecRefusalError,
    assert_dto,
    output_for,
    tool_for,
    tool_from_schema,
)

NULLABLE = {"type": ["string", "null"]}
MAP = {"type": "object", "additionalProperties": INTEGER}
NODE = {"$ref": "#/$defs/node"}
TREE = NODE | {"$defs": {"node": record(name=STRING, children={"type": "array", "items": NODE})}}


def spec_for(schema, provider="openai-strict", **options):
    spec = tool_for(schema, provider, "call", **options)
    assert list(broken_rules(provider, spec.parameters)) == []
    return spec


def tuple_of(*positions):
    return {
        "type": "array",
        "prefixItems": list(positions),
        "minItems": len(positions),
        "maxItems": len(positions),
    }


def only(schema, *, optional=False):
    return record(a=schema, optional=["a"] if optional else [])


@pytest.mark.parametrize(
    ("provider", "schema", "declared", "wire"),
    [
        ("openai-strict", only({"enum": ["x"]}, optional=True), {}, {"a": None}),
        ("openai-strict", only(NULLABLE | {"default": None}, optional=True), {}, {"a": None}),
        (
            "openai-strict",
            only(NULLABLE | {"default": None}, optional=True),
            {"a": "x"},
            {"a": "x"},
        ),
        ("openai-strict", only(NULLABLE, optional=True), {}, {"a": None}),
        ("openai-strict", only(NULLABLE, optional=True), {"a": None}, {"a": {"value": None}}),
        (
            "openai-strict",
            only(NULLABLE | {"default": "d"}, optional=True),
            {"a": "x"},
            {"a": {"value": "x"}},
        ),
        ("openai-strict", {}, {}, {}),
        ("gemini", only(NULLABLE), {"a": None}, {"a": None}),
        ("anthropic-strict", only(MAP), {"a": {"k": 1}}, {"a": [{"key": "k", "value": 1}]}),
        (
            "gemini",
            only(tuple_of(STRING, INTEGER)),
            {"a": ["x", 1]},
            {"a": {"item_0": "x", "item_1": 1}},
        ),
        ("gemini", only(tuple_of(NUMBER, NUMBER)), {"a": [1, 2.5]}, {"a": [1, 2.5]}),
        ("gemini", only({"type": "integer", "enum": [9600, 19200]}), {"a": 9600}, {"a": "9600"}),
        ("gemini", only({"const": True}), {"a": True}, {"a": "true"}),
        ("gemini", only({"enum": [1, "1"]}), {"a": "1"}, {"a": '"1"'}),
        (
            "openai-strict",
            only({"allOf": [record(x=STRING), record(y=NULL)]}),
            *[{"a": {"x": "", "y": None}}] * 2,
        ),
        ("anthropic", {"type": "array", "items": STRING}, ["x"], {"value": ["x"]}),
        (
            "openai",
            {"anyOf": [record(x=STRING), record(y=STRING)]},
            {"y": ""},
            {"value": {"y": ""}},
        ),
        (
            "gemini",
            record(**{"a-b": STRING, "a_b": NULL}),
            {"a-b": "", "a_b": None},
            {"a_b_2": "", "a_b": None},
        ),
        ("openai-strict", only({}), {"a": [1, {"b": None}]}, {"a": '[1,{"b":null}]'}),
        ("gemini", only({"type": "object"}), {"a": {"b": 1}}, {"a": '{"b":1}'}),
        (
            "openai-strict",
            only({"anyOf": [STRING, {"type": "object"}]}),
            {"a": "{}"},
            {"a": {"option_1": "{}"}},
        ),
        (
            "openai-strict",
            only({"anyOf": [MAP, {"type": "array", "items": NULL}]}),
            {"a": []},
            {"a": {"option_2": []}},
        ),
    ],
)
def test_rewrites_are_undone(provider, schema, declared, wire):
    spec = spec_for(schema, provider, fallback="json-string")
    assert spec.encode(declared) == wire
    assert jsonschema_rs.is_valid(as_json_schema(spec.parameters), wire)
    assert assert_dto(spec, wire) == assert_dto(spec, json.dumps(wire)) == declared


def test_a_spec_reads_its_wire_form_only_but_an_optional_key_may_be_left_out():
    spec = spec_for(record(counts=MAP, note=NULLABLE, optional=["note"]))
    assert assert_dto(spec, {"counts": []}) == {"counts": {}}
    assert issues_of(spec, {"counts": {"k": 1}, "note": "x"}) == [
        (("counts",), "type"),
        (("note",), "type"),
    ]
    assert issues_of(spec, {"counts": [{"key": "k", "value": 1}] * 2}) == [
        (("counts", 1, "key"), "repeated_key")
    ]


def test_notes_have_paths_and_point_to_the_way_out():
    schema = record(
        rows={"type": "array", "items": only(NULLABLE | {"default": None}, optional=True)}
    )
    assert [note.path for note in spec_for(schema).notes if "UpdateDTO" in note.message] == [
        ("rows", "*", "a")
    ]
    assert spec_for(schema, "mcp").notes == []


@pytest.mark.parametrize(
    ("provider", "schema", "said", "good", "bad"),
    [
        ("anthropic-strict", {"type": "integer", "maximum": 14}, "at most 14", 14, 15),
        ("openai-strict", {"type": "string", "pattern": "^(?!x)"}, "^(?!x)", "y", "x"),
        ("gemini", {"type": "string", "format": "ipv4"}, "ipv4", "127.0.0.1", "x"),
        ("gemini", {"type": "integer", "maximum": 2**63 - 1}, str(2**63 - 1), 2**63 - 1, 2**63),
        ("openai-strict", {"type": "string", "not": {"const": "root"}}, "root", "x", "root"),
        (
            "openai-strict",
            {"type": "integer", "if": {"minimum": 5}, "then": {"const": 7}},
            "7",
            7,
            6,
        ),
        ("openai-strict", {"oneOf": [INTEGER, NUMBER]}, "exactly one", 1.5, 1),
        (
            "openai-strict",
            {"type": "array", "items": STRING, "uniqueItems": True},
            "Expected",
            ["x"],
            ["x", "x"],
        ),
        ("openai-strict", {"enum": [f"c{n}" for n in range(1001)]}, "c1000", "c7", "d"),
    ],
)
def test_a_rule_that_the_dialect_lacks_is_said_and_enforced(provider, schema, said, good, bad):
    spec = spec_for(only(schema), provider)
    assert said in spec.parameters["properties"]["a"]["description"]
    assert assert_dto(spec, {"a": good}) == {"a": good}
    assert error_of(spec, {"a": bad}).issues[0].path == ("a",)


def nested(levels):
    return STRING if levels == 0 else only(nested(levels - 1))


@pytest.mark.parametrize(
    ("provider", "schema", "path", "reason"),
    [
        ("openai-strict", record(rows={"type": "array", "items": {}}), ("rows", "*"), "no type"),
        ("gemini", only({"type": "object"}), ("a",), "no properties"),
        ("anthropic-strict", TREE, ("children", "*"), "recursive"),
        ("openai-strict", nested(12), ("a",) * 10, "10 levels"),
    ],
)
def test_refusals_name_the_path_and_a_way_out(provider, schema, path, reason):
    with pytest.raises(ToolSpecRefusalError, match=reason) as caught:
        tool_for(schema, provider, "call")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.provider, error.path) == (provider, path)
    assert "json-string" in error.suggestion
    assert spec_for(schema, provider, fallback="json-string").notes


@pytest.mark.parametrize("provider", PROVIDERS)
def test_recursion_survives_every_dialect(provider):
    spec = spec_for(TREE, provider, fallback="json-string")
    tree = {"name": "a", "children": [{"name": "b", "children": [{"name": "c", "children": []}]}]}
    assert assert_dto(spec, json.dumps(spec.encode(tree))) == tree


@pytest.mark.parametrize("provider", PROVIDERS)
def test_properties_keep_their_order_and_may_be_named_like_keywords(provider):
    names = ["title", "type", "default", "properties", "description", "required", "a"]
    spec = spec_for(
        record(**{name: STRING | {"title": name} for name in names}, optional=["type"]), provider
    )
    assert list(spec.parameters["properties"]) == names


@pytest.mark.parametrize(
    ("provider", "name"), [("openai", "a.b"), ("openai", "a" * 65), ("gemini", "1a"), ("mcp", "")]
)
def test_a_name_that_the_provider_rejects_is_refused(provider, name):
    with pytest.raises(ToolSpecRefusalError, match="name"):
        tool_for(TREE, provider, name, fallback="json-string")


def test_bad_arguments_of_tool_for():
    with pytest.raises(SchemaError, match="openai-strict"):
        tool_for(TREE, "opnai", "call")
    with pytest.raises(SchemaError, match="no name"):
        tool_for(TREE, "openai")
    with pytest.raises(ToolSpecRefusalError, match="structured output"):
        output_for(TREE, "mcp")


def test_a_tool_without_arguments():
    spec = tool_for({"type": "object", "properties": {}}, "gemini", "ping")
    assert spec == {"name": "ping"}
    assert (spec.parameters["type"], assert_dto(spec, "")) == ("object", {})


def test_tool_from_schema_rewrites_nothing():
    schema = {"oneOf": [MAP, tuple_of(STRING)]}
    assert tool_from_schema("t", schema, description="d") == {
        "name": "t",
        "description": "d",
        "parameters": schema,
    }


def test_a_spec_is_read_only_at_every_depth_and_its_copies_are_plain():
    spec = spec_for(TREE)
    required = spec["function"]["parameters"]["required"]
    for change in (
        spec.clear,
        lambda: spec["function"].update(a=1),
        lambda: required.append("x"),
        required.sort,
    ):
        with pytest.raises(TypeError, match="read-only"):
            change()
    for plain in (copy.copy(spec), copy.deepcopy(spec), json.loads(json.dumps(spec))):
        assert plain == spec
        assert (type(plain), type(plain["function"]["parameters"]["required"])) == (dict, list)


def test_a_pickled_spec_keeps_its_validator():
    spec = spec_for(only(MAP), description="d")
    restored = pickle.loads(pickle.dumps(spec))
    assert (restored, restored.name, restored.provider) == (spec, "call", "openai-strict")
    for contract in (restored, pickle.loads(pickle.dumps(spec.validator))):
        assert assert_dto(contract, '{"a": [{"key": "k", "value": 1}]}') == {"a": {"k": 1}}


def test_pickles_of_the_first_release_open():
    spec, validator = pickle.loads(
        b"(ctoolwire._spec\n_restore_spec\n((dVproperties\n(dVa\n(dVtype\nVstring\nsssVtype\nVobj"
        b"ect\ns(dVprovider\nVopenai-strict\nsVname\nVcall\nsVdescription\nNsVfallback\nVrefuse\ns"
        b"Voutput\nI00\nstRctoolwire._validator\n_restore_validator\n((dVtype\nVstring\nsVformat"
        b"\nVemail\ns(dVformats\nI00\nsVresources\nNstRt."
    )
    assert assert_dto(spec, '{"a": null}') == {}
    assert (validator.is_valid("no address"), validator.is_valid(1)) == (True, False)


def test_a_root_that_can_hold_no_bounds_says_them_in_the_description():
    spec = spec_for(
        record(a=INTEGER, b=INTEGER, optional=["a", "b"]) | {"minProperties": 1}, "bedrock"
    )
    assert "at least 1" in spec["toolSpec"]["description"]
    assert [note for note in spec.notes if "minProperties" in note.message]
    assert issues_of(spec, {}) == [((), "too_short")]


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    "condition",
    [{"dependentSchemas": {"a": NODE}}, {"if": {"required": ["a"]}, "then": NODE}],
    ids=min,
)
def test_recursion_through_a_condition(provider, condition):
    node = record(
        size=INTEGER, next=record(a=INTEGER, optional=["a"]) | condition, optional=["next"]
    )
    spec = spec_for(NODE | {"$defs": {"node": node}}, provider, fallback="json-string")
    value = {"size": 1, "next": {"a": 1, "size": 2, "next": {"a": 1, "size": 3}}}
    assert assert_dto(spec, spec.encode(value)) == value
    assert issues_of(NODE | {"$defs": {"node": node}}, {"size": 1, "next": {"a": 1}}) == [
        (("next",), "rule")
    ]
