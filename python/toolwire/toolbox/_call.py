"""One call on its way to a handler, and the middleware around it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from toolwire._tags import ToolMeta

if TYPE_CHECKING:
    from toolwire.toolbox._tool import Tool


@dataclass(frozen=True, slots=True)
class ToolCall:
    """What a middleware is told of a call: the members of a `Call`, and its tool."""

    tool: "Tool | None"
    """None if the toolbox has no tool of this name."""
    id: str | None
    """The provider's or the framework's id of the call; None where it gives none."""
    name: str
    arguments: Any
    """The DTO; None if there is an `error`."""
    error: Exception | None
    """Why the call will not run. `proceed` raises it."""
    _read_data: Callable[[], Any] = field(repr=False, compare=False)

    @property
    def data(self) -> Any:
        """The arguments as plain JSON in the declared form, valid or not; None if they are
        unreadable or cut off.
        """
        return self._read_data()


Proceed = Callable[[], Awaitable[Any]]
Middleware = Callable[[ToolCall, ToolMeta, Proceed], Awaitable[Any]]


async def through(
    middleware: Sequence[Middleware], call: ToolCall, meta: ToolMeta, innermost: Proceed
) -> Any:
    """Run `innermost` inside the middleware, of which the first is the outermost."""
    if not middleware:
        return await innermost()
    return await middleware[0](call, meta, lambda: through(middleware[1:], call, meta, innermost))
