import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from google.genai.types import Schema

from tests.cli.samples import FORECAST, SAVED_AS, assert_bad_input, resave, write_json, write_lines
from tests.corpus import corpus_lines

GOOD, BAD = {"city": "Zürich", "days": 3}, {"city": "Zürich", "days": 30}
SHAPES = {
    "plain": lambda arguments: {"name": "forecast", "arguments": arguments},
    "chat": lambda arguments: {
        "id": "1",
        "function": {"name": "forecast", "arguments": json.dumps(arguments)},
    },
    "responses": lambda arguments: {
        "type": "function_call",
        "name": "forecast",
        "arguments": json.dumps(arguments),
    },
    "anthropic": lambda arguments: {
        "type": "tool_use",
        "id": "1",
        "name": "forecast",
        "input": arguments,
    },
    "gemini": lambda arguments: {"functionCall": {"name": "forecast", "args": arguments}},
    "gemini sdk": lambda arguments: {
        "text": None,
        "function_call": {"name": "forecast", "args": arguments},
    },
    "bedrock": lambda arguments: {
        "toolUse": {"toolUseId": "1", "name": "forecast", "input": arguments}
    },
    "mcp": lambda arguments: {
        "method": "tools/call",
        "params": {"name": "forecast", "arguments": arguments},
    },
}
call = SHAPES["plain"]
COMMAND = [sys.executable, "-m", "toolwire", "check", "tools.json", "calls.jsonl"]


@pytest.fixture(autouse=True)
def tools(scratch_directory):
    write_json("tools.json", [{"name": "forecast", "parameters": FORECAST}, {"name": "ping"}])


@pytest.fixture
def check(toolwire):
    def run(*lines, options=()):
        result = toolwire(
            "check", "tools.json", write_lines("calls.jsonl", *lines), "--json", *options
        )
        report = json.loads(result.stdout)
        assert (result.exit_code, result.stderr) == (1 if report["findings"] else 0, "")
        return report

    return run


def failed_lines(report):
    return [finding["line"] for finding in report["findings"]]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_call_shape(check, shape):
    (finding,) = check(SHAPES[shape](GOOD), SHAPES[shape](BAD))["findings"]
    assert (finding["line"], finding["tool"], finding["issues"][0]["path"]) == (
        2,
        "forecast",
        ["days"],
    )


def test_no_arguments_are_an_empty_object(check):
    empty = [{}, {"arguments": ""}, {"arguments": None}, {"arguments": {}}]
    assert failed_lines(
        check(*({"name": name, **rest} for name in ("ping", "forecast") for rest in empty))
    ) == [
        5,
        6,
        7,
        8,
    ]


def test_broken_lines_are_reported_and_the_rest_still_run(check):
    report = check(
        '{"name": "forecast", "argum',
        call(GOOD),
        "",
        "[1]",
        {"name": "forcast", "arguments": {}},
        call('{"city": "Os'),
        '{"name": "forecast", "arguments": {"city": 1, "city": "Oslo"}}',
        call(GOOD),
    )
    assert [(finding["line"], finding["issues"][0]["code"]) for finding in report["findings"]] == [
        (1, "broken_line"),
        (4, "broken_line"),
        (5, "unknown_tool"),
        (6, "truncated"),
        (7, "broken_line"),
    ]
    assert report["summary"] == {
        "calls": 7,
        "failed": 5,
        "tools": [
            {"tool": "forecast", "calls": 3, "failed": 1, "errors": {"truncated": 1}},
            {
                "tool": None,
                "calls": 4,
                "failed": 4,
                "errors": {"broken_line": 3, "unknown_tool": 1},
            },
        ],
    }


def test_the_text_report(toolwire):
    log = Path(
        write_lines("calls.jsonl", call(GOOD), call(BAD), {"name": "x\n\x1b[2J"})
    ).read_bytes()
    result = toolwire("check", "tools.json", "-", stdin=log + '{"name": "café"}'.encode("cp1252"))
    first, second, third, _, heading, row, *_, total = result.stdout.splitlines()
    assert result.exit_code == 1
    assert first.startswith("<stdin>:2: forecast: days")
    assert second == "<stdin>:3: x\\n\\u001b[2J: no such tool"
    assert third.startswith("<stdin>:4: not UTF-8")
    assert (heading.split(), row.split()[:3]) == (
        ["tool", "calls", "failed", "errors"],
        ["forecast", "2", "1"],
    )
    assert total == "4 calls, 3 failed"


@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_a_line_that_was_cut_short_is_called_so(toolwire, ending):
    result = toolwire("check", "tools.json", "-", stdin='{"name": "forec' + ending)
    assert result.stdout.startswith("<stdin>:1: the JSON text ends early")


def test_a_provider_reads_its_wire_form(check):
    absent_as_null = call({"city": "Oslo", "days": None})
    assert failed_lines(check(absent_as_null)) == [1]
    assert failed_lines(
        check(absent_as_null, call(BAD), options=["--provider", "openai-strict"])
    ) == [2]


