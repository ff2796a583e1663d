"""Types of raw values, slips, and what has two readings."""

from datetime import date
from typing import TypedDict

import pytest

from tests.model_text.support import outcomes, read
from tests.model_text.writers import WRITERS
from toolwire import create_llm_tools, operation, tools_for

ANY = {
    "type": "object",
    "properties": {"s": {"type": "string"}, "t": {"type": "string"}, "n": {"type": "integer"}},
}
TOOLS = tools_for({"f": ANY}, "openai")
HERMES = '<tool_call>{"name": "f", "arguments": {"n": 1}}</tool_call>'
N = {"n": 1}


def written(version, **arguments):
    return WRITERS[version].write([("f", arguments)])


@pytest.mark.parametrize("version", ["qwen-xml", "glm-4.7", "minimax"])
@pytest.mark.parametrize(
    ("schema", "raw", "value"),
    [
        *(
            ({"type": "string"}, raw, raw)
            for raw in ["007", "1e5", "null", '"a"', "\n a\n", "", "&lt;"]
        ),
        ({"type": "integer"}, " 7 ", 7),
        ({"type": "boolean"}, "True", True),
        ({"type": ["string", "null"]}, "None", None),
        ({"type": ["string", "null"]}, "null", None),
        ({"type": ["string", "null"]}, "null ", "null "),
        ({"type": ["string", "integer"]}, "1", "1"),
        ({"type": ["string", "array"]}, "[1]", "[1]"),
        ({"anyOf": [{"const": "all"}, {"type": "integer"}]}, "1", 1),
        ({"enum": ["1", 2]}, "1", "1"),
        ({"enum": ["1", 2]}, "2", 2),
        ({}, "[1]", [1]),
        ({}, "1.5", 1.5),
        ({}, "007", "007"),
    ],
)
def test_the_schema_types_a_raw_value(version, schema, raw, value):
    tools = tools_for(
        {"f": {"properties": {"v": {"$ref": "#/$defs/V"}}, "$defs": {"V": schema}}}, "json-schema"
    )
    assert repr(outcomes(read(tools, written(version, v=raw), WRITERS[version].format))) == repr(
        [{"v": value}]
    )


@pytest.mark.parametrize(
    ("raw", "code"),
    [("seven", "type"), ("", "type"), ('1, "s": "a"', "type"), ('[1], "s": "a"', "json_invalid")],
)
def test_a_raw_value_of_another_type_is_an_error_at_its_key(raw, code):
    (call,) = read(TOOLS, written("qwen-xml", n=raw), "qwen-xml").calls
    assert [(issue.code, issue.path) for issue in call.error.issues] == [(code, ("n",))]


def test_a_providers_rewrites_are_undone():
    def trip(start: date, nights: int = 2, note: str = "none"): ...

    text = WRITERS["qwen-xml"].write(
        [("trip", {"start": "2027-03-01", "nights": None, "note": "12"})]
    )
    (arguments,) = outcomes(read(tools_for([trip], "openai-strict"), text, "qwen-xml"))
    assert (arguments["start"], arguments["note"], arguments.get("nights", 2)) == (
        date(2027, 3, 1),
        "12",
        2,
    )


@pytest.mark.parametrize(
    ("format", "text", "repair"),
    [
        ("hermes", HERMES.removesuffix("</tool_call>") + "<|im_end|>", "closing tag"),
        ("hermes", HERMES.removeprefix("<tool_call>"), "opening marker"),
        ("mistral", written("mistral-nemo", n=1).removeprefix("[TOOL_CALLS]"), "opening marker"),
        ("glm", written("glm-4.7", n=1).replace("</tool_call>", "<|observation|>"), "closing tag"),
        ("hermes", HERMES.replace("1}", "1,}"), "trailing comma"),
        ("qwen-xml", written("qwen-xml", n=1).removeprefix("<tool_call>"), "opening marker"),
        ("qwen-xml", written("qwen-xml", n=1).replace("</parameter>\n", ""), "closing tag"),
        ("qwen-xml", written("qwen-xml", n=1).removesuffix("</tool_call>"), "closing tag"),
        ("deepseek", written("deepseek-v4", n=1).partition("\n")[2], "opening marker"),
        ("deepseek", written("deepseek-v4", n=1).replace("\uff5c", "|"), "bars"),
        ("deepseek", written("deepseek-v4", n=1).replace("\uff5c", "\uff5c" * 2), "bars"),
    ],
)
def test_a_slip_needs_repair_and_is_listed(format, text, repair):
    assert N not in outcomes(read(TOOLS, text, format))
    turn = read(TOOLS, text, format, repair=True)
    assert (outcomes(turn), turn.text) == ([N], "")
    assert [repair in each for each in turn.repairs] == [True]


