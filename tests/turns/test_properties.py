"""Seeded properties: a stream may be cut anywhere, and no prefix gives a call that was not made."""

import json
import random
from itertools import pairwise

import pytest

from tests.core import generate
from tests.examples.scripted_model import Call
from tests.turns.support import PROVIDERS, Said, streamed
from tests.wire import WIRES
from toolwire import tools_for

pytestmark = pytest.mark.parametrize("provider", PROVIDERS)
TEXTS = ["", "Well.", "é🦀\u2028", 'data: {"a"\n\n', "[DONE]", "}]\\"]


def any_tools(provider):
    """Tools that take any object, so that every closed prefix of a call would be valid."""
    anything = {"type": "object"}
    return tools_for(
        {"a": anything, "ab": anything}, "gemini-json-schema" if provider == "gemini" else provider
    )


def some_turn(rng):
    def arguments():
        return {key: generate.value(rng, 2) for key in rng.sample(generate.KEYS, rng.randrange(3))}

    calls = [
        Call(rng.choice(["a", "ab"]), json.dumps(arguments())) for _ in range(rng.randrange(4))
    ]
    return Said(rng.choice(TEXTS), *calls, reasoning=rng.choice(TEXTS))


def assert_only_calls_that_were_made(turn, said):
    made = {call.id: (call.name, json.loads(call.text)) for call in said.calls}
    for call in turn.calls:
        assert call.error or (call.name, call.arguments) == made[call.id]


def test_a_stream_cut_anywhere_gives_the_turn_of_the_whole(provider):
    rng, tools, wire = random.Random(1), any_tools(provider), WIRES[provider]
    for _ in range(150):
        said = some_turn(rng)
        turn, sent = tools.read(json.dumps(wire.body(said))), wire.stream(said).body
        assert [call.arguments for call in turn.calls] == [
            json.loads(call.text) for call in said.calls
        ]
        cuts = sorted(rng.choices(range(len(sent)), k=rng.choice([1, 10, len(sent)])))
        stream, is_watched = tools.stream(), rng.random() < 0.5
        for start, end in pairwise([0, *cuts, len(sent)]):
            stream.feed(sent[start:end])
            assert not (is_watched and any(call.error for call in stream.calls))
        assert stream.finish() == turn


def test_no_prefix_of_a_stream_gives_another_call(provider):
    rng, tools, wire = random.Random(2), any_tools(provider), WIRES[provider]
    for _ in range(25):
        said = some_turn(rng)
        events, sent = wire.events(said), wire.stream(said).body
        ends = [*rng.sample(range(len(sent)), 100), *range(len(sent) - 60, len(sent))]
        for prefix in [
            *([sent[:end]] for end in ends),
            *(events[:end] for end in range(len(events))),
        ]:
            turn = streamed(tools, prefix)
            assert_only_calls_that_were_made(turn, said)
            assert turn.stop == "end" or all(
                call.error.issues[0].code == "truncated" for call in turn.calls
            )


def test_no_prefix_of_a_body_is_read(provider):
    rng, tools = random.Random(3), any_tools(provider)
    for _ in range(10):
        body = json.dumps(WIRES[provider].body(some_turn(rng))).encode()
        for end in range(len(body)):
            with pytest.raises(ValueError, match="JSON"):
                tools.read(body[:end])


def damaged(rng, value):
    """A copy with one part replaced by any other value."""
    if not (isinstance(value, dict | list) and value and rng.random() < 0.85):
        return generate.value(rng, 1)
    copy, key = (
        value.copy(),
        rng.choice(list(value) if isinstance(value, dict) else range(len(value))),
    )
    copy[key] = damaged(rng, value[key])
    return copy


def test_a_damaged_response_reads_the_same_as_data_and_as_text(provider):
    rng, tools = random.Random(4), any_tools(provider)

    def attempt(given):
        """What is read, or the kind of the refusal."""
        try:
            turn = tools.read(given)
        except (TypeError, ValueError) as error:
            return type(error)
        calls = [(call.id, call.name, call.arguments) for call in turn.calls]
        held_back = [call.error is not None for call in turn.calls]
        again = tools.read(tools.write(turn))
        for is_held_back, call in zip(held_back, again.calls, strict=True):
            assert call.error or not is_held_back, given
        return {"text": turn.text, "stop": turn.stop, "calls": calls, "messages": turn.messages}

    read_with_calls = refused = 0
    for _ in range(1000):
        body = damaged(rng, WIRES[provider].body(some_turn(rng)))
        if not isinstance(body, dict):
            continue
        as_data, as_text = attempt(body), attempt(json.dumps(body))
        assert as_data == as_text, body
        if isinstance(as_data, type):
            refused += 1
        elif as_data["calls"]:
            read_with_calls += 1
    # Agreement would mean little if all were refused, or none.
    assert read_with_calls > 200
    assert refused > 5
