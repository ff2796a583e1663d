"""Tool names that every provider takes."""

import re
from collections import Counter
from collections.abc import Container
from hashlib import sha256

_MAX_LENGTH = 64
_DIGEST_LENGTH = 8


def is_portable(name: str) -> bool:
    return len(name) <= _MAX_LENGTH and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", name) is not None


def full_name(module: str, handler: str) -> str:
    """Under the module name "" a handler keeps its own."""
    return f"{module}_{handler}" if module else str(handler)


def portable_names(handlers: list[tuple[str, str]], taken: Container[str]) -> list[str]:
    """A distinct name for each (module, handler), whatever their order and in every process."""
    declared = [full_name(module, handler) for module, handler in handlers]
    cleaned = [re.sub(r"[^A-Za-z0-9_-]+|^(?=[0-9-])", "_", name) for name in declared]
    declared_uses = Counter(declared)
    cleaned_uses = Counter(cleaned)
    names = []
    for handler, original, name in zip(handlers, declared, cleaned, strict=True):
        # If cleaning makes two names equal, the one that was valid as written keeps it.
        uses = declared_uses[name] if name == original else cleaned_uses[name]
        if uses > 1 or name in taken or not name or len(name) > _MAX_LENGTH:
            digest = sha256(ascii(handler).encode()).hexdigest()[:_DIGEST_LENGTH]
            name = f"{name[: _MAX_LENGTH - _DIGEST_LENGTH - 1]}_{digest}"
        names.append(name)
    return names
