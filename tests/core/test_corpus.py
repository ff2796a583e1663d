"""The public test data: the JSON Schema suite, parser documents, real calls and real tools."""

import json

import jsonschema_rs
import pytest

from tests.core.dialect_rules import PROVIDERS, broken_rules, uses_declared_keys
from tests.corpus import corpus_lines, corpus_path, real_tools
from toolwire import SchemaError, ValidationError, Validator, assert_dto, lenient_parse, tool_for

DRAFTS = {
    "draft4": "http://json-schema.org/draft-04/schema#",
    "draft6": "http://json-schema.org/draft-06/schema#",
    "draft7": "http://json-schema.org/draft-07/schema#",
    "draft2019-09": "https://json-schema.org/draft/2019-09/schema",
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
}


def accepts(read, value):
    try:
        read(value)
    except ValidationError:
        return False
    return True


@pytest.mark.parametrize("draft", DRAFTS)
def test_required_cases_of_the_json_schema_suite(draft):
    suite = corpus_path("json_schema_suite")
    remotes = suite / "remotes"
    resources = {
        f"http://localhost:1234/{path.relative_to(remotes).as_posix()}": json.loads(
            path.read_bytes()
        )
        for path in remotes.rglob("*.json")
    }
    wrong, count = [], 0
    for path in sorted((suite / "tests" / draft).glob("*.json")):
        for group in json.loads(path.read_bytes()):
            schema = group["schema"]
            if isinstance(schema, dict):
                schema = {"$schema": DRAFTS[draft], **schema}
            try:
                validator = Validator(schema, formats=False, resources=resources)
            except SchemaError as error:
                wrong.append((path.name, group["description"], str(error)))
                continue
            for case in group["tests"]:
                count += 1
                text = json.dumps(case["data"])
                verdicts = {
                    accepts(validator.validate, case["data"]),
                    accepts(validator.validate_json, text),
                    validator.is_valid(case["data"]),
                    *validator.check_many([text], threads=1),
                }
                if verdicts != {case["valid"]}:
                    wrong.append((path.name, group["description"], case["description"]))
    assert wrong == []
    assert count > 500


def test_documents_that_a_parser_must_accept():
    paths = sorted(corpus_path("json_accept").glob("*.json"))
    assert paths
    for path in paths:
        raw = path.read_bytes()
        for text in (raw, raw.decode()):
            result = lenient_parse(text)
            if path.name == "y_object_duplicated_key.json":
                # Either of the key's two values would be a guess.
                assert not result.success
            else:
                assert repr(result.data) == repr(json.loads(raw)), path.name


def test_labels_of_real_calls():
    for tool in corpus_lines("calls.jsonl"):
        validator = Validator(tool["schema"])
        for value in tool["valid"]:
            assert (
                validator.validate(value) == validator.validate_json(json.dumps(value)) == value
            ), tool["id"]
        for value in tool["invalid"]:
            assert not validator.is_valid(value), tool["id"]
            assert not accepts(validator.validate_json, json.dumps(value)), tool["id"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_real_tools_lose_nothing_in_any_dialect(provider):
    tools = real_tools()
    refused = []
    for tool in tools:
        try:
            spec = tool_for(tool["schema"], provider, "call", fallback="json-string")
        except SchemaError as error:
            refused.append((tool["id"], str(error)))
            continue
        sent = spec.parameters
        assert list(broken_rules(provider, sent)) == [], tool["id"]
        for value in tool.get("valid", []):
            if uses_declared_keys(tool["schema"], value):
                wire = spec.encode(value)
                assert provider == "gemini" or jsonschema_rs.is_valid(sent, wire), tool["id"]
                assert assert_dto(spec, wire) == assert_dto(spec, json.dumps(wire)) == value, tool[
                    "id"
                ]
    assert len(refused) <= len(tools) // 200, refused
