"""An app's OpenAPI document, corrected where it differs from what the app takes.

Imports the `fastapi` extra.
"""

import json

from fastapi import FastAPI

from toolwire._validator import schema_of
from toolwire.toolbox._sources.openapi.document import Document, Node
from toolwire.toolbox._sources.openapi.keywords import ANNOTATIONS
from toolwire.toolbox._sources.openapi.schemas import Schemas

_OWN_SCHEMAS = "x-toolwire-schemas"
_TIME = r"[0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?(Z|[+-][0-9]{2}:[0-9]{2})?$"
_OFFSET_OPTIONAL = {"time": f"^{_TIME}", "date-time": f"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}T{_TIME}"}


def document_of(app: FastAPI) -> Document:
    """A copy, which may be changed."""
    # `openapi()` caches its result, which would hide later routes from the app's own documentation.
    cached = app.openapi_schema
    text = json.dumps(app.openapi())
    app.openapi_schema = cached
    return Document(json.loads(text, object_hook=_as_pydantic_reads))


def add_schema(document: Document, annotation: object) -> Node:
    """Puts our own schema of `annotation`, which shows no hidden field, into `document`."""
    added = document.root.setdefault(_OWN_SCHEMAS, [])
    place = f"#/{_OWN_SCHEMAS}/{len(added)}"

    def moved(node: Node) -> Node:
        if isinstance(node.get("$ref"), str):
            node["$ref"] = node["$ref"].replace("#", place, 1)
        return _as_pydantic_reads(node)

    added.append(json.loads(json.dumps(schema_of(annotation)), object_hook=moved))
    return {"$ref": place}


def keep_untyped_parts_text(media: Node, schemas: Schemas) -> None:
    """To OpenAPI a part of a multipart body without a type is a file. FastAPI types its files."""
    for name, declared in schemas.members(media.get("schema")).items():
        options = [option for member in declared for option in schemas.alternatives(member)]
        if any(option.keys() <= ANNOTATIONS for option in options):
            media.setdefault("encoding", {}).setdefault(name, {"contentType": "text/plain"})


def _as_pydantic_reads(node: Node) -> Node:
    # The formats that FastAPI names insist on an offset. The app does not, and may even refuse one.
    pattern = _OFFSET_OPTIONAL.get(str(node.get("format")))
    if pattern and node.get("type") == "string":
        said = f"{node.get('description', '')}\nAn ISO 8601 {node.pop('format')}.".strip()
        return {"pattern": pattern, **node, "description": said}
    # Pydantic needs the tag of a union even where each member has a default for it.
    is_tagged = isinstance(node.get("oneOf"), list) and isinstance(node.get("discriminator"), dict)
    if is_tagged and "required" not in node:
        node["required"] = [node.pop("discriminator").get("propertyName")]
    return node
