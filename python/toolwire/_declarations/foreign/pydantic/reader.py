"""A type that Pydantic reads."""

from typing import Any

import pydantic

from toolwire._declarations.bindings import Hooks
from toolwire._declarations.foreign.adoption import Foreign
from toolwire._declarations.foreign.pydantic.direct import direct_schema
from toolwire._declarations.foreign.pydantic.errors import issues_in
from toolwire._declarations.foreign.pydantic.json_schema import json_schema
from toolwire._declarations.secrets import Secrets
from toolwire._declarations.unsupported import NoJsonForm
from toolwire._errors import SchemaError
from toolwire._records.standard import is_named_tuple


def from_pydantic(annotation: Any, where: str, hooks: Hooks) -> Foreign:
    try:
        adapter = pydantic.TypeAdapter(annotation)
        # Builds what the class has put off, and raises if a name is still undefined.
        adapter.rebuild()
    except pydantic.PydanticSchemaGenerationError as error:
        raise NoJsonForm(where, f"Pydantic cannot read it: {error.message}") from error
    except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation) as error:
        raise SchemaError(f"{where}: Pydantic cannot read it: {error.message}") from error
    secrets = Secrets(annotation)
    for record, _ in secrets.hidden:
        if is_named_tuple(record.cls):
            raise SchemaError(
                f"{record.name}: Pydantic reads it by position, so none of its fields can be hidden"
            )
    direct = direct_schema(adapter, secrets, where, hooks)
    schema = direct or json_schema(adapter.core_schema, secrets, where)
    definitions = schema.pop("$defs", {})
    read = adapter.validator.validate_json
    return Foreign(schema, definitions, read, issues_in, secrets, is_direct=direct is not None)
