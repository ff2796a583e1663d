"""A FastAPI app and the apps that are mounted in it. Imports the `fastapi` extra."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from fastapi import FastAPI, routing
from starlette.routing import Host, Match, Mount, compile_path
from starlette.types import Scope

AppRoute: TypeAlias = Any
"""A Starlette route; or, in newer FastAPI, a view of one with the settings of its routers."""


def is_api_route(route: AppRoute) -> bool:
    return hasattr(route, "response_model")


def original(route: AppRoute) -> object:
    return getattr(route, "original_route", route)


@dataclass(frozen=True, slots=True)
class Site:
    """An app or a router, and the way to it from the outermost app."""

    app: Any
    routes: list[AppRoute]
    parent: "Site | None" = None
    mount: AppRoute = None

    @property
    def prefix(self) -> str:
        """The template of the path that it is mounted at."""
        if self.parent is None:
            return ""
        own: str = self.mount.path_format.removesuffix("/{path}")
        return self.parent.prefix + own

    @property
    def documented(self) -> list[AppRoute]:
        """Its FastAPI routes, less those that ask to be left out of the document."""
        return [route for route in self.routes if is_api_route(route) and route.include_in_schema]

    @property
    def is_in_host(self) -> bool:
        """True if a request reaches it by its host name."""
        if self.parent is None:
            return False
        return isinstance(original(self.mount), Host) or self.parent.is_in_host

    def fits(self, route: AppRoute, path: str) -> bool:
        """Whether a whole path has the form of one of its routes."""
        if self.parent is not None:
            pattern, _, _ = compile_path(self.prefix + "/{inner_path:path}")
            inside = pattern.fullmatch(path)
            if inside is None:
                return False
            path = "/" + inside["inner_path"]
        return route.path_regex.fullmatch(path) is not None

    def route_for(self, scope: Scope) -> AppRoute | None:
        """The route that takes a request, here or on the way here. It updates `scope`."""
        if self.parent is not None:
            taken = self.parent.route_for(scope)
            if taken is not self.mount:
                return taken
        if isinstance(self.app, FastAPI) and self.app.root_path:
            scope["root_path"] = self.app.root_path
        for route in self.routes:
            match, inner_scope = route.matches(dict(scope))
            if match is Match.FULL:
                scope.update(inner_scope)
                return route
        return None


def sites_of(app: FastAPI) -> Iterator[Site]:
    """The FastAPI apps that a request to `app` can reach by its path, outermost first."""
    for site in sites_within(app):
        if isinstance(site.app, FastAPI) and not site.is_in_host:
            yield site


def sites_within(app: Any, parent: Site | None = None, mount: AppRoute = None) -> Iterator[Site]:
    """`app`, and the apps and routers that are mounted in it."""
    # Newer releases keep included routers as a tree.
    flatten = getattr(routing, "iter_route_contexts", iter)
    site = Site(app, list(flatten(app.routes)), parent, mount)
    yield site
    for route in site.routes:
        if not isinstance(original(route), Mount | Host):
            continue
        inner = route.app
        while inner is not None and not hasattr(inner, "routes"):
            inner = getattr(inner, "app", None)  # Middleware holds what it wraps under this name.
        if inner is not None and not _is_inside(site, inner):
            yield from sites_within(inner, site, route)


def _is_inside(site: Site | None, app: object) -> bool:
    return site is not None and (site.app is app or _is_inside(site.parent, app))
