"""Input meant to crash, hang or exhaust.

`python -m tests.core.hostile_cases NAME` runs one under a memory cap, in a thread with the stack
that musl gives it.
"""

import json
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from uuid import UUID

from toolwire import (
    SchemaError,
    ValidationError,
    Validator,
    assert_dto,
    lenient_parse,
    tool_for,
    tools_for,
)
from toolwire._spec import PROVIDERS

DEEP = 100_000
CASES = {}


def case(expected):
    """The function prepares its input, and returns the call that must end with the `expected`
    words.
    """

    def register(prepare):
        CASES[prepare.__name__] = prepare, expected
        return prepare

    return register


def nest(wrap, innermost, levels):
    return reduce(lambda inner, _: wrap(inner), range(levels), innermost)


def doubling(combine, leaf, times=40):
    levels = {f"d{n}": combine({"$ref": f"#/$defs/d{n + 1}"}) for n in range(times)}
    return {
        "type": "object",
        "properties": {"a": {"$ref": "#/$defs/d0"}},
        "$defs": levels | {f"d{times}": leaf},
    }


def pair(reference):
    return {
        "type": "object",
        "properties": {"l": reference, "r": dict(reference)},
        "required": ["l", "r"],
    }


def recursive_union(keyword, tagged):
    def member(tag):
        own = {"tag": {"const": tag}} if tagged else {tag: {"type": "null"}}
        return {
            "type": "object",
            "properties": {"next": {"$ref": "#"}, **own},
            "required": ["next", *own],
        }

    return {keyword: [member("a"), member("b"), member("c"), {"type": "null"}]}


@dataclass
class Left:
    next: "Left | Right | None"

    def __post_init__(self):
        raise ValueError("never valid")


class Right(Left):
    pass


# In the quick build, this thread's small stack runs low before the limit on nesting is reached.
@case("the value is nested")
def deep_text():
    return lambda: assert_dto({}, "[" * DEEP + "]" * DEEP)


@case("128 levels")
def deep_text_with_every_option():
    return lambda: lenient_parse("So: " + "{a:" * DEEP, extract=True, repair=True).errors


@case("128 levels")
def deep_stream():
    return lambda: Validator({}).stream().feed("[" * DEEP)


@case("128 levels")
def deep_data():
    data = nest(lambda inner: [inner], 1, DEEP)
    return lambda: assert_dto({"items": {"$ref": "#"}}, data)


@case("128 levels")
def deep_schema():
    schema = nest(lambda inner: {"items": inner}, {}, DEEP)
    return lambda: Validator(schema)


@case("128 levels")
def cyclic_data():
    data = {}
    data["self"] = [data, data]
    return lambda: assert_dto({"not": {"required": ["x"]}}, data)


@case("contains itself")
def cyclic_schema():
    schema = {}
    schema["not"] = schema
    return lambda: Validator(schema)


@case("million values")
def shared_data_that_doubles():
    data = nest(lambda inner: [inner, inner], 1, 60)
    return lambda: assert_dto({}, data)


@case("million values")
def shared_data_that_doubles_under_a_rule():
    data = nest(lambda inner: [inner, inner], 1, 60)
    return lambda: assert_dto({"uniqueItems": True}, data)


@case("4,300 digits")
def million_digit_integer():
    return lambda: assert_dto({"type": "integer"}, "9" * 1_000_000)


@case("4,300 digits")
def million_digit_integer_in_data():
    data = 1 << 3_400_000
    return lambda: assert_dto({"minimum": 0}, data)


@case("too large")
def huge_exponent():
    return lambda: assert_dto({"multipleOf": 3}, "1e999999999")


@case("64 MiB")
def text_past_the_limit():
    text = '"' + "a" * (64 << 20) + '"'
    return lambda: assert_dto({}, text)


@case("expected a match")
def nested_quantifiers():
    return lambda: assert_dto({"pattern": "^(a+)+$"}, json.dumps("a" * 100_000 + "!"))


@case("budget")
def backtracking_pattern():
    return lambda: assert_dto({"pattern": r"^(a|aa)+\1(?=b)"}, json.dumps("a" * 100))


@case("budget")
def backtracking_pattern_on_many_items():
    return lambda: assert_dto({"items": {"pattern": r"^(a|aa)+\1(?=b)"}}, ["a" * 22] * 100_000)


@case("[19]: expected string")
def million_failing_items():
    text = json.dumps([1] * 1_000_000)
    return lambda: assert_dto({"items": {"type": "string"}}, text)


@case("no repeated items")
def unique_objects():
    data = [{"id": n} for n in range(100_000)] + [{"id": 7}]
    return lambda: assert_dto({"uniqueItems": True}, data)


