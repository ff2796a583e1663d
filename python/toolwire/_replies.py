"""How `tools.reply` writes a tool's results. The extension imports this at the first reply."""

from collections.abc import Callable
from typing import Any

from toolwire._native import Answer
from toolwire._results import writer_for
from toolwire._validator import Validator


def writer_of(validator: Validator[Any] | None) -> Callable[[object], Answer]:
    """Writes results by the return annotation of the function that `validator` was made from."""
    declared = None if validator is None else validator._recipe[1]
    declaration = None if declared is None else declared[0]
    return writer_for(declaration).bound(None)
