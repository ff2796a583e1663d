"""Operations share their definitions, and a tool is compiled late without changing what is skipped."""

import random
import tracemalloc

import pytest

from tests.toolbox.support import STRING, body, http_toolbox, linked_document, ref
from toolwire import SchemaError, ValidationError, Validator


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
        toolbox["Api_save7"].execute_sync({"params": {"id": "1"}, "body": {"link0": {"link1": {"field0": 1}}}})
    assert len(toolbox["Api_save7"].parameters["$defs"]) == 50
    assert [tool.name for tool in toolbox if "declaration" in vars(tool._handler)] == ["Api_save7"]


def source_of(schemas, bodies):
    paths = {f"/{at}": {"post": {"summary": "Test", "requestBody": body(each)}} for at, each in enumerate(bodies)}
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
        for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
            if key == "$ref" and (name := value.rpartition("/")[2]) in schemas and name not in found:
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
    toolbox = http_toolbox(source_of(schemas, [{"items": ref("A")}, {"prefixItems": [*map(ref, schemas)]}]))
    assert ([tool.name for tool in toolbox], list(toolbox.skipped)) == (["Api_post_0"], ["Api_post_1"])
