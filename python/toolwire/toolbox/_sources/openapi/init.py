"""`init`: what the application adds to every request of a module."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from toolwire._tags import ToolMeta

_OPTIONS = ("headers", "query", "cookies", "timeout")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@dataclass(frozen=True, slots=True, repr=False)
class Init:
    """The options of `init`, checked. A header or a cookie that is `bytes` is sent as it is."""

    headers: Mapping[str, str | bytes] = field(default_factory=dict)
    """By lower-case name."""
    query: Mapping[str, object] = field(default_factory=dict)
    cookies: Mapping[str, str | bytes] = field(default_factory=dict)
    timeout: float | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any] | None) -> Self:
        if options is None:
            return cls()
        if not isinstance(options, Mapping):
            raise TypeError(f"init must be a mapping, not {type(options).__name__}")
        for key in options:
            if key not in _OPTIONS:
                raise TypeError(f"init has no option {key!r}; it takes {', '.join(_OPTIONS)}")
        headers = _checked(options.get("headers"), "header")
        return cls(
            headers={name.lower(): value for name, value in headers.items()},
            query=dict(options.get("query") or {}),
            cookies=_checked(options.get("cookies"), "cookie"),
            timeout=options.get("timeout"),
        )


GivenInit = Init | Callable[[ToolMeta], Any]
"""The options, or the user's function from a call's `meta` to them."""


def given_init(given: Mapping[str, Any] | Callable[[ToolMeta], Any] | None) -> GivenInit:
    """Checks fixed options now. Those of a function are checked at each call."""
    if callable(given):
        return given
    return Init.of(given)


async def init_for(init: GivenInit, meta: ToolMeta) -> Init:
    if isinstance(init, Init):
        return init
    options = init(meta)
    if inspect.isawaitable(options):
        options = await options
    return Init.of(options)


def has_control_characters(text: str) -> bool:
    return _CONTROL.search(text) is not None


def _checked(values: Mapping[str, object] | None, kind: str) -> dict[str, str | bytes]:
    checked: dict[str, str | bytes] = {}
    for name, value in dict(values or {}).items():
        if value is None:
            continue
        if not isinstance(value, bytes):
            value = str(value)
        value = value.strip()
        text = value.decode("latin-1") if isinstance(value, bytes) else value
        # The HTTP library would refuse it too, but quote the credential.
        if has_control_characters(text) or (kind == "cookie" and ";" in text):
            raise ValueError(f"the {kind} {name!r} of init holds a character that cannot be sent")
        checked[name] = value
    return checked
