"""What `tools.reply` needs to write results. The extension imports this at the first reply."""

from typing import Any

from toolwire._native import Place
from toolwire._results.writer import answer_for, with_media, writer_for
from toolwire._validator import Validator

__all__ = ["answer_for", "place_for", "with_media"]


def place_for(validator: Validator[Any] | None) -> Place:
    """The rules of the return annotation of the function that `validator` was made from."""
    declared = None if validator is None else validator._recipe[1]
    declaration = None if declared is None else declared[0]
    return writer_for(declaration).place
