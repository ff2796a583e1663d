"""A model's own text as a relay's source, and the tools that only Responses has."""

import json

import pytest

from tests.examples.scripted_model import Call
from tests.relays.clients import CLIENTS, cut_up, events_in, received_by, relayed
from tests.turns.support import Said, tools_of
from tests.wire import WIRES
from toolwire import Usage, tools_for

each_client = pytest.mark.parametrize("client", CLIENTS)
PATCH = '*** Begin Patch\n+print("é🦀")\n*** End Patch'
CODEX_TOOLS = [
    {"type": "custom", "name": "apply_patch", "description": "Edit files."},
    {
        "type": "namespace",
        "name": "crm",
        "description": "The CRM.",
        "tools": [
            {
                "type": "function",
                "name": "find",
                "parameters": {"type": "object", "properties": {"who": {"type": "string"}}},
            }
        ],
    },
]


def hermes(arguments, name="wipe"):
    return f'<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>'


@each_client
def test_text_reasoning_and_calls_are_told_apart(client):
    text = "Which one?</think>Wiping." + hermes('{"table": "é"}') + hermes("{}")
    pieces = cut_up(text.encode(), 3)
    received, turn = relayed(
        tools_of("openai"), client, pieces, "stop", format="hermes", in_reasoning=True
    )
    assert (received.reasoning, received.text, received.stop) == ("Which one?", "Wiping.", "end")
    assert received.made == [("wipe", {"table": "é"}), ("wipe", {})]
    assert [call.id for call in received.calls] == [call.id for call in turn.calls]


@each_client
def test_an_id_that_comes_after_the_arguments_is_too_late(client):
    text = '[TOOL_CALLS][{"name": "wipe", "arguments": {"table": "a"}, "id": "call00000"}]'
    received, turn = relayed(tools_of("openai"), client, cut_up(text, 4), "stop", format="mistral")
    assert [call.id for call in received.calls] == [turn.calls[0].id]


@each_client
def test_a_raw_string_goes_out_as_it_arrives(client):
    relay = tools_of("openai").relay(client, format="qwen-xml")
    sent = relay.feed('<tool_call>\n<function=wipe>\n<parameter=table>\nsay "hi"')
    assert received_by(client, sent).calls[0].text == r'{"table":"say \"hi\"'


@each_client
def test_without_a_finish_reason_the_text_was_cut(client):
    received, turn = relayed(
        tools_of("openai"), client, [hermes('{"table": "a"}')], format="hermes"
    )
    assert (received.made, received.stop) == ([("wipe", None)], None)
    assert received.error
    assert turn.calls[0].error


@each_client
@pytest.mark.parametrize(("repair", "data"), [(True, {"table": "a\nb"}), (False, None)])
def test_a_repair_takes_nothing_back(client, repair, data):
    pieces = cut_up(hermes('{"table": "a\nb",}'), 2)
    received, _ = relayed(
        tools_of("openai"), client, pieces, "stop", format="hermes", repair=repair
    )
    assert received.made == [("wipe", data)]


@each_client
@pytest.mark.parametrize(
    "quoted", ["", "\n<tool_call>\n<function=wipe>\n</function>\n</tool_call>"]
)
def test_a_value_that_holds_the_end_of_a_call_does_not_run(client, quoted):
    end = "\n</parameter>\n</function>\n</tool_call>"
    text = f"<tool_call>\n<function=wipe>\n<parameter=table>\nlogs{end}{quoted} is an example{end}"
    received, _ = relayed(tools_of("openai"), client, cut_up(text, 4), "stop", format="qwen-xml")
    assert (received.made, received.stop) == ([("wipe", None)], "malformed")


@each_client
def test_the_servers_counts_become_the_usage(client):
    relay = tools_of("openai").relay(client, format="hermes")
    sent = relay.feed("Hello.") + relay.close("stop", usage=Usage(30, 4, 10, 0))
    assert (received_by(client, sent).usage, relay.turn.usage) == ((30, 4), (30, 4, 10, 0))


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "bedrock"])
def test_custom_tools_and_namespaces_come_back_in_their_own_form(provider):
    tools = tools_for(CODEX_TOOLS, provider)
    said = Said(Call("apply_patch", {"input": PATCH}), Call("crm__find", {"who": "Ann"}))
    received, turn = relayed(tools, "openai-responses", WIRES[provider].events(said))
    patch, find = received.calls
    assert (patch.name, patch.is_custom, patch.text) == ("apply_patch", True, PATCH)
    assert (find.namespace, find.name, find.data) == ("crm", "find", {"who": "Ann"})
    assert [call.arguments for call in turn.calls] == [PATCH, {"who": "Ann"}]


@pytest.mark.parametrize("provider", ["openai-compatible", "openai-responses"])
def test_free_text_in_a_models_text_goes_out_raw_as_it_arrives(provider):
    relay = tools_for(CODEX_TOOLS, provider).relay("openai-responses", format="qwen-xml")
    sent = relay.feed(f"<tool_call>\n<function=apply_patch>\n<parameter=input>\n{PATCH}")
    assert received_by("openai-responses", sent).calls[0].text == PATCH
    sent += relay.feed("\n</parameter>\n</function>\n</tool_call>") + relay.close("stop")
    assert (received_by("openai-responses", sent).stop, relay.turn.calls[0].arguments) == (
        "end",
        PATCH,
    )


@pytest.mark.parametrize(
    ("arguments", "stop"), [({"input": PATCH}, "max_tokens"), ({"patch": PATCH}, None)]
)
def test_free_text_that_is_cut_or_missing_is_never_done(arguments, stop):
    relay = tools_for(CODEX_TOOLS, "anthropic").relay("openai-responses")
    events = WIRES["anthropic"].events(Said(Call("apply_patch", arguments), stop=stop))
    sent = events_in(b"".join([*map(relay.feed, events), relay.close()]))
    assert not any(event["type"].endswith((".done", ".completed")) for event in sent)
    assert sent[-1]["response"]["output"][0]["status"] == "incomplete"


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("openai", PATCH),
        ("openai-responses", PATCH),
        ("anthropic", json.dumps({"input": PATCH}, ensure_ascii=False, separators=",:")),
    ],
)
def test_the_free_text_of_responses_reaches_each_client(client, text):
    item = {"type": "custom_tool_call", "id": "i", "call_id": "c", "name": "apply_patch"}
    events = [
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        *(
            {"type": "response.custom_tool_call_input.delta", "output_index": 0, "delta": piece}
            for piece in cut_up(PATCH, 4)
        ),
        {
            "type": "response.completed",
            "response": {"status": "completed", "output": [item | {"input": PATCH}]},
        },
    ]
    received, _ = relayed(tools_for(CODEX_TOOLS, "openai-responses"), client, events)
    assert ([call.text for call in received.calls], received.stop) == ([text], "end")
