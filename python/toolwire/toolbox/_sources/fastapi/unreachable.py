"""The routes of a FastAPI app that no tool can reach, with the reason.

Imports the `fastapi` extra.
"""

import re
from collections.abc import Iterator
from typing import Any

from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette.routing import Host, Route

from toolwire.toolbox._sources.fastapi.mounts import Site, sites_within

_IN_ROUTER = "a mounted router is in no OpenAPI document; add it with include_router"
_IN_HOST = (
    "the routes of app.host(...) are not supported; give them to app_module as an app of their own"
)


def shadowed(site: Site) -> dict[tuple[int, str], str]:
    """Why a route gets no request, by its `id` and method. The first route that matches wins."""
    reasons = {}
    first_of: dict[tuple[str, str], Any] = {}
    templates: dict[str, list[tuple[re.Pattern[str], Any]]] = {}
    for route in site.routes:
        # A route with its own `matches` may look at more than the path.
        if type(getattr(route, "original_route", route)).matches not in (
            Route.matches,
            APIRoute.matches,
        ):
            continue
        path, form = route.path, re.sub(r"\?P<\w+>", "", route.path_regex.pattern)
        for method in route.methods or ():
            first = first_of.setdefault((form, method), route)
            if route.param_convertors:
                templates.setdefault(method, []).append((route.path_regex, route))
            else:
                first = next(
                    (each for regex, each in templates.get(method, ()) if regex.match(path)), first
                )
            if first is not route:
                reasons[id(route), method] = (
                    f"an earlier route, {first.name}, takes every {method} of {path}"
                )
    return reasons


def undocumented(app: FastAPI) -> Iterator[tuple[Any, str]]:
    """The routes that no app's document lists, although they do not ask to be left out."""
    for site in sites_within(app, through_hosts=True):
        if (is_in_host := _is_in_host(site)) or not isinstance(site.app, FastAPI):
            yield from (
                (route, _IN_HOST if is_in_host else _IN_ROUTER) for route in site.documented
            )


def _is_in_host(site: Site) -> bool:
    is_host = isinstance(getattr(site.mount, "original_route", site.mount), Host)
    return is_host or (site.parent is not None and _is_in_host(site.parent))
