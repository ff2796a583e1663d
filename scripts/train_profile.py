"""The calls that a profile-guided build is trained on: a little of everything that is on the hot
path.
"""

import json

from benches.workloads import (
    GENERATED,
    compact,
    dataclass,
    msgspec_struct,
    pydantic_model,
    with_field_validator,
    workload,
)
from tests.examples.scripted_model import Call, Turn
from tests.model_text.writers import WRITERS
from tests.wire import WIRES
from toolwire import assert_dto, lenient_parse, tool_for, tools_for

BYTES_FOR_EACH = 1_000_000


def train_on(schema, value):
    text, spaced = compact(value), json.dumps(value)
    rounds = range(BYTES_FOR_EACH // len(text))
    classes = (pydantic_model, with_field_validator, msgspec_struct, dataclass)
    for declaration in (schema, *(declare(schema) for declare in classes)):
        spec, fenced = (
            tool_for(declaration, "openai-strict", "call"),
            f"```json\n{json.dumps(value, indent=2)}\n```",
        )
        for _ in rounds:
            for sent in (text, spaced, text.replace("e ", "é "), value):
                assert_dto(spec, sent)
            lenient_parse(fenced, spec)
    for provider, wire in WIRES.items():
        tools, said = (
            tools_for({"call": schema}, provider),
            Turn("One moment.", Call("call", value)),
        )
        body, events = wire.body(said), wire.stream(said).body
        raw, result = compact(body).encode(), assert_dto(pydantic_model(schema), value)
        for _ in rounds:
            (call,) = tools.read(raw).calls
            tools.reply([(call, value), (tools.read(body).calls[0], result)])
        for _ in rounds[::50]:
            stream = tools.stream()
            stream.feed(events)
            stream.finish()
    tools = tools_for({"call": schema}, "json-schema")
    for writer in WRITERS.values():
        written = writer.write([("call", value)])
        for _ in rounds[::4]:
            tools.read_text(written, writer.format)


if __name__ == "__main__":
    for size in GENERATED:
        ((schema, [value]),) = workload(size)
        train_on(schema, value)