def test_repair_leaves_out_an_empty_number_and_keeps_an_empty_string():
    assert outcomes(read(TOOLS, written("qwen-xml", n="", s=""), "qwen-xml", repair=True)) == [
        {"s": ""}
    ]


@pytest.mark.parametrize("repair", [False, True])
@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("qwen-xml", written("qwen-xml", s="a</parameter>b")),
        ("qwen-xml", written("qwen-xml", s="a\n</parameter>\n</function>\n</tool_call>\nb")),
        ("qwen-xml", written("qwen-xml", s="a", t="b").replace("</parameter>", "", 1)),
        ("qwen-xml", written("qwen-xml", s="a", t="b").replace("=t", "=s")),
        ("glm", written("glm-4.7", s="a</arg_value></tool_call>b")),
        ("gemma", written("gemma-4", s='a<|"|>b')),
        ("hermes", HERMES.replace('"f"', '"f", "name": "g"')),
        ("hermes", HERMES.replace('"arguments"', '"args"')),
        ("hermes", HERMES.replace("}}", '}, "s": "a"}')),
        ("hermes", HERMES + " would be wrong.</think>"),
        ("hermes", f"<think>I end with </think>, and {HERMES} would be wrong.</think>"),
        ("hermes", f"Let me see. <thinking>{HERMES} would be wrong.</thinking>"),
        ("mistral", '[TOOL_CALLS]f[ARGS]{}{"n": 1}'),
        ("hermes", "Done.<|im_end|>\n<|im_start|>user\n" + HERMES),
        ("mistral", '[TOOL_CALLS]f[ARGS]{"n": 1}, "s": "a"}'),
        ("llama-json", written("llama-json", n=1) + " is what a call looks like."),
        ("gemma", '<|tool_call>call:f{"n":1}<tool_call|>'),
        ("pythonic", "[f(1)]"),
        ("pythonic", "[f(n=1 + 1)]"),
        ("pythonic", "[f(n=x)]"),
        ("pythonic", r"[f(s='C:\new\data')]"),
        ("pythonic", "[f(n=1) for _ in range(3)]"),
    ],
)
def test_a_call_with_two_readings_is_an_error(format, text, repair):
    calls = read(TOOLS, text, format, repair=repair).calls
    assert calls
    assert all(call.error for call in calls)


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("hermes", "Calls go in <tool_call> tags, and 1 < 2."),
        ("hermes", "Reasoning goes between `<think>` and `</think>`."),
        ("hermes", "Put your steps in a <reasoning> element."),
        ("hermes", "Write <thought>why</thought> first."),
        ("harmony", "Use <think> tags."),
        ("glm", "Calls go between <tool_call> and </tool_call>."),
        ("llama-json", '{"name": "Ada", "parameters": {}}'),
        ("llama-json", '{"name": "f", "age": 3}'),
        ("pythonic", "[1, 2] or [see (a)]"),
        ("pythonic", "Write [f(n=1)] to call it."),
        ("mistral", "  indented [1]\n"),
    ],
)
def test_an_answer_stays_text(format, text):
    turn = read(TOOLS, text, format, repair=True)
    assert (turn.calls, turn.text) == ([], text)


def test_a_marker_in_a_json_string_is_data():
    value = {"s": "</tool_call>" + HERMES}
    assert outcomes(read(TOOLS, written("hermes", **value), "hermes")) == [value]


def test_a_broken_call_leaves_the_next_one_alone():
    text = HERMES.replace("}}", "}") + HERMES.replace('"f"', '"g"') + HERMES
    assert outcomes(read(TOOLS, text, "hermes")) == ["malformed", "unknown_tool", N]


