"""The exceptions. Each keeps its constructor's arguments in `args`, so it pickles as it is."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolwire._native import Issue


class ValidationError(ValueError):
    """A value does not satisfy its contract.

    `str(error)` is written for the model to retry from.

    Args:
        issues: What is wrong with the value.
    """

    __module__ = "toolwire"

    if TYPE_CHECKING:
        # Declared for type checkers only: a real `__init__` would slow down every failing call.
        def __init__(self, issues: list["Issue"]) -> None: ...

    @property
    def issues(self) -> list["Issue"]:
        """What is wrong: at most twenty issues, each with `path`, `code` and `message`."""
        return list(self.args[0])

    def __str__(self) -> str:
        return "\n".join(map(str, self.issues))


class SchemaError(ValueError):
    """A declaration cannot be used. The message names the cause."""

    __module__ = "toolwire"


class ToolSpecRefusalError(SchemaError):
    """A provider's dialect cannot carry a part of a declaration.

    Attributes:
        provider: Whose dialect it is.
        path: The declared names that lead to the part.
        reason: What the dialect lacks.
        suggestion: What to change.
    """

    __module__ = "toolwire"

    def __init__(self, provider: str, path: Sequence[str], reason: str, suggestion: str) -> None:
        super().__init__(provider, tuple(path), reason, suggestion)
        self.provider = provider
        self.path = tuple(path)
        self.reason = reason
        self.suggestion = suggestion

    def __str__(self) -> str:
        where = ""
        if self.path:
            where = " at " + ".".join(self.path)
        return f"refused for {self.provider}{where}: {self.reason}; {self.suggestion}"


class ProviderError(ValueError):
    """A provider sent an error in place of a response or an event.

    Attributes:
        kind: The provider's own name for it, such as "overloaded_error"; None if it gives none.
        body: The whole body or event, as plain data.
    """

    __module__ = "toolwire"

    def __init__(self, message: str, kind: str | None = None, body: object = None) -> None:
        super().__init__(message, kind, body)
        self.kind = kind
        self.body = body

    def __str__(self) -> str:
        text = f"the provider sent an error: {self.args[0]}"
        if self.kind:
            text += f" ({self.kind})"
        return text


class ToolError(Exception):
    """A failure whose message is written for the model.

    The text of any other exception is withheld from it.

    Args:
        message: What the model reads.
        status: The HTTP status, when a response was the cause.
    """

    __module__ = "toolwire"

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
