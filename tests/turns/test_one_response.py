"""A stream is one response, of bounded size, and is never taken for an empty turn."""

import json
import random
from types import SimpleNamespace

import pytest

from tests.corpus import recordings
from tests.examples.scripted_model import Call
from tests.turns.support import PROVIDERS, Said, outcomes, streamed, tools_of, two_wipes
from tests.wire import WIRES
from toolwire import tools_for

WIPE = {"index": 0, "id": "c", "function": {"name": "wipe", "arguments": ""}}


def chunk(reason=None, chat_id=None, **delta):
    return {"id": chat_id, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}


def piece(arguments, **more):
    return chunk(tool_calls=[{"index": 0, "function": {"arguments": arguments}}], **more)


def with_ids(provider, events, response_id):
    return (
        [event | {"responseId": response_id} for event in events]
        if provider == "gemini"
        else events
    )


@pytest.mark.parametrize("provider", PROVIDERS)
def test_no_call_of_an_earlier_response_runs(provider):
    wire, tools = WIRES[provider], tools_of(provider)
    first = with_ids(provider, wire.events(two_wipes()), "first")
    retry = with_ids(provider, wire.events(Said(Call("wipe", {"table": "c"}))), "retry")
    for end in range(1, len(first) + 1):
        events = [*first[:end], *retry]
        for given in (events, [wire.frame(events).body]):
            *earlier, last = outcomes(streamed(tools, given))
            assert (set(earlier) <= {"ambiguous"}, last) == (True, {"table": "c"})


def test_a_server_may_give_each_chunk_its_own_id():
    chunks = [chunk(tool_calls=[WIPE]), piece('{"table":'), piece('"a"}'), chunk("tool_calls")]
    numbered = [each | {"id": f"id{number}"} for number, each in enumerate(chunks)]
    assert outcomes(streamed(tools_of("openai"), numbered)) == [{"table": "a"}]


@pytest.mark.parametrize(("is_listed", "outcome"), [(True, {"table": "a"}), (False, "ambiguous")])
def test_a_last_event_with_another_id_vouches_for_the_calls_that_it_lists(is_listed, outcome):
    *events, last = WIRES["openai-responses"].events(Said(Call("wipe", {"table": "a"})))
    response = last["response"] | {"id": "other"} | ({} if is_listed else {"output": []})
    assert outcomes(
        streamed(tools_of("openai-responses"), [*events, last | {"response": response}])
    ) == [outcome]


@pytest.mark.parametrize("refused", ["\ud800", 7, b"data: {]\n\n", {"type": "message_stop"}])
def test_no_call_runs_after_a_piece_was_refused(refused):
    stream = tools_of("openai").stream()
    stream.feed(chunk(tool_calls=[WIPE]))
    with pytest.raises((ValueError, TypeError)):
        stream.feed(refused)
    stream.feed(chunk("tool_calls"))
    assert outcomes(stream.finish()) == ["truncated"]


@pytest.mark.parametrize(
    ("arguments", "last", "outcome"),
    [
        ('{"table": "a"}', [{"choices": [], "usage": {"total_tokens": 9}}], {"table": "a"}),
        (
            '{"table": "a"}',
            [chunk() | {"usage": {"prompt_tokens": 9}}, "data: [DONE]\n\n"],
            {"table": "a"},
        ),
        ('{"table": "a"}', ["data: [DONE]\n\n"], "truncated"),
        ("", [{"choices": [], "usage": {"total_tokens": 9}}], "truncated"),
    ],
)
def test_the_usage_shows_the_end_of_a_stream_without_a_finish_reason(arguments, last, outcome):
    turn = streamed(tools_of("openai"), [chunk(tool_calls=[WIPE]), piece(arguments), *last])
    assert (outcomes(turn), turn.stop) == ([outcome], None)


@pytest.mark.parametrize(
    "pieces", [[{}, '{"table"', ': "a"}'], [{}, {"table": "a"}], [{"table": "a"}]]
)
def test_decoded_arguments_may_open_with_an_empty_object(pieces):
    events = [chunk(tool_calls=[WIPE]), *map(piece, pieces), chunk("tool_calls")]
    assert outcomes(streamed(tools_of("openai"), events)) == [{"table": "a"}]


