"""What the model sees of a result."""

from toolwire._results.answer import MOST_ITEMS, Writer, answer_for
from toolwire._results.media import Media

__all__ = ["MOST_ITEMS", "Media", "Writer", "answer_for"]
