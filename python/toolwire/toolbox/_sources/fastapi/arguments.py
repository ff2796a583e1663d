"""Reading the types of a route's arguments, and taking the hidden ones out of its document.

FastAPI documents `Serial` and `Sensitive` fields like any other. Imports the `fastapi` extra.
"""

from collections.abc import Collection, Iterator
from typing import Annotated, Any

import pydantic
from fastapi import params
from fastapi.dependencies.models import Dependant

from toolwire._errors import SchemaError
from toolwire._records import Field, fields_of, hidden_within, is_subclass
from toolwire._records.annotations import members_of
from toolwire.toolbox._sources.fastapi.documents import add_schema, keep_untyped_parts_text
from toolwire.toolbox._sources.fastapi.mounts import AppRoute
from toolwire.toolbox._sources.fastapi.verdict import GroupType, RouteType, RouteTypes
from toolwire.toolbox._sources.openapi.document import Node
from toolwire.toolbox._sources.openapi.endpoint import GROUPS
from toolwire.toolbox._sources.openapi.fields import File
from toolwire.toolbox._sources.openapi.media_types import MULTIPART
from toolwire.toolbox._sources.openapi.schemas import Schemas

_Parameter = Any
"""FastAPI's `ModelField`, whose class has no public name."""


def read_arguments(route: AppRoute, node: Node, schemas: Schemas) -> RouteTypes:
    """The types of `route`. Its operation `node` loses the hidden arguments.

    Raises:
        SchemaError: No call could succeed, or one could set a hidden field.
    """
    found = RouteTypes()
    for location, group in GROUPS.items():
        listed = node.get("parameters", [])
        names = {each.get("name") for each in listed if each.get("in") == location}
        hidden = set()
        for parameter in _parameters(route.dependant, f"{location}_params"):
            hidden |= _read_parameter(parameter, group, names, found)
        node["parameters"] = [
            each for each in listed if each.get("in") != location or each.get("name") not in hidden
        ]
    content = node.get("requestBody", {}).get("content")
    if route.body_field is None or not content:
        return found
    if isinstance(route.body_field.field_info, params.Form):
        _read_form(route, content, schemas, found)
    else:
        _read_body(route.body_field, node, schemas, found)
    return found


def _parameters(dependant: Dependant, kind: str) -> Iterator[_Parameter]:
    """Those of an endpoint and of its dependencies, each of which is read once."""
    dependants = [dependant]
    seen = set()
    for each in dependants:
        if id(each.call) not in seen:
            seen.add(id(each.call))
            dependants += each.dependencies
            yield from getattr(each, kind)


def _read_parameter(
    parameter: _Parameter, group: str, names: Collection[str], found: RouteTypes
) -> set[str]:
    """Adds the type of a parameter, or of a model of several. Gives the names that are hidden.

    `names` are those that the document lists in `group`.
    """
    own = _as_field(parameter)
    members = _members(parameter)
    hidden = set()
    keys: dict[str, str] = {}
    for field in members or [own]:
        if field.hidden or own.hidden:
            _check_optional(field)
            hidden |= {each for name in field.names for each in _spellings(name, group)}
            continue
        keys |= {name: field.alias for name in _spellings(field.alias, group) if name in names}
        if any(hidden_within(field.annotation)):
            raise SchemaError(f"{field.name} is sent as text, so its fields cannot be hidden")
    if members and keys:
        has_others = any(not each.hidden and each.alias not in keys.values() for each in members)
        found.types.append(GroupType(own.annotation, (group,), False, keys, has_others))
    elif keys:
        found.types += [RouteType(own.annotation, (group, name)) for name in keys]
    return hidden


def _read_form(route: AppRoute, content: Node, schemas: Schemas, found: RouteTypes) -> None:
    if MULTIPART in content:
        keep_untyped_parts_text(content[MULTIPART], schemas)
    members = schemas.members({"anyOf": [media.get("schema") for media in content.values()]})
    texts = {name for name, declared in members.items() if not File.within(declared, schemas)}
    for parameter in _parameters(route.dependant, "body_params"):
        found.hidden_fields |= _read_parameter(parameter, "body", texts, found)
    for name in found.hidden_fields & members.keys():
        for member in members[name]:
            member.clear()
            member["readOnly"] = True


def _read_body(parameter: _Parameter, node: Node, schemas: Schemas, found: RouteTypes) -> None:
    field = _as_field(parameter)
    if field.hidden:
        _check_optional(field)
        del node["requestBody"]
        return
    body = RouteType(field.annotation, ("body",), is_json=True)
    found.types.append(body)
    hidden = [each for _, each in hidden_within(field.annotation)]
    for each in hidden:
        _check_optional(each)
    if hidden:
        schema = add_schema(schemas.document, field.annotation)
        for media in node["requestBody"]["content"].values():
            media["schema"] = schema
        if body.validator is None:  # A schema alone cannot refuse every spelling of a field.
            raise SchemaError("the type of the body has hidden fields, and cannot be compiled")


def _as_field(parameter: _Parameter) -> Field:
    info = parameter.field_info
    rules = [*info.metadata, pydantic.Field(discriminator=info.discriminator)]
    # A validator makes Pydantic read any type, so that an `int` takes "5" as it does in the app.
    annotation: Any = Annotated[(info.annotation, *rules, pydantic.AfterValidator(_unchanged))]
    alias = info.validation_alias or parameter.alias
    aliases = [each for each in getattr(alias, "choices", [alias]) if isinstance(each, str)]
    return Field(
        name=(aliases or [parameter.alias])[0],
        annotation=annotation,
        paths=[(each,) for each in aliases],
        has_default=not info.is_required(),
    )


def _members(parameter: _Parameter) -> list[Field]:
    """The fields of a model that stands for several parameters; none for any other type."""
    info = parameter.field_info
    is_json_text = any(pydantic.Json in (each, type(each)) for each in info.metadata)
    if is_json_text or getattr(info, "embed", False):
        return []
    options = [bare for bare, _ in members_of(info.annotation)]
    models = [each for each in options if is_subclass(each, "pydantic", "BaseModel")]
    return [field for model in models for field in fields_of(model)]


def _spellings(name: str, group: str) -> set[str]:
    """FastAPI writes the underscores of a header's name as hyphens, unless it is told not to."""
    return {name, name.replace("_", "-")} if group == "headers" else {name}


def _check_optional(hidden: Field) -> None:
    if not hidden.has_default:
        raise SchemaError(
            f"the hidden field {hidden.name!r} has no default, so no call could succeed"
        )


def _unchanged(value: object) -> object:
    return value
