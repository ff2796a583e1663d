"""The routes of a FastAPI app as named operations. Imports the `fastapi` extra."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from fastapi import FastAPI
from fastapi.utils import generate_unique_id

from toolwire._errors import SchemaError
from toolwire.toolbox._sources.fastapi.arguments import read_arguments
from toolwire.toolbox._sources.fastapi.documents import document_of
from toolwire.toolbox._sources.fastapi.in_process import InProcess
from toolwire.toolbox._sources.fastapi.mounts import AppRoute, Site, sites_of
from toolwire.toolbox._sources.fastapi.unreachable import shadowed, undocumented
from toolwire.toolbox._sources.openapi.document import Document
from toolwire.toolbox._sources.openapi.entries import Entry, entries_of
from toolwire.toolbox._sources.openapi.method import RpcMethod, by_distinct_name
from toolwire.toolbox._sources.openapi.schemas import Schemas

_METHOD_RANKS = {name: rank for rank, name in enumerate(("GET", "POST", "PUT", "PATCH", "DELETE"))}

_Named = tuple[str, RpcMethod]


def methods_of(
    app: FastAPI, in_process: InProcess, *, include_undescribed: bool
) -> dict[str, RpcMethod]:
    methods: list[_Named] = []
    for site in sites_of(app):
        taken = {name for name, _ in methods}
        for name, method in _methods_at(site, in_process, include_undescribed):
            if name in taken:
                name = "_".join([*re.findall(r"\w+", site.prefix), name])
            methods.append((name, method))
    methods += _unusable_methods(app, in_process)
    return by_distinct_name(methods)


def _methods_at(site: Site, in_process: InProcess, include_undescribed: bool) -> Iterator[_Named]:
    schemas = Schemas(document_of(site.app))
    routes = {
        (route.path_format, method): route for route in site.documented for method in route.methods
    }
    uses = Counter(route.name for route in routes.values())
    unreachable = shadowed(site)
    for listed in _in_stable_order(entries_of(schemas.document), routes):
        route = routes.get((listed.path, listed.method))
        send = partial(in_process.send, site, route)
        entry = replace(
            listed,
            path=site.prefix + listed.path,
            fault=unreachable.get((id(route), listed.method), listed.fault),
            repeats_headers=True,
            header_charset="latin-1",
        )
        operation = entry.operation(include_undescribed=include_undescribed)
        if route is None:
            yield listed.name, RpcMethod(schemas, entry, operation, send)
            continue
        name = _name_of(route, listed, is_function_unique=uses[route.name] == 1)
        try:
            types = read_arguments(route, entry.node, schemas)
        except SchemaError as error:
            yield name, RpcMethod(schemas, replace(entry, fault=str(error)), operation, send)
        else:
            yield name, RpcMethod(schemas, entry, operation, send, types.declaration)


def _unusable_methods(app: FastAPI, in_process: InProcess) -> Iterator[_Named]:
    """Each is listed only to have its reason in `skipped`."""
    no_schemas = Schemas(Document({"openapi": "3.1.0"}))
    send = partial(in_process.send, Site(app, []), None)
    for route, reason in undocumented(app):
        methods = ", ".join(sorted(route.methods))
        entry = Entry(route.path, methods, {}, route.openapi_extra or {}, reason)
        operation = replace(entry.operation(include_undescribed=False), summary=reason)
        yield route.operation_id or route.name, RpcMethod(no_schemas, entry, operation, send)


def _in_stable_order(
    entries: list[Entry], routes: dict[tuple[str, str], AppRoute]
) -> Iterator[Entry]:
    """FastAPI keeps a route's methods in a set, whose order differs between processes."""
    by_route: dict[int, list[Entry]] = defaultdict(list)
    for entry in entries:
        route = routes.get((entry.path, entry.method), entry)
        by_route[id(route)].append(entry)
    for group in by_route.values():
        yield from sorted(group, key=lambda entry: _rank(entry.method))


def _rank(method: str) -> tuple[int, str]:
    return _METHOD_RANKS.get(method, len(_METHOD_RANKS)), method


def _name_of(route: AppRoute, entry: Entry, *, is_function_unique: bool) -> str:
    name = entry.name
    if is_function_unique and name == generate_unique_id(route):
        return str(route.name)
    if len(route.methods) == 1 or name != (route.operation_id or route.unique_id):
        return name
    # FastAPI gives all the methods of a route one id. If it makes that up, it ends in any of them.
    stem, _, suffix = name.rpartition("_")
    if stem and suffix.upper() in route.methods:
        return f"{stem}_{entry.method.lower()}"
    if entry.method == min(route.methods, key=_rank):
        return name
    return f"{name}_{entry.method.lower()}"
