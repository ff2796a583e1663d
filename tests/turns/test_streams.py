"""`tools.stream()`: framing, the live view, errors, and streams as compatible servers and Vertex
send them.
"""

import json
from collections import deque

import pytest
from google.genai import types as gemini

from tests.examples.scripted_model import Call
from tests.turns.support import PROVIDERS, Said, outcomes, streamed, tools_of, two_wipes
from tests.wire import WIRES, gemini_chunk
from toolwire import tools_for

A, B = {"table": "a"}, {"table": "b"}
TEXT_A, TEXT_B = json.dumps(A), json.dumps(B)
every_provider = pytest.mark.parametrize("provider", PROVIDERS)


def as_events_and_bytes(tools, provider, events):
    turn = streamed(tools, events)
    assert streamed(tools, [WIRES[provider].frame(events).body]) == turn
    return turn


@pytest.mark.parametrize(
    "write",
    [
        lambda lines: "".join(f"data: {line}\r\n\r\n" for line in lines),
        lambda lines: "".join(f"data:{line}\r\r" for line in lines),
        lambda lines: "".join(
            f": PROCESSING\n\nid: 7\nretry: 9\ndata: {line}\n: more\n\n" for line in lines
        ),
        lambda lines: (
            "".join(f"event: ping\ndata: 12:00\n\ndata: {line}\n\n" for line in lines)
            + "data: [DONE]\n\n"
        ),
        lambda lines: "".join(f"data: {line[:1]}\ndata: {line[1:]}\n\n" for line in lines),
        lambda lines: "\ufeff" + "\n\n".join(f"data: {line}" for line in lines),
        lambda lines: (
            "".join(f"data: {line}\n" for line in [*lines, "[DONE]"]).replace("\n", "\n\n").rstrip()
        ),
        lambda lines: "[" + ",\r\n".join(lines) + "]",
        lambda lines: "\n".join(lines),
        lambda lines: "\n\ufeff\ufeff" + "".join(f"data: {line}\n\n" for line in lines),
    ],
    ids=[
        "crlf",
        "cr",
        "comments",
        "pings",
        "two lines",
        "mark, no end",
        "done, no end",
        "array",
        "json lines",
        "late marks",
    ],
)
@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini"])
def test_framing(provider, write):
    tools, said = tools_of(provider), two_wipes()
    text = write([json.dumps(event) for event in WIRES[provider].events(said)])
    for parts in ([text], [bytes([byte]) for byte in text.encode()]):
        assert streamed(tools, parts) == tools.read(WIRES[provider].body(said))


@pytest.mark.parametrize("provider", sorted({*PROVIDERS} - {"gemini"}))
def test_calls_are_live(provider):
    stream, shown = tools_of(provider).stream(), []
    said = Said("One moment.", Call("wipe", {"table": "the old logs"}), reasoning="They are old.")
    calls = stream.calls
    for event in WIRES[provider].events(said):
        stream.feed(event)
        assert said.text.startswith(stream.text)
        shown += [call.partial["table"] for call in calls if call.partial]
    assert list(dict.fromkeys(shown)) == ["the ", "the old l", "the old logs"]
    assert [(call.id, call.name, call.error) for call in calls] == [
        (said.calls[0].id, "wipe", None)
    ]
    assert (stream.text, stream.reasoning) == (said.text, said.reasoning)
    assert stream.finish() == stream.finish()


@pytest.mark.parametrize(("name", "code"), [("wipe", "type"), ("erase", "unknown_tool")])
def test_a_call_has_its_error_as_soon_as_it_cannot_become_valid(name, code):
    stream = tools_of("openai").stream()
    events = WIRES["openai"].events(Said(Call(name, {"table": [1] * 50}), Call("wipe", A)))
    for event in events[:12]:
        stream.feed(event)
    assert (stream.calls[0].error.issues[0].code, stream.calls[1].error) == (code, None)
    for event in events[12:]:
        stream.feed(event)
    assert outcomes(stream.finish()) == [code, A]


def test_live_calls_show_a_stop():
    stream = tools_of("anthropic").stream()
    calls = stream.calls
    for event in WIRES["anthropic"].events(two_wipes("refusal")):
        stream.feed(event)
    assert [call.error.issues[0].code for call in calls] == ["stopped", "stopped"]


