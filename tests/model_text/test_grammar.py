"""`grammar`: it accepts what is written, and all that it accepts is valid."""

import json
import os
import random
import re
import subprocess
import sys
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal
from uuid import UUID

import pytest
from annotated_types import Gt, Interval, Len, MultipleOf

from tests.core import generate
from tests.model_text.engines import END, accepts, compiled, tokenizer_with, walk
from tests.model_text.support import VERSIONS
from toolwire import Call, Grammar, SchemaError, ToolSpecRefusalError, Turn, tools_for

SCALE = int(os.environ.get("TOOLWIRE_PROPERTY_SCALE", "1"))


@dataclass
class Stop:
    city: str
    nights: Annotated[int, Interval(ge=1, le=14)] = 1
    next: "Stop | None" = None


def plan(
    stops: list[Stop],
    mode: Literal["rail", "road", 3],
    share: Annotated[float, Gt(0), Interval(le=1)] = 1,
    note: str | None = None,
    ready: bool = False,
): ...


def book(
    day: date,
    at: datetime | None = None,
    clock: time | None = None,
    wait: timedelta | None = None,
    id: UUID | None = None,
    price: Decimal | None = None,
    name: Annotated[str, Len(1)] = "x",
): ...


def ping(): ...


TOOLS = tools_for([plan, book, ping], "openai")
STOPS = [{"nights": 14, "city": 'a < b "c"\n'}, {"city": "", "next": {"city": "7", "next": None}}]
CALLS = [
    Call("plan", {"mode": 3, "stops": STOPS, "note": None, "share": 1e-7, "ready": True}),
    Call("plan", {"stops": [], "mode": "rail", "note": "</tool_call> é😀 <think>"}),
    Call("book", {"name": "<", "wait": "P1DT2H", "day": "2028-02-29", "price": "1.50"}),
    Call("ping", {}),
]
TEXT = "Let me `ls -l <dir>` first [1], in ~5 s:\n```sh\nls\n```\nNow."
PLAIN_FRAGMENTS = [
    '"',
    '"',
    "]",
    "}",
    ")",
    ", ",
    "\n",
    " ",
    "`",
    "```",
    "~~~",
    "null",
    "1",
    "e9",
    "é",
]


def has_room_for_text(version):
    return not version.startswith(("llama-json", "pythonic:llama", "cohere"))


def fragments_of(version):
    """Runs of a format's markers, as a model would write them."""
    text = TOOLS.write_text(Turn(calls=CALLS, reasoning="a"), version)
    pieces = re.findall(r"(?s)<[^<>]*>|\[/?\w+\]|\w+|.", text)
    runs = {"".join(pieces[start : start + n]) for start in range(len(pieces)) for n in (1, 3, 8)}
    return sorted(run for run in runs if "<" in run or "[" in run) + PLAIN_FRAGMENTS * 8


def assert_walks_are_valid(tools, grammar, version, rng, count, **options):
    """Gives how many calls were read. One may be invalid only at a place that has a note."""
    matcher, fragments = compiled(grammar), fragments_of(version)
    noted = [note.path for note in grammar.notes]
    calls = 0
    for _ in range(count):
        if (text := walk(matcher, rng, fragments)) is None:
            continue
        turn = tools.read_text(text, version.partition(":")[0], finish_reason="stop", **options)
        if turn.calls and any("marker" in note.message for note in grammar.notes):
            continue
        assert turn.stop == "end", text
        for call in turn.calls:
            calls += 1
            if call.error is not None:
                assert any(is_near(path, call) for path in noted), (text, call.error, grammar.notes)
    return calls


def is_near(noted, call):
    """Whether a note is about the part of the call that is invalid, or about one around it."""
    path = (call.name, *call.error.issues[0].path)
    return all(own in ("*", step) for own, step in zip(noted[:2], path, strict=False))


@pytest.mark.parametrize("provider", ["openai", "openai-strict"])
@pytest.mark.parametrize("version", VERSIONS)
def test_it_accepts_what_is_written(version, provider):
    tools = tools_for([plan, book, ping], provider)
    text = TEXT if has_room_for_text(version) else ""
    matcher = compiled(tools.grammar(version))
    for turn in [
        Turn(calls=CALLS),
        Turn(text, CALLS[:1], reasoning="Is 1 < 2?"),
        Turn(TEXT + " ``", reasoning="Hm."),
        Turn("Hi."),
    ]:
        written = tools.write_text(turn, version)
        assert accepts(matcher, written), written


