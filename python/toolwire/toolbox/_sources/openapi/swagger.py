"""OpenAPI 2.0's `body` and `formData` parameters as the request body of later versions."""

from toolwire.toolbox._sources.openapi.document import Document, Node, expect
from toolwire.toolbox._sources.openapi.media_types import FORM, JSON, MULTIPART, essence


def request_body(
    operation: Node, declared: dict[tuple[str, str], Node], document: Document
) -> Node | None:
    """`declared` holds the operation's parameters by location and name."""
    listed = operation.get("consumes", document.root.get("consumes"))
    consumes = [str(each) for each in expect(listed, list, "consumes")]
    form = {}
    for (location, name), parameter in declared.items():
        if location == "body":
            media = {"schema": parameter.get("schema")}
            return parameter | {"content": dict.fromkeys(consumes or [JSON], media)}
        if location == "formData":
            form[name] = parameter
    return _form_body(form, consumes) if form else None


def _form_body(form: dict[str, Node], consumes: list[str]) -> Node:
    offered = {essence(each) for each in consumes}
    has_file = any(parameter.get("type") == "file" for parameter in form.values())
    is_multipart = has_file or (MULTIPART in offered and FORM not in offered)
    required = [name for name, parameter in form.items() if parameter.get("required") is True]
    schema = {
        "type": "object",
        "properties": form,
        "required": required,
        "additionalProperties": False,
    }
    media_type = MULTIPART if is_multipart else FORM
    content = {media_type: {"schema": schema, "encoding": form}}
    return {"required": bool(required), "content": content}
