"""Operations share their definitions, and a tool is compiled late without changing
what is skipped.
"""

import json
import pickle
import random
import tracemalloc
from typing import get_args

import pytest

from tests.corpus import corpus_path
from tests.toolbox.support import STRING, body, http_toolbox, linked_document, ref
from toolwire import (
    Provider,
    SchemaError,
    ToolSpec,
    ValidationError,
    Validator,
    assert_dto,
    lenient_parse,
    tool_for,
    tools_for,
)


def test_memory_follows_the_size_of_the_document():
    def peak(operations):
        source = linked_document(operations)
        tracemalloc.start()
        try:
            assert len(http_toolbox(source)) == operations
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(400) < 6 * peak(100)


def test_nothing_is_compiled_for_a_tool_before_it_is_needed():
    toolbox = http_toolbox(linked_document(50))
    with pytest.raises(ValidationError, match=r"link0\.link1\.field0"):
        toolbox["Api_save7"].execute_sync(
            {"params": {"id": "1"}, "body": {"link0": {"link1": {"field0": 1}}}}
        )
    assert len(toolbox["Api_save7"].parameters["$defs"]) == 50
    assert [tool.name for tool in toolbox if "declaration" in vars(tool._handler)] == ["Api_save7"]


@pytest.mark.parametrize("provider", ["mcp", "anthropic", "json-schema"])
def test_specs_that_need_no_rewriting_hold_one_copy_of_each_definition(provider):
    def peak(operations):
        toolbox = http_toolbox(linked_document(operations))
        tracemalloc.start()
        try:
            assert len(toolbox.specs(provider)) == operations
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(120) < 8 * peak(30)


def assert_specs_equal_those_compiled_whole(tools, provider):
    for tool in tools:
        spec = tool.spec(provider)
        whole = tool_for(
            tool.parameters,
            provider,
            tool.name,
            description=tool.description,
            fallback="json-string",
        )
        assert isinstance(spec, ToolSpec)
        assert json.dumps(spec) == json.dumps(whole)
        assert (spec.name, spec.provider, spec.notes) == (whole.name, whole.provider, whole.notes)
        assert spec.parameters == whole.parameters


@pytest.mark.parametrize("provider", get_args(Provider))
@pytest.mark.parametrize(
    "oddity", [{}, {"anything": True}, {"a b": STRING}], ids=["plain", "boolean", "renamed"]
)
@pytest.mark.parametrize("place", ["definition", "operation"])
def test_sharing_changes_no_spec(provider, oddity, place):
    source = linked_document(20, links=1)
    if place == "definition":
        source["components"]["schemas"]["Record9"]["properties"] |= oddity
    else:
        own = {"type": "object", "properties": {"record": ref("Record0"), **oddity}}
        source["paths"]["/records0/{id}"]["put"]["requestBody"] = body(own)
    assert_specs_equal_those_compiled_whole(http_toolbox(source).tools[:2], provider)


@pytest.mark.parametrize("provider", ["mcp", "anthropic"])
def test_sharing_changes_no_spec_of_a_public_document(provider):
    for path in sorted(corpus_path("openapi").iterdir()):
        toolbox = http_toolbox(path, "http://127.0.0.1:9", include_undescribed=True)
        assert_specs_equal_those_compiled_whole(toolbox.offered(provider), provider)


def test_a_spec_with_shared_definitions_enforces_them_all():
    def specs():
        return http_toolbox(linked_document(20)).specs("anthropic")

    good = {"params": {"id": "1"}, "body": {"link0": {"link1": {"field0": "a"}}}}
    bad = {"params": {"id": "1"}, "body": {"link0": {"link1": {"field0": 1}}}}

    def read(tools, arguments):
        block = {"type": "tool_use", "id": "1", "name": "Api_save0", "input": arguments}
        (call,) = tools.read({"role": "assistant", "content": [block]}).calls
        if call.error:
            raise call.error
        return call.arguments

    for validate in (
        lambda arguments: assert_dto(specs()[0], arguments),
        lambda arguments: specs()[0].encode(arguments),
        lambda arguments: assert_dto(pickle.loads(pickle.dumps(specs()[0])), arguments),
        lambda arguments: read(specs(), arguments),
        lambda arguments: read(tools_for(specs(), "anthropic"), arguments),
    ):
        assert validate(good) == good
        with pytest.raises(ValidationError, match=r"link0\.link1\.field0"):
            validate(bad)
    assert [lenient_parse(json.dumps(each), specs()[0]).success for each in (good, bad)] == [
        True,
        False,
    ]
    with pytest.raises(TypeError, match="read-only"):
        specs()[0]["input_schema"]["$defs"]["Record1"]["type"] = "string"


def source_of(schemas, bodies):
    paths = {
        f"/{at}": {"post": {"summary": "Test", "requestBody": body(each)}}
        for at, each in enumerate(bodies)
    }
    return {"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}}


@pytest.mark.parametrize("seed", range(30))
def test_an_operation_is_skipped_exactly_if_its_whole_schema_does_not_compile(seed):
    generator = random.Random(seed)

    def link():
        return ref(f"S{generator.randrange(25)}")

    def schema():
        kinds = {
            lambda: STRING: 12,
            lambda: {"properties": {"a": link(), "b": {"items": link()}}}: 10,
            lambda: {"anyOf": [link(), link()]}: 5,
            lambda: {"not": link()}: 2,
            lambda: {"dependentRequired": 5}: 1,
            lambda: {"patternProperties": {"(": STRING}}: 1,
            lambda: ref("Missing"): 1,
        }
        return generator.choices([*kinds], [*kinds.values()])[0]()

    def reached(node, found):
        for key, value in (
            node.items()
            if isinstance(node, dict)
            else enumerate(node)
            if isinstance(node, list)
            else ()
        ):
            if (
                key == "$ref"
                and (name := value.rpartition("/")[2]) in schemas
                and name not in found
            ):
                found[name] = schemas[name]
                reached(schemas[name], found)
            reached(value, found)
        return found

    def compiles(node):
        try:
            Validator({"items": node, "components": {"schemas": reached(node, {})}})
        except SchemaError:
            return False
        return True

    schemas, bodies = {f"S{at}": schema() for at in range(25)}, [schema() for _ in range(20)]
    toolbox = http_toolbox(source_of(schemas, bodies))
    assert [f"Api_post_{at}" in toolbox for at in range(20)] == [*map(compiles, bodies)]
    assert len(toolbox.specs("json-schema")) + len(toolbox.skipped) == 20


def test_a_chain_that_only_one_operation_makes_too_long():
    schemas = {f"S{at}": {"not": ref(f"S{at + 1}")} for at in range(30)} | {"S30": STRING}
    longer = ref("S0")
    for _ in range(10):
        longer = {"not": longer}
    toolbox = http_toolbox(source_of(schemas, [{"items": ref("S0")}, longer]))
    assert [spec.name for spec in toolbox.specs("json-schema")] == ["Api_post_0"]
    assert "more than 64" in toolbox.skipped["Api_post_1"]


def test_definitions_that_are_too_large_only_together():
    schemas = {name: {"enum": [*range(300_000)]} for name in "ABCD"}
    toolbox = http_toolbox(
        source_of(schemas, [{"items": ref("A")}, {"prefixItems": [*map(ref, schemas)]}])
    )
    assert ([tool.name for tool in toolbox], list(toolbox.skipped)) == (
        ["Api_post_0"],
        ["Api_post_1"],
    )
