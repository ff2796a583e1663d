"""The outcome of a call, in the forms that frameworks and MCP take."""

import reprlib
from base64 import b64encode
from typing import Any

from toolwire._native import Answer
from toolwire._results import Media
from toolwire.toolbox._operation import Operation

_Piece = str | tuple[str, bytes, str]
"""Text, or the type, the content and the description of media."""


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
        self._shown = answer
        if with_messages:
            self._shown = with_operation_messages(answer, operation)
        self.error = error
        """The failure, as the model may see it; None after a success."""
        self.own = own
        """A result of the host's own kind, which stands in for everything else here; or None."""

    def __repr__(self) -> str:
        shown = reprlib.repr(self.text if self.own is None else self.own)
        if self.error is not None:
            return f"<Reply failed: {shown}>"
        return f"<Reply {shown}>"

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
        return [_part_of(piece) for piece in self._shown.pieces]

    def as_mcp(
        self, own: dict[str, Any] | None = None, *, has_schema: bool = False
    ) -> dict[str, Any]:
        """An MCP `CallToolResult`.

        `own` is one that the handler made, to which the operation's options then apply. With
        `has_schema` the tool lists an output schema, so None and a result with media are given as
        structured content too.
        """
        operation = self._operation
        answer = self._answer
        if own is not None:
            answer = Answer("", failed=bool(own.get("isError")))
        content = [_mcp_block(piece) for piece in _pieces(answer, operation)]
        if own is not None and (answer.failed or operation.include_response):
            return own | {"content": content + own["content"]}
        result = {"content": content, "isError": answer.failed, "resultType": "complete"}
        if answer.failed or not operation.include_response:
            return result
        if answer.pieces and not has_schema:
            return result
        data = answer.data
        if isinstance(data, dict):
            result["structuredContent"] = data
        elif data is not None or has_schema:
            # Protocol revisions up to 2025-11-25 take objects only.
            result["structuredContent"] = {"result": data}
        return result


def with_operation_messages(answer: Answer, operation: Operation) -> Answer:
    """`answer` as the text of an MCP result has it."""
    pieces = _pieces(answer, operation)
    text = "\n\n".join(map(_text_of, pieces))
    if all(isinstance(piece, str) for piece in pieces):
        pieces = []
    return Answer(text, failed=answer.failed, pieces=pieces)


def _pieces(answer: Answer, operation: Operation) -> list[_Piece]:
    """The operation's message, then the result.

    An error is always included: the model needs it to retry.
    """
    if answer.failed:
        message = operation.error_message
    elif operation.include_response:
        message = operation.success_message
    else:
        return [operation.success_message or "The tool succeeded."]
    result = answer.pieces or [answer.text]
    return [piece for piece in (message, *result) if piece]


def _text_of(piece: _Piece) -> str:
    if isinstance(piece, str):
        return piece
    _, _, description = piece
    return description


def _part_of(piece: _Piece) -> str | Media:
    if isinstance(piece, str):
        return piece
    media_type, content, _ = piece
    return Media(content, media_type)


def _mcp_block(piece: _Piece) -> dict[str, Any]:
    if isinstance(piece, str):
        return {"type": "text", "text": piece}
    media_type, content, _ = piece
    data = b64encode(content).decode()
    family = media_type.partition("/")[0]
    if family in ("image", "audio"):
        return {"type": family, "data": data, "mimeType": media_type}
    resource = {"uri": "toolwire://result", "blob": data, "mimeType": media_type}
    return {"type": "resource", "resource": resource}
