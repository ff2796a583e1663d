"""A document that spans several files."""

import json
import os

import pytest
import yaml

from tests.toolbox.support import STRING, body, document, http_tool, http_toolbox, parameter
from toolwire import SchemaError, Validator, rpc_module


def write(folder, files):
    for name, data in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(data) if name.endswith(".json") else yaml.safe_dump(data))


def to(reference):
    return {"$ref": reference}


def posting(reference):
    return document(method="post", requestBody=body(to(reference)))


def pet(**properties):
    return {"type": "object", "properties": {"kind": STRING, **properties}}


SPLIT = {
    "api/main.yaml": {
        "openapi": "3.0.3",
        "paths": to("paths/index.yaml"),
        "components": {
            "schemas": to("../shared models/index.yaml"),
            "securitySchemes": to("security.yaml"),
        },
    },
    "api/security.yaml": {"key": {"type": "apiKey", "in": "query", "name": "secret"}},
    "api/paths/index.yaml": {"/pets": {"post": to("pets/create.yaml")}},
    "api/paths/pets/create.yaml": {
        "operationId": "op",
        "summary": "Add a pet",
        "parameters": [to("#/x-dry"), parameter("secret", "query")],
        "requestBody": body(to("../../main.yaml#/components/schemas/Pet")),
        "responses": {"200": to("../../../shared%20models/ok.json")},
        "x-dry": parameter("dry", "query", {"type": "boolean"}),
    },
    "shared models/ok.json": {"content": {"application/hal+json": {}}},
    "shared models/index.yaml": {
        "Pet": {
            "oneOf": [to("cat.yaml"), to("./dog.yaml")],
            "discriminator": {
                "propertyName": "kind",
                "mapping": {"cat": "./cat.yaml", "dog": "dog.yaml#"},
            },
        }
    },
    "shared models/cat.yaml": pet(lives={"type": "integer"}, mother=to("#"), enemy=to("dog.yaml")),
    "shared models/dog.yaml": pet(enemy=to("../shared models/cat.yaml")),
}


async def test_each_reference_starts_from_its_own_file(tmp_path, server):
    write(tmp_path, SPLIT)
    tool = http_tool(tmp_path / "api/main.yaml", server.url, root=tmp_path)
    assert list(tool.parameters["$defs"]) == ["cat", "dog"]
    assert list(tool.parameters["properties"]["query"]["properties"]) == ["dry"]
    is_valid = Validator(tool.parameters).is_valid
    assert not is_valid(
        {"body": {"kind": "cat", "enemy": {"enemy": {"mother": {"lives": "nine"}}}}}
    )
    assert not is_valid({"body": {"kind": "fish"}})
    await tool.execute({"query": {"dry": True}, "body": {"kind": "cat", "mother": {"lives": 9}}})
    assert (server.requests[0].target, server.requests[0].headers["Accept"]) == (
        "/pets?dry=true",
        "application/hal+json",
    )


def test_without_a_root_the_reason_names_the_option(tmp_path):
    write(tmp_path, SPLIT | {"one.json": posting("shared models/dog.yaml")})
    for name in ("api/main.yaml", "one.json"):
        toolbox = http_toolbox(tmp_path / name)
        assert len(toolbox) == 0
        assert ["root=" in reason for reason in toolbox.skipped.values()] == [True]


def test_the_references_of_data_start_from_the_root(tmp_path, monkeypatch):
    write(tmp_path, {"inside/name.yaml": STRING | {"default": to("not a reference")}})
    monkeypatch.chdir(tmp_path)
    schema = http_tool(posting("name.yaml"), root="inside").parameters["properties"]["body"]
    assert schema == STRING | {"default": to("not a reference")}


@pytest.mark.skipif(os.name != "posix", reason="makes links and a pipe")
@pytest.mark.parametrize(
    ("reference", "reason"),
    [
        ("../root-private/schema.json", "outside the folder"),
        ("../root-private/missing.json", "outside the folder"),
        ("%2e%2e/root-private/schema.json", "outside the folder"),
        ("{outside}/schema.json", "outside the folder"),
        ("file-link.json", "outside the folder"),
        ("folder-link/schema.json", "outside the folder"),
        ("folder-link/../root-private/schema.json", "outside the folder"),
        ("onward.json", "outside the folder"),
        ("file://{outside}/schema.json", "never fetched"),
        ("{url}/schema.json", "never fetched"),
        ("a%00.json", "null byte"),
        ("missing.json", "not a file"),
        ("pipe.json", "not a file"),
        ("loop.json", "not a file"),
        ("broken.json", "broken.json is not valid JSON"),
        ("onward.json#/$ref/missing", "points to nothing in"),
        ("itself.json", "circular"),
        ("itself.json#/through", "points to nothing in"),
    ],
)
def test_only_readable_files_inside_the_root_are_reached(tmp_path, server, reference, reason):
    root, outside = tmp_path / "root", tmp_path / "root-private"
    write(outside, {"schema.json": STRING})
    write(
        root, {"onward.json": to("../root-private/schema.json"), "itself.json": to("itself.json")}
    )
    (root / "file-link.json").symlink_to(outside / "schema.json")
    (root / "folder-link").symlink_to(outside)
    (root / "loop.json").symlink_to(root / "loop.json")
    (root / "broken.json").write_text("{")
    os.mkfifo(root / "pipe.json")
    write(root, {"api.json": posting(reference.format(outside=outside, url=server.url))})
    assert reason in http_toolbox(root / "api.json", root=root).skipped["Api_op"]
    assert server.requests == []


def test_the_size_limit_covers_all_files_together(tmp_path):
    aliased = "a: &a " + "x" * 40_000 + "\nb: [" + "*a," * 1000 + "]\ntype: string"
    source = posting("first.yaml")
    source["paths"]["/second"] = posting("second.yaml")["paths"]["/things"]
    for name in ("first.yaml", "second.yaml"):
        (tmp_path / name).write_text(aliased)
    toolbox = http_toolbox(source, root=tmp_path)
    assert len(toolbox) == 1
    assert "size limit" in toolbox.skipped["Api_op_2"]


def test_a_root_that_is_no_folder_is_refused_at_once(tmp_path):
    with pytest.raises(ValueError, match="root must be a folder"):
        rpc_module(document(), root=tmp_path / "missing")


@pytest.mark.parametrize(
    "content",
    [
        b'{"openapi": "3.1.0", "paths": {"/a": {"get": {"operationId": "read"}}}}',
        b"openapi: 3.1.0\npaths: {/a: {get: {operationId: read}}}",
    ],
)
def test_a_document_may_be_given_as_its_bytes(content):
    assert list(rpc_module(content)) == ["read"]
    with pytest.raises(SchemaError, match="the document is not valid YAML"):
        rpc_module(content[:-1])
