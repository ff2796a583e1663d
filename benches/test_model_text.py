"""Calls in a model's own text: a short one against its bare arguments and transformers, and ten
times the stream. Also writing a call, and the grammar for 40 tools.
"""

import json

import pytest
from transformers.utils.chat_parsing.response_parser import ResponseParser
from transformers.utils.chat_parsing.response_templates import load_response_template

from benches.workloads import workload
from tests.corpus import corpus_lines
from tests.model_text.support import VERSIONS
from tests.model_text.writers import WRITERS
from toolwire import Call, Turn, assert_dto, tools_for

CALLS = 200
# What transformers needs to read two of the formats.
CALL_FIELDS = {
    "hermes": {
        "open": "<tool_call>",
        "close": "</tool_call>",
        "content": "json",
        "transform": {"type": "function", "function": "{content}"},
    },
    "qwen-xml": {
        "open_pattern": r"<tool_call>\n<function=(?P<name>[^>]+)>",
        "close": "</function>\n</tool_call>",
        "content": "xml-inline",
        "content_args": {
            "tag_pattern": r"<parameter=(?P<key>[^>]+)>\n(?P<value>.*?)\n</parameter>"
        },
        "transform": {"type": "function", "function": {"name": "{name}", "arguments": "{content}"}},
    },
}


def transformers_reader(format, schema):
    fields = {
        "tool_calls": {**CALL_FIELDS[format], "repeats": True},
        "content": {"content": "text"},
    }
    template = load_response_template({"start_anchor": "<|im_start|>assistant\n", "fields": fields})
    tools = [{"name": "call", "parameters": schema}]

    def read(text):
        parser = ResponseParser(template, prefix="", tools=tools)
        parser.feed(text)
        return parser.finalize()[0]

    return read


@pytest.mark.parametrize(
    "contender", ["toolwire", "assert_dto, arguments alone", "transformers, no validation"]
)
@pytest.mark.parametrize("version", WRITERS)
def test_short_call(race, version, contender):
    ((schema, [value]),) = workload("small")
    tools, writer = tools_for({"call": schema}, "json-schema"), WRITERS[version]
    format, spec, group = writer.format, tools.spec("call"), f"short call, {version}"
    texts, arguments = [writer.write([("call", value)])] * CALLS, [json.dumps(value)] * CALLS

    def ours():
        for text in texts:
            turn = tools.read_text(text, format)
        return turn.calls[0].arguments

    def bare():
        for text in arguments:
            data = assert_dto(spec, text)
        return data

    def theirs():
        for text in texts:
            message = read(text)
        return message["tool_calls"][0]["function"]["arguments"]

    if contender.startswith("transformers"):
        if version not in CALL_FIELDS:
            pytest.skip("no template for this format")
        read = transformers_reader(version, schema)
    action = {"toolwire": ours, "assert_dto": bare, "transformers": theirs}[
        contender.partition(",")[0]
    ]
    assert race(group, contender, action, CALLS) == value


ARGUMENTS = {
    "code": lambda size: {"body": 'if a < b:\n    print("[é]")\n' * (size // 28)},
    "rows": lambda size: {"rows": [{"n": 1000, "s": "abc"}] * (size // 25)},
}
SCHEMA = {"properties": {"body": {"type": "string"}, "rows": {"type": "array"}}}


@pytest.mark.parametrize("size", [100_000, 1_000_000])
@pytest.mark.parametrize("way", ["stream", "watched stream"])
@pytest.mark.parametrize("shape", ARGUMENTS)
@pytest.mark.parametrize(
    "version", ["hermes", "qwen-xml", "deepseek-v4", "harmony", "gemma-4", "pythonic"]
)
def test_streaming_in_4_byte_pieces(race, version, shape, way, size):
    tools, writer, value = (
        tools_for({"call": SCHEMA}, "json-schema"),
        WRITERS[version],
        ARGUMENTS[shape](size),
    )
    sent = writer.write([("call", value)]).encode()
    pieces = [sent[start : start + 4] for start in range(0, len(sent), 4)]

    def read():
        stream = tools.stream_text(writer.format)
        # Once asked for, the calls are kept up to date.
        calls = stream.calls if way == "watched stream" else None
        for piece in pieces:
            stream.feed(piece)
        assert calls is None or calls[0].partial == value
        return stream.finish().calls[0].arguments

    assert (
        race(f"scaling, {version} {way}, {shape}", f"toolwire, {size // 1000:,} kB", read) == value
    )


@pytest.mark.parametrize("contender", ["toolwire", "json.dumps of the tools"])
@pytest.mark.parametrize("version", VERSIONS)
def test_grammar_for_40_tools(race, version, contender):
    schemas = [tool["schema"] for tool in corpus_lines("calls.jsonl")[::40][:40]]
    tools = tools_for({f"tool_{n}": schema for n, schema in enumerate(schemas)}, "json-schema")
    actions = {
        "toolwire": lambda: tools.grammar(version),
        "json.dumps of the tools": lambda: json.dumps(tools),
    }
    assert "tool_39" in race(f"grammar for 40 tools, {version}", contender, actions[contender])


@pytest.mark.parametrize("contender", ["toolwire", "by hand, unchecked"])
@pytest.mark.parametrize("version", ["hermes", "qwen-xml"])
def test_writing_a_short_call(race, version, contender):
    ((schema, [value]),) = workload("small")
    tools = tools_for({"call": schema}, "json-schema")
    turn = Turn(calls=[Call("call", value)])
    actions = {
        "toolwire": lambda: tools.write_text(turn, version),
        "by hand, unchecked": lambda: WRITERS[version].write([("call", value)]),
    }
    text = race(f"writing a short call, {version}", contender, actions[contender])
    assert tools.read_text(text, version).calls[0].arguments == value
