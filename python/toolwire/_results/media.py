"""An image, a document or a recording, as a result."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Media:
    """Return it from a tool, alone or in a list with text, and the model gets the provider's own block for it.

    Args:
        data: The content, not encoded.
        media_type: Such as "image/png" or "application/pdf".
    """

    __module__ = "toolwire"

    data: bytes = field(repr=False)
    media_type: str

    def __post_init__(self) -> None:
        if not isinstance(self.data, bytes | bytearray | memoryview):
            raise TypeError(f"the data of Media is bytes, not {type(self.data).__name__}")
        if not isinstance(self.media_type, str) or "/" not in self.media_type:
            raise ValueError(f'a media type looks like "image/png", not {self.media_type!r}')
        object.__setattr__(self, "data", bytes(self.data))
