"""A handler's generator, read to its end."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from toolwire._results import MOST_ITEMS


def call_and_drain(
    function: Callable[..., Any], positional: Any, keywords: Mapping[str, Any]
) -> Any:
    # A generator or a cursor does its work as it is read, which belongs on the handler's thread.
    result = function(*positional, **keywords)
    return (
        _bounded(list(islice(result, MOST_ITEMS + 1))) if isinstance(result, Iterator) else result
    )


async def drain(items: AsyncIterator[Any]) -> list[Any]:
    drained = []
    try:
        async for item in items:
            drained.append(item)
            if len(drained) > MOST_ITEMS:
                break
    finally:
        if inspect.isasyncgen(items):
            await items.aclose()
    return _bounded(drained)


def _bounded(items: list[Any]) -> list[Any]:
    if len(items) > MOST_ITEMS:
        raise ValueError(
            f"the handler's generator gave more than {MOST_ITEMS:,} items; return a part of them"
        )
    return items
