"""What a tool needs from the thing that it runs."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any

from toolwire._tags import ToolMeta
from toolwire.toolbox._operation import Operation
from toolwire.toolbox._runners import Runner

Report = Callable[[Exception], Awaitable[None]]


class Handler(ABC):
    operation: Operation
    declaration: Any
    """The arguments, as `tool_for` takes them."""
    returns: Any
    """The annotation that marks the `Sensitive` fields of a result."""
    http_method: str | None = None
    compiles_lazily: bool = False
    """True if `declaration` is known to compile, so that it need not be read before it is needed."""
    report: Report | None = None
    """Takes an exception that comes after the call has ended. The tool sets it."""

    def check_runnable(self) -> None:  # noqa: B027
        """Raises `SchemaError` if a valid call can lack something that `run` needs."""

    def prepare(self, arguments: Any) -> Any:
        """The arguments as they are to be validated."""
        return arguments

    @abstractmethod
    async def run(self, arguments: dict[str, Any], meta: ToolMeta, runner: Runner) -> Any:
        """Run a validated call, awaiting nothing but `runner`."""
