"""Prints how many bytes a job adds to a new process, on Linux.

Its data comes as JSON on standard input.
"""

import contextlib
import json
import re
import sys
from pathlib import Path

import orjson

from benches.workloads import dataclass
from toolwire import ValidationError, Validator, assert_dto, lenient_parse, tool_for, tools_for


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def peak(schema, reader, path):
    read = orjson.loads if reader == "orjson" else Validator(schema).validate_json
    text = Path(path).read_bytes()
    before = resident("VmRSS")
    read(text)
    return resident("VmHWM") - before


def growth(given):
    schema, value = given
    spec, instances = tool_for(schema, "openai-strict", "call"), Validator(dataclass(schema))
    text, damaged = json.dumps(value), repr(value)

    def ten_calls():
        assert_dto(spec, text)
        assert_dto(spec, value)
        assert_dto(instances, text.encode())
        assert_dto(spec, json.dumps(text), lax=True)
        lenient_parse(f"```json\n{text}\n```", spec)
        lenient_parse(damaged, spec)
        lenient_parse(f"So: {damaged}", spec, extract=True, repair=True)
        stream = spec.validator.stream()
        stream.feed(text)
        stream.finish()
        for bad in (text[:-1], {"unknown": 1}):
            with contextlib.suppress(ValidationError):
                assert_dto(spec, bad)

    for _ in range(1000):
        ten_calls()
    before = resident("VmRSS")
    for _ in range(500_000):
        ten_calls()
    return resident("VmRSS") - before


def distinct_tools(count):
    """The peak of a gateway that sees each tool once. Every hundredth has a large pattern."""
    for number in range(count):
        name = {"type": "string", "description": f"The name of guest {number}."}
        if number % 100 == 0:
            name["pattern"] = rf"^\p{{L}}[\p{{L}}\p{{M}}' -]{{0,{100 + number % 79}}}{number}$"
        schema = {"type": "object", "properties": {"name": name, "age": {"type": "integer"}}}
        tools_for([{"name": f"greet{number}", "input_schema": schema}], "anthropic")
    return resident("VmHWM")


if __name__ == "__main__":
    job = {"peak": peak, "growth": growth, "distinct_tools": distinct_tools}[sys.argv[1]]
    print(job(json.load(sys.stdin), *sys.argv[2:]))
