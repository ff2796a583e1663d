"""`init`: what the application adds to every request of a module."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from toolwire._tags import ToolMeta

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@dataclass(frozen=True, slots=True, repr=False)
class Init:
    headers: Mapping[str, str] = field(default_factory=dict)
    """By lower-case name."""
    query: Mapping[str, Any] = field(default_factory=dict)
    cookies: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None

    @classmethod
    def of(cls, options: Any) -> Self:
        options = {} if options is None else options
        if not isinstance(options, Mapping):
            raise TypeError(f"init must be a mapping, not {type(options).__name__}")
        known = [each.name for each in fields(cls)]
        if unknown := [key for key in options if key not in known]:
            raise TypeError(f"init has no option {unknown[0]!r}; it takes {', '.join(known)}")
        headers = {
            name.lower(): value for name, value in _texts(options.get("headers"), "header").items()
        }
        cookies = _texts(options.get("cookies"), "cookie")
        return cls(headers, dict(options.get("query") or {}), cookies, options.get("timeout"))

    @classmethod
    def source(cls, given: Any) -> "InitSource":
        """`init` as the user gave it: the options, or a function from a call's `meta` to them."""
        source: InitSource = given if callable(given) else cls.of(given)
        return source


InitSource = Init | Callable[[ToolMeta], Any]


def has_control_characters(text: str) -> bool:
    return _CONTROL.search(text) is not None


def _texts(values: Any, kind: str) -> dict[str, str]:
    given = {name: value for name, value in dict(values or {}).items() if value is not None}
    texts = {
        name: (value.decode() if isinstance(value, bytes) else str(value)).strip()
        for name, value in given.items()
    }
    for name, text in texts.items():
        # The HTTP library would refuse it too, but quote the credential.
        if has_control_characters(text) or (kind == "cookie" and ";" in text):
            raise ValueError(f"the {kind} {name!r} of init holds a character that cannot be sent")
    return texts
