"""A FastAPI app and the apps that are mounted in it. Imports the `fastapi` extra."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, routing
from starlette.routing import Host, Match, Mount, compile_path


@dataclass(frozen=True, slots=True)
class Site:
    """An app or a router, and the way to it from the outermost app."""

    app: Any
    routes: list[Any]
    parent: "Site | None" = None
    mount: Any = None

    @property
    def prefix(self) -> str:
        """The template of the path that it is mounted at."""
        return (
            self.parent.prefix + self.mount.path_format.removesuffix("/{path}")
            if self.parent
            else ""
        )

    @property
    def documented(self) -> list[Any]:
        """Its FastAPI routes, less those that ask to be left out of the document."""
        return [
            route
            for route in self.routes
            if hasattr(route, "response_model") and route.include_in_schema
        ]

    def fits(self, route: Any, path: str) -> bool:
        """Whether a whole path has the form of one of its routes."""
        if self.parent is None:
            return route.path_regex.fullmatch(path) is not None
        inside = compile_path(self.prefix + "/{inner_path:path}")[0].fullmatch(path)
        return (
            inside is not None
            and route.path_regex.fullmatch("/" + inside["inner_path"]) is not None
        )

    def route_for(self, scope: dict[str, Any]) -> Any:
        """The route that takes a request, here or on the way here; None if none does.

        Updates `scope` as routers do.
        """
        if self.parent is not None and (taken := self.parent.route_for(scope)) is not self.mount:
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
    return (site for site in sites_within(app) if isinstance(site.app, FastAPI))


def sites_within(
    app: Any, parent: Site | None = None, mount: Any = None, *, through_hosts: bool = False
) -> Iterator[Site]:
    """`app`, and the apps and routers that are mounted in it."""
    # Newer releases keep included routers as a tree.
    site = Site(app, list(getattr(routing, "iter_route_contexts", iter)(app.routes)), parent, mount)
    yield site
    for route in site.routes:
        if isinstance(
            getattr(route, "original_route", route), (Mount, Host) if through_hosts else Mount
        ):
            inner = route.app
            while inner is not None and not hasattr(inner, "routes"):
                inner = getattr(
                    inner, "app", None
                )  # Middleware holds what it wraps under this name.
            if inner is not None and not _is_inside(site, inner):
                yield from sites_within(inner, site, route, through_hosts=through_hosts)


def _is_inside(site: Site | None, app: Any) -> bool:
    return site is not None and (site.app is app or _is_inside(site.parent, app))
