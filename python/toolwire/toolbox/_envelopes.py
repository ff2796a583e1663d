"""Where each provider puts its tool calls, and the messages in which it takes their results."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from toolwire._results.answer import Answer

Message = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Call:
    id: str | None
    name: str
    arguments: Any
    cut_off: bool = False
    """Whether the token limit ended the response inside this call. What is left of it may still look valid."""


@dataclass(frozen=True, slots=True)
class Envelope:
    calls: Callable[[Any], list[Call]]
    result: Callable[[Call, Answer], Message]
    messages: Callable[[list[Message]], list[Message]] = list


def envelope_of(provider: str) -> Envelope:
    if provider not in _ENVELOPES:
        raise ValueError(f"cannot dispatch for the provider {provider!r}; choose from {', '.join(_ENVELOPES)}")
    return _ENVELOPES[provider]


def calls_in(response: Any, provider: str) -> list[Call]:
    """Another provider's calls are an error: read as none, they would end an agent's loop without a word."""
    if calls := envelope_of(provider).calls(response):
        return calls
    for other, envelope in _ENVELOPES.items():
        with suppress(TypeError):
            calls = envelope.calls(response)
        if calls:
            raise TypeError(f"this response holds calls in the form of {other!r}, not of {provider!r}")
    return []


def _get(node: Any, *names: str) -> Any:
    """The first of `names` that an SDK object or a dict has a value for."""
    values = (node.get(name) if isinstance(node, Mapping) else getattr(node, name, None) for name in names)
    return next((value for value in values if value is not None), None)


def _expect(node: Any, what: str, *names: str) -> None:
    """Reading the wrong kind of response as one without calls would end an agent's loop without a word."""
    if _get(node, *names) is None:
        raise TypeError(f"expected {what}, got a {type(node).__name__} without {' or '.join(map(repr, names))}")


def _chat_calls(response: Any) -> list[Call]:
    _expect(response, "a chat completion or its message", "choices", "message", "role", "tool_calls")
    choice = (_get(response, "choices") or [response])[0]
    items = _get(_get(choice, "message") or choice, "tool_calls") or []
    stopped = _get(choice, "finish_reason") == "length"
    calls = []
    for item in items:
        function = _get(item, "function", "custom")
        arguments = _get(function, "arguments", "input")
        # Text that ends early is found out by the parser, but no text at all reads as `{}`.
        cut_off = stopped and item is items[-1] and not arguments
        calls.append(Call(_get(item, "id"), _get(function, "name") or "", arguments, cut_off))
    return calls


def _chat_result(call: Call, answer: Answer) -> Message:
    return {"role": "tool", "tool_call_id": call.id, "content": _flagged(answer)}


def _responses_calls(response: Any) -> list[Call]:
    """From a response, its `output`, one item, or a stream event that carries one of these."""
    if not isinstance(response, list):
        _expect(response, "a response, an output item or an event", "output", "response", "type")
        response = _get(response, "response", "item") or response
        response = output if isinstance(output := _get(response, "output"), list) else [response]
    return [
        Call(_get(item, "call_id"), _get(item, "name") or "", _get(item, "arguments"), _is_unfinished(item))
        for item in response
        if _get(item, "type") in ("function_call", "response.function_call_arguments.done") and _get(item, "call_id")
    ]


def _is_unfinished(item: Any) -> bool:
    return _get(item, "status") in ("incomplete", "in_progress") and not _get(item, "arguments")


def _responses_result(call: Call, answer: Answer) -> Message:
    return {"type": "function_call_output", "call_id": call.id, "output": _flagged(answer)}


def _realtime_result(call: Call, answer: Answer) -> Message:
    return {"type": "conversation.item.create", "item": _responses_result(call, answer)}


def _flagged(answer: Answer) -> str:
    """OpenAI's results have no error flag."""
    return f"Error: {answer.text}" if answer.failed else answer.text


def _anthropic_calls(response: Any) -> list[Call]:
    _expect(response, "an Anthropic message", "content")
    blocks = _get(response, "content")
    stopped = _get(response, "stop_reason") in ("max_tokens", "model_context_window_exceeded")
    return [
        Call(_get(block, "id"), _get(block, "name") or "", _get(block, "input"), stopped and block is blocks[-1])
        for block in blocks
        if _get(block, "type") == "tool_use"
    ]


def _anthropic_result(call: Call, answer: Answer) -> Message:
    flag = {"is_error": True} if answer.failed else {}
    return {"type": "tool_result", "tool_use_id": call.id, "content": answer.text, **flag}


def _gemini_calls(response: Any) -> list[Call]:
    kinds = ("candidates", "prompt_feedback", "promptFeedback", "content", "parts")
    _expect(response, "a Gemini response or its content", *kinds)
    candidate = (_get(response, "candidates") or [response])[0]
    parts = _get(_get(candidate, "content") or candidate, "parts") or []
    found = filter(None, (_get(part, "function_call", "functionCall") for part in parts))
    return [Call(_get(call, "id"), _get(call, "name") or "", _get(call, "args")) for call in found]


def _gemini_result(call: Call, answer: Answer) -> Message:
    # Gemini reads a `$ref` key in a result as a reference to another part, and refuses the request.
    value = answer.text if '"$ref":' in answer.text else answer.data
    identity = {} if call.id is None else {"id": call.id}
    response = {"error" if answer.failed else "output": value}
    return {"functionResponse": {**identity, "name": call.name, "response": response}}


def _bedrock_calls(response: Any) -> list[Call]:
    message = _get(_get(response, "output"), "message") or response
    _expect(message, "a Converse response or its message", "content")
    blocks = _get(message, "content")
    stopped = _get(response, "stopReason") in ("max_tokens", "model_context_window_exceeded")
    return [
        Call(_get(use, "toolUseId"), _get(use, "name") or "", _get(use, "input"), stopped and block is blocks[-1])
        for block in blocks
        # Bedrock runs its own system tools.
        if (use := _get(block, "toolUse")) and _get(use, "type") != "server_tool_use"
    ]


def _bedrock_result(call: Call, answer: Answer) -> Message:
    flag = {"status": "error"} if answer.failed else {}
    return {"toolResult": {"toolUseId": call.id, "content": [{"text": answer.text}], **flag}}


def _one_user_message(key: str) -> Callable[[list[Message]], list[Message]]:
    return lambda results: [{"role": "user", key: results}]


_CHAT = Envelope(_chat_calls, _chat_result)
_RESPONSES = Envelope(_responses_calls, _responses_result)
_ANTHROPIC = Envelope(_anthropic_calls, _anthropic_result, _one_user_message("content"))
_GEMINI = Envelope(_gemini_calls, _gemini_result, _one_user_message("parts"))
_ENVELOPES = {
    "openai": _CHAT,
    "openai-strict": _CHAT,
    "openai-responses": _RESPONSES,
    "openai-responses-strict": _RESPONSES,
    "openai-realtime": Envelope(_responses_calls, _realtime_result),
    "anthropic": _ANTHROPIC,
    "anthropic-strict": _ANTHROPIC,
    "gemini": _GEMINI,
    "gemini-json-schema": _GEMINI,
    "bedrock": Envelope(_bedrock_calls, _bedrock_result, _one_user_message("content")),
}
