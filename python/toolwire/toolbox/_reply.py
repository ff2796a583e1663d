"""The outcome of a call, in the forms that frameworks and MCP take."""

import reprlib
from base64 import b64encode
from typing import Any

from toolwire._native import Answer
from toolwire._results import Media
from toolwire.toolbox._operation import Operation


class Reply:
    """What the model is to read of one call. `Tool.reply` makes one."""

    __slots__ = ("_answer", "_operation", "_shown", "error", "own")

    def __init__(
        self,
        answer: Answer,
        operation: Operation,
        with_messages: bool,
        error: Exception | None,
        own: Any = None,
    ) -> None:
        self._answer = answer
        self._operation = operation
        self._shown = with_operation_messages(answer, operation) if with_messages else answer
        self.error = error
        """The failure, as the model may see it; None after a success."""
        self.own = own
        """A result of the host's own kind, which stands in for everything else here; or None."""

    def __repr__(self) -> str:
        shown = reprlib.repr(self.text if self.own is None else self.own)
        return f"<Reply {shown}>" if self.error is None else f"<Reply failed: {shown}>"

    @property
    def text(self) -> str:
        """The result or the failure. Media are given by type and size."""
        return self._shown.text

    @property
    def data(self) -> Any:
        """`text` as plain JSON data."""
        return self._shown.data

    @property
    def parts(self) -> list[str | Media]:
        """The text and the media of a result that has media, in order; else empty."""
        return [
            piece if isinstance(piece, str) else Media(piece[1], piece[0])
            for piece in self._shown.pieces
        ]

    def as_mcp(self, own: dict[str, Any] | None = None) -> dict[str, Any]:
        """An MCP `CallToolResult`.

        `own` is one that the handler made, to which the operation's options then apply.
        """
        answer = self._answer if own is None else Answer("", False, bool(own.get("isError")))
        content = [_mcp_block(piece) for piece in _pieces(answer, self._operation)]
        if own is not None and (answer.failed or self._operation.include_response):
            return own | {"content": content + own["content"]}
        result: dict[str, Any] = {
            "content": content,
            "isError": answer.failed,
            "resultType": "complete",
        }
        if answer.failed or answer.pieces or not self._operation.include_response:
            return result
        if (data := answer.data) is not None:
            # Protocol revisions up to 2025-11-25 take objects only.
            result["structuredContent"] = data if isinstance(data, dict) else {"result": data}
        return result


_Piece = str | tuple[str, bytes, str]


def _pieces(answer: Answer, operation: Operation) -> list[_Piece]:
    """The operation's message, then the result.

    An error is always included: the model needs it to retry.
    """
    if not (answer.failed or operation.include_response):
        return [operation.success_message or "The tool succeeded."]
    message = operation.error_message if answer.failed else operation.success_message
    return [piece for piece in (message, *(answer.pieces or [answer.text])) if piece]


def with_operation_messages(answer: Answer, operation: Operation) -> Answer:
    """`answer` as the text of an MCP result has it."""
    pieces = _pieces(answer, operation)
    text = "\n\n".join(piece if isinstance(piece, str) else piece[2] for piece in pieces)
    return Answer(
        text,
        False,
        answer.failed,
        () if all(isinstance(piece, str) for piece in pieces) else pieces,
    )


def _mcp_block(piece: _Piece) -> dict[str, Any]:
    if isinstance(piece, str):
        return {"type": "text", "text": piece}
    media_type, data = piece[0], b64encode(piece[1]).decode()
    if (kind := media_type.partition("/")[0]) in ("image", "audio"):
        return {"type": kind, "data": data, "mimeType": media_type}
    return {
        "type": "resource",
        "resource": {"uri": "toolwire://result", "blob": data, "mimeType": media_type},
    }
