"""What `tools.reply` needs to write results. The extension imports this at the first reply."""

import logging
from typing import Any

from toolwire._native import Answer, Place
from toolwire._results.writer import answer_for, with_media, writer_for
from toolwire._validator import Validator

__all__ = ["NOT_SHOWN", "answer_for", "not_shown", "place_for", "with_media"]

NOT_SHOWN = "The tool did run, but its result cannot be shown. Do not repeat the call."


def place_for(validator: Validator[Any] | None) -> Place:
    """The rules of the return annotation of the function that `validator` was made from."""
    declaration = None if validator is None else validator._declaration
    return writer_for(declaration).place


def not_shown(error: Exception) -> Answer:
    """The answer for a result that cannot be shown. The cause is logged."""
    logging.getLogger("toolwire").error("A tool's result cannot be shown", exc_info=error)
    return Answer(NOT_SHOWN, False, True)
