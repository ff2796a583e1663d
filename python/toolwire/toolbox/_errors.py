"""The failure that a handler may show to the model."""


class ToolError(Exception):
    """A failure whose message is written for the model. The text of any other exception is withheld from it.

    `status` is the HTTP status, when a response was the cause.
    """

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
