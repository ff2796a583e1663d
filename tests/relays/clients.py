"""What a client puts together from a relay's events. Each reader also checks their order."""

import json
from dataclasses import dataclass, field

CLIENTS = ["openai", "openai-responses", "anthropic"]
STOPS = {
    "end": ["stop", "tool_calls", "completed", "end_turn", "tool_use"],
    "length": ["length", "max_output_tokens", "max_tokens"],
    "blocked": ["content_filter", "refusal"],
    "malformed": ["malformed_function_call", "schema_enforcement_failed"],
    "paused": ["pause_turn"],
}
STOP_OF = {reason: stop for stop, reasons in STOPS.items() for reason in reasons}


@dataclass
class ReceivedCall:
    id: str
    name: str
    text: str = ""
    namespace: str | None = None
    is_custom: bool = False

    @property
    def data(self):
        """The arguments, or None if they do not parse. No text at all is a call without any."""
        try:
            return json.loads(self.text or "{}")
        except ValueError:
            return None


@dataclass
class Received:
    text: str = ""
    reasoning: str = ""
    calls: list[ReceivedCall] = field(default_factory=list)
    stop: str | None = None
    error: str | None = None
    usage: tuple[int, int] | None = None

    @property
    def made(self):
        return [(call.name, call.data) for call in self.calls]


def events_in(sent):
    events = []
    assert sent == b"" or sent.endswith(b"\n\n")
    for block in sent.split(b"\n\n")[:-1]:
        *name, data = block.split(b"\n")
        if data != b"data: [DONE]":
            event = json.loads(data.removeprefix(b"data: "))
            assert name == ([f"event: {event['type']}".encode()] if "type" in event else [])
            events.append(event)
    return events


def take_chunk(received, chunk):
    if "error" in chunk:
        received.error = chunk["error"]["message"]
        return
    (choice,) = chunk["choices"]
    delta = choice["delta"]
    received.text += delta.get("content", "")
    received.reasoning += delta.get("reasoning_content", "")
    for piece in delta.get("tool_calls", []):
        inner = piece.get("function") or piece["custom"]
        if "id" in piece:
            received.calls.append(
                ReceivedCall(piece["id"], inner["name"], is_custom="custom" in piece)
            )
        assert piece["index"] == len(received.calls) - 1
        received.calls[-1].text += inner.get("arguments", "") + inner.get("input", "")
    if choice["finish_reason"]:
        received.stop = STOP_OF[choice["finish_reason"]]
    if usage := chunk.get("usage"):
        received.usage = usage["prompt_tokens"], usage["completion_tokens"]


def take_responses_event(received, event):
    match event["type"].removeprefix("response."):
        case "output_item.added" if "call_id" in (item := event["item"]):
            is_custom = item["type"] == "custom_tool_call"
            call = ReceivedCall(item["call_id"], item["name"], "", item.get("namespace"), is_custom)
            received.calls.append(call)
        case "function_call_arguments.delta" | "custom_tool_call_input.delta":
            received.calls[-1].text += event["delta"]
        case "function_call_arguments.done" | "custom_tool_call_input.done":
            assert event.get("arguments", event.get("input")) == received.calls[-1].text
        case "output_text.delta":
            received.text += event["delta"]
        case "reasoning_summary_text.delta":
            received.reasoning += event["delta"]
        case "completed" | "incomplete" | "failed":
            take_last_response(received, event["response"])


def take_last_response(received, response):
    output = response["output"]
    texts = [item.get("arguments", item.get("input")) for item in output if "call_id" in item]
    assert texts == [call.text for call in received.calls]
    messages = [item["content"][0]["text"] for item in output if item["type"] == "message"]
    assert "".join(messages) == received.text
    if error := response.get("error"):
        if error["code"] == "server_error":
            received.error = error["message"]
        else:
            received.stop = "malformed"
    else:
        details = response.get("incomplete_details", {"reason": response["status"]})
        received.stop = STOP_OF[details["reason"]]
    if usage := response.get("usage"):
        received.usage = usage["input_tokens"], usage["output_tokens"]


def take_anthropic_event(received, event):
    delta = event.get("delta", {})
    match event["type"]:
        case "content_block_start" if (block := event["content_block"])["type"] == "tool_use":
            received.calls.append(ReceivedCall(block["id"], block["name"]))
        case "content_block_delta":
            received.text += delta.get("text", "")
            received.reasoning += delta.get("thinking", "")
            if "partial_json" in delta and received.calls:
                received.calls[-1].text += delta["partial_json"]
        case "message_delta":
            received.stop = STOP_OF[delta["stop_reason"]]
            counts = event["usage"]
            prompt = sum(count for key, count in counts.items() if key.endswith("input_tokens"))
            received.usage = prompt, counts["output_tokens"]
        case "error":
            received.error = event["error"]["message"]


def check_blocks(events):
    """Anthropic's blocks come one after another."""
    started, is_open = 0, False
    for event in events:
        if event["type"] == "content_block_start":
            assert (event["index"], is_open) == (started, False)
            started, is_open = started + 1, True
        elif "index" in event:
            assert (event["index"], is_open) == (started - 1, True)
            is_open = event["type"] != "content_block_stop"


def received_by(client, sent):
    events = events_in(sent)
    if client == "anthropic":
        check_blocks(events)
    if client == "openai-responses":
        assert [event["sequence_number"] for event in events] == list(range(len(events)))
    readers = dict(
        zip(CLIENTS, [take_chunk, take_responses_event, take_anthropic_event], strict=True)
    )
    received = Received()
    for event in events:
        readers[client](received, event)
    assert len({call.id for call in received.calls}) == len(received.calls)
    return received


def relayed(tools, client, pieces, finish_reason=None, **options):
    """What the client has at the end, and the relay's turn."""
    relay = tools.relay(client, **options)
    sent = b"".join([*map(relay.feed, pieces), relay.close(finish_reason)])
    return received_by(client, sent), relay.turn


def cut_up(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]
