"""A scripted model on the loopback interface, which speaks the HTTP API of every provider."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, zip_longest

from tests.loopback import event_stream, serve

# LangChain replaces a message with a later one of the same id, so every id is new.
ids = (f"id_{number}" for number in count(1))


class Call:
    """A tool call. Arguments given as text are sent as they are."""

    def __init__(self, name, arguments):
        self.id, self.name = next(ids), name
        self.text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


class Turn:
    """What the model answers: any number of texts and calls."""

    def __init__(self, *parts):
        self.text = "".join(part for part in parts if isinstance(part, str))
        self.calls = [part for part in parts if isinstance(part, Call)]


@dataclass
class Prompt:
    """What the model was asked."""

    tools: dict  # name -> parameters
    results: list  # every tool result so far, as text


def in_order(*turns):
    remaining = iter(turns)
    return lambda prompt: next(remaining)


def pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


def as_text(content):
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def blocks(messages, key="content"):
    return [block for message in messages if isinstance(message.get(key), list) for block in message[key]]


def openai_chat(body, answer):
    tools = {tool["function"]["name"]: tool["function"].get("parameters", {}) for tool in body.get("tools", [])}
    turn = answer(tools, [message["content"] for message in body["messages"] if message["role"] == "tool"])
    chat_id, finish_reason = next(ids), "tool_calls" if turn.calls else "stop"

    def completion(kind, **choice):
        choices = [{"index": 0, "finish_reason": None, **choice}]
        return {"id": chat_id, "object": kind, "created": 1, "model": body["model"], "choices": choices}

    def tool_call(call, arguments):
        return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}

    if not body.get("stream"):
        calls = [tool_call(call, call.text) for call in turn.calls]
        message = {"role": "assistant", "content": turn.text or None, "tool_calls": calls or None}
        return completion("chat.completion", message=message, finish_reason=finish_reason)

    deltas = [{"role": "assistant"}, *({"content": piece} for piece in pieces(turn.text))]
    deltas += [{"tool_calls": [{"index": index, **tool_call(call, "")}]} for index, call in enumerate(turn.calls)]
    # Parallel calls are interleaved, so only `index` tells them apart.
    for row in zip_longest(*(pieces(call.text) for call in turn.calls)):
        deltas += [{"tool_calls": [{"index": i, "function": {"arguments": p}}]} for i, p in enumerate(row) if p]
    chunks = [completion("chat.completion.chunk", delta=delta) for delta in deltas]
    return event_stream([*chunks, completion("chat.completion.chunk", delta={}, finish_reason=finish_reason)])


def openai_output(turn):
    """The output items of Responses and Realtime."""
    text = {"type": "output_text", "text": turn.text, "annotations": []}
    items = [{"type": "message", "role": "assistant", "content": [text]}] if turn.text else []
    items += [{"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.text} for c in turn.calls]
    return [{"id": next(ids), "status": "completed", **item} for item in items]


def openai_responses(body, answer):
    tools = {tool["name"]: tool["parameters"] for tool in body.get("tools", [])}
    inputs = [] if isinstance(body["input"], str) else body["input"]
    output = openai_output(answer(tools, [i["output"] for i in inputs if i.get("type") == "function_call_output"]))
    response = {"id": next(ids), "object": "response", "created_at": 1, "model": body["model"], "status": "completed"}
    response |= {"output": output, "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    if not body.get("stream"):
        return response

    events = [{"type": "response.created", "response": {**response, "output": [], "status": "in_progress"}}]
    for index, item in enumerate(output):
        at = {"output_index": index}
        events.append({"type": "response.output_item.added", **at, "item": {**item, "arguments": ""}})
        for piece in pieces(item.get("arguments", "")):
            events.append(
                {"type": "response.function_call_arguments.delta", **at, "item_id": item["id"], "delta": piece}
            )
        events.append({"type": "response.output_item.done", **at, "item": item})
    events.append({"type": "response.completed", "response": response})
    return event_stream([{**event, "sequence_number": number} for number, event in enumerate(events)])


def anthropic(body, answer):
    tools = {tool["name"]: tool["input_schema"] for tool in body.get("tools", [])}
    turn = answer(tools, [block["content"] for block in blocks(body["messages"]) if block["type"] == "tool_result"])
    message = {"id": next(ids), "type": "message", "role": "assistant", "model": body["model"]}
    usage = {"usage": {"input_tokens": 1, "output_tokens": 1}}
    stop = {"stop_reason": "tool_use" if turn.calls else "end_turn"}

    def tool_use(call, arguments):
        return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}

    if not body.get("stream"):
        content = [{"type": "text", "text": turn.text}] if turn.text else []
        content += [tool_use(call, json.loads(call.text)) for call in turn.calls]
        return {**message, **usage, **stop, "content": content}

    streamed = [({"type": "text", "text": ""}, "text_delta", "text", turn.text)] if turn.text else []
    streamed += [(tool_use(call, {}), "input_json_delta", "partial_json", call.text) for call in turn.calls]
    events = [{"type": "message_start", "message": {**message, **usage, "content": []}}]
    for index, (block, kind, key, text) in enumerate(streamed):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [
            {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: p}} for p in pieces(text)
        ]
        events.append({"type": "content_block_stop", "index": index})
    return event_stream([*events, {"type": "message_delta", "delta": stop, **usage}, {"type": "message_stop"}])


def gemini(body, answer):
    declarations = blocks(body.get("tools", []), "functionDeclarations")
    tools = {tool["name"]: tool.get("parameters") or tool.get("parameters_json_schema", {}) for tool in declarations}
    sent = blocks(body["contents"], "parts")
    turn = answer(tools, [part["functionResponse"]["response"] for part in sent if "functionResponse" in part])
    parts = [{"text": turn.text}] if turn.text else []
    parts += [
        {"functionCall": {"id": call.id, "name": call.name, "args": json.loads(call.text)}} for call in turn.calls
    ]
    return {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


def bedrock(body, answer):
    specs = [tool["toolSpec"] for tool in body.get("toolConfig", {}).get("tools", [])]
    results = [block["toolResult"]["content"] for block in blocks(body["messages"]) if "toolResult" in block]
    turn = answer({spec["name"]: spec["inputSchema"]["json"] for spec in specs}, results)
    content = [{"text": turn.text}] if turn.text else []
    content += [{"toolUse": {"toolUseId": c.id, "name": c.name, "input": json.loads(c.text)}} for c in turn.calls]
    stop_reason = "tool_use" if turn.calls else "end_turn"
    return {"output": {"message": {"role": "assistant", "content": content}}, "stopReason": stop_reason}


APIS = {
    "/chat/completions": openai_chat,
    "/responses": openai_responses,
    "/messages": anthropic,
    ":generateContent": gemini,
    "/converse": bedrock,
}


def environment_for(url):
    """The variables that point every SDK at `url`, and turn the frameworks' tracing off."""
    return {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": "test",
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "test",
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": "test",
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
    }


@contextmanager
def scripted_model(script):
    """Yields a server with `environment` and `prompts`. `script(prompt)` gives each `Turn`."""

    def answer(tools, results):
        server.prompts.append(Prompt(tools, [as_text(result) for result in results]))
        return script(server.prompts[-1])

    def respond(request):
        path = request.target.partition("?")[0]
        (api,) = (api for ending, api in APIS.items() if path.endswith(ending))
        return api(request.json(), answer)

    with serve(respond) as server:
        server.environment, server.prompts = environment_for(server.url), []
        yield server
