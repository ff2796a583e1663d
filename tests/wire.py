"""One answer of a model, as each API writes it: whole, and as the events of a stream.

A turn has `text`, `reasoning`, `calls` (each with `id`, `name` and `text`) and `stop`, the API's
own reason or None.
"""

import json
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, zip_longest

from tests.loopback import Reply, event_stream

# LangChain replaces a message with a later one of the same id, so every id is new.
ids = (f"id_{number}" for number in count(1))


def pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


def stop_of(turn, with_calls, without):
    return turn.stop or (with_calls if turn.calls else without)


def completion(kind, chat_id, **choice):
    choices = [{"index": 0, "finish_reason": None, **choice}]
    return {"id": chat_id, "object": kind, "created": 1, "model": "scripted", "choices": choices}


def tool_call(call, arguments):
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": call.name, "arguments": arguments},
    }


def chat_body(turn):
    calls = [tool_call(call, call.text) for call in turn.calls]
    message = {"role": "assistant", "content": turn.text or None, "tool_calls": calls or None}
    message |= {"reasoning_content": turn.reasoning} if turn.reasoning else {}
    return completion(
        "chat.completion",
        next(ids),
        message=message,
        finish_reason=stop_of(turn, "tool_calls", "stop"),
    )


def chat_events(turn):
    deltas = [
        {"role": "assistant"},
        *({"reasoning_content": piece} for piece in pieces(turn.reasoning)),
    ]
    deltas += [{"content": piece} for piece in pieces(turn.text)]
    deltas += [
        {"tool_calls": [{"index": index, **tool_call(call, "")}]}
        for index, call in enumerate(turn.calls)
    ]
    # Parallel calls are interleaved, so only `index` tells them apart.
    for row in zip_longest(*(pieces(call.text) for call in turn.calls)):
        deltas += [
            {"tool_calls": [{"index": i, "function": {"arguments": p}}]}
            for i, p in enumerate(row)
            if p
        ]
    choices = [
        *({"delta": d} for d in deltas),
        {"delta": {}, "finish_reason": stop_of(turn, "tool_calls", "stop")},
    ]
    chat_id = next(ids)
    return [completion("chat.completion.chunk", chat_id, **choice) for choice in choices]


def openai_output(turn):
    """The output items of Responses and Realtime."""
    text = {"type": "output_text", "text": turn.text, "annotations": []}
    summary = {"type": "summary_text", "text": turn.reasoning}
    items = [{"type": "reasoning", "summary": [summary]}] if turn.reasoning else []
    items += [{"type": "message", "role": "assistant", "content": [text]}] if turn.text else []
    items += [
        {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.text}
        for c in turn.calls
    ]
    items = [{"id": next(ids), "status": "completed", **item} for item in items]
    if items and turn.stop not in (None, "completed"):
        items[-1]["status"] = "incomplete"
    return items


def responses_body(turn):
    """`turn.stop` is a status, or "status/reason"."""
    status, _, reason = (turn.stop or "completed").partition("/")
    response = {
        "id": next(ids),
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "status": status,
    }
    response |= {"incomplete_details": {"reason": reason}} if reason else {}
    return response | {
        "output": openai_output(turn),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }


