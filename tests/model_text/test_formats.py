"""Every version of every format: whole, in pieces and cut short."""

import json
import os
import random
import re
import typing

import pytest

from tests.corpus import corpus_lines
from tests.model_text.support import read, valid_calls
from tests.model_text.writers import WRITERS
from toolwire import TextFormat, tools_for

SCALE = int(os.environ.get("TOOLWIRE_PROPERTY_SCALE", "1"))
TYPES = {
    "s": "string",
    "t": "string",
    "n": "number",
    "b": "boolean",
    "m": ["integer", "null"],
    "o": ["object", "array"],
}
SCHEMA = {"type": "object", "properties": {key: {"type": type} for key, type in TYPES.items()}}
TOOLS = tools_for({"run": SCHEMA, "files.read": SCHEMA}, "json-schema")
FRAGMENTS = [
    *[
        "007",
        "1e5",
        "null",
        "True",
        '{"a": 1}',
        "rm -rf /a/b",
        " ",
        "\n",
        "\r\n",
        "\t",
        '"',
        "'",
        "\\",
        "\\n",
        "é😀",
    ],
    *[
        "<",
        "</",
        "<|",
        "&amp;",
        "}",
        "]",
        ")",
        ",",
        "<think>",
        "</think>",
        "<|im_end|>",
        "[TOOL_CALLS]",
        "```",
    ],
]


def some_calls(rng, version=None):
    def string():
        return "".join(rng.choices(FRAGMENTS, k=rng.randrange(4)))

    def arguments():
        every = {
            "s": string(),
            "t": string(),
            "n": rng.choice([0, -12, 2.5, 1e-7, 10**30]),
            "b": rng.random() < 0.5,
            "m": rng.choice([None, 7]),
            "o": rng.choice([[], {}, [string(), None], {"a b": {"c": [True, string()]}}]),
        }
        if version == "minimax-m3":
            # Its leaves are raw at every depth, and this schema gives them no type.
            every["o"] = rng.choice([[], ["x", None], {"a b": {"c": [True, 2]}}])
        return dict(rng.sample(sorted(every.items()), rng.randrange(4)))

    return [(rng.choice(["run", "files.read"]), arguments()) for _ in range(rng.randint(1, 3))]


def test_every_format_has_a_writer():
    families = {name.partition(":")[0] for name in typing.get_args(TextFormat)}
    assert {writer.format for writer in WRITERS.values()} == families


def test_the_type_lists_every_format():
    with pytest.raises(ValueError, match="choose from") as caught:
        TOOLS.read_text("", "")
    known = str(caught.value).partition("choose from ")[2].split(", ")
    assert sorted(known) == sorted(typing.get_args(TextFormat))


@pytest.mark.parametrize("repair", [False, True])
@pytest.mark.parametrize("version", WRITERS)
def test_a_turn_is_read_as_it_was_written(version, repair):
    writer, rng = WRITERS[version], random.Random(version)
    for _ in range(60 * SCALE):
        calls, stop = some_calls(rng, version), rng.choice(["", writer.stop])
        text, reasoning = (
            rng.choice(["", "If a < b [1],\nthen."]) if writer.text else "",
            rng.choice(["", "Hm, <b>."]),
        )
        written = writer.write(calls, text, reasoning) + stop
        turn = read(TOOLS, written, writer.format, repair=repair)
        # As JSON, so that 1 differs from True and from 1.0.
        assert json.dumps([(call.name, call.arguments) for call in turn.calls]) == json.dumps(
            calls
        ), written
        assert (turn.text, turn.reasoning, turn.repairs) == (text, reasoning, []), written
        assert turn.stop == ("end" if stop else None)


@pytest.mark.parametrize("version", WRITERS)
def test_a_span_holds_its_call_and_no_text(version):
    writer = WRITERS[version]
    calls = [("run", {"s": "é😀"}), ("files.read", {"n": 2})]
    text = writer.write(calls, "Voilà." if writer.text else "", "Hé.") + writer.stop
    first, second = (call.span for call in read(TOOLS, text, writer.format).calls)
    assert first[0] < first[1] <= second[0] < second[1] <= len(text) - len(writer.stop)
    for (start, end), holds, lacks in [(first, "é😀", "files.read"), (second, "files.read", "😀")]:
        piece = text[start:end]
        assert holds in piece and lacks not in piece and "Voilà" not in piece and "Hé" not in piece
        assert piece == piece.strip()


