"""Seeded properties: wherever the upstream is cut, a client has the call that was made or none."""

import json
import random
from itertools import pairwise

import pytest

from tests.core import generate
from tests.examples.scripted_model import Call
from tests.model_text.support import VERSIONS
from tests.relays.clients import CLIENTS, relayed
from tests.turns.support import Said
from tests.wire import WIRES
from toolwire import Call as MadeCall
from toolwire import Turn, ValidationError, _native, tools_for

APIS = sorted(WIRES, key=len, reverse=True)
DIALECTS = {name: api for name in _native.PROVIDERS for api in APIS[::-1] if name.startswith(api)}


def some_calls(rng, dialect):
    """Tools of a random schema, calls to them that may be invalid, and their declared forms."""
    generator = generate.recursive_document if rng.random() < 0.05 else generate.tool_document
    schema, make = generator(rng)
    definitions = {"$defs": schema.pop("$defs", {})}
    root = {"type": "object", "properties": {"a key": schema, "more": {"type": "string"}}}
    tools = tools_for({"the tool": root | definitions}, dialect, fallback="json-string")
    spec, calls = tools.spec("the tool"), []
    for _ in range(rng.randint(1, 3)):
        value = make() if rng.random() < 0.85 else generate.value(rng)
        try:
            wire = spec.encode({"a key": value, "more": 'é"\\🦀'}, validate=False)
        except ValidationError:
            continue
        members = rng.sample(list(wire.items()), len(wire))
        text = json.dumps(
            dict(members), ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1])
        )
        calls.append(Call(spec.name, text))
    return tools, calls, [("the tool", spec.decode(json.loads(call.text))) for call in calls]


def cut_anywhere(rng, sent):
    cuts = sorted(rng.choices(range(len(sent) + 1), k=rng.choice([0, 3, 40])))
    return [sent[start:end] for start, end in pairwise([0, *cuts, len(sent)])]


def assert_made_or_unparsable(received, made):
    assert len(received.calls) <= len(made)
    for call, (name, data) in zip(received.calls, made, strict=False):
        assert call.data is None or (call.name, call.data) == (name, data)
    assert received.stop != "end" or None not in [call.data for call in received.calls]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_providers_stream(dialect):
    rng = random.Random(dialect)
    for _ in range(60):
        tools, calls, made = some_calls(rng, dialect)
        sent = WIRES[DIALECTS[dialect]].stream(Said("Well.", *calls)).body
        client = rng.choice(CLIENTS)
        received, _ = relayed(tools, client, cut_anywhere(rng, sent))
        assert (received.made, received.text, received.stop) == (made, "Well.", "end")
        for end in rng.sample(range(len(sent)), 8):
            received, turn = relayed(tools, client, cut_anywhere(rng, sent[:end]))
            assert_made_or_unparsable(received, made)
            assert (received.stop, bool(received.error)) == (turn.stop, turn.stop is None)


@pytest.mark.parametrize("dialect", [name for name, api in DIALECTS.items() if api == "openai"])
def test_arguments_that_a_token_limit_cuts(dialect):
    rng = random.Random(dialect)
    for _ in range(150):
        tools, calls, made = some_calls(rng, dialect)
        if not calls:
            continue
        calls[-1].text = calls[-1].text[: rng.randrange(len(calls[-1].text) + 1)]
        reason = rng.choice(["length", "tool_calls"]) if calls[-1].text else "length"
        events = WIRES["openai"].events(Said(*calls, stop=reason))
        received, _ = relayed(tools, rng.choice(CLIENTS), events)
        assert received.made[: len(made) - 1] == made[:-1]
        assert received.made[len(made) - 1 :] in ([], [made[-1]], [("the tool", None)])


@pytest.mark.parametrize("format", VERSIONS)
def test_a_models_text(format):
    rng = random.Random(format)
    checked = 0
    for _ in range(20):
        tools, _, made = some_calls(
            rng, rng.choice(["openai-compatible", "openai-strict", "gemini"])
        )
        try:
            text = tools.write_text(Turn("", [MadeCall(*call) for call in made]), format).encode()
        except ValueError:
            continue  # The format cannot hold one of the values.
        client = rng.choice(CLIENTS)
        made = [(call.name, call.data) for call in tools.read_text(text, format).calls]
        received, _ = relayed(tools, client, cut_anywhere(rng, text), "stop", format=format)
        assert (received.made, received.stop) == (made, "end")
        for end in rng.choices(range(len(text) + 1), k=10):
            pieces = cut_anywhere(rng, text[:end])
            received, _ = relayed(
                tools, client, pieces, rng.choice(["length", None]), format=format
            )
            assert_made_or_unparsable(received, made)
            assert received.stop != "end"
        checked += len(made)
    assert checked > 3
