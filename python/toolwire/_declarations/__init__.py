"""Python declarations as JSON Schema, with bindings that tell the core which objects to build."""

from toolwire._declarations.annotations import is_subclass, options_of, unwrap
from toolwire._declarations.field import Field
from toolwire._declarations.functions import hints_of
from toolwire._declarations.records import fields_of
from toolwire._declarations.tables import column_names, is_table, picklable
from toolwire._declarations.translator import is_type_declaration, translate
from toolwire._declarations.visibility import unbuildable_field, why_unbuildable

__all__ = [
    "Field",
    "column_names",
    "fields_of",
    "hints_of",
    "is_subclass",
    "is_table",
    "is_type_declaration",
    "options_of",
    "picklable",
    "translate",
    "unbuildable_field",
    "unwrap",
    "why_unbuildable",
]