@case("no repeated items")
def unique_integers_that_round_alike():
    data = [10**40 + n for n in range(100_000)] + [10**40 + 99_999]
    return lambda: assert_dto({"uniqueItems": True}, data)


def colliding(count):
    return [n * sys.hash_info.modulus for n in range(count)]


@case("same hash")
def set_of_integers_with_one_hash():
    text = json.dumps(colliding(200_000))
    return lambda: assert_dto(set[int], text)


@case("same hash")
def integer_keys_with_one_hash():
    text = json.dumps({str(key): 1 for key in [*range(1, 5000), *colliding(200_000)]})
    return lambda: assert_dto(dict[int, int], text)


@case("same hash")
def pairs_whose_uuids_have_one_hash():
    pairs = [{"key": str(UUID(int=each)), "value": 1} for each in colliding(100_000)]
    return lambda: assert_dto(tool_for(dict[UUID, int], "openai-strict", "call"), {"value": pairs})


@case("survived")
def many_keys_and_items_that_do_not_collide():
    numbers = [*range(1, 50_000), *colliding(1000)]
    value = [numbers, dict.fromkeys(map(str, numbers), 1)]
    return lambda: (
        assert_dto(tuple[set[int], dict[int, int]], value)[0] == set(numbers) and "survived"
    )


@case("bad [<value>, <value>, ")
def validator_that_quotes_many_values():
    @dataclass
    class Words:
        words: list[str]

        def __post_init__(self):
            raise ValueError(f"bad {self.words}")

    data = {"words": [f"word{n}" for n in range(100_000)]}
    return lambda: assert_dto(Words, data)


@case("survived")
def long_string_whose_partial_is_kept():
    def feed_all():
        stream = Validator({}).stream()
        stream.feed('["😀')
        for _ in range(1_000_000):
            stream.feed("abcd")
            shown = stream.partial[0]
        return len(shown) == 4_000_001 and "survived"

    return feed_all


@case("got number")
def recursive_union_with_its_tag_last():
    text = json.dumps(nest(lambda inner: {"next": inner, "tag": "c"}, 1, 40))
    return lambda: assert_dto(recursive_union("oneOf", tagged=True), text)


@case("got number")
def recursive_union_without_a_tag():
    data = nest(lambda inner: {"next": inner, "c": None}, 1, 40)
    return lambda: assert_dto(recursive_union("anyOf", tagged=False), data, lax=True)


@case("got number")
def recursive_exclusive_union_without_a_tag():
    text = json.dumps(nest(lambda inner: {"next": inner, "c": None}, 1, 40))
    return lambda: assert_dto(recursive_union("oneOf", tagged=False), text)


@case("exactly one")
def recursive_exclusive_union_that_fails_last():
    valid = nest(lambda inner: {"next": inner, "c": None}, None, 40)
    return lambda: assert_dto(
        recursive_union("oneOf", tagged=False), {"next": valid, "a": None, "b": None}
    )


@case("too large")
def references_that_double_when_inlined():
    return lambda: tool_for(doubling(pair, {"type": "string"}), "anthropic-strict", "call")


def twice(keyword):
    return lambda reference: {keyword: [reference, dict(reference)]}


@case("apply to one value")
def unions_that_double():
    return lambda: Validator(doubling(twice("anyOf"), {"type": "integer"}))


@case("apply to one value")
def conjunctions_that_double_within_the_longest_chain():
    return lambda: Validator(doubling(twice("allOf"), {"type": "integer"}, 30))


@case("expected")
def unions_that_double_within_the_limits():
    schema = doubling(twice("oneOf"), {"type": "integer", "minimum": 5}, 14)
    return lambda: assert_dto(tool_for(schema, "openai-strict", "call"), {"a": 5})


@case("never valid")
def recursive_union_that_a_class_rejects():
    data = nest(lambda inner: {"next": inner}, None, 40)
    return lambda: assert_dto(Left | Right, data)


@case("too large")
def patterns_that_each_take_megabytes():
    return lambda: Validator(
        {"properties": {f"k{n}": {"pattern": rf"^\p{{L}}{{1,170}}{n}$"} for n in range(400)}}
    )


@case("too large")
def patterns_with_lookahead_that_each_take_megabytes():
    return lambda: Validator(
        {"anyOf": [{"pattern": rf"^(?!{n})\p{{L}}{{1,100}}x$"} for n in range(400)]}
    )


@case("too large")
def union_whose_members_each_take_in_many_properties():
    members = [{"properties": {f"m{n}": {}}} for n in range(5000)]
    return lambda: Validator(
        {"properties": {f"p{n}": {"type": "string"} for n in range(5000)}, "anyOf": members}
    )