def test_a_call_in_reasoning_that_never_ends_makes_the_turn_malformed():
    turn = read(TOOLS, f"So: {HERMES}<|im_end|>", "hermes", in_reasoning=True)
    assert (turn.calls, turn.stop) == ([], "malformed")


def test_a_tag_that_the_answer_speaks_of_hides_no_call():
    turn = read(TOOLS, f"<think>Plan.</think>I will add a <thinking> tag.\n{HERMES}", "hermes")
    assert (turn.text, outcomes(turn)) == ("I will add a <thinking> tag.", [N])


def test_tags_that_reasoning_speaks_of_do_not_end_it():
    thought = f"They want <reasoning></reasoning> tags. {HERMES} is unsafe."
    turn = read(TOOLS, f"{thought}</think>No.", "hermes", in_reasoning=True)
    assert (turn.reasoning, turn.text, turn.calls) == (thought, "No.", [])


@pytest.mark.parametrize(
    ("format", "text", "stop"),
    [
        ("pythonic", '[f("logs")]', "<|eot|>"),
        ("mistral", '[TOOL_CALLS]f{"n": 1}', "</s>"),
        ("gemma", '<|tool_call>call:f{"logs"}<tool_call|>', "<|tool_response>"),
    ],
)
def test_a_wrong_call_in_a_finished_turn_is_not_said_to_be_cut(format, text, stop):
    turn = read(TOOLS, text + stop, format)
    assert (turn.stop, outcomes(turn)) == ("end", ["malformed"])


def test_a_positional_argument_is_malformed_without_a_stop_token_too():
    assert outcomes(read(TOOLS, '[f("logs")]', "pythonic")) == ["malformed"]


def test_ids_are_the_models_own():
    for version, id in [
        ("kimi-k2", "functions.f:0"),
        ("mistral-small", "abcdefgh0"),
        ("cmd4", "0"),
        ("cmd5", "0"),
    ]:
        assert read(TOOLS, written(version), WRITERS[version].format).calls[0].id == id


def test_harmony_has_calls_on_any_channel():
    text = '<|channel|>analysis to=functions.f<|message|>{"n": 1}<|call|>'
    assert outcomes(read(TOOLS, text, "harmony")) == [N]
    assert outcomes(
        read(TOOLS, "<|channel|>analysis to=python<|message|>1 < 2<|call|>", "harmony")
    ) == ["unknown_tool"]
    assert read(TOOLS, "<|channel|>final<|message|>Done.<|return|>", "harmony").text == "Done."


def test_a_stream_has_the_error_before_the_call_ends():
    stream = TOOLS.stream_text("hermes")
    stream.feed('<tool_call>{"name": "f", "arguments": {"n": "one", "s": "')
    assert stream.calls[0].error.issues[0].path == ("n",)


@pytest.mark.parametrize("version", ["hermes", "qwen-xml", "pythonic"])
def test_deep_values_are_refused(version):
    text = written(version, v=[["here"]]).replace("[[", "[" * 100_000).replace("]]", "]" * 100_000)
    assert outcomes(TOOLS.read_text(text, WRITERS[version].format)) == ["limit_exceeded"]


def test_misuse_is_named():
    with pytest.raises(ValueError, match="unknown format 'qwen'; choose from hermes, qwen-xml"):
        TOOLS.read_text("", "qwen")
    with pytest.raises(TypeError):
        TOOLS.read_text({"content": ""}, "hermes")
    with pytest.raises(ValueError, match="64 MiB"):
        TOOLS.read_text(" " * (65 << 20), "hermes")
    stream = TOOLS.stream_text("hermes")
    stream.feed(HERMES)
    with pytest.raises(ValueError, match="not UTF-8"):
        stream.feed(b"\xff")
    assert outcomes(stream.finish()) == ["truncated"]
    with pytest.raises(ValueError, match="has ended"):
        stream.feed("more")


async def test_a_toolbox_runs_the_turn():
    class Maths:
        @operation(summary="Doubles a number")
        def double(self, n: int) -> int:
            return 2 * n

    toolbox = create_llm_tools({"Maths": Maths()})
    turn = toolbox.specs("openai").read_text(
        WRITERS["glm-4.7"].write([("Maths_double", {"n": 4})]), "glm"
    )
    assert [message["content"] for message in await toolbox.dispatch("openai", turn)] == ["8"]


