"""The routes of an app that no tool can reach, with the reason. Imports the `fastapi` extra."""

import re
from collections import defaultdict
from collections.abc import Iterator

from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette import routing

from toolwire.toolbox._sources.fastapi.mounts import AppRoute, Site, original, sites_within

_IN_ROUTER = "a mounted router is in no OpenAPI document; add it with include_router"
_IN_HOST = (
    "the routes of app.host(...) are not supported; give them to app_module as an app of their own"
)


def shadowed(site: Site) -> dict[tuple[int, str], str]:
    """Why a route gets no request, by its `id` and method. The first route that matches wins."""
    reasons = {}
    first_of_form: dict[tuple[str, str], AppRoute] = {}
    templates: dict[str, list[AppRoute]] = defaultdict(list)
    for route in filter(_matches_by_path, site.routes):
        form = re.sub(r"\?P<\w+>", "", route.path_regex.pattern)
        for method in route.methods or ():
            first: AppRoute = first_of_form.setdefault((form, method), route)
            if route.param_convertors:
                templates[method].append(route)
            else:
                earlier = [each for each in templates[method] if each.path_regex.match(route.path)]
                first = [*earlier, first][0]
            if first is not route:
                reason = f"an earlier route, {first.name}, takes every {method} of {route.path}"
                reasons[id(route), method] = reason
    return reasons


def undocumented(app: FastAPI) -> Iterator[tuple[AppRoute, str]]:
    """The routes that no app's document lists, although they do not ask to be left out."""
    for site in sites_within(app):
        if site.is_in_host:
            yield from ((route, _IN_HOST) for route in site.documented)
        elif not isinstance(site.app, FastAPI):
            yield from ((route, _IN_ROUTER) for route in site.documented)


def _matches_by_path(route: AppRoute) -> bool:
    """A route with its own `matches` may look at more."""
    matches = getattr(type(original(route)), "matches", None)
    return matches in (routing.Route.matches, APIRoute.matches)