ERRORS = [
    ("openai", {"error": {"message": "Overloaded", "type": "server_error"}}),
    (
        "openai",
        {
            "choices": [{"index": 0, "delta": {}, "finish_reason": "error"}],
            "error": {"message": "Overloaded"},
        },
    ),
    ("openai-responses", {"type": "error", "code": "server_error", "message": "Overloaded"}),
    (
        "openai-realtime",
        {"type": "error", "error": {"type": "server_error", "message": "Overloaded"}},
    ),
    (
        "anthropic",
        {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}},
    ),
    ("gemini", {"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}}),
    (
        "gemini-interactions",
        {"event_type": "error", "error": {"code": "unavailable", "message": "Overloaded"}},
    ),
    ("bedrock", {"modelStreamErrorException": {"message": "Overloaded"}}),
]


def assert_breaks_off(provider, error, write, message="Overloaded"):
    stream, events = tools_of(provider).stream(), WIRES[provider].events(two_wipes())
    for event in events[:-2]:
        stream.feed(write(event))
    with pytest.raises(ValueError, match=message):
        stream.feed(error)
    for event in events[-2:]:
        stream.feed(write(event))
    turn = stream.finish()
    assert (turn.stop, outcomes(turn)) == (None, ["truncated", "truncated"])


def framed(provider):
    return lambda event: WIRES[provider].frame([event]).body


@pytest.mark.parametrize(("provider", "error"), ERRORS)
def test_after_an_error_no_call_may_run(provider, error):
    assert_breaks_off(provider, error, dict)
    assert_breaks_off(provider, framed(provider)(error), framed(provider))


@pytest.mark.parametrize(
    ("provider", "error", "message"),
    [
        ("openai", b"event: error\ndata: Overloaded\n\n", "Overloaded"),
        ("openai", b'event: error\ndata: {"message": "Overloaded"}\n\n', "Overloaded"),
        ("openai", b'error: {"code": 500, "message": "Overloaded"}\n\n', "Overloaded"),
        (
            "gemini",
            b'{\n  "error": {\n    "code": 503,\n    "message": "Overloaded"\n  }\n}\n\n',
            "Overloaded",
        ),
        ("openai", b'data: {"choices": [{"delta\n\n', "JSON"),
        (
            "bedrock",
            framed("bedrock")({"messageStop": {"stopReason": "tool_use"}})[:-1] + b"?",
            "damaged",
        ),
    ],
    ids=["text", "named event", "error field", "outside an event", "cut event", "checksum"],
)
def test_an_error_in_the_bytes(provider, error, message):
    assert_breaks_off(provider, error, framed(provider), message)


@every_provider
def test_a_whole_error_body_in_place_of_a_stream(provider):
    with pytest.raises(ValueError, match="Slow down"):
        streamed(tools_of(provider), [b'{"error": {"message": "Slow down"}}'])


@pytest.mark.parametrize(
    ("provider", "body"),
    [("openai", b"<html>\n<h1>502 Bad Gateway</h1>\n</html>\n"), ("bedrock", b'{"message": "No"}')],
)
def test_a_body_that_holds_no_event_is_not_an_empty_answer(provider, body):
    with pytest.raises(ValueError, match=r"stream|error"):
        streamed(tools_of(provider), [body])


@every_provider
@pytest.mark.parametrize("other", PROVIDERS)
def test_another_providers_stream_is_a_type_error(provider, other):
    events = WIRES[other].events(two_wipes())
    if provider == other or {provider, other} == {"openai-responses", "openai-realtime"}:
        assert outcomes(streamed(tools_of(provider), events)) == [A, B]
    else:
        with pytest.raises(TypeError, match="in the form of"):
            streamed(tools_of(provider), events)


def piece(index=None, id=None, name=None, text=None):
    call = {"index": index, "id": id, "function": {"name": name, "arguments": text}}
    return {key: value for key, value in call.items() if value is not None}


BENT = {
    "no index": ([piece(None, "x", "wipe", TEXT_A), piece(None, "y", "wipe", TEXT_B)], [A, B]),
    "index always 0": (
        [
            piece(0, "x", "wipe", ""),
            piece(0, text=TEXT_A),
            piece(0, "y", "wipe", ""),
            piece(0, text=TEXT_B),
        ],
        [A, B],
    ),
    "index from 1": ([piece(1, "x", "wipe", TEXT_A), piece(2, "y", "wipe", TEXT_B)], [A, B]),
    "interleaved by id": (
        [
            piece(0, "x", "wipe", "{"),
            piece(0, "y", "wipe", "{"),
            piece(0, "x", text=TEXT_A[1:]),
            piece(0, "y", text=TEXT_B[1:]),
        ],
        [A, B],
    ),
    "no ids": ([piece(0, None, "wipe", TEXT_A), piece(0, None, "wipe", TEXT_B)], [A, B]),
    "one id for all": ([piece(0, "x", "wipe", TEXT_A), piece(1, "x", "wipe", TEXT_B)], [A, B]),
    "empty ids and names": (
        [piece(0, "x", "wipe", ""), piece(0, "", "", TEXT_A[:4]), piece(0, "", "", TEXT_A[4:])],
        [A],
    ),
    "id and name each time": (
        [piece(0, "x", "wipe", text) for text in ("", TEXT_A[:4], TEXT_A[4:], "")],
        [A],
    ),
    "a new id on each piece": (
        [piece(0, "x", "wipe", ""), piece(0, "y", text=TEXT_A[:4]), piece(0, "z", text=TEXT_A[4:])],
        [A],
    ),
    "a new index on each piece": ([piece(0, "x", "wipe", ""), piece(1, "x", text=TEXT_A)], [A]),
    "late name": ([piece(0, "x", text=TEXT_A[:4]), piece(0, None, "wipe", TEXT_A[4:])], [A]),
    "late id": ([piece(0, None, "wipe", TEXT_A[:4]), piece(0, "x", text=TEXT_A[4:])], [A]),
    "name in pieces": (
        [piece(0, "x", "wi", ""), piece(0, None, "pe", ""), piece(0, text=TEXT_A)],
        [A],
    ),
    "arguments as data": ([piece(0, "x", "wipe", A)], [A]),
    "sent twice": ([piece(0, "x", "wipe", TEXT_A)] * 2, [A, "ambiguous"]),
    "no name at all": ([piece(0, "x", text=TEXT_A)], ["unknown_tool"]),
}


def chat_stream(calls):
    chunks = [{"choices": [], "prompt_filter_results": []}]
    chunks += [
        {"choices": [{"index": 0, "delta": {"tool_calls": [call]}, "finish_reason": ""}]}
        for call in calls
    ]
    return [
        *chunks,
        {"choices": [{"delta": {}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {}},
    ]


@pytest.mark.parametrize("case", BENT)
def test_compatible_chat_streams(case):
    calls, expected = BENT[case]
    turn = as_events_and_bytes(tools_of("openai"), "openai", chat_stream(calls))
    assert outcomes(turn) == expected
    assert all(
        call.data is None
        for call, code in zip(turn.calls, expected, strict=True)
        if code == "ambiguous"
    )


@pytest.mark.parametrize(
    "calls",
    [
        [piece(0, "x", "wipe", "{}"), piece(0, text=TEXT_A)],
        [piece(0, "x", "wipe", TEXT_A[:4]), piece(0, text=TEXT_A)],
        [piece(0, "x", "wipe", ""), piece(1, text=TEXT_A)],
        [piece(0, "x", "wipe", ""), piece(None, text=TEXT_A)],
        [
            piece(0, "x", "wipe", ""),
            piece(0, "y", "wipe", ""),
            piece(0, text=TEXT_A),
            piece(0, text=TEXT_B),
        ],
    ],
    ids=[
        "after empty braces",
        "cumulative",
        "stray index",
        "index only at first",
        "all starts first",
    ],
)
def test_a_call_whose_arguments_went_astray_does_not_run_without_them(calls):
    assert {} not in outcomes(as_events_and_bytes(tools_of("openai"), "openai", chat_stream(calls)))


def test_only_the_first_choice_is_read():
    other = {"choices": [{"index": 1, "delta": {"tool_calls": [piece(0, "y", "wipe", TEXT_B)]}}]}
    assert outcomes(
        streamed(tools_of("openai"), [other, *chat_stream([piece(0, "x", "wipe", TEXT_A)])])
    ) == [A]


def test_a_whole_completion_in_place_of_a_stream():
    tools, body = tools_of("openai"), WIRES["openai"].body(two_wipes())
    assert streamed(tools, [json.dumps(body)]) == tools.read(body)


@pytest.mark.parametrize("provider", ["openai-responses", "openai-realtime"])
@pytest.mark.parametrize(
    "dropped",
    [
        {"delta"},
        {"delta", "added"},
        {"done"},
        {"added"},
        {"delta", "added", "done"},
        {"output"},
        {"output", "delta"},
    ],
    ids=lambda dropped: "+".join(sorted(dropped)),
)
def test_a_responses_stream_that_leaves_events_out(provider, dropped):
    tools, said = (
        tools_of(provider),
        Said("Both.", Call("wipe", A), Call("wipe", B), reasoning="Old."),
    )
    *events, last = WIRES[provider].events(said)
    events = [event for event in events if event["type"].rpartition(".")[2] not in dropped]
    last["response"] |= {"output": []} if "output" in dropped else {}
    assert as_events_and_bytes(tools, provider, [*events, last]) == tools.read(
        WIRES[provider].body(said)
    )


def test_closing_arguments_that_contradict_the_pieces_are_ambiguous():
    *events, last = WIRES["openai-responses"].events(two_wipes())
    last["response"]["output"][0]["arguments"] = "{}"
    assert outcomes(streamed(tools_of("openai-responses"), [*events, last])) == ["ambiguous", B]


@pytest.mark.parametrize("provider", ["anthropic", "bedrock", "gemini-interactions"])
def test_a_block_without_pieces_has_no_arguments(provider):
    assert outcomes(
        streamed(tools_of(provider), WIRES[provider].events(Said(Call("wipe", ""))))
    ) == [{}]


def test_a_block_that_starts_with_all_its_input():
    events = WIRES["anthropic"].events(Said(Call("wipe", "")))
    events[2]["content_block"]["input"] = A
    assert outcomes(streamed(tools_of("anthropic"), events)) == [A]


def leaf(path, value, **more):
    kinds = {str: "stringValue", int: "numberValue", float: "numberValue", bool: "boolValue"}
    return {
        "jsonPath": path,
        **({"nullValue": "NULL_VALUE"} if value is None else {kinds[type(value)]: value}),
        **more,
    }


def vertex(*calls, reason="STOP"):
    parts = []
    for leaves in calls:
        parts += [{"name": "save", "willContinue": True}]
        parts += [*({"partialArgs": [each], "willContinue": True} for each in leaves), {}]
    return [
        *(gemini_chunk([{"functionCall": part}]) for part in parts),
        gemini_chunk([], finishReason=reason),
    ]


MORE = {"willContinue": True}
LEAVES = {
    "scalars": (
        [
            leaf("$.s", "é\n"),
            leaf("$.n", 3),
            leaf("$.f", 0.5),
            leaf("$.b", False),
            leaf("$.z", None),
        ],
        {"s": "é\n", "n": 3, "f": 0.5, "b": False, "z": None},
    ),
    "a string in pieces": (
        [leaf("$.s", 'a"', **MORE), leaf("$.s", "b", **MORE), leaf("$.s", "")],
        {"s": 'a"b'},
    ),
    "a string that ends without a value": (
        [leaf("$.s", "a", **MORE), {"jsonPath": "$.s"}],
        {"s": "a"},
    ),
    "nested": (
        [leaf("$.r[0].a", 1), leaf("$.r[0].b[0]", 2), leaf("$.r[1].a", 3), leaf("$['x.y']", 4)],
        {"r": [{"a": 1, "b": [2]}, {"a": 3}], "x.y": 4},
    ),
    "out of order": (
        [leaf("$.o.a", "x", **MORE), leaf("$.n", 1), leaf("$.o.a", "y"), leaf("$.o.b", 2)],
        {"o": {"a": "xy", "b": 2}, "n": 1},
    ),
    "none": ([], {}),
    "a string that never ends": ([leaf("$.s", "a", **MORE)], "truncated"),
    "a gap in an array": ([leaf("$.r[1]", 1)], "ambiguous"),
    "a value twice": ([leaf("$.n", 1), leaf("$.n", 2)], "ambiguous"),
    "a path into a scalar": ([leaf("$.n", 1), leaf("$.n.a", 2)], "ambiguous"),
    "no path": ([leaf("n", 1)], "ambiguous"),
}
SAVE = tools_for({"save": {"type": "object", "additionalProperties": True}}, "gemini-json-schema")


@pytest.mark.parametrize("case", LEAVES)
def test_vertex_partial_args(case):
    leaves, expected = LEAVES[case]
    events = vertex(leaves, [leaf("$.next", True)])
    turn = as_events_and_bytes(SAVE, "gemini", events)
    assert repr(outcomes(turn)) == repr([expected, {"next": True}])
    assert streamed(SAVE, map(gemini.GenerateContentResponse.model_validate, events)) == turn


def test_a_vertex_call_is_live_and_does_not_run_before_its_last_part():
    stream, events = (
        SAVE.stream(),
        vertex([leaf("$.n", 1), leaf("$.s", "ab", **MORE), leaf("$.s", "c")]),
    )
    for event in events[:3]:
        stream.feed(event)
    assert stream.calls[0].partial == {"n": 1, "s": "ab"}
    for end in range(1, len(events) - 1):
        assert outcomes(streamed(SAVE, [*events[:end], events[-1]])) == ["truncated"]


@pytest.mark.parametrize("kept", [1, 2, 100])
def test_text_that_was_shown_never_changes_and_is_not_copied_again(kept):
    pieces = ["One ", "two ", "", "thré ", "四 ", "five ", "🙂"] * 3
    tools, held = tools_of("openai"), deque(maxlen=kept)
    events, raw = tools.stream(), tools.stream_text("hermes")
    for count, piece in enumerate(pieces, 1):
        events.feed(
            {"choices": [{"index": 0, "delta": {"content": piece, "reasoning_content": piece * 2}}]}
        )
        raw.feed(piece)
        held.append((count, events.text, events.reasoning, raw.text))
        assert events.text is held[-1][1] and raw.text is held[-1][3]
        for count, *shown in held:
            text = "".join(pieces[:count])
            assert shown == [text, "".join(piece * 2 for piece in pieces[:count]), text.rstrip()]
