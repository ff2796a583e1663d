"""Ten times the input, two cores, and five million calls."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benches.workloads import compact, workload
from tests.core.hostile_cases import CASES
from tests.core.test_hostile import run_apart
from toolwire import Validator, assert_dto, lenient_parse


def bulk(times):
    """The bulk call with `times` its 200 records, under its schema without an upper bound."""
    ((schema, [value]),) = workload("bulk")
    key = next(key for key, item in value.items() if isinstance(item, list))
    schema = json.loads(json.dumps(schema))
    schema["properties"][key].pop("maxItems", None)
    return schema, value | {key: value[key] * times}


def stream(validator, text):
    reading = validator.stream()
    for start in range(0, len(text), 16):
        reading.feed(text[start : start + 16])
    return reading.finish()


@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize(
    "way", ["text", "data", "repair", "extract", "stream", "stream of one string"]
)
def test_ten_times_the_call(race, way, times):
    schema, value = bulk(4 * times)
    validator, text, damaged = Validator(schema), compact(value), repr(value)
    prose, string = f"Here it is: {text}. Done.", json.dumps("line\n" * 20_000 * times)
    action = {
        "text": lambda: assert_dto(validator, text),
        "data": lambda: assert_dto(validator, value),
        "repair": lambda: lenient_parse(damaged, validator, repair=True),
        "extract": lambda: lenient_parse(prose, validator, extract=True),
        "stream": lambda: stream(validator, text),
        "stream of one string": lambda: stream(Validator({}), string),
    }[way]
    assert race(f"scaling, {way}", f"toolwire, {100 * times} kB", action)


@pytest.mark.parametrize("size", [100_000, 1_000_000])
@pytest.mark.parametrize("piece", ["{", "`", '"', '{"a', "['", "``` ", "{a} ", "[1] ", "<think>"])
def test_ten_times_the_noise(race, piece, size):
    text = piece * (size // len(piece))
    race(
        f"scaling, {piece!r} repeated",
        f"{size // 1000} kB",
        lambda: lenient_parse(text, extract=True, repair=True),
    )


@pytest.mark.parametrize("threads", [2, 1])
@pytest.mark.parametrize("size", ["small", "order"])
def test_check_many(race, size, threads):
    ((schema, [value]),) = workload(size)
    validator, texts = Validator(schema), [compact(value) for _ in range(100_000)]
    check = lambda: validator.check_many(texts, threads=threads)  # noqa: E731
    assert all(race(f"check_many, {size}", f"threads={threads}", check, len(texts)))


def apart(*arguments, given):
    command = [sys.executable, "-m", "benches.memory", *arguments]
    return int(
        subprocess.check_output(
            command, input=json.dumps(given).encode(), cwd=Path(__file__).parents[1]
        )
    )


@pytest.mark.parametrize("reader", ["toolwire", "orjson"])
@pytest.mark.parametrize("times", [100, 1000])
def test_peak_memory(figures, tmp_path, times, reader):
    schema, value = bulk(times)
    path = tmp_path / "call.json"
    path.write_text(compact(value), encoding="utf-8")
    grown = apart("peak", reader, path, given=schema)
    figures[f"peak memory for {path.stat().st_size / 1e6:.1f} MB of text, {reader}"] = (
        f"{grown / 1e6:.1f} MB"
    )


def test_growth(figures):
    ((schema, [value]),) = workload("small")
    figures["growth over five million mixed calls"] = (
        f"{apart('growth', given=[schema, value]) / 1e3:.0f} kB"
    )


def test_memory_of_distinct_tools(figures):
    peak = apart("distinct_tools", given=100_000)
    figures["peak memory of a process that sees 100,000 distinct tools"] = f"{peak / 1e6:.0f} MB"
    assert peak < 300e6


def test_hostile_input(figures):
    seconds, name = max((run_apart(name)[1], name) for name in CASES)
    figures[f"slowest of {len(CASES)} hostile inputs"] = f"{seconds:.2f} s ({name})"


@pytest.mark.parametrize("module", ["toolwire", "msgspec"])
def test_import(figures, module):
    code = (
        f"import time; start = time.perf_counter(); import {module}; "
        "print(time.perf_counter() - start)"
    )
    best = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(20))
    figures[f"import {module}"] = f"{best * 1e3:.1f} ms"
