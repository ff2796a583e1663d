"""Calls that are broken, cut or only quoted, and what stands around them."""

import re
from typing import Literal

import pytest

from tests.model_text.support import outcomes, read
from tests.model_text.writers import M3, WRITERS
from toolwire import tools_for

PROPERTIES = {"s": {"type": "string"}, "n": {"type": "integer"}}
TOOLS = tools_for({"f": {"type": "object", "properties": PROPERTIES}}, "openai")
BROKEN, SOUND = {"s": "first"}, {"s": "second", "n": 2}
# The formats with raw values between tags, with what closes a value and what closes a call.
TAGGED = {
    "qwen-xml": ("\n</parameter>", "</function>"),
    "seed-oss": ("\n</parameter>", "</function>"),
    "mimo": ("</parameter>", "</function>"),
    "glm-4.7": ("</arg_value>", "</tool_call>"),
    "minimax": ("</parameter>\n", "</invoke>"),
    "minimax-m3": (f"{M3}</s>", f"{M3}</invoke>"),
    "deepseek-v4": ("</\uff5cDSML\uff5cparameter>\n", "</\uff5cDSML\uff5cinvoke>"),
    "kimi-k3": ("<|close|>argument<|sep|>", "<|close|>call<|sep|>"),
    "hy4": ("</arg_value:6124c78e>", "</tool_call:6124c78e>"),
    "muse": ("</atem:parameter>\n", "</atem:invoke>"),
    "cmd5": ("</cofl:value>", "</cofl:tool_call>"),
}
# Those whose calls prose may stand around.
IN_PROSE = [
    version
    for version, writer in WRITERS.items()
    if writer.text and writer.format not in ("harmony", "muse")
]


def written(version, *calls):
    return WRITERS[version].write([("f", arguments) for arguments in calls])


def read_as(version, text, **options):
    return read(TOOLS, text, WRITERS[version].format, **options)


def without_end_of_first_string(version, text):
    if version in TAGGED:
        return text.replace(TAGGED[version][0], "", 1)
    return re.sub(r"""first(<[^>]*>|["'])""", "first", text, count=1)


@pytest.mark.parametrize("version", WRITERS)
def test_the_finish_reason_tells_a_wrong_call_from_a_cut_one(version):
    whole = written(version, SOUND)
    stop = WRITERS[version].stop
    for end in range(whole.index("second"), whole.index("2", whole.index("second"))):
        text = whole[:end]
        turns = [
            read_as(version, text),
            read_as(version, text, finish_reason="length"),
            read_as(version, text, finish_reason="stop"),
            read_as(version, text + stop),
        ]
        assert [turn.stop for turn in turns] == [None, "length", "end", "end"], text
        codes = [outcomes(turn) for turn in turns]
        assert codes[:2] == [["truncated"]] * 2, text
        assert all(each in (["malformed"], ["ambiguous"]) for each in codes[2:]), text


@pytest.mark.parametrize(
    ("reason", "stop", "outcome"),
    [
        ("stop", "end", SOUND),
        ("tool_calls", "end", SOUND),
        ("length", "length", SOUND),
        ("content_filter", "blocked", "stopped"),
        ("unheard of", None, SOUND),
    ],
)
def test_a_closed_call_under_each_finish_reason(reason, stop, outcome):
    turn = read_as("hermes", written("hermes", SOUND), finish_reason=reason)
    assert (turn.stop, outcomes(turn)) == (stop, [outcome])


def test_repair_closes_nothing_in_a_turn_that_was_cut():
    text = written("qwen-xml", BROKEN)
    for cut in [text.removesuffix("</tool_call>"), text.replace("</parameter>", "")]:
        turn = read_as("qwen-xml", cut, repair=True, finish_reason="length")
        assert (outcomes(turn), turn.repairs) == (["truncated"], [])