def item_events(response):
    events = [
        {
            "type": "response.created",
            "response": {**response, "output": [], "status": "in_progress"},
        }
    ]
    for index, item in enumerate(response["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        empty = {key: item[key][:0] for key in ("arguments", "content", "summary") if key in item}
        events.append(
            {
                "type": "response.output_item.added",
                **at,
                "item": {**item, **empty, "status": "in_progress"},
            }
        )
        for part in item.get("summary", []):
            kind = {"type": "response.reasoning_summary_text.delta", "summary_index": 0}
            events += [{**kind, **at, "delta": piece} for piece in pieces(part["text"])]
        for part in item.get("content", []):
            at |= {"content_index": 0, "logprobs": []}
            events.append(
                {"type": "response.content_part.added", **at, "part": {**part, "text": ""}}
            )
            events += [
                {"type": "response.output_text.delta", **at, "delta": p}
                for p in pieces(part["text"])
            ]
        kind = {"type": "response.function_call_arguments.delta"}
        events += [{**kind, **at, "delta": piece} for piece in pieces(item.get("arguments", ""))]
        events.append({"type": "response.output_item.done", **at, "item": item})
    return events


def responses_events(turn):
    response = responses_body(turn)
    kind = (
        response["status"]
        if response["status"] in ("completed", "incomplete", "in_progress")
        else "failed"
    )
    events = [*item_events(response), {"type": f"response.{kind}", "response": response}]
    return [{**event, "sequence_number": number} for number, event in enumerate(events)]


def realtime_body(turn):
    status, _, reason = (turn.stop or "completed").partition("/")
    details = {"type": status, "reason": reason} if reason else None
    return {
        "object": "realtime.response",
        "status": status,
        "status_details": details,
        "output": openai_output(turn),
    }


def realtime_events(turn):
    response = realtime_body(turn)
    events = [*item_events(response), {"type": "response.done", "response": response}]
    return [{**event, "event_id": next(ids)} for event in events]


def anthropic_message(content, stop_reason):
    message = {
        "id": next(ids),
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": content,
    }
    return {**message, "stop_reason": stop_reason, "usage": {"input_tokens": 1, "output_tokens": 1}}


def anthropic_body(turn):
    content = (
        [{"type": "thinking", "thinking": turn.reasoning, "signature": "c2ln"}]
        if turn.reasoning
        else []
    )
    content += [{"type": "text", "text": turn.text}] if turn.text else []
    content += [
        {"type": "tool_use", "id": c.id, "name": c.name, "input": json.loads(c.text)}
        for c in turn.calls
    ]
    return anthropic_message(content, stop_of(turn, "tool_use", "end_turn"))


def anthropic_events(turn):
    thinking = {"type": "thinking", "thinking": "", "signature": ""}
    blocks = [(thinking, "thinking_delta", "thinking", turn.reasoning)] if turn.reasoning else []
    blocks += [({"type": "text", "text": ""}, "text_delta", "text", turn.text)] if turn.text else []
    for call in turn.calls:
        start = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        blocks.append((start, "input_json_delta", "partial_json", call.text))
    events = [{"type": "message_start", "message": anthropic_message([], None)}, {"type": "ping"}]
    for index, (block, kind, key, text) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [
            {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: p}}
            for p in pieces(text)
        ]
        events.append({"type": "content_block_stop", "index": index})
    delta = {"stop_reason": stop_of(turn, "tool_use", "end_turn")}
    return [
        *events,
        {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 1}},
        {"type": "message_stop"},
    ]


def gemini_chunk(parts, **candidate):
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, **candidate}],
        "modelVersion": "scripted",
    }


def gemini_parts(turn, split):
    parts = [{"text": piece, "thought": True} for piece in split(turn.reasoning) if piece]
    parts += [{"text": piece} for piece in split(turn.text) if piece]
    return parts + [
        {"functionCall": {"id": c.id, "name": c.name, "args": json.loads(c.text)}}
        for c in turn.calls
    ]


def gemini_body(turn):
    return gemini_chunk(gemini_parts(turn, lambda text: [text]), finishReason=turn.stop or "STOP")


def gemini_events(turn):
    chunks = [gemini_chunk([part]) for part in gemini_parts(turn, pieces)]
    return [*chunks, gemini_chunk([{"text": ""}], finishReason=turn.stop or "STOP")]


def interaction(status):
    return {"id": next(ids), "object": "interaction", "model": "scripted", "status": status}


def text_block(text):
    return {"type": "text", "text": text}


def interactions_body(turn):
    steps = [{"type": "thought", "summary": [text_block(turn.reasoning)]}] if turn.reasoning else []
    steps += [{"type": "model_output", "content": [text_block(turn.text)]}] if turn.text else []
    steps += [
        {"type": "function_call", "id": c.id, "name": c.name, "arguments": json.loads(c.text)}
        for c in turn.calls
    ]
    return {**interaction(stop_of(turn, "requires_action", "completed")), "steps": steps}


