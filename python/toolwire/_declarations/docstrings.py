"""Descriptions from docstrings."""

import inspect
from typing import Any, NamedTuple

from toolwire._records.annotations import origin_of
from toolwire._records.functions import is_function, underlying


class Docs(NamedTuple):
    description: str | None
    fields: dict[str, str]


def docs_of(owner: Any) -> Docs:
    """The description lacks the sections about fields, so a hidden field's entry is never sent."""
    text = _docstring(owner) or ""
    if "\n" not in text.strip():
        return Docs(text.strip() or None, {})
    import docstring_parser

    parsed = docstring_parser.parse(text)
    separator = "\n\n" if parsed.blank_after_short_description else "\n"
    description = separator.join(filter(None, [parsed.short_description, parsed.long_description]))
    fields = {each.arg_name: each.description for each in parsed.params if each.description}
    return Docs(description or None, fields)


def _docstring(owner: Any) -> str | None:
    if is_function(owner):
        text = inspect.getdoc(underlying(owner))
        if text or inspect.isroutine(owner):
            return text
        return type(owner).__doc__
    cls = origin_of(owner)
    if not isinstance(cls, type):
        return getattr(owner, "comment", None)  # A table.
    text = vars(cls).get("__doc__")
    # A dataclass or a named tuple makes one from its signature, which names hidden fields too.
    if not isinstance(text, str) or text.startswith(f"{cls.__name__}("):
        return None
    return None if cls.__module__ in ("builtins", "enum") else text
