"""How tools are chosen for a query."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from toolwire.extras import require

Embed = Callable[[list[str]], Iterable[Any]]


@dataclass(frozen=True)
class Router:
    """Lets `toolbox.specs` offer only the tools that fit a query best.

    Args:
        k: How many tools are offered.
        embed: Gives one vector for each text. With it a query is matched by its meaning as well as
            by its words.
        always: The names of tools that are offered for every query, besides the `k` best.
    """

    k: int = 20
    embed: Embed | None = None
    always: Collection[str] = ()

    def __post_init__(self) -> None:
        if isinstance(self.always, str):
            raise TypeError("always takes a list of names, not one string")
        object.__setattr__(self, "always", tuple(self.always))
        if self.k < 1:
            raise ValueError(f"k must be at least 1, not {self.k}")
        require("bm25s", "router")
        require("py_rust_stemmers", "router")

    def __getstate__(self) -> list[Any]:
        return [self.k, self.embed, self.always]

    def __setstate__(self, state: list[Any]) -> None:
        """A pickle holds the arguments in order. Those that it lacks keep their defaults."""
        Router.__init__(self, *state)
