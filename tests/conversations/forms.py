"""Each API's conversations, written and read apart from the code under test, and their rules."""

import json
import re
from typing import NamedTuple

from toolwire import tools_for

APIS = ["openai", "openai-responses", "anthropic", "gemini", "gemini-interactions", "bedrock"]
KEYS = dict(
    zip(APIS, ["messages", "input", "messages", "contents", "input", "messages"], strict=True)
)
IDS = {
    "openai": r".{1,40}",
    "openai-responses": r".{1,64}",
    "anthropic": r"[A-Za-z0-9_-]+",
    "gemini-interactions": r".+",
    "bedrock": r"[A-Za-z0-9_.:-]{1,64}",
}
HAS_BLOCKS = {"anthropic", "gemini", "bedrock"}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(240, 256)) * 3
JPEG = b"\xff\xd8\xff\xe0" + bytes(40)
PDF = b"%PDF-1.7\n" + bytes(40)


class Text(NamedTuple):
    role: str
    text: str


class Ask(NamedTuple):
    id: str | None
    name: str
    arguments: object


class Result(NamedTuple):
    id: str | None
    name: str | None
    text: str


def tide(port: str = "Brest"):
    """Tell the tide."""


def tools_of(api):
    return tools_for([tide], api)


def user(text):
    return Text("user", text)


def model(text):
    return Text("model", text)


def role_of(entry):
    return {Ask: "model", Result: "user"}.get(type(entry)) or entry.role


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def block_of(api, entry):
    match api, entry:
        case "anthropic", Text(_, text):
            return {"type": "text", "text": text}
        case "anthropic", Ask(id, name, arguments):
            return {"type": "tool_use", "id": id, "name": name, "input": arguments}
        case "anthropic", Result(id, _, text):
            return {"type": "tool_result", "tool_use_id": id, "content": text}
        case "gemini" | "bedrock", Text(_, text):
            return {"text": text}
        case "gemini", Ask(id, name, arguments):
            return {"functionCall": {"id": id, "name": name, "args": arguments}}
        case "gemini", Result(id, name, text):
            return {"functionResponse": {"id": id, "name": name, "response": {"output": text}}}
        case "bedrock", Ask(id, name, arguments):
            return {"toolUse": {"toolUseId": id, "name": name, "input": arguments}}
        case "bedrock", Result(id, _, text):
            return {"toolResult": {"toolUseId": id, "content": [{"text": text}]}}


def item_of(api, entry):
    match api, entry:
        case "openai" | "openai-responses", Text(role, text):
            return {"role": role.replace("model", "assistant"), "content": text}
        case "openai", Ask(id, name, arguments):
            function = {"name": name, "arguments": as_text(arguments)}
            call = {"id": id, "type": "function", "function": function}
            return {"role": "assistant", "content": None, "tool_calls": [call]}
        case "openai", Result(id, _, text):
            return {"role": "tool", "tool_call_id": id, "content": text}
        case "openai-responses", Ask(id, name, arguments):
            call = {"call_id": id, "name": name, "arguments": as_text(arguments)}
            return {"type": "function_call", **call}
        case "openai-responses", Result(id, _, text):
            return {"type": "function_call_output", "call_id": id, "output": text}
        case _, Text(role, text):
            kind = "user_input" if role == "user" else "model_output"
            return {"type": kind, "content": [{"type": "text", "text": text}]}
        case _, Ask(id, name, arguments):
            return {"type": "function_call", "id": id, "name": name, "arguments": arguments}
        case _, Result(id, name, text):
            return {"type": "function_result", "call_id": id, "name": name, "result": text}


def written(api, entries):
    """The entries as the API's messages. Those of one role share a message where they can."""
    messages = []
    key = "parts" if api == "gemini" else "content"
    for entry in entries:
        role = role_of(entry) if api == "gemini" else role_of(entry).replace("model", "assistant")
        goes_on = bool(messages) and messages[-1].get("role") == role
        if api in HAS_BLOCKS and goes_on:
            messages[-1][key].append(block_of(api, entry))
        elif api in HAS_BLOCKS:
            messages.append({"role": role, key: [block_of(api, entry)]})
        elif api == "openai" and goes_on and isinstance(entry, Ask):
            messages[-1].setdefault("tool_calls", []).extend(item_of(api, entry)["tool_calls"])
        else:
            messages.append(item_of(api, entry))
    return messages


