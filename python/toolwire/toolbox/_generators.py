"""Results that are not ready when a handler returns: generators and awaitables."""

import inspect
from collections.abc import AsyncIterator, Iterator
from itertools import islice
from typing import Any

from toolwire._results import MOST_ITEMS


def is_pending(result: object) -> bool:
    """Whether `result` still needs an event loop."""
    return inspect.isawaitable(result) or isinstance(result, AsyncIterator)


async def finished(result: object) -> Any:
    """A pending result, once it has been awaited or read to its end."""
    if inspect.isawaitable(result):
        result = await result
    if not isinstance(result, AsyncIterator):
        return result
    items = []
    try:
        async for item in result:
            items.append(item)
            if len(items) > MOST_ITEMS:
                break
    finally:
        if inspect.isasyncgen(result):
            await result.aclose()
    return _bounded(items)


def drained(result: object) -> Any:
    """A generator or a cursor as a list; any other result as it is."""
    if not isinstance(result, Iterator):
        return result
    return _bounded(list(islice(result, MOST_ITEMS + 1)))


def _bounded(items: list[Any]) -> list[Any]:
    if len(items) > MOST_ITEMS:
        raise ValueError(
            f"the handler's generator gave more than {MOST_ITEMS:,} items; return a part of them"
        )
    return items
