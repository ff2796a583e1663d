"""What the model sees of a result."""

from toolwire._results.answer import answer_for, answer_of

__all__ = ["answer_for", "answer_of"]
