"""Reading a document, and the schemas that its operations get."""

import json
import subprocess
import sys

import pytest
import yaml

from tests.corpus import corpus_path
from tests.toolbox.support import STRING, body, document, http_tool, http_toolbox, parameter, ref
from toolwire import (
    SchemaError,
    ValidationError,
    Validator,
    assert_dto,
    create_llm_tools,
    pick,
    rpc_module,
    tool_for,
)

DOCUMENTS = [
    "adyen-transfers.yaml",
    "box.json",
    "discord.json",
    "netlify.yaml",
    "oai-petstore-expanded-v2.json",
    "oai-uspto.yaml",
]
METHODS = {"get", "put", "post", "delete", "patch", "head", "options"}


def body_tool(schema, version="3.0.3", method="post", **schemas):
    root = {"components": {"schemas": schemas}}
    return http_tool(document(method=method, version=version, root=root, requestBody=body(schema)))


def accepts(tool, value):
    return Validator(tool.parameters).is_valid({"body": value})


@pytest.mark.parametrize("name", DOCUMENTS)
def test_real_documents_become_tools(name):
    path = corpus_path("openapi") / name
    data = (
        json.loads(path.read_bytes())
        if name.endswith(".json")
        else yaml.load(path.read_bytes(), yaml.CSafeLoader)
    )
    operations = [
        node
        for item in data["paths"].values()
        for method, node in item.items()
        if method in METHODS
    ]

    module = rpc_module(path, base_url="http://127.0.0.1:9", include_undescribed=True)
    assert len(module) == len(operations)
    for provider in ("openai-strict", "anthropic", "gemini"):
        # Fifty at a time, to stay inside the providers' limits on one request.
        batches = [
            create_llm_tools({"Api": pick(module, [*module][at:][:50])})
            for at in range(0, len(module), 50)
        ]
        specs = [spec for batch in batches for spec in batch.specs(provider)]
        offered = sum(len(spec.get("functionDeclarations", [spec])) for spec in specs)
        reasons = [reason for batch in batches for reason in batch.skipped.values()]
        assert offered >= 0.99 * len(operations), reasons
        assert offered + len(reasons) == len(operations)


