"""What `tools.reply` needs to write results. The extension imports this at the first reply."""

import logging
from typing import Any

from toolwire._errors import ToolError, ValidationError
from toolwire._native import Answer, Place
from toolwire._results.writer import Writer, with_media, writer_for
from toolwire._validator import Validator

__all__ = ["FAILED", "NOT_SHOWN", "answer_for", "not_shown", "place_for", "with_media"]

FAILED = "The tool failed."
NOT_SHOWN = "The tool did run, but its result cannot be shown. Do not repeat the call."

_FOR_MESSAGES = Writer()


def place_for(validator: Validator[Any] | None) -> Place:
    """The rules of the return annotation of the function that `validator` was made from."""
    declaration = None if validator is None else validator._declaration
    return writer_for(declaration).place


def answer_for(error: BaseException) -> Answer:
    """The answer for an exception in place of a result. One not meant for the model is logged."""
    if not isinstance(error, ToolError | ValidationError):
        logging.getLogger("toolwire").error("A tool failed", exc_info=error)
        return Answer(FAILED, False, True)
    written = _FOR_MESSAGES.write(str(error))
    return Answer(written.text, written.is_json, True)


def not_shown(error: Exception) -> Answer:
    """The answer for a result that cannot be shown. The cause is logged."""
    logging.getLogger("toolwire").error("A tool's result cannot be shown", exc_info=error)
    return Answer(NOT_SHOWN, False, True)
