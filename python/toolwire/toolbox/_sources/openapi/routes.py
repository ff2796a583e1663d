"""What a FastAPI app's routes know beyond its document: function names, and tagged fields. Imports the extra."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Union

from fastapi import FastAPI
from fastapi.dependencies.utils import get_flat_params, get_typed_return_annotation
from fastapi.utils import generate_unique_id

from toolwire._results.marks import Marks
from toolwire._results.redact import without_marked
from toolwire.toolbox._sources.openapi.document import Document
from toolwire.toolbox._sources.openapi.in_process import InProcess
from toolwire.toolbox._sources.openapi.method import Entry, RpcMethod, by_distinct_name, entries_of
from toolwire.toolbox._sources.openapi.schemas import Schemas, properties_of

_TIME = r"[0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?(Z|[+-][0-9]{2}:[0-9]{2})?$"
_OFFSET_OPTIONAL = {"time": f"^{_TIME}", "date-time": f"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}T{_TIME}"}


def methods_of(app: FastAPI, in_process: InProcess) -> dict[str, RpcMethod]:
    # `openapi()` caches its result, which would hide routes that are added later from the app's own documentation.
    cached = app.openapi_schema
    schemas = Schemas(Document(json.loads(json.dumps(app.openapi()), object_hook=_offset_optional)))
    app.openapi_schema = cached
    documented = [route for route in in_process.routes if hasattr(route, "response_model") and route.include_in_schema]
    routes = {(route.path_format, method): route for route in documented for method in route.methods}
    uses = Counter(route.name for route in routes.values())
    methods = []
    for entry in entries_of(schemas):
        name = entry.name
        returns: Any = Any
        if (route := routes.get((entry.path, entry.method))) is not None:
            if uses[route.name] == 1 and name == generate_unique_id(route):
                name = route.name
            returns = Union[route.response_model, get_typed_return_annotation(route.endpoint)]  # noqa: UP007
            entry = _without_hidden_arguments(entry, route, schemas)
        methods.append((name, RpcMethod(schemas, entry, partial(in_process.send, route), returns)))
    return by_distinct_name(methods)


def _offset_optional(node: dict[str, Any]) -> dict[str, Any]:
    """The formats that FastAPI names insist on an offset, which the app does not, and may even refuse."""
    if node.get("type") == "string" and (pattern := _OFFSET_OPTIONAL.get(str(node.get("format")))):
        said = f"{node.get('description', '')}\nAn ISO 8601 {node.pop('format')}.".strip()
        return {"pattern": pattern, **node, "description": said}
    return node


def _without_hidden_arguments(entry: Entry, route: Any, schemas: Schemas) -> Entry:
    """FastAPI documents `Serial` and `Sensitive` fields like any other."""
    hidden = {field.alias for field in get_flat_params(route.dependant) if _marks(field).hidden}
    parameters = entry.node.get("parameters", [])
    required = [each["name"] for each in parameters if each.get("name") in hidden and each.get("required")]
    if route.body_field is not None:
        for media in entry.node.get("requestBody", {}).get("content", {}).values():
            required += _hide(media.get("schema"), _marks(route.body_field), schemas, set())
    fault = f"the hidden field {required[0]!r} has no default, so no call could succeed" if required else None
    node = entry.node | {"parameters": [each for each in parameters if each.get("name") not in hidden]}
    return replace(entry, node=node, fault=fault)


def _marks(field: Any) -> Marks:
    info = field.field_info
    return Marks([info.annotation, *(Annotated[Any, each] for each in info.metadata)], inbound=True)


def _hide(schema: Any, marks: Marks, schemas: Schemas, seen: set[int]) -> Iterator[str]:
    """Mark the hidden properties under `schema` as `readOnly`, in place. Yields those that are required."""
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
            if name in part.get("required", ()):
                yield name
        for member in (part.get("items"), part.get("additionalProperties"), *part.get("prefixItems", ())):
            yield from _hide(member, marks.element, schemas, seen)
