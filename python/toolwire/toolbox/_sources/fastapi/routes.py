"""What a FastAPI app's routes know beyond its document: function names, types and tagged fields.

Imports the extra.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Union

from fastapi import FastAPI
from fastapi.dependencies.utils import get_flat_params, get_typed_return_annotation
from fastapi.utils import generate_unique_id

from toolwire._records.injected import supplier_of
from toolwire._results.marks import AsWritten, Marks, marks_of
from toolwire._results.places import without_marked
from toolwire.toolbox._sources.fastapi.app_types import AppType, Path
from toolwire.toolbox._sources.fastapi.in_process import InProcess
from toolwire.toolbox._sources.fastapi.judged import judged_by
from toolwire.toolbox._sources.fastapi.mounts import Site, sites_of
from toolwire.toolbox._sources.fastapi.unreachable import shadowed, undocumented
from toolwire.toolbox._sources.openapi.document import Document
from toolwire.toolbox._sources.openapi.endpoint import GROUPS
from toolwire.toolbox._sources.openapi.entries import Entry, entries_of
from toolwire.toolbox._sources.openapi.keywords import ANNOTATIONS
from toolwire.toolbox._sources.openapi.media_types import MULTIPART
from toolwire.toolbox._sources.openapi.method import RpcMethod, by_distinct_name
from toolwire.toolbox._sources.openapi.schemas import Schemas, properties_of

_TIME = r"[0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?(Z|[+-][0-9]{2}:[0-9]{2})?$"
_OFFSET_OPTIONAL = {"time": f"^{_TIME}", "date-time": f"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}T{_TIME}"}
_METHOD_RANKS = {name: rank for rank, name in enumerate(("GET", "POST", "PUT", "PATCH", "DELETE"))}


def methods_of(
    app: FastAPI, in_process: InProcess, *, include_undescribed: bool
) -> dict[str, RpcMethod]:
    methods: list[tuple[str, RpcMethod]] = []
    for site in sites_of(app):
        taken = {name for name, _ in methods}
        for name, method in _methods_at(site, in_process, include_undescribed):
            methods.append(
                (
                    "_".join([*re.findall(r"\w+", site.prefix), name]) if name in taken else name,
                    method,
                )
            )
    nothing = Schemas(Document({"openapi": "3.1.0"}))
    for route, reason in undocumented(app):  # Each is listed only to have its reason in `skipped`.
        entry = Entry(
            route.path, ", ".join(sorted(route.methods)), {}, route.openapi_extra or {}, reason
        )
        operation = replace(entry.operation(include_undescribed=False), summary=reason)
        method = RpcMethod(nothing, entry, operation, partial(in_process.send, Site(app, []), None))
        methods.append((route.operation_id or route.name, method))
    return by_distinct_name(methods)


def _methods_at(
    site: Site, in_process: InProcess, include_undescribed: bool
) -> Iterator[tuple[str, RpcMethod]]:
    # `openapi()` caches its result, which would hide routes that are added later from the app's own
    # documentation.
    cached = site.app.openapi_schema
    schemas = Schemas(
        Document(json.loads(json.dumps(site.app.openapi()), object_hook=_as_pydantic_reads))
    )
    site.app.openapi_schema = cached
    routes = {
        (route.path_format, method): route for route in site.documented for method in route.methods
    }
    uses = Counter(route.name for route in routes.values())
    unreachable = shadowed(site)
    for listed in _in_stable_order(entries_of(schemas.document), routes):
        name = listed.name
        entry = replace(
            listed, path=site.prefix + listed.path, repeats_headers=True, header_charset="latin-1"
        )
        operation = entry.operation(include_undescribed=include_undescribed)
        route = routes.get((listed.path, listed.method))
        send = partial(in_process.send, site, route)
        if route is None:
            yield name, RpcMethod(schemas, entry, operation, send)
            continue
        if uses[route.name] == 1 and name == generate_unique_id(route):
            name = route.name
        elif len(route.methods) > 1 and name == (route.operation_id or route.unique_id):
            name = _name_for_method(name, listed.method, route.methods)
        entry = replace(entry, fault=unreachable.get((id(route), listed.method), entry.fault))
        # With `Any`, the annotations hide fields but promise no shape: a route may answer
        # otherwise.
        returns: Any = Union[  # noqa: UP007
            route.response_model, get_typed_return_annotation(route.endpoint), AsWritten, Any
        ]
        _keep_untyped_fields_text(entry, schemas)
        entry, types = _read_arguments(entry, route, schemas)
        yield name, RpcMethod(schemas, entry, operation, send, returns, partial(judged_by, types))


def _in_stable_order(entries: list[Entry], routes: dict[tuple[str, str], Any]) -> list[Entry]:
    """FastAPI keeps a route's methods in a set, whose order differs from one
    process to the next.
    """
    by_route: dict[int, list[Entry]] = {}
    for entry in entries:
        by_route.setdefault(id(routes.get((entry.path, entry.method), entry)), []).append(entry)
    return [
        entry
        for group in by_route.values()
        for entry in sorted(group, key=lambda each: _rank(each.method))
    ]


def _rank(method: str) -> tuple[int, str]:
    return _METHOD_RANKS.get(method, len(_METHOD_RANKS)), method


def _name_for_method(name: str, method: str, methods: set[str]) -> str:
    """FastAPI gives all the methods of a route one id.

    If it makes that up, it ends in any one of them.
    """
    stem, _, suffix = name.rpartition("_")
    if stem and suffix.upper() in methods:
        return f"{stem}_{method.lower()}"
    return name if method == min(methods, key=_rank) else f"{name}_{method.lower()}"


def _as_pydantic_reads(node: dict[str, Any]) -> dict[str, Any]:
    # The formats that FastAPI names insist on an offset, which the app does not, and may even
    # refuse.
    if node.get("type") == "string" and (pattern := _OFFSET_OPTIONAL.get(str(node.get("format")))):
        said = f"{node.get('description', '')}\nAn ISO 8601 {node.pop('format')}.".strip()
        return {"pattern": pattern, **node, "description": said}
    # Pydantic needs the tag of a union even where each member has a default for it.
    if (
        isinstance(node.get("oneOf"), list)
        and isinstance(node.get("discriminator"), dict)
        and "required" not in node
    ):
        node["required"] = [node.pop("discriminator").get("propertyName")]
    return node


def _keep_untyped_fields_text(entry: Entry, schemas: Schemas) -> None:
    """To OpenAPI a part without a type is a file. FastAPI gives its files a type."""
    if media := entry.node.get("requestBody", {}).get("content", {}).get(MULTIPART):
        for part in schemas.parts(media.get("schema")):
            for name, member in properties_of(part).items():
                if any(option.keys() <= ANNOTATIONS for option in schemas.alternatives(member)):
                    media.setdefault("encoding", {}).setdefault(name, {"contentType": "text/plain"})


def _read_arguments(
    entry: Entry, route: Any, schemas: Schemas
) -> tuple[Entry, dict[Path, AppType]]:
    """The entry without its hidden arguments, and the types of the others.

    FastAPI documents `Serial` and `Sensitive` fields like any other.
    """
    fields = get_flat_params(route.dependant)
    offered, required = [], []
    types: dict[Path, AppType] = {}
    for parameter in entry.node.get("parameters", []):
        readers = [field for field in fields if _is_documented_by(field, parameter)]
        if any(_marks(field).hidden for field in readers):
            required += [parameter["name"]] if parameter.get("required") else []
            continue
        offered.append(parameter)
        if readers and parameter["in"] in GROUPS:
            types[GROUPS[parameter["in"]], parameter["name"]] = AppType(readers[0])
    if route.body_field is not None:
        marks, content = (
            _marks(route.body_field),
            entry.node.get("requestBody", {}).get("content", {}),
        )
        found = [
            each
            for media in content.values()
            for each in _hide(media.get("schema"), marks, schemas, set())
        ]
        required += [name for name, is_required in found if is_required]
        types[("body",)] = AppType(route.body_field, marks if found else None)
    fault = (
        f"the hidden field {required[0]!r} has no default, so no call could succeed"
        if required
        else entry.fault
    )
    return replace(entry, node=entry.node | {"parameters": offered}, fault=fault), types


def _is_documented_by(field: Any, parameter: dict[str, Any]) -> bool:
    """A field of a parameter model does not know its location, nor that a header's name has
    hyphens.
    """
    name, location = (
        getattr(field, "validation_alias", None) or field.alias,
        getattr(field.field_info, "in_", None),
    )
    names = (name, name.replace("_", "-")) if parameter.get("in") == "header" else (name,)
    return parameter.get("name") in names and (
        location is None or location.value == parameter.get("in")
    )


def _marks(field: Any) -> Marks:
    info = field.field_info
    hidden = supplier_of(info.rebuild_annotation()) is not None
    return marks_of(
        [info.annotation, *(Annotated[Any, each] for each in info.metadata)],
        hidden=hidden,
        inbound=True,
    )


def _hide(
    schema: Any, marks: Marks, schemas: Schemas, seen: set[int]
) -> Iterator[tuple[str, bool]]:
    """Mark the hidden properties under `schema` as `readOnly`, in place.

    Yields each, and whether it is required.
    """
    for part in schemas.alternatives(schema):
        if id(part) in seen:
            continue
        seen.add(id(part))
        if "default" in part:
            part["default"] = without_marked(part["default"], marks)
        for name, member in properties_of(part).items():
            if not marks.field(name).hidden:
                yield from _hide(member, marks.field(name), schemas, seen)
                continue
            member["readOnly"] = True
            part["additionalProperties"] = False  # Or a call could still supply it.
            yield name, name in part.get("required", ())
        for member in (
            part.get("items"),
            part.get("additionalProperties"),
            *part.get("prefixItems", ()),
        ):
            yield from _hide(member, marks.element, schemas, seen)
