"""What the model sees of a result.

`marks` reads annotations, `places` and `models` compile a form for each class, and one native pass
writes by those.
"""

from toolwire._native import MOST_ITEMS
from toolwire._results.media import Media
from toolwire._results.writer import Writer, answer_for, plain_data, writer_for

__all__ = ["MOST_ITEMS", "Media", "Writer", "answer_for", "plain_data", "writer_for"]
