"""How tools are chosen for a query."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from toolwire._extras import require

Embed = Callable[[list[str]], Iterable[Any]]


@dataclass(frozen=True, slots=True)
class Router:
    """Offers the `k` tools that fit a query best: by its words and, given `embed` (texts to vectors), its meaning."""

    k: int = 20
    embed: Embed | None = None

    def __post_init__(self) -> None:
        if self.k < 1:
            raise ValueError(f"k must be at least 1, not {self.k}")
        require("bm25s", "router")
        require("py_rust_stemmers", "router")
