"""How far an app has come with a request, read from its frames. Imports the `fastapi` extra.

ASGI does not say: an error page looks like any response, and middleware ends a stream that broke
off like a whole one.
"""

import asyncio
import traceback
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

from starlette.background import BackgroundTask
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.errors import ServerErrorMiddleware

_RAISE_AGAIN = (ServerErrorMiddleware.__call__.__code__, BaseHTTPMiddleware.__call__.__code__)


def is_in_error_handler(task: asyncio.Task[Any]) -> bool:
    """Whether Starlette has caught an exception, and awaits the app's handler before it raises it
    again.
    """
    return any(
        frame.f_code is _RAISE_AGAIN[0] and _holds_failure(frame) for frame in _frames_of(task)
    )


def has_only_late_work(scope: Mapping[str, Any]) -> bool:
    """Whether the request has reached its background tasks or its clean-up, with no exception on
    the way out.
    """
    # Middleware runs the rest of the app in another task, and may copy the scope, but not its
    # state.
    stacks = ([*_frames_of(task)] for task in asyncio.all_tasks())
    frames = [
        frame
        for stack in stacks
        if any(_state_in(each) is scope["state"] for each in stack)
        for frame in stack
    ]
    return any(map(_is_late, frames)) and not any(map(_holds_failure, frames))


def came_late(error: BaseException) -> bool:
    """Whether a background task or the clean-up of a dependency raised `error`, after the route's
    whole response.
    """
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if any(frame.f_code is BackgroundTask.__call__.__code__ for frame in frames):
        return True
    # FastAPI produces server-sent events in a task group, whose failure also comes out during the
    # clean-up.
    causes = [error]
    while (cause := causes[-1].__context__) is not None and cause not in causes:
        causes.append(cause)
    return any(map(_is_late, frames)) and not any(
        isinstance(each, BaseExceptionGroup) for each in causes
    )


def _frames_of(task: asyncio.Task[Any]) -> Iterator[FrameType]:
    awaited: Any = task.get_coro()
    while (frame := getattr(awaited, "cr_frame", None)) is not None:
        yield frame
        awaited = awaited.cr_await


def _is_late(frame: FrameType) -> bool:
    # FastAPI sets this variable between sending a route's response and closing its dependencies.
    return (
        frame.f_code is BackgroundTask.__call__.__code__
        or frame.f_locals.get("response_awaited") is True
    )


def _holds_failure(frame: FrameType) -> bool:
    return frame.f_code in _RAISE_AGAIN and any(
        isinstance(local, Exception) for local in frame.f_locals.values()
    )


def _state_in(frame: FrameType) -> Any:
    return scope.get("state") if isinstance(scope := frame.f_locals.get("scope"), dict) else None
