"""A FastAPI app as a module."""

from typing import TYPE_CHECKING

from toolwire.extras import require
from toolwire.toolbox._modules import Module
from toolwire.toolbox._sources.openapi.messages import MAX_RESPONSE_BYTES, TIMEOUT, Limits

if TYPE_CHECKING:
    from fastapi import FastAPI


def app_module(
    app: "FastAPI",
    *,
    base_url: str = "http://localhost",
    timeout: float | None = TIMEOUT,
    max_response_bytes: int = MAX_RESPONSE_BYTES,
    include_undescribed: bool = False,
) -> Module:
    """One async callable for each route, run in this process through the app's middleware.

    A route is named by its `operation_id`, else by its function. A call's `meta` is the request's
    `state`. A call ends with its response, and background tasks go on.

    Args:
        app: Mounted apps are included. Unless a server runs its lifespan, the first call starts it.
        base_url: The scheme, host and root path that the app sees. Nothing connects to it.
        timeout: Seconds for a whole call.
        max_response_bytes: The largest response body.
        include_undescribed: Also offer the routes whose summary and description were taken out of
            the app's document.

    Returns:
        A module for `create_llm_tools`. `async with` on it starts the app's lifespan, and ends it
        after the background tasks.

    Raises:
        TypeError: `app` is no FastAPI app.
    """
    fastapi = require("fastapi", "fastapi")
    require("httpx2", "fastapi")
    from toolwire.toolbox._sources.fastapi.in_process import InProcess
    from toolwire.toolbox._sources.fastapi.routes import methods_of

    if not isinstance(app, fastapi.FastAPI):
        raise TypeError(f"expected a FastAPI app, not a {type(app).__name__}")
    in_process = InProcess(app, base_url, Limits(timeout, max_response_bytes))
    methods = methods_of(app, in_process, include_undescribed=include_undescribed)
    return Module(methods, in_process.lifespan)