YAML = """\
openapi: 3.0.3
x-shared: &shared {in: query, required: true}
paths:
  /things:
    get:
      operationId: op
      summary: Größe
      description: |
        Two
        lines
      parameters:
        - <<: *shared
          name: value
          schema:
            enum: [NO, on, 2024-01-01, 1:30, 1_000, 010, 0o10, 0x10, 1e3, true, ~, "7", !!str 8]
      responses: {200: {description: Done}}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_yaml_1_2_and_json_as_people_save_them(tmp_path, encoding, newline):
    (tmp_path / "api.yml").write_text(YAML, encoding, newline=newline)
    tool = http_tool(tmp_path / "api.yml")
    assert tool.description == "Größe\nTwo\nlines\n"
    assert tool.parameters["properties"]["query"]["properties"]["value"] == {
        "enum": ["NO", "on", "2024-01-01", "1:30", "1_000", 10, 8, 16, 1000.0, True, None, "7", "8"]
    }
    assert tool.parameters["required"] == ["query"]

    text = json.dumps(document(summary="Größe"), indent=1, ensure_ascii=False)
    (tmp_path / "api.json").write_text(text, encoding, newline=newline)
    assert http_tool(str(tmp_path / "api.json")).description == "Größe"


def test_a_yaml_block_may_start_with_a_tab(tmp_path):
    (tmp_path / "api.yaml").write_text(YAML.replace("Two", "\tTwo"), "utf-8")
    assert http_tool(tmp_path / "api.yaml").description == "Größe\n\tTwo\nlines\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", b'{"openapi": ', r"a\.json is not valid JSON: .*line 1"),
        ("a.yaml", b"a: [1\nb: 2", r"a\.yaml is not valid YAML: .*line 2"),
        ("a.yaml", b"a: \xff", "not valid YAML"),
        ("a.yaml", b"a: &a [*a]", "inside its own anchor"),
        ("a.yaml", b"", "not an OpenAPI document"),
        ("a.json", b"[]", "not an OpenAPI document"),
        ("a.yaml", b"swagger: '1.2'", r"1\.2 is not supported"),
        ("a.yaml", b"openapi: 3.1.0\npaths: [1]", "paths must be an object"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SchemaError, match=message):
        rpc_module(tmp_path / name)


MERGE_BOMB = f"a: &a {{{','.join(f'k{n}: 1' for n in range(5000))}}}\nb: {{<<: [{'*a,' * 5000}]}}"


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with setrlimit")
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("merges.yaml", MERGE_BOMB, "with its aliases expanded"),
        ("flow.yaml", "[" * 100_000 + "]" * 100_000, "nest"),
        ("block.yaml", "- " * 100_000, "nested more than 128"),
        ("deep.json", "[" * 100_000 + "]" * 100_000, "nested more than 128"),
    ],
    ids=lambda value: value[:12],
)
def test_a_document_past_the_limits_is_refused_in_bounded_memory(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    code = (
        "import resource as r, sys, toolwire; r.setrlimit(r.RLIMIT_AS, (2**31,) * 2); "
        "toolwire.rpc_module(sys.argv[1])"
    )
    result = subprocess.run(
        [sys.executable, "-c", code, tmp_path / name], capture_output=True, text=True, timeout=60
    )
    assert "SchemaError" in result.stderr.splitlines()[-1]
    assert message in result.stderr.splitlines()[-1]


def test_deep_or_cyclic_data_is_refused():
    deep, cyclic = {}, {}
    for _ in range(100_000):
        deep = {"a": deep}
    cyclic["a"] = cyclic
    for data in (deep, cyclic):
        with pytest.raises(SchemaError, match="nested more than 128"):
            rpc_module({"openapi": "3.1.0", "x-data": data})


async def test_nothing_is_fetched_and_a_bad_operation_does_not_sink_the_others(server):
    bodies = {
        "outside": body({"$ref": f"{server.url}/schema.json"}),
        "dangling": body(ref("Missing")),
        "circular": body(ref("Loop")),
        "invalid": body({"dependentRequired": 5}),
        "xml": body({"type": "object"}, "application/xml"),
        "malformed": body({"properties": ["a"]}),
        "fine": body(STRING),
    }
    paths = {
        f"/{name}": {"post": {"summary": "Test", "requestBody": each}}
        for name, each in bodies.items()
    }
    paths["/elsewhere"] = {"$ref": "other.yaml#/paths/~1elsewhere"}
    source = {"openapi": "3.1.0", "paths": paths, "components": {"schemas": {"Loop": ref("Loop")}}}
    toolbox = http_toolbox(source, server.url)

    assert [tool.name for tool in toolbox] == ["Api_post_fine"]
    reasons = {
        "Api_post_outside": "outside the document",
        "Api_post_dangling": "points to nothing",
        "Api_post_circular": "circular",
        "Api_post_invalid": "dependentRequired",
        "Api_post_xml": "application/xml",
        "Api_post_malformed": "properties must be an object",
        "Api_elsewhere": "outside the document",
    }
    assert {
        name: reasons[name] in reason for name, reason in toolbox.skipped.items()
    } == dict.fromkeys(reasons, True)
    with pytest.raises(SchemaError, match="outside the document"):
        await rpc_module(source, server.url).post_outside(body={})
    with pytest.raises(SchemaError, match="never fetched"):
        rpc_module(f"{server.url}/openapi.json")
    assert server.requests == []


def test_an_operation_that_one_provider_refuses_is_left_out_of_its_list(caplog):
    source = document(method="post", requestBody=body({"allOf": [STRING, {"type": "integer"}]}))
    source["paths"]["/other"] = {"get": {"summary": "Test"}}
    toolbox = http_toolbox(source)
    assert [spec.name for spec in toolbox.specs("openai-strict")] == ["Api_get_other"]
    assert "openai-strict" in toolbox.skipped["Api_op"]
    assert "Api_op is left out" in caplog.text
    assert len(toolbox.specs("json-schema")) == 2


def test_a_lone_surrogate_in_a_summary_does_not_cost_the_tool():
    assert http_tool(document(summary="Cut \ud83d")).description == "Cut ?"


@pytest.mark.parametrize(
    ("summary", "description", "said"),
    [
        ("Send a note", "Send a note", "Send a note"),
        ("Send a Note", "Send a note. It is free.", "Send a note. It is free."),
        ("Send a note.", "Send a note\n\nIt is free.", "Send a note\n\nIt is free."),
        ("Send", "Send a note", "Send\nSend a note"),
        ("Version 1", "Version 1.5", "Version 1\nVersion 1.5"),
    ],
)
def test_a_summary_that_the_description_repeats_is_said_once(summary, description, said):
    assert http_tool(document(summary=summary, description=description)).description == said


def test_undescribed_operations_are_counted_or_included(caplog):
    paths = {
        "/addresses": {
            "summary": "Addresses",
            "description": "Postal ones.",
            "get": {"summary": " "},
        },
        "/keys/{id}": {
            "delete": {"operationId": "revoke"},
            "put": {"x-tool-disable": True},
            "get": {"summary": "Own"},
        },
    }
    source = {"openapi": "3.0.1", "paths": paths}
    assert [tool.description for tool in http_toolbox(source, include_undescribed=True)] == [
        "Addresses\nPostal ones.",
        "revoke: DELETE /keys/{id}",
        "Own",
    ]
    create_llm_tools({"Api": pick(rpc_module(source), ["get_keys_id"])})
    assert caplog.messages == []
    assert len(create_llm_tools({"A": rpc_module(source), "B": rpc_module(source)})) == 2
    (warning,) = caplog.messages
    assert "description: 4; include_undescribed=True" in warning


def test_an_unenforced_keyword_is_told_beside_the_description_of_its_owner():
    schema = {"type": "integer", "maximum": "100", "description": "A count"}
    limit, request_body = parameter("limit", "query", schema, description="How many"), body(schema)
    tool = http_tool(
        document(
            method="post", parameters=[limit], requestBody=request_body | {"description": "More"}
        )
    )
    query, in_body = tool.parameters["properties"].values()
    assert (
        query["properties"]["limit"]["description"] == "How many\nThe API also states: maximum 100"
    )
    assert in_body["description"] == "More\nThe API also states: maximum 100"


def test_missing_and_repeated_operation_ids():
    paths = {
        "/users/{id}": {"get": {}, "put": {"operationId": "save"}, "post": {"operationId": "save"}},
        "/other": {"get": {"operationId": "save_2"}, "summary": "Not an operation"},
    }
    assert list(rpc_module({"openapi": "3.0.0", "paths": paths})) == [
        "get_users_id",
        "save",
        "save_3",
        "save_2",
    ]


async def test_the_x_tool_attributes(server):
    attributes = {
        "x-tool-description": "Mine",
        "x-tool-successMessage": "Done.",
        "x-tool-includeResponse": False,
    }
    source = document(**attributes, **{"x-tool-errorMessage": "Failed."})
    source["paths"]["/off"] = {"get": {"summary": "Off", "x-tool-disable": True}, "put": {}}
    toolbox = create_llm_tools({"Api": rpc_module(source, server.url)}, result_formatter="mcp")
    (tool,) = toolbox.tools
    assert (tool.description, toolbox.skipped) == ("Mine", {})
    assert (await tool.execute({}))["content"] == [{"type": "text", "text": "Done."}]
    assert (await tool.execute({"unknown": 1}))["content"][0]["text"] == "Failed."


def test_parameters_are_grouped_and_an_operation_overrides_its_path():
    limit = {"$ref": "#/components/parameters/limit"}
    root = {
        "components": {
            "parameters": {
                "limit": parameter("limit", "query", {"type": "integer"}, description="Max")
            }
        }
    }
    source = document(
        "/a/{id}/{undeclared}", root=root, parameters=[limit, parameter("X-Trace", "header")]
    )
    shared = [
        parameter("id", "path", {"type": "integer"}),
        parameter("limit", "query"),
        parameter("sid", "cookie"),
    ]
    source["paths"]["/a/{id}/{undeclared}"]["parameters"] = shared

    def closed(properties, **extra):
        return {"type": "object", "properties": properties, "additionalProperties": False, **extra}

    groups = {
        "params": closed(
            {"id": {"type": "integer"}, "undeclared": STRING}, required=["id", "undeclared"]
        ),
        "query": closed({"limit": {"type": "integer", "description": "Max"}}),
        "headers": closed({"X-Trace": STRING}),
    }
    assert http_tool(source).parameters == closed(groups, required=["params"])


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"type": "string", "nullable": True}, [None, "a"], [1]),
        ({"type": "string", "enum": ["a"], "x-nullable": True}, [None, "a"], ["b"]),
        ({"allOf": [ref("Name")], "nullable": True}, [None, "a"], [1]),
        (ref("Name") | {"nullable": True}, [None, "a"], [1]),
        (ref("Name") | {"maxLength": 1}, ["ignored in 3.0"], [None]),
        (
            {"type": "number", "minimum": 1, "exclusiveMinimum": True, "exclusiveMaximum": False},
            [1.5],
            [1],
        ),
        ({"oneOf": [ref("Name"), STRING], "discriminator": {"propertyName": "kind"}}, ["a"], [1]),
        (
            {"properties": {"nullable": STRING | {"required": True}}},
            [{}, {"nullable": "a"}],
            [{"nullable": 1}],
        ),
    ],
)
def test_openapi_3_0_schemas(schema, valid, invalid):
    tool = body_tool(schema, Name=STRING)
    assert [value for value in valid + invalid if accepts(tool, value)] == valid


@pytest.mark.parametrize(
    ("schema", "valid", "invalid", "said"),
    [
        (STRING | {"pattern": "*"}, "a", 1, "pattern *"),
        (STRING | {"pattern": "/^[a-z]+$/i"}, "a", 1, "pattern /^[a-z]+$/i"),
        (
            STRING | {"pattern": "^[[:alpha:]]+$", "maxLength": 1},
            "a",
            "ab",
            "pattern ^[[:alpha:]]+$",
        ),
        (STRING | {"enum": [1, 2]}, "1", 1, "enum [1,2]"),
        (STRING | {"enum": []}, "a", 1, "enum []"),
        ({"type": "array", "items": STRING, "enum": ["a"]}, ["a"], "a", 'enum ["a"]'),
        ({"type": "integer", "minimum": "1", "multipleOf": 0}, 1, "1", "minimum 1; multipleOf 0"),
        ({"type": "date", "maxLength": 1}, "a", "ab", "type date"),
    ],
)
def test_a_keyword_that_cannot_be_enforced_is_told_to_the_model_and_the_others_hold(
    schema, valid, invalid, said
):
    tool = body_tool(schema | {"description": "A value"})
    assert (accepts(tool, valid), accepts(tool, invalid)) == (True, False)
    assert (
        tool.parameters["properties"]["body"]["description"]
        == f"A value\nThe API also states: {said}"
    )


def record(**properties):
    return {"type": "object", "properties": properties}


PETS = {
    "Pet": record(kind=STRING)
    | {
        "required": ["kind"],
        "oneOf": [ref("Cat"), ref("Dog"), ref("Fish")],
        "discriminator": {
            "propertyName": "kind",
            "mapping": {"cat": ref("Cat")["$ref"], "dog": "Dog", "fish": "Fish"},
        },
    },
    "Mammal": {"allOf": [ref("Pet"), record(friend=ref("Pet"))]},
    "Cat": {"allOf": [ref("Mammal"), record(lives={"type": "integer"})]},
    "Dog": {"allOf": [ref("Mammal"), record(bark=STRING)]},
    "Fish": {"allOf": [ref("Pet")]},
}


@pytest.mark.parametrize("provider", ["json-schema", "openai-strict", "anthropic", "gemini"])
@pytest.mark.parametrize(
    "schema", [ref("Pet"), ref("Cat"), {"allOf": [ref("Pet")], "description": "Wrapped"}]
)
def test_a_base_may_list_the_schemas_that_extend_it(schema, provider):
    tool = body_tool(schema, **PETS)
    spec = tool_for(tool.parameters, provider, "pet", fallback="json-string")
    call = {"body": {"kind": "cat", "lives": 9, "friend": {"kind": "fish"}}}
    assert assert_dto(spec, spec.encode(call)) == call
    assert not accepts(tool, {"kind": "cat", "lives": "nine"})
    assert not accepts(tool, {"kind": "cat", "friend": {"kind": "bird"}})
    assert not accepts(tool, {"lives": 9})


def test_a_closed_schema_may_be_extended_and_stays_closed():
    closed = {"additionalProperties": False}
    tool = body_tool(
        record(base=ref("Base"), derived=ref("Derived")),
        Base=record(a=STRING) | closed | {"required": ["a"]},
        Derived=record(b=STRING) | closed | {"allOf": [ref("Base")]},
    )
    assert accepts(tool, {"base": {"a": ""}, "derived": {"a": "", "b": ""}})
    assert not accepts(tool, {"derived": {"a": "", "c": ""}})
    assert not accepts(tool, {"base": {"a": "", "b": ""}})


def test_keywords_beside_a_reference_apply_in_3_1():
    tool = body_tool(ref("Name") | {"maxLength": 1}, "3.1.0", Name=STRING)
    assert (accepts(tool, "a"), accepts(tool, "ab")) == (True, False)


def test_read_only_fields_are_left_out_through_references_and_all_of():
    tool = body_tool(
        {
            "type": "array",
            "items": {"allOf": [ref("Base"), ref("Rules"), {"required": ["created", "name"]}]},
        },
        Id=STRING | {"readOnly": True},
        Base={
            "properties": {
                "serial": ref("Id"),
                "created": STRING | {"readOnly": True},
                "name": STRING,
            }
        },
        Rules={"required": ["serial"]},
    )
    assert (accepts(tool, [{"name": "a"}]), accepts(tool, [{}])) == (True, False)
    assert "serial" not in json.dumps(tool.parameters)
    assert "created" not in json.dumps(tool.parameters)


def test_definitions_that_multiply_or_chain_without_end_are_refused():
    def level(number):
        below = ref(f"S{number + 1}")
        return {"anyOf": [below, below | {"properties": {f"p{number}": {"readOnly": True}}}]}

    multiplying = {f"S{n}": level(n) for n in range(40)} | {
        "S40": {"required": [f"p{n}" for n in range(40)]}
    }
    chained = {f"S{n}": {"allOf": [ref(f"S{n + 1}")]} for n in range(5000)} | {"S5000": STRING}
    for schemas, reason in [(multiplying, "too many sets"), (chained, "more than 128")]:
        source = document(
            method="post", root={"components": {"schemas": schemas}}, requestBody=body(ref("S0"))
        )
        assert reason in http_toolbox(source).skipped["Api_op"]


async def test_circular_references_are_kept_and_only_what_is_reached():
    node = {
        "type": "object",
        "properties": {"name": STRING, "children": {"type": "array", "items": ref("Node")}},
    }
    tool = body_tool(ref("Node"), Node=node, Unused=STRING)
    assert list(tool.parameters["$defs"]) == ["Node"]
    with pytest.raises(ValidationError) as caught:
        await tool.execute({"body": {"children": [{"children": [{"name": 1}]}]}})
    assert caught.value.issues[0].path == ("body", "children", 0, "children", 0, "name")
