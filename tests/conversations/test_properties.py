"""A conversation that is broken at random comes out sound for every API, and nothing is lost."""

import json
import random
from itertools import count

import pytest

from tests.conversations.forms import (
    APIS,
    KEYS,
    Ask,
    Result,
    Text,
    broken_rules,
    model,
    outline,
    tools_of,
    user,
    written,
)

ODD_IDS = [None, "", "same", "functions.tide:0", "x" * 70, "é ☃"]


def sound_conversation(chance):
    """Each text, call and result has a word of its own."""
    words = (f"w{number}w" for number in count())
    entries = []
    for _ in range(chance.randint(1, 4)):
        entries.append(user(next(words)))
        for _ in range(chance.randint(0, 2)):
            entries += [model(next(words))] * chance.randint(0, 1)
            calls = [
                Ask(next(words), "tide", {"port": next(words)}) for _ in range(chance.randint(1, 3))
            ]
            entries += calls
            entries += [Result(call.id, "tide", next(words)) for call in calls]
        entries.append(model(next(words)))
    return entries


def break_once(chance, entries):
    at = chance.randrange(len(entries))
    entry = entries[at]
    match chance.randrange(8), entry:
        case 0, _ if len(entries) > 1:
            del entries[at]
        case 1, _:
            entries.insert(chance.randrange(len(entries)), entry)
        case 2, _:
            entries.insert(chance.randrange(len(entries)), entries.pop(at))
        case 3, _:
            del entries[:at]
        case 4, Ask() | Result():
            odd = chance.choice(ODD_IDS)
            entries[:] = [
                each._replace(id=odd) if getattr(each, "id", 0) == entry.id else each
                for each in entries
            ]
        case 5, Ask(arguments=dict()):
            entries[at] = entry._replace(arguments=json.dumps(entry.arguments)[:-1])
        case 6, Ask():
            entries[at] = entry._replace(name=chance.choice(["", "no such tool", "other"]))
        case 7, _:
            entries.insert(at, Text(chance.choice(["user", "model"]), chance.choice(["", " \n"])))


def word_of(entry):
    if not isinstance(entry, Ask):
        return entry.text.strip()
    if isinstance(entry.arguments, dict):
        return entry.arguments["port"]
    return entry.arguments.split('"')[3]


@pytest.mark.parametrize("source", APIS)
@pytest.mark.parametrize("target", APIS)
def test_a_sound_conversation_arrives_whole(source, target):
    for seed in range(20):
        entries = sound_conversation(random.Random(seed))
        request = tools_of(target).request(written(source, entries), source)
        arrived = outline(target, request)
        assert list(map(word_of, arrived)) == list(map(word_of, entries)), seed
        assert list(map(type, arrived)) == list(map(type, entries)), seed
        assert (list(broken_rules(target, request)), request.notes) == ([], []), seed


@pytest.mark.parametrize("source", APIS)
@pytest.mark.parametrize("target", APIS)
def test_a_broken_conversation_comes_out_sound(source, target):
    tools = tools_of(target)
    for seed in range(150):
        chance = random.Random(seed)
        entries = sound_conversation(chance)
        for _ in range(chance.randint(1, 6)):
            break_once(chance, entries)
        given = written(source, entries)
        request = tools.request(given, source)
        assert list(broken_rules(target, request)) == [], seed

        everything = json.dumps([request, request.notes])
        assert [each for each in entries if word_of(each) not in everything] == [], seed
        if source == target:
            assert bool(request.notes) == (request[KEYS[target]] != given), seed
        again = tools.request(request)
        assert (again, again.notes) == (request, []), seed
