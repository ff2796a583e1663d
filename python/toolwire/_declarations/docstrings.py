"""Descriptions from docstrings."""

import inspect
from typing import Any, NamedTuple, get_origin

from toolwire._records.functions import is_function, underlying


class Docs(NamedTuple):
    description: str | None
    fields: dict[str, str]


def docs_of(owner: Any) -> Docs:
    """The sections about fields are taken out of the description, so a hidden field's entry is
    never sent.
    """
    cls = get_origin(owner) or owner
    if is_function(owner):
        text = inspect.getdoc(underlying(owner)) or (
            None if inspect.isroutine(owner) else vars(type(owner)).get("__doc__")
        )
    elif isinstance(cls, type):
        text = vars(cls).get("__doc__")
        # Dataclasses and named tuples generate a docstring from their signature, which names hidden
        # fields too.
        if (
            not isinstance(text, str)
            or text.startswith(f"{cls.__name__}(")
            or cls.__module__ in ("builtins", "enum")
        ):
            text = None
    else:
        text = getattr(owner, "comment", None)
    if not text or "\n" not in text.strip():
        return Docs(text.strip() if text else None, {})
    import docstring_parser

    parsed = docstring_parser.parse(text)
    separator = "\n\n" if parsed.blank_after_short_description else "\n"
    description = separator.join(filter(None, [parsed.short_description, parsed.long_description]))
    return Docs(
        description or None,
        {each.arg_name: each.description for each in parsed.params if each.description},
    )