def interactions_events(turn):
    thoughts = [
        {"type": "thought_summary", "content": text_block(piece)}
        for piece in pieces(turn.reasoning)
    ]
    steps = [({"type": "thought"}, thoughts)] if thoughts else []
    steps += [({"type": "model_output"}, map(text_block, pieces(turn.text)))] if turn.text else []
    for call in turn.calls:
        start = {"type": "function_call", "id": call.id, "name": call.name, "arguments": {}}
        steps.append(
            (
                start,
                [{"type": "arguments_delta", "arguments": piece} for piece in pieces(call.text)],
            )
        )
    events = [{"event_type": "interaction.created", "interaction": interaction("in_progress")}]
    for index, (step, deltas) in enumerate(steps):
        events.append({"event_type": "step.start", "index": index, "step": step})
        events += [{"event_type": "step.delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"event_type": "step.stop", "index": index})
    last = interaction(stop_of(turn, "requires_action", "completed"))
    return [*events, {"event_type": "interaction.completed", "interaction": last}]


def bedrock_body(turn):
    content = (
        [{"reasoningContent": {"reasoningText": {"text": turn.reasoning}}}]
        if turn.reasoning
        else []
    )
    content += [{"text": turn.text}] if turn.text else []
    content += [
        {"toolUse": {"toolUseId": c.id, "name": c.name, "input": json.loads(c.text)}}
        for c in turn.calls
    ]
    stop_reason = stop_of(turn, "tool_use", "end_turn")
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": stop_reason,
    }


def bedrock_events(turn):
    blocks = (
        [(None, [{"reasoningContent": {"text": p}} for p in pieces(turn.reasoning)])]
        if turn.reasoning
        else []
    )
    blocks += [(None, [{"text": piece} for piece in pieces(turn.text)])] if turn.text else []
    for call in turn.calls:
        start = {"toolUse": {"toolUseId": call.id, "name": call.name}}
        blocks.append((start, [{"toolUse": {"input": piece}} for piece in pieces(call.text)]))
    events = [{"messageStart": {"role": "assistant"}}]
    for index, (start, deltas) in enumerate(blocks):
        at = {"contentBlockIndex": index}
        events += [{"contentBlockStart": {**at, "start": start}}] if start else []
        events += [
            *({"contentBlockDelta": {**at, "delta": delta}} for delta in deltas),
            {"contentBlockStop": at},
        ]
    stop = {"stopReason": stop_of(turn, "tool_use", "end_turn")}
    return [*events, {"messageStop": stop}, {"metadata": {"metrics": {"latencyMs": 1}}}]


def amazon_frame(event):
    ((name, payload),) = event.items()
    kind = "exception" if name.endswith("Exception") else "event"
    fields = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(
        struct.pack(f">B{len(key)}sBH", len(key), key.encode(), 7, len(value)) + value.encode()
        for key, value in fields.items()
    )
    content = headers + json.dumps(payload).encode()
    prelude = struct.pack(">II", len(content) + 16, len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + content
    return frame + struct.pack(">I", zlib.crc32(frame))


def amazon_stream(events):
    return Reply(
        b"".join(map(amazon_frame, events)),
        headers={"Content-Type": "application/vnd.amazon.eventstream"},
    )


def one_after_another(events):
    return Reply("".join(map(json.dumps, events)).encode())


@dataclass
class Wire:
    body: Callable
    events: Callable
    frame: Callable = event_stream

    def stream(self, turn):
        return self.frame(self.events(turn))


WIRES = {
    "openai": Wire(chat_body, chat_events),
    "openai-responses": Wire(responses_body, responses_events),
    "openai-realtime": Wire(realtime_body, realtime_events, one_after_another),
    "anthropic": Wire(anthropic_body, anthropic_events),
    "gemini": Wire(gemini_body, gemini_events),
    "gemini-interactions": Wire(interactions_body, interactions_events),
    "bedrock": Wire(bedrock_body, bedrock_events, amazon_stream),
}
