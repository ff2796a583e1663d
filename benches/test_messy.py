"""Damaged and streamed text."""

import json

import jiter
import json_repair
import pytest

from benches.workloads import SIZES, compact, workload
from toolwire import Validator, lenient_parse

DAMAGE = {
    "Python literal": repr,
    "trailing comma": lambda value: json.dumps(value, indent=2)[:-2] + ",\n}",
}


@pytest.mark.parametrize("name", ["toolwire", "json-repair"])
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("size", SIZES[:4])
def test_damaged_text(race, size, damage, name):
    values = [value for _, values in workload(size) for value in values if value]
    texts = [DAMAGE[damage](value) for value in values]

    def ours():
        return [lenient_parse(text, repair=True).data for text in texts]

    def theirs():
        return [json_repair.loads(text) for text in texts]

    read = race(f"{damage}, {size}", name, ours if name == "toolwire" else theirs, len(texts))
    assert name != "toolwire" or read == values


@pytest.mark.parametrize("name", ["toolwire", "jiter on the growing buffer"])
def test_streaming(race, name):
    ((schema, [value]),) = workload("bulk")
    validator, text = Validator(schema), compact(value).encode()
    chunks = [text[start : start + 16] for start in range(0, len(text), 16)]

    def ours():
        stream = validator.stream()
        for chunk in chunks:
            stream.feed(chunk)
            partial = stream.partial
        return partial and stream.finish()

    def theirs():
        buffer = b""
        for chunk in chunks:
            buffer += chunk
            partial = jiter.from_json(buffer, partial_mode="trailing-strings")
        return partial

    assert (
        race("streaming 24 kB in 16-byte chunks", name, ours if name == "toolwire" else theirs)
        == value
    )