@pytest.mark.parametrize("in_reasoning", [False, True])
@pytest.mark.parametrize("version", VERSIONS)
def test_any_turn_that_it_accepts_is_valid(version, in_reasoning):
    rng = random.Random(version)
    grammar = TOOLS.grammar(version, in_reasoning=in_reasoning)
    grammar.notes = []
    assert_walks_are_valid(TOOLS, grammar, version, rng, 25 * SCALE, in_reasoning=in_reasoning)
    grammar = TOOLS.grammar(version, choice="required")
    grammar.notes = []
    assert assert_walks_are_valid(TOOLS, grammar, version, rng, 10 * SCALE) > 0


def generated_tools(rng):
    """Tools with generated schemas, in a dialect that rewrites them or in none."""
    while True:
        schema = {"type": "object", "properties": {}, "$defs": {"tree": generate.TREE}}
        for key in rng.sample(generate.KEYS, rng.choice([1, 1, 2, 3, 7])):
            wild = generate.wild_schema(rng, 2)
            is_wild = rng.random() < 0.3 and "$ref" not in str(wild)
            schema["properties"][key] = wild if is_wild else generate.tool_schema(rng, 2)[0]
        schema["required"] = [key for key in schema["properties"] if rng.random() < 0.6]
        if rng.random() < 0.15:
            schema = generate.tool_document(rng)[0]
        provider = rng.choice(["json-schema", "json-schema", "openai-strict"])
        try:
            return tools_for({"f": schema}, provider)
        except (SchemaError, ToolSpecRefusalError):
            continue


@pytest.mark.parametrize("version", VERSIONS)
def test_walks_over_generated_schemas_give_valid_calls(version):
    rng = random.Random(version)
    calls = 0
    for _ in range(25 * SCALE):
        tools = generated_tools(rng)
        try:
            grammar = tools.grammar(version, choice="required", parallel=False)
        except ValueError:
            continue  # No arguments fit.
        calls += assert_walks_are_valid(tools, grammar, version, rng, 4)
    assert calls > 20


@pytest.mark.parametrize("version", ["hermes", "qwen-xml", "gemma:4", "pythonic:llama"])
@pytest.mark.parametrize(
    "schema",
    [
        *(
            {"pattern": each}
            for each in [r"^\d{3}-[A-Z]+$", r'^(a|"\\)\.é?$', "^a$|^bb$", "^[^<]x$"]
        ),
        *({"format": each} for each in ["date", "time", "date-time", "duration", "uuid", "ipv4"]),
        *({"format": each} for each in ["email", "hostname", "uri"]),
        {"pattern": "^[a-z]+$", "minLength": 2, "maxLength": 3},
        {"minLength": 2, "maxLength": 4},
    ],
)
def test_patterns_formats_and_lengths_are_enforced(version, schema):
    value = {"type": "string", **schema}
    tools = tools_for({"f": {"properties": {"v": value}, "required": ["v"]}}, "openai")
    grammar = tools.grammar(version, choice="required", parallel=False)
    assert grammar.notes == []
    assert assert_walks_are_valid(tools, grammar, version, random.Random(0), 6 * SCALE) > 0


def test_notes_list_what_is_not_enforced():
    def order(
        boxes: Annotated[int, MultipleOf(6)], tags: set[int], sizes: dict[str, int], city: str
    ): ...

    grammar = tools_for({"shop.order": order}, "openai").grammar("hermes")
    assert isinstance(grammar, Grammar)
    paths = {note.path for note in grammar.notes}
    assert paths == {("shop.order", key) for key in ["boxes", "tags", "sizes"]}


def test_rules_about_keys_are_enforced():
    schema = {
        "type": "object",
        "properties": {key: {"type": "integer"} for key in "abc"},
        "oneOf": [{"required": ["a"]}, {"required": ["b"]}],
        "dependentRequired": {"a": ["c"]},
    }
    tools = tools_for({"f": schema}, "json-schema")
    grammar = tools.grammar("hermes")
    for keys in ["", "a", "b", "ab", "ca", "bc", "abc"]:
        text = tools.write_text(Turn(calls=[Call("f", dict.fromkeys(keys, 1))]), "hermes")
        assert accepts(compiled(grammar), text) == (keys in ["b", "ca", "bc"])
    assert grammar.notes == []


