"""How large and how deep a document may be."""

from typing import Any

from toolwire._errors import SchemaError

MAX_DEPTH = 128
MAX_BYTES = 64 * 1024 * 1024
VALUE_BYTES = 16
"""What a value counts for, besides the text of a string."""


def too_deep() -> SchemaError:
    return SchemaError(f"the document is nested more than {MAX_DEPTH} levels deep")


def too_large() -> SchemaError:
    return SchemaError(
        f"the document exceeds the size limit of {MAX_BYTES >> 20} MiB, with its aliases expanded"
    )


def check_limits(document: dict[str, Any] | list[Any]) -> int:
    """The size of data, which is refused if it nests or expands past the limits.

    A shared value is visited once, but counted at each use.
    """
    measured: dict[int, tuple[int, int]] = {}

    def measure(node: dict[str, Any] | list[Any], depth: int) -> tuple[int, int]:
        if depth > MAX_DEPTH:
            raise too_deep()
        size = VALUE_BYTES * len(node)
        height = 0
        children = node.values() if isinstance(node, dict) else node
        for child in children:
            if isinstance(child, str):
                size += len(child)
            elif isinstance(child, (dict, list)):
                child_size, child_height = measured.get(id(child)) or measure(child, depth + 1)
                size += child_size
                height = max(height, child_height)
        if depth + height > MAX_DEPTH:
            raise too_deep()
        if size > MAX_BYTES:
            raise too_large()
        measured[id(node)] = size, height + 1
        return measured[id(node)]

    size, _ = measure(document, 1)
    return size