@pytest.mark.parametrize("version", IN_PROSE)
def test_a_string_without_its_end_swallows_neither_prose_nor_the_next_call(version):
    if version == "mistral-nemo" or WRITERS[version].format == "mistral":
        prose = ""  # No marker ends a call.
    else:
        prose = "Let me try again."
    broken = without_end_of_first_string(version, written(version, BROKEN))
    turn = read_as(version, broken + prose + written(version, SOUND))
    assert outcomes(turn) == ["malformed", SOUND]
    assert prose in turn.text
    assert prose in read_as(version, broken + prose, finish_reason="stop").text


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("pythonic", '[f("a)", [1]), f(n=2)]'),
        ("pythonic", "[f(n=[x, (1, 2)]), f(n=2)]"),
        (
            "mistral",
            '[TOOL_CALLS][{"name": "f", "args": {}}, {"name": "f", "arguments": {"n": 2}}]',
        ),
        ("mistral", '[TOOL_CALLS]f[ARGS]{"n": 1[TOOL_CALLS]f[ARGS]{"n": 2}'),
        ("mistral", '[TOOL_CALLS]f{"n": 1}[TOOL_CALLS]f[ARGS]{"n": 2}'),
        ("hermes", '<tool_call>{"name": "f", "arguments": {' + written("hermes", {"n": 2})),
        ("gemma", "<|tool_call>call:f{n=1}<tool_call|>" + written("gemma-4", {"n": 2})),
    ],
)
def test_the_call_after_a_broken_one_is_read(format, text):
    assert outcomes(read(TOOLS, text, format)) == ["malformed", {"n": 2}]


def test_a_call_inside_an_unclosed_string_does_not_run():
    inner = written("kimi-k2", {})
    text = written("kimi-k2", {"s": f"<|tool_call_end|><|tool_calls_section_end|>{inner}more"})
    turn = read_as("kimi-k2", text.partition("more")[0], finish_reason="stop")
    assert outcomes(turn) == ["malformed", "ambiguous"]


def test_prose_after_a_call_without_its_closing_marker_stays():
    text = written("hermes", SOUND).removesuffix("</tool_call>") + "That should do."
    turn = read_as("hermes", text + "<|im_end|>")
    assert (outcomes(turn), turn.text) == (["malformed"], "That should do.")


@pytest.mark.parametrize("marker", ["<|channel|>", "<|start|>", "<|end|>", "<|message|>"])
@pytest.mark.parametrize("stop", ["", "<|return|>"])
def test_an_answer_may_speak_of_harmonys_markers(marker, stop):
    answer = f"It writes `{marker}` first. Then <|channel|> follows."
    turn = read(TOOLS, f"<|channel|>final<|message|>{answer}{stop}", "harmony")
    assert (turn.text, turn.calls) == (answer, [])


@pytest.mark.parametrize("missing", [0, 1])
@pytest.mark.parametrize("calls", [[BROKEN], [BROKEN, SOUND]])
@pytest.mark.parametrize("version", TAGGED)
def test_every_format_of_tags_has_the_same_slips(version, calls, missing):
    text = written(version, *calls).replace(TAGGED[version][missing], "", 1) + WRITERS[version].stop
    turn = read_as(version, text)
    assert (outcomes(turn), turn.stop) == (["malformed", *calls[1:]], "end")
    assert "repair=True would read" in str(turn.calls[0].error)
    turn = read_as(version, text, repair=True)
    assert (outcomes(turn), turn.text, len(turn.repairs)) == (calls, "", 1)


@pytest.mark.parametrize("before", ["", "One moment.\n"])
@pytest.mark.parametrize(
    ("version", "opening"),
    [
        ("hermes", "<tool_call>\n"),
        ("qwen-xml", "<tool_call>\n"),
        ("glm-4.5", "<tool_call>"),
        ("minimax", "<minimax:tool_call>\n"),
        ("minimax-m3", f"{M3}<tool_call>\n"),
        ("kimi-k2", "<|tool_calls_section_begin|>"),
        ("gemma-4", "<|tool_call>"),
        ("ministral", "[TOOL_CALLS]"),
        ("hy3", "<tool_calls:opensource>\n"),
        ("cmd5", "<cofl:tool_calls>"),
    ],
)
def test_repair_reads_a_call_without_its_opening_marker(version, opening, before):
    text = before + written(version, SOUND).replace(opening, "", 1)
    assert SOUND not in outcomes(read_as(version, text))
    turn = read_as(version, text, repair=True)
    assert (outcomes(turn), turn.text, len(turn.repairs)) == ([SOUND], before.strip(), 1)


def test_json_in_an_answer_is_no_call_without_a_marker():
    text = 'It looks like this:\n{"name": "f", "arguments": {}}\nSee?'
    assert read(TOOLS, text, "hermes", repair=True).text == text