@pytest.mark.parametrize(
    ("provider", "event"),
    [
        ("openai", lambda label: chunk(tool_calls=[{"index": 0, "id": label}])),
        ("openai", lambda label: chunk(tool_calls=[{"index": 0, "function": {"name": label}}])),
        (
            "openai-responses",
            lambda label: {"type": "response.function_call_arguments.delta", "item_id": label},
        ),
        (
            "anthropic",
            lambda label: {
                "type": "content_block_delta",
                "index": 0,
                "delta": {"signature": label},
            },
        ),
        (
            "gemini",
            lambda label: {
                "candidates": [{"content": {"parts": [{"functionCall": {"name": label}}]}}]
            },
        ),
    ],
)
def test_ids_names_and_signatures_count_against_the_size(provider, event):
    events = (event(str(number).ljust(2**20)) for number in range(70))
    with pytest.raises(ValueError, match="longer than 64 MiB"):
        streamed(tools_of(provider), events)


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    "event", [{"chunk": {"bytes": b"{}"}}, {"type": "news"}, 'data: {"token": "Hi"}\n\n']
)
def test_a_stream_of_unknown_events_is_no_empty_turn(provider, event):
    with pytest.raises(TypeError, match="none of the events is known"):
        streamed(tools_of(provider), [event])


def test_feed_takes_its_argument_by_name_too():
    stream = tools_of("openai").stream()
    stream.feed(event=f"data: {json.dumps(chunk(content='Hi'))}\n\n".encode())
    assert stream.text == "Hi"
    with pytest.raises(TypeError, match="event"):
        stream.feed()


def test_mistrals_wrapped_chunks_are_read():
    turn = streamed(tools_of("openai"), [SimpleNamespace(data=chunk("stop", content="Hi"))])
    assert (turn.text, turn.stop) == ("Hi", "end")


def test_an_error_that_only_reports_a_broken_call_is_a_malformed_turn():
    error = {"error": {"code": "tool_use_failed", "message": "Failed to call a function."}}
    assert streamed(tools_of("openai"), [chunk(content="Well."), error]).stop == "malformed"


def reading(tools, pieces):
    try:
        turn = streamed(tools, pieces)
    except (ValueError, TypeError) as error:
        return type(error)
    return turn.text, turn.reasoning, turn.stop, turn.usage, [(c.name, c.data) for c in turn.calls]


def changed(rng, value):
    """A copy with one scalar replaced by another, mostly of the same kind."""
    if isinstance(value, dict | list) and value:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        copy = value.copy()
        copy[key] = changed(rng, value[key])
        return copy
    alike = [0, 1, 10] if isinstance(value, int) else ["", "stop", "length", '"}', "é\n"]
    return rng.choice([*alike, *alike, None, {}])


def spelled(rng, event):
    """As the providers' own servers write an event: named, compact, and padded at random."""
    data = json.dumps(event, separators=",:", ensure_ascii=rng.random() < 0.2)
    if not data.startswith("{"):
        return f"data: {data}\n\n"
    name = (
        f"event: {event['type']}\n"
        if str(event.get("type", "")).replace(".", "").isidentifier()
        else ""
    )
    return f"{name}data: {data[:-1]}{' ' * rng.randrange(4)}}}\n\n"


@pytest.mark.parametrize("provider", [each for each in PROVIDERS if each != "openai-realtime"])
def test_an_event_that_nearly_repeats_the_one_before_means_what_it_says(provider):
    """Bytes are read by comparing each event with the one before, and dicts never are."""
    rng, tools = random.Random(5), tools_of(provider)
    said = Said("Some words to say.", *two_wipes().calls, reasoning="Some thoughts first.")
    for _ in range(300):
        events = WIRES[provider].events(said)
        for _ in range(3):
            position = rng.randrange(len(events))
            copies = rng.randint(1, 3)
            events[position:position] = [changed(rng, events[position])] * copies
        as_bytes = "".join(spelled(rng, event) for event in events).encode()
        assert reading(tools, [as_bytes]) == reading(tools, events), events


def test_recorded_streams_read_the_same_as_bytes_and_as_dicts():
    streams = [row for row in recordings() if row["is_stream"] and "data: {" in row.get("body", "")]
    assert len(streams) > 100
    for row in streams:
        lines = [line[5:] for line in row["body"].splitlines() if line.startswith("data: {")]
        try:
            events = [json.loads(line) for line in lines]
        except ValueError:
            continue
        tools = tools_for([], row["provider"])
        as_bytes = [f"data:{line}\n\n".encode() for line in lines]
        assert reading(tools, as_bytes) == reading(tools, events), row["id"]
