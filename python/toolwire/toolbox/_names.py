"""Tool names that every provider takes."""

import re
from collections import Counter
from hashlib import sha256

_MAX_LENGTH = 64
_DIGEST_LENGTH = 8


def portable_names(handlers: list[tuple[str, str]]) -> list[str]:
    """A distinct name for each (module, handler), whatever their order and in every process."""
    declared = [f"{module}_{handler}" for module, handler in handlers]
    cleaned = [re.sub(r"[^A-Za-z0-9_-]+|^(?=[0-9-])", "_", name) for name in declared]
    declared_uses, cleaned_uses = Counter(declared), Counter(cleaned)
    names = []
    for source, original, name in zip(handlers, declared, cleaned, strict=True):
        # A name that needed no cleaning wins over those that were cleaned into it.
        uses = declared_uses[name] if name == original else cleaned_uses[name]
        if uses > 1 or len(name) > _MAX_LENGTH:
            digest = sha256(ascii(source).encode()).hexdigest()[:_DIGEST_LENGTH]
            name = f"{name[: _MAX_LENGTH - _DIGEST_LENGTH - 1]}_{digest}"
        names.append(name)
    return names