@pytest.mark.parametrize(
    ("format", "text", "arguments"),
    [
        ("minimax", '<minimax:tool_call><invoke name="f" /></minimax:tool_call>', {}),
        ("qwen-xml", "<tool_call><function=f/></tool_call>", {}),
        (
            "deepseek",
            written("deepseek-v3.2", {}).replace('">\n</\uff5cDSML\uff5cinvoke>', '"/>'),
            {},
        ),
        ("gemma", written("functiongemma", BROKEN).replace("{", "(").replace("}", ")"), BROKEN),
    ],
)
def test_other_brackets_are_a_slip(format, text, arguments):
    assert outcomes(read(TOOLS, text, format)) == ["malformed"]
    assert outcomes(read(TOOLS, text, format, repair=True)) == [arguments]


def test_an_error_teaches_the_spelling_of_the_version_at_hand():
    text = written("deepseek-v4", {}).replace("name=", "id=")
    (call,) = read_as("deepseek-v4", text).calls
    assert '<\uff5cDSML\uff5cinvoke name="NAME">' in str(call.error)


@pytest.mark.parametrize("version", TAGGED)
def test_repair_trims_a_string_that_fits_only_without_its_blanks(version):
    def f(s: Literal["on", " off"], free: str): ...

    tools, format = tools_for([f], "openai"), WRITERS[version].format
    text = written(version, {"s": " on\n", "free": " a "}, {"s": " off", "free": ""})
    assert outcomes(read(tools, text, format))[0] == "enum"
    turn = read(tools, text, format, repair=True)
    assert outcomes(turn) == [{"s": "on", "free": " a "}, {"s": " off", "free": ""}]


@pytest.mark.parametrize("repair", [False, True])
@pytest.mark.parametrize(
    "quotation",
    ["It would be:\n```xml\n%s\n```\nShall I?", "The page says `%s`, no.", "Say\n~~~\n%s\n~~~"],
)
@pytest.mark.parametrize("version", IN_PROSE)
def test_a_quoted_call_does_not_run_and_stays_in_the_text(version, quotation, repair):
    text = quotation % written(version, BROKEN)
    turn = read_as(version, f"{text}\n{written(version, SOUND)}", repair=repair)
    assert outcomes(turn) == ["ambiguous", SOUND]
    assert "first" in turn.text
    assert "second" not in turn.text


@pytest.mark.parametrize(
    "before", ["Run `ls`.", "```sh\nls\n```\n", "It`s late.\n", "No ``` here.\n", "~~~ no ~~~\n"]
)
def test_code_that_has_ended_quotes_nothing(before):
    assert outcomes(read_as("hermes", before + written("hermes", SOUND))) == [SOUND]


@pytest.mark.parametrize("version", ["hermes", "qwen-xml", "llama-json", "pythonic"])
def test_repair_reads_a_call_whose_fence_is_the_whole_answer(version):
    text = f"<think>Hm.</think>\n```text\n{written(version, SOUND)}\n```\n"
    assert SOUND not in outcomes(read_as(version, text))
    turn = read_as(version, text, repair=True)
    assert (outcomes(turn), turn.text, turn.repairs) == ([SOUND], "", ["read a call in a fence"])
    for other in [text + "Shall I?", text.removesuffix("```\n")]:
        assert outcomes(read_as(version, other, repair=True)) == ["ambiguous"]


@pytest.mark.parametrize("version", ["hermes", "qwen-xml", "deepseek-v4", "gemma-4", "cmd5"])
def test_repair_reads_the_calls_that_end_a_turn_in_open_reasoning(version):
    thought = f"Not {written(version, BROKEN)} but this."
    text = thought + written(version, SOUND, SOUND)
    options = {"in_reasoning": True, "repair": True}
    turn = read_as(version, text + WRITERS[version].stop, **options)
    assert (outcomes(turn), turn.reasoning, len(turn.repairs)) == ([SOUND, SOUND], thought, 1)
    for other, reason in [(text, None), (text, "length"), (text + " Or not.", "stop")]:
        assert read_as(version, other, finish_reason=reason, **options).calls == []


@pytest.mark.parametrize("version", ["kimi-k3", "cmd4", "inkling"])
def test_the_answer_may_start_where_the_prompt_opened_reasoning(version):
    text = WRITERS[version].text.removeprefix("<|message_model|>") % "Ten."
    turn = read_as(version, text, in_reasoning=True)
    assert (turn.text, turn.reasoning) == ("Ten.", "")