@pytest.mark.parametrize("version", VERSIONS)
def test_the_choice_and_parallel_narrow_it(version):
    turns = [Turn("Hi."), Turn(calls=CALLS[:1]), Turn(calls=CALLS[3:]), Turn(calls=CALLS[3:] * 2)]
    texts = [TOOLS.write_text(turn, version) for turn in turns]
    for options, accepted in [
        ({"choice": "none"}, [True, False, False, False]),
        ({"choice": "required"}, [False, True, True, True]),
        ({"choice": "ping"}, [False, False, True, True]),
        ({"parallel": False}, [True, True, True, False]),
    ]:
        matcher = compiled(TOOLS.grammar(version, **options))
        assert [accepts(matcher, text) for text in texts] == accepted, options


def test_reasoning_that_the_prompt_opened_must_be_closed():
    matcher = compiled(TOOLS.grammar("hermes", choice="ping", in_reasoning=True))
    call = TOOLS.write_text(Turn(calls=CALLS[3:]), "hermes")
    assert accepts(matcher, f"Hm.\n</think>\n\n{call}")
    assert not accepts(matcher, f"Hm.\n{call}")


@pytest.mark.parametrize(
    ("version", "special"),
    [
        ("qwen-xml", ["<tool_call>", "</tool_call>", "<think>", "</think>"]),
        ("glm:4.7", ["<tool_call>", "</tool_call>", "<arg_value>", "</arg_value>"]),
        ("gemma:4", ["<|tool_call>", "<tool_call|>", '<|"|>', "<|channel>", "<channel|>"]),
        ("harmony", ["<|start|>", "<|channel|>", "<|message|>", "<|end|>", "<|call|>"]),
        ("deepseek:v4", ["\uff5cDSML\uff5c"]),
        ("mistral:ministral-3", ["[TOOL_CALLS]", "[ARGS]", "[THINK]", "[/THINK]"]),
    ],
)
def test_a_special_token_stands_for_its_marker(version, special):
    ids = {token: END + 1 + position for position, token in enumerate(special)}
    calls = [CALLS[0], *CALLS[2:]]
    text = TOOLS.write_text(Turn("Look.", calls, reasoning="Hm."), version)
    tokens = []
    for piece in re.split(f"({'|'.join(map(re.escape, special))})", text):
        tokens += [ids[piece]] if piece in ids else piece.encode()
    for given in [ids, special] if special[0].startswith("<") else [ids]:
        matcher = compiled(TOOLS.grammar(version, special_tokens=given), tokenizer_with(special))
        assert accepts(matcher, tokens)
        assert not accepts(matcher, text)


@pytest.mark.parametrize(
    ("tools", "options", "reason"),
    [
        (TOOLS, {"format": "kimi"}, "choose from kimi:k2, kimi:k3"),
        (TOOLS, {"choice": "pong"}, "not 'pong'"),
        (TOOLS, {"format": "mistral:nemo", "special_tokens": ["[TOOL_CALLS]"]}, "by its id"),
        (tools_for([], "openai"), {"choice": "required"}, "no tool"),
    ],
)
def test_misuse_is_named(tools, options, reason):
    with pytest.raises(ValueError, match=reason):
        tools.grammar(**{"format": "hermes", **options})


@pytest.mark.skipif(find_spec("xgrammar") is None, reason="needs the dependency group xgrammar")
def test_the_same_grammars_work_in_xgrammar():
    rng = random.Random(0)
    cases = []
    for version in VERSIONS:
        text = TEXT if has_room_for_text(version) else ""
        written = TOOLS.write_text(Turn(text, CALLS, reasoning="Hm."), version)
        wrong = written.replace("rail", "boat")
        cases.append([TOOLS.grammar(version), {written: True, wrong: False}])
        cases += [[generated_tools(rng).grammar(version), {}] for _ in range(8 * SCALE)]
    script = Path(__file__).with_name("in_xgrammar.py")
    done = subprocess.run(
        [sys.executable, script], input=json.dumps(cases), capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, f"{len(cases)}\n"), done.stderr[-2000:]