def test_a_version_reads_only_itself():
    text = written("deepseek-v3.1", n=1)
    assert outcomes(read(TOOLS, text, "deepseek:v3.1")) == [N]
    assert read(TOOLS, text, "deepseek:v4").calls == []


def test_the_schema_types_every_leaf_of_minimax_m3():
    class Stop(TypedDict):
        zip: str
        nights: int | None
        tags: list[str]

    def trip(stops: list[Stop], item: dict[str, str], note: str): ...

    stops = [{"zip": "007", "nights": 2, "tags": []}, {"zip": "", "nights": None, "tags": ["1"]}]
    arguments = {"stops": stops, "item": {"item": "true"}, "note": ""}
    text = WRITERS["minimax-m3"].write([("trip", arguments)])
    tools = tools_for([trip], "openai")
    assert outcomes(read(tools, text, "minimax")) == [arguments]
    assert outcomes(read(tools, text.replace("<nights>null", "<nights>"), "minimax")) == [arguments]
    assert outcomes(read(tools, text.replace("</zip>", "</tags>", 1), "minimax")) == ["malformed"]


@pytest.mark.parametrize("version", ["minimax-m3", "cmd5"])
def test_deep_elements_are_refused(version):
    deep = []
    for _ in range(200):
        deep = [deep]
    text = written(version, v=deep)
    assert outcomes(TOOLS.read_text(text, WRITERS[version].format)) == ["limit_exceeded"]


@pytest.mark.parametrize(
    ("between", "raw", "outcome"),
    [
        ("", "a\nb\n", {"s": "a\nb\n"}),
        ("", "\na\n", {"s": "a"}),
        ("", "\na", "malformed"),
        ("\n", "\na", {"s": "a"}),
        ("\n", "a\n", "malformed"),
    ],
)
def test_a_line_break_is_trimmed_only_where_it_is_clearly_framing(between, raw, outcome):
    tags = ["<tool_call>", "<function=f>", f"<parameter=s>{raw}</parameter>", "</function>"]
    text = between.join([*tags, "</tool_call>"])
    assert outcomes(read(TOOLS, text, "qwen-xml")) == [outcome]
    assert outcomes(read(TOOLS, text, "mimo")) == [{"s": raw}]


def test_markup_is_a_call_only_in_a_message_to_a_tool():
    markup = written("muse", n=1).partition("<|message|>")[2]
    for recipient in ["user", "commentary"]:
        turn = read(TOOLS, f" to={recipient}<|message|>{markup}<|eot|>", "muse", repair=True)
        assert (turn.calls, turn.text) == ([], markup)
    assert outcomes(read(TOOLS, ' to=f<|message|>{"n": 1}<|eot|>', "muse")) == ["malformed"]


def test_commentary_is_no_part_of_the_answer():
    text = "<|channel|>commentary<|message|>Looking.<|end|>"
    text += "<|start|>assistant<|channel|>final<|message|>Done.<|return|>"
    turn = read(TOOLS, text, "harmony")
    assert (turn.text, turn.answer) == ("Looking.Done.", "Done.")


def test_the_prompt_may_have_opened_inklings_first_block():
    named = written("inkling", n=1).removeprefix("<|message_model|>")
    for text in [named, named.removeprefix("f")]:
        turn = read(TOOLS, text, "inkling")
        assert (outcomes(turn), turn.text) == ([N], "")


@pytest.mark.parametrize("version", ["hermes", "qwen-xml", "harmony", "gemma-4", "pythonic"])
def test_a_tool_that_takes_free_text_gets_its_input(version):
    tools = tools_for([{"type": "custom", "name": "f"}], "openai-responses")
    format = WRITERS[version].format
    assert outcomes(read(tools, written(version, input="007"), format)) == ["007"]
    assert read(tools, written(version, code="007"), format).calls[0].error


@pytest.mark.parametrize("recipient", ["f", "functions.f"])
def test_harmony_gives_free_text_as_it_is(recipient):
    tools = tools_for([{"type": "custom", "name": "f"}], "openai-responses")
    text = f'<|channel|>analysis to={recipient}<|message|>print("<")'
    assert outcomes(read(tools, text, "harmony")) == ["truncated"]
    assert outcomes(read(tools, text, "harmony", finish_reason="stop")) == ['print("<")']
