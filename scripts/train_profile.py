"""Trains a profile-guided build on a little of everything that is on the hot path."""

import json
from typing import Any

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


Json = dict[str, Any]


def train_validation(schema: Json, value: Json, rounds: range) -> None:
    text = compact(value)
    spaced = json.dumps(value)
    fenced = f"```json\n{json.dumps(value, indent=2)}\n```"
    classes = (pydantic_model, with_field_validator, msgspec_struct, dataclass)
    declarations = [declare(schema) for declare in classes]
    for declaration in (schema, *declarations):
        spec = tool_for(declaration, "openai-strict", "call")
        for _ in rounds:
            for sent in (text, spaced, text.replace("e ", "é "), value):
                assert_dto(spec, sent)
            lenient_parse(fenced, spec)


def train_turns(schema: Json, value: Json, rounds: range) -> None:
    said = Turn("One moment.", Call("call", value))
    for provider, wire in WIRES.items():
        tools = tools_for({"call": schema}, provider)
        body = wire.body(said)
        raw = compact(body).encode()
        result = assert_dto(pydantic_model(schema), value)
        for _ in rounds:
            (from_bytes,) = tools.read(raw).calls
            (from_dict,) = tools.read(body).calls
            tools.reply([(from_bytes, value), (from_dict, result)])

        events = wire.stream(said).body
        for _ in rounds[::50]:
            stream = tools.stream()
            stream.feed(events)
            stream.finish()


def train_model_text(schema: Json, value: Json, rounds: range) -> None:
    tools = tools_for({"call": schema}, "json-schema")
    for writer in WRITERS.values():
        written = writer.write([("call", value)])
        for _ in rounds[::4]:
            tools.read_text(written, writer.format)


def main() -> None:
    for size in GENERATED:
        ((schema, [value]),) = workload(size)
        rounds = range(BYTES_FOR_EACH // len(compact(value)))
        train_validation(schema, value, rounds)
        train_turns(schema, value, rounds)
        train_model_text(schema, value, rounds)


if __name__ == "__main__":
    main()