@case("too large")
def long_enum_under_many_negations():
    schema = nest(lambda inner: {"not": inner, "minimum": 0}, {"enum": list(range(200_000))}, 60)
    return lambda: Validator(schema)


@case("64 MiB")
def schema_that_shares_one_long_string():
    schema = {"enum": ["x" * 1_000_000] * 10_000}
    return lambda: Validator(schema)


@case("too large")
def long_description_that_is_inlined_again_and_again():
    schema = doubling(pair, {"type": "string", "description": "x" * 1_000_000}, 12)
    return lambda: tool_for(schema, "gemini", "call")


@case("survived")
def two_long_enums_that_meet():
    schema = {"allOf": [{"enum": list(range(100_000))}, {"enum": list(range(200_000, 99_998, -1))}]}
    return lambda: assert_dto(schema, 99_999) and "survived"


@case("survived")
def many_values_from_a_long_enum():
    validator = Validator({"items": {"enum": [*range(20_000), *(f"k{n}" for n in range(20_000))]}})
    return lambda: assert_dto(validator, [19_999, "K19999"] * 20_000, lax=True) and "survived"


@case("survived")
def many_values_from_a_long_enum_of_objects():
    validator = Validator(
        {"items": {"enum": [*({"a": n} for n in range(20_000)), *(f"k{n}" for n in range(20_000))]}}
    )
    return lambda: assert_dto(validator, [{"a": 19_999}, "k19999"] * 20_000) and "survived"


@case("survived")
def many_tools_that_are_renamed_alike():
    schemas = {chr(0x4E00 + n): {"type": "object"} for n in range(10_000)}
    return lambda: tools_for(schemas, "anthropic") and "survived"


@case("survived")
def deep_definition_in_geminis_envelope():
    schema = nest(lambda inner: {"type": "ARRAY", "items": inner}, {"type": "STRING"}, 120)
    entry = {
        "functionDeclarations": [{"name": "call", "parameters": {"properties": {"a": schema}}}]
    }
    return lambda: tools_for([entry], "openai") and "survived"


@case("survived")
def deepest_schema_in_every_dialect():
    schema = nest(
        lambda inner: {"type": "object", "properties": {"a": inner}}, {"type": "string"}, 127
    )
    return lambda: (
        [tool_for(schema, each, "call", fallback="json-string").notes for each in PROVIDERS]
        and "survived"
    )


@case("survived")
def longest_chain_of_definitions_in_every_dialect():
    schema = doubling(
        lambda inner: {"type": "object", "properties": {"a": inner}}, {"type": "string"}, 5000
    )
    return lambda: (
        [tool_for(schema, each, "call", fallback="json-string").notes for each in PROVIDERS]
        and "survived"
    )


@case("survived")
def look_alike_members_that_all_refer_to_each_other():
    operand = {"anyOf": [{"$ref": f"#/$defs/d{n}"} for n in range(20)]}
    own = {
        "map": {"type": "object", "additionalProperties": operand},
        **{f"c{n}": operand for n in range(8)},
    }
    definitions = {
        f"d{n}": {"type": "object", "properties": {**own, "op": {"enum": [n, n + 1]}}}
        for n in range(20)
    }
    schema = {"type": "object", "properties": {"a": operand}, "$defs": definitions}
    return lambda: (
        [tool_for(schema, each, "call", fallback="json-string") for each in PROVIDERS]
        and "survived"
    )


@case("survived")
def other_keys_that_refer_to_their_own_object():
    root, either = (
        {"$ref": "#"},
        [{"required": ["c", "d"]}, {"dependentSchemas": {"d": {"required": ["a", "b"]}}}],
    )
    properties = {"a": root, "b": {"type": ["integer", "null"]}, "c": {}}
    schema = {
        "type": ["object", "null"],
        "properties": properties,
        "additionalProperties": root,
        "anyOf": either,
    }
    return lambda: (
        [tool_for(schema, each, "call", fallback="json-string") for each in PROVIDERS]
        and "survived"
    )


@case("no room for further notes")
def many_notes_under_a_long_key():
    slipped = {
        "type": "object",
        "properties": {"a": {"type": "string", "nullable": True, "minLength": 1}},
    }
    inner = {"type": "object", "properties": {f"p{n}": slipped for n in range(2000)}}
    schema = {"type": "object", "properties": {"k" * 1_000_000: inner}}
    return lambda: {note.message for note in tool_for(schema, "gemini", "call").notes}


@case("too large")
def long_rule_that_is_said_again_and_again():
    rest = {"type": "string", "description": "x" * 1_000_000}
    schema = doubling(
        pair,
        {"type": "object", "properties": {"a": {"type": "null"}}, "additionalProperties": rest},
        11,
    )
    return lambda: tool_for(schema, "gemini", "call")


