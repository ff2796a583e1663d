"""The Python half of a turn: its `Usage`, and the functions that its pickles name."""

from typing import Any, NamedTuple

from toolwire._native import Call, Turn


class Usage(NamedTuple):
    """The tokens that a turn took, counted in the same way for every provider.

    Attributes:
        input: All of the prompt, cached tokens included.
        output: All that the model wrote, reasoning included.
        cached: The part of `input` that was read from a cache; 0 if the provider does not say.
        reasoning: The part of `output` that is reasoning; 0 if the provider does not say.
    """

    input: int
    output: int
    cached: int
    reasoning: int


Usage.__module__ = "toolwire"


def restore_turn(state: dict[str, Any]) -> Turn:
    """Pickles name this function, so its name and arguments stay as they are."""
    return Turn._restore(state)


def restore_call(state: dict[str, Any]) -> Call:
    """Pickles name this function, so its name and arguments stay as they are."""
    return Call._restore(state)