@pytest.mark.parametrize("repair", [False, True])
@pytest.mark.parametrize("version", WRITERS)
def test_a_cut_text_gives_no_call_that_was_not_made(version, repair):
    writer, rng = WRITERS[version], random.Random(version)
    # In these, a stop token is how the model closes a call, or a known slip.
    stops = (
        [""]
        if writer.format == "harmony" or (repair and writer.format == "glm")
        else ["", writer.stop]
    )
    for _ in range(10 * SCALE):
        calls = some_calls(rng, version)
        written = writer.write(calls)
        for end in range(len(written)):
            for stop in stops:
                found = valid_calls(
                    TOOLS.read_text(written[:end] + stop, writer.format, repair=repair)
                )
                assert found == calls[: len(found)], written[:end] + stop


@pytest.mark.parametrize("version", WRITERS)
def test_damaged_text_is_the_same_whole_and_in_pieces(version):
    writer, rng = WRITERS[version], random.Random(version)
    for _ in range(200 * SCALE):
        tokens = re.findall(
            r"(?s)<[^<>]*>|\w+|.", writer.write(some_calls(rng), reasoning=rng.choice(["", "Hm."]))
        )
        for _ in range(rng.randint(1, 3)):
            at, other = rng.randrange(len(tokens)), rng.choice([*tokens, *FRAGMENTS])
            tokens[at] = rng.choice(
                ["", other, tokens[at] + other, tokens[at] + writer.stop, tokens[at] + "\f"]
            )
        read(
            TOOLS, "".join(tokens), writer.format, repair=rng.random() < 0.5
        )  # asserts that both agree


@pytest.mark.parametrize("version", WRITERS)
def test_a_call_that_is_cut_in_a_value_is_truncated(version):
    writer = WRITERS[version]
    written = writer.write([("run", {"n": 1}), ("run", {"s": "rm -rf /tmp/build"})])
    first, second = read(TOOLS, written.partition("/build")[0], writer.format, repair=True).calls
    assert (first.arguments, second.arguments, second.data) == ({"n": 1}, None, None)
    assert second.error.issues[0].code == "truncated"


@pytest.mark.parametrize("version", WRITERS)
def test_a_stream_shows_no_part_of_a_marker_and_each_value_as_it_grows(version):
    writer, value = WRITERS[version], "a <b> c\nd"
    text = "Let me see." if writer.text else ""
    stream, seen = TOOLS.stream_text(writer.format), set()
    for character in writer.write([("run", {"s": value})], text, "Hm.") + writer.stop:
        stream.feed(character)
        assert text.startswith(stream.text)
        assert "Hm.".startswith(stream.reasoning)
        seen.update((call.partial or {}).get("s", "") for call in stream.calls)
    assert all(map(value.startswith, seen))
    assert {"a", "a <b> c", value} <= seen
    assert (stream.text, stream.reasoning, stream.calls[0].name, stream.calls[0].error) == (
        text,
        "Hm.",
        "run",
        None,
    )


@pytest.mark.parametrize(
    "version",
    [version for version in WRITERS if not version.startswith(("harmony", "muse", "inkling"))],
)
def test_a_call_inside_reasoning_is_no_call(version):
    writer = WRITERS[version]
    thought = f"I could say {writer.write([('run', {'n': 1})])} now."
    written = writer.write([("run", {"n": 2})], reasoning=thought)
    for text, in_reasoning in [(written, False), (written[written.index("I could") :], True)]:
        turn = read(TOOLS, text, writer.format, in_reasoning=in_reasoning)
        assert ([call.arguments for call in turn.calls], turn.reasoning) == ([{"n": 2}], thought)


def test_turns_from_the_models_own_templates():
    for row in corpus_lines("text_calls.jsonl"):
        tools, calls = (
            tools_for(row["tools"], "json-schema"),
            [tuple(call.values()) for call in row["calls"]],
        )
        turn = read(
            tools, row["text"] + row["stop"], row["format"], in_reasoning=row["in_reasoning"]
        )
        if row["ambiguous"] == "marker":
            assert valid_calls(turn) in ([], calls), row["id"]
        else:
            assert [(call.name, call.arguments) for call in turn.calls] == calls, row["id"]
            assert (turn.text.strip(), turn.reasoning.strip()) == (
                row["content"],
                row["reasoning"],
            ), row["id"]
