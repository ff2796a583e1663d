"""How tools are chosen for a query."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from toolwire._extras import require

Embed = Callable[[list[str]], Iterable[Any]]


@dataclass(frozen=True, slots=True)
class Router:
    """Lets `toolbox.specs` offer only the tools that fit a query best.

    Args:
        k: How many tools are offered.
        embed: Gives one vector for each text. With it a query is matched by its meaning as well as
            by its words.
    """

    k: int = 20
    embed: Embed | None = None

    def __post_init__(self) -> None:
        if self.k < 1:
            raise ValueError(f"k must be at least 1, not {self.k}")
        require("bm25s", "router")
        require("py_rust_stemmers", "router")