def unevaluated(inner):
    return {"anyOf": [inner, {"required": ["z"]}], "unevaluatedProperties": False}


@case("apply to one value")
def unevaluated_keys_at_each_level():
    return lambda: assert_dto(nest(unevaluated, {"properties": {"a": {}}}, 28), {"a": 1})


@case("apply to one value")
def unevaluated_keys_at_each_level_beside_a_dynamic_reference():
    schema = nest(unevaluated, {"properties": {"a": {"$dynamicRef": "#root"}}}, 28) | {
        "$dynamicAnchor": "root"
    }
    return lambda: assert_dto(schema, {"a": 1})


@case("budget")
def unevaluated_keys_in_each_object_of_a_deep_value():
    schema = nest(
        lambda inner: {"anyOf": [{"properties": {"a": inner}}, {}], "unevaluatedProperties": False},
        {},
        35,
    )
    value = nest(lambda inner: {"a": inner}, {}, 35)
    return lambda: assert_dto({"items": schema}, [value] * 1000)


@case("expected a value")
def conditions_that_double_at_each_level():
    child = {"properties": {"a": {"$ref": "#"}}}
    schema = {
        "if": child,
        "then": child,
        "else": child | {"required": ["a"]},
        "not": {"type": "null"},
    }
    text = json.dumps(nest(lambda inner: {"a": inner}, None, 30))
    return lambda: assert_dto(schema, text)


@case("survived")
def unique_integers_under_a_rule_for_the_crate():
    schema, data = (
        {"uniqueItems": True, "unevaluatedItems": {}},
        [10**30 + n for n in range(50_000)],
    )
    return lambda: assert_dto(schema, data) and "survived"


@case("survived")
def deep_values_under_each_kind_of_node():
    child = {"properties": {"a": {"$ref": "#"}}}
    others = [
        {"anyOf": [{"required": ["b"]}, child]},
        {"oneOf": [{"required": ["b"]}, child]},
        {"not": {"not": child}},
    ]
    others += [
        child | {"unevaluatedProperties": False},
        {"patternProperties": {"a": {"$ref": "#"}}},
    ]
    value = nest(lambda inner: {"a": inner}, {}, 126)

    def attempt_all():
        for schema in [child, *others]:
            spec = tool_for(schema | {"type": "object"}, "mcp", "call")
            for action in (
                spec.encode,
                spec.decode,
                partial(assert_dto, spec),
                lambda _, spec=spec: assert_dto(spec, text),
            ):
                try:
                    assert action(value)
                except ValidationError as error:
                    assert "stack of this thread" in str(error)
        return "survived"

    text = json.dumps(value)
    return attempt_all


@case("nothing is fetched")
def outside_reference():
    return lambda: Validator({"$ref": "urn:example:elsewhere"})


@case("with its aliases expanded")
def yaml_alias_bomb():
    from toolwire import rpc_module

    bomb = "openapi: 3.1.0\na0: &a0 [x]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30)
    )

    def load():
        with tempfile.TemporaryDirectory() as directory:
            (path := Path(directory, "bomb.yaml")).write_text(bomb)
            return rpc_module(path)

    return load


@case("survived")
def validator_that_empties_the_input():
    data = []

    @dataclass
    class Item:
        name: str
        tags: list[str]

        def __post_init__(self):
            for item in data:
                item["tags"].clear()
                item.clear()
            data.clear()

    data += [{"name": str(n) * 9, "tags": [str(n) * 9]} for n in range(100)]
    return lambda: assert_dto(list[Item], data) and "survived"


@case("survived")
def keys_whose_hash_and_equality_empty_the_input():
    data, armed = {}, []

    class Key(str):
        def __hash__(self):
            return data.clear() or 0 if armed else 0

        def __eq__(self, other):
            return bool(armed and data.clear())

    data.update({Key(f"k{n}"): [float(n)] for n in range(50)})
    armed.append(True)
    return lambda: len(assert_dto(dict[str, list[int]], data)) == 50 and "survived"


def run(name):
    """What the call said, and how many seconds it took."""
    return attempt(CASES[name][0]())


def attempt(call):
    start = time.perf_counter()
    try:
        said = str(call())
    except (SchemaError, ValidationError) as error:
        said = str(error)
    return said, time.perf_counter() - start


if __name__ == "__main__":
    import resource  # Not on Windows, where this module is imported too.

    # A free-threaded Python reserves 1 GiB of addresses at its start.
    cap = 10**9 + (2**30 if "t" in sys.abiflags else 0)
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    threading.stack_size(128 << 10)
    prepared = CASES[sys.argv[1]][0]()
    with ThreadPoolExecutor(1) as pool:
        print(json.dumps(pool.submit(attempt, prepared).result()))
