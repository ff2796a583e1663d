"""What the model sees of a result.

The annotation decides what is shown, and `Sensitive` subtracts from that. `marks` and `positions`
read the annotations. `forms` and, for Pydantic, `responses` and `models` say how each class is
written at each position. A native pass then writes the result, or copies it without hidden parts.
"""

from toolwire._native import MOST_ITEMS
from toolwire._results.media import Media
from toolwire._results.writer import Writer, plain_data

__all__ = ["MOST_ITEMS", "Media", "Writer", "plain_data"]
