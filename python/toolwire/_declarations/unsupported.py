"""The error for a type without a JSON form. A union catches it, and drops that member."""

from toolwire._errors import SchemaError


class NoJsonForm(SchemaError):
    """JSON cannot hold the type of the field at `where`."""

    def __init__(self, where: str, reason: str) -> None:
        super().__init__(where, reason)
        self.where = where

    def __str__(self) -> str:
        return ": ".join(self.args)