def words_in(content):
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


def entry_of(block, role):
    match block:
        case {"type": "tool_use", "id": id, "name": name, "input": arguments}:
            return Ask(id, name, arguments)
        case {"toolUse": {"toolUseId": id, "name": name, "input": arguments}}:
            return Ask(id, name, arguments)
        case {"functionCall": {"name": name, "args": dict(arguments)} as call}:
            return Ask(call.get("id"), name, arguments)
        case {"id": id, "function": {"name": name, "arguments": str(text)}}:
            return Ask(id, name, json.loads(text))
        case {"type": "function_call", "call_id": id, "name": name, "arguments": str(text)}:
            return Ask(id, name, json.loads(text))
        case {"type": "function_call", "id": id, "name": name, "arguments": dict(arguments)}:
            return Ask(id, name, arguments)
        case (
            {"tool_use_id": id, "content": content}
            | {"toolResult": {"toolUseId": id, "content": content}}
            | {"tool_call_id": id, "content": content}
            | {"call_id": id, "output": content}
            | {"call_id": id, "result": content}
        ):
            return Result(id, block.get("name"), words_in(content))
        case {"functionResponse": {"name": name, "response": response} as result}:
            return Result(result.get("id"), name, as_text(*response.values()))
        case {"text": text}:
            return Text(role, text)
    return None


def grouped(api, request):
    """For each message of a request, the texts, calls and results in it."""
    groups = []
    for message in request[KEYS[api]]:
        role = message.get("role") or message["type"]
        role = {"assistant": "model", "model_output": "model", "user_input": "user"}.get(role, role)
        blocks = message.get("content") or message.get("parts") or []
        if isinstance(blocks, str):
            blocks = [{"text": blocks}]
        if entry_of(message, role) is not None:
            blocks = [message]
        entries = [entry_of(block, role) for block in [*blocks, *message.get("tool_calls", ())]]
        groups.append([entry for entry in entries if entry is not None])
    return groups


def outline(api, request):
    return [entry for group in grouped(api, request) for entry in group]


def broken_rules(api, request):
    entries = outline(api, request)
    ids = [entry.id for entry in entries if isinstance(entry, Ask)]
    if api in IDS and not all(re.fullmatch(IDS[api], id or "", re.S) for id in ids):
        yield "an id is not valid"
    if len({*ids} - {None}) < len(ids) - ids.count(None):
        yield "an id repeats"
    if not all(isinstance(entry.arguments, dict) for entry in entries if isinstance(entry, Ask)):
        yield "arguments are no object"
    if api in ("anthropic", "bedrock"):
        yield from (
            "blank text" for each in entries if type(each) is Text and not each.text.strip()
        )
    if api == "bedrock":
        roles = [message["role"] for message in request["messages"]]
        if roles != (["user", "assistant"] * len(roles))[: len(roles)]:
            yield "the roles do not alternate"
        if ids and not request["toolConfig"]["tools"]:
            yield "calls without tools"
    yield from _unanswered(api, grouped(api, request))


def _unanswered(api, groups):
    waiting = []
    for group in groups:
        is_reply = bool(waiting) and role_of(group[0] if group else user("")) == "user"
        for entry in group:
            if isinstance(entry, Result):
                key = entry.name if api == "gemini" else entry.id
                if key not in waiting:
                    yield "a result has no call"
                    return
                waiting.remove(key)
            elif is_reply and waiting:
                yield "something comes before the results"
            elif isinstance(entry, Ask):
                waiting.append(entry.name if api == "gemini" else entry.id)
        if is_reply and waiting and api in HAS_BLOCKS:
            yield "the results are not in one message"
    if waiting:
        yield "a call has no result"
