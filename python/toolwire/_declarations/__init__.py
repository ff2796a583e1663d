"""Python declarations as JSON Schema, with bindings that tell the core which objects to build."""

from toolwire._declarations.translator import is_type_declaration, translate
from toolwire._declarations.visibility import check_suppliable, unbuildable_field, why_unbuildable

__all__ = [
    "check_suppliable",
    "is_type_declaration",
    "translate",
    "unbuildable_field",
    "why_unbuildable",
]
