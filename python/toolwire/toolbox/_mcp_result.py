"""An answer as an MCP `CallToolResult`."""

from base64 import b64encode
from typing import Any

from toolwire._native import Answer
from toolwire.toolbox._operation import Operation


def mcp_result(answer: Answer, operation: Operation) -> dict[str, Any]:
    content = [{"type": "text", "text": text} for text in mcp_texts(answer, operation)]
    result: dict[str, Any] = {"content": content, "isError": answer.failed, "resultType": "complete"}
    if answer.failed or not operation.include_response:
        return result
    if answer.pieces and not isinstance(piece := answer.pieces[0], str):
        content[-1] = _binary_block(*piece[:2])
    elif answer.data is not None:
        # Protocol revisions up to 2025-11-25 take objects only.
        result["structuredContent"] = answer.data if isinstance(answer.data, dict) else {"result": answer.data}
    return result


def mcp_texts(answer: Answer, operation: Operation) -> list[str]:
    """The operation's message, then the result. An error is always included: the model needs it to retry."""
    if answer.failed:
        texts = [operation.error_message, answer.text]
    elif operation.include_response:
        texts = [operation.success_message, answer.text]
    else:
        texts = [operation.success_message or "The tool succeeded."]
    return [text for text in texts if text]


def _binary_block(media_type: str, binary: bytes) -> dict[str, Any]:
    data, kind = b64encode(binary).decode(), media_type.partition("/")[0]
    if kind in ("image", "audio"):
        return {"type": kind, "data": data, "mimeType": media_type}
    return {"type": "resource", "resource": {"uri": "toolwire://result", "blob": data, "mimeType": media_type}}
