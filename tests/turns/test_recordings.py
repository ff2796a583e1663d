"""Recordings of real providers: each reads, and what is written of it reads the same again."""

import base64
import json

import pytest

from tests import corpus
from tests.turns.support import PROVIDERS, streamed
from toolwire import ProviderError, tools_for

SIGNATURE_KEYS = {"signature", "thoughtSignature", "thought_signature", "encrypted_content"}


@pytest.fixture(scope="module")
def recordings():
    return corpus.recordings()


def turn_of(recording):
    """Without tools, each call is to an unknown one, and still has its name and its data."""
    tools = tools_for([], recording["provider"])
    body = base64.b64decode(recording.get("frames", "")) or recording.get("body", "")
    if recording["is_stream"]:
        return streamed(tools, recording.get("events") or [body])
    return tools.read(body)


def summary(turn):
    return turn.text, turn.reasoning, [(call.id, call.name, call.data) for call in turn.calls]


def signatures(value):
    if isinstance(value, list):
        return {signature for item in value for signature in signatures(item)}
    if not isinstance(value, dict):
        return set()
    own = {value[key] for key in SIGNATURE_KEYS & value.keys() if isinstance(value[key], str)}
    return own | signatures(list(value.values()))


def test_a_refusal_is_an_error_or_a_malformed_turn(recordings):
    refused = [recording for recording in recordings if recording["status"] >= 400]
    assert refused
    for recording in refused:
        try:
            stop = turn_of(recording).stop
        except ProviderError:
            continue
        assert stop == "malformed", recording["id"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_complete_turn_survives_being_written_for_any_api(recordings, provider):
    targets = [tools_for([], target) for target in PROVIDERS]
    answered = [own for own in recordings if (own["provider"], own["status"]) == (provider, 200)]
    if not answered:
        pytest.skip(f"the corpus has no recording of {provider}")
    complete = 0
    for position, recording in enumerate(answered):
        try:
            turn = turn_of(recording)
        except ProviderError:
            continue
        if turn.stop != "end" or not all(isinstance(call.data, dict) for call in turn.calls):
            continue
        complete += 1
        own = tools_for([], provider)
        for tools in (own, targets[position % len(targets)]):
            again = tools.read(json.dumps(tools.write(turn)))
            if tools is own or not any(call.namespace for call in turn.calls):
                assert summary(again) == summary(turn), recording["id"]
        if turn.calls and not recording["is_stream"] and turn.messages:
            needed = signatures(json.loads(recording["body"]))
            assert signatures(turn.messages) == needed, recording["id"]
    assert complete > len(answered) / 2