@pytest.mark.parametrize("from_the_sdk", [False, True])
def test_gemini_schemas(check, from_the_sdk):
    properties = {
        "unit": {"type": "STRING", "format": "enum", "enum": ["C", "F"], "nullable": True},
        "floor": {"type": "INTEGER", "format": "enum", "enum": ["1", "2"]},
        "tags": {
            "type": "ARRAY",
            "items": {"anyOf": [{"type": "STRING"}, {"ref": "#/defs/Flag"}]},
            "maxItems": "2",
        },
        "max_days": {"type": "INTEGER"},
    }
    schema = {"type": "OBJECT", "properties": properties, "defs": {"Flag": {"type": "BOOLEAN"}}}
    schema = Schema.model_validate(schema).model_dump(mode="json") if from_the_sdk else schema
    write_json("tools.json", {"functionDeclarations": [{"name": "forecast", "parameters": schema}]})
    good = [{"unit": None}, {"unit": "C", "floor": 2, "tags": ["a", True]}]
    bad = [
        {"unit": "K"},
        {"floor": 3},
        {"floor": None},
        {"tags": [1]},
        {"tags": ["a"] * 3},
        {"max_days": "a"},
    ]
    assert failed_lines(check(*map(call, good + bad))) == [3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize("variant", SAVED_AS)
def test_files_as_people_save_them(toolwire, check, variant):
    clean = check(call(GOOD), "", call(BAD), call(GOOD))
    saved = toolwire(
        "check",
        *(resave(name, SAVED_AS[variant]) for name in ("tools.json", "calls.jsonl")),
        "--json",
    )
    assert json.loads(saved.stdout) == clean
    assert failed_lines(clean) == [3]


def test_bad_input(toolwire):
    calls = write_lines("calls.jsonl", call(GOOD))
    wide = resave(calls, lambda content: content.decode().encode("utf-16"))
    assert_bad_input(toolwire("check", "tools.json", wide), wide, "UTF-16")
    assert_bad_input(
        toolwire("check", "tools.json", "absent.jsonl", "--json"), "absent.jsonl", "No such file"
    )
    twins = write_json("twins.json", [{"name": "a"}, {"name": "a", "parameters": FORECAST}])
    assert_bad_input(
        toolwire("check", twins, calls), "twins.json", "two different tools are named a"
    )
    invalid = write_json("invalid.json", [{"name": "a", "parameters": {"type": "text"}}])
    assert_bad_input(toolwire("check", invalid, calls), "invalid.json: a: ")
    Path("array.json").write_text(json.dumps([call(GOOD)], indent=2))
    assert_bad_input(toolwire("check", "tools.json", "array.json"), "array.json", "is a JSON array")
    Path("empty.json").write_text("\n")
    assert_bad_input(toolwire("check", "empty.json", calls), "empty.json", "is empty")
    assert toolwire("check", "-", "-").exit_code == 2


def test_a_line_past_the_limit_is_refused_and_the_rest_still_run(check):
    first, second = check(call({"city": "a" * 65 * 2**20}), call(BAD))["findings"]
    assert (first["line"], second["line"]) == (1, 2)
    assert "64 MiB" in first["issues"][0]["message"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory of a child process")
def test_memory_does_not_grow_with_the_log():
    def peak_kilobytes(count):
        with open("calls.jsonl", "w") as log:
            for number in range(count):
                print(
                    json.dumps(call(GOOD)),
                    json.dumps(call(BAD)),
                    f'{{"name": "t{number}"}}',
                    sep="\n",
                    file=log,
                )
        # A small parent, because a child's peak starts from its parent's.
        code = (
            "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], "
            "stdout=open('report', 'w'))"
        )
        code += "; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        peak = int(
            subprocess.check_output([sys.executable, "-c", code, *COMMAND, "--json"], timeout=300)
        )
        assert failed_lines(json.loads(Path("report").read_bytes()))[-2:] == [
            3 * count - 1,
            3 * count,
        ]
        return peak

    assert peak_kilobytes(50_000) < peak_kilobytes(5_000) + 4_000


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar():
    import termios

    write_lines("calls.jsonl", call(GOOD))
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        assert subprocess.check_output(COMMAND, stderr=stderr, timeout=120) == b"1 call, 0 failed\n"
        assert b"0%|" in shown.read(4096)


def test_real_calls(check):
    cases = corpus_lines("calls.jsonl")
    write_json("tools.json", [{"name": case["id"], "parameters": case["schema"]} for case in cases])
    labelled = [
        (case["id"], each, label)
        for case in cases
        for label in ("valid", "invalid")
        for each in case[label]
    ]
    report = check(
        *({"name": name, "arguments": json.dumps(arguments)} for name, arguments, _ in labelled)
    )
    assert failed_lines(report) == [
        number for number, (*_, label) in enumerate(labelled, 1) if label == "invalid"
    ]


def test_arguments_under_an_unknown_key_are_not_read_as_none(check):
    assert failed_lines(
        check({"name": "ping", "id": "1"}, {"name": "ping", "tool_input": {"a": 1}})
    ) == [2]
