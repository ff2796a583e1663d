"""OpenAPI 2.0's `body` and `formData` parameters as the request body of later versions."""

from toolwire.toolbox._sources.openapi.document import Document, Node, expect
from toolwire.toolbox._sources.openapi.media_types import FORM, JSON, MULTIPART, essence


def request_body(
    operation: Node, declared: dict[tuple[str, str], Node], document: Document
) -> Node | None:
    """`declared` holds the operation's parameters by location and name."""
    consumes = [
        *map(
            str, expect(operation.get("consumes", document.root.get("consumes")), list, "consumes")
        )
    ]
    for (location, _), parameter in declared.items():
        if location == "body":
            return parameter | {
                "content": {
                    name: {"schema": parameter.get("schema")} for name in consumes or [JSON]
                }
            }
    form = {
        name: parameter
        for (location, name), parameter in declared.items()
        if location == "formData"
    }
    if not form:
        return None
    required = [name for name, parameter in form.items() if parameter.get("required") is True]
    offered = {*map(essence, consumes)}
    has_file = any(parameter.get("type") == "file" for parameter in form.values())
    media_type = MULTIPART if has_file or (MULTIPART in offered and FORM not in offered) else FORM
    schema = {
        "type": "object",
        "properties": form,
        "required": required,
        "additionalProperties": False,
    }
    return {
        "required": bool(required),
        "content": {media_type: {"schema": schema, "encoding": form}},
    }
