"""The protocol between the toolbox and the things that it runs."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from toolwire._results import Writer
from toolwire._spec import ToolSpec, tool_for
from toolwire._tags import ToolMeta
from toolwire.toolbox._host import Host, Injected
from toolwire.toolbox._operation import Operation
from toolwire.toolbox._settings import Settings

Report = Callable[[Exception], Awaitable[None]]


class Handler(ABC):
    """What one tool declares, and the code behind it."""

    operation: Operation
    declaration: Any
    """The arguments, as `tool_for` takes them."""
    returns: Any = Any
    """The annotation of a result, which marks its `Sensitive` fields."""
    injected: tuple[Injected, ...] = ()
    origin: object = None
    """The definition that another server listed, if the tool stands for one."""
    takes_meta: bool = True
    is_foreign: bool = False
    """True if somebody else wrote the declaration.

    A fault in it skips this tool and does not raise.
    """
    compiles_lazily: bool = False
    """True if `declaration` is known to compile, so that it can wait until it is needed."""
    prepare: Callable[[Any], Any] | None = None
    """Gives the arguments to validate, where the handler forgives more than its declaration."""
    amend: Callable[[Any, Any], Any] | None = None
    """Gives the arguments to run with, from the validated ones and what was sent (text or data).

    Its exception is the error of the call.
    """
    blocks: bool = False
    """True if `call` is sync code, which needs a thread. Else it returns an awaitable."""
    function: Callable[..., Any] | None = None
    """Set if `call` only calls this with the arguments as keywords, which saves a Python frame."""
    report: Report | None = None
    """Takes an exception that comes after the call has ended. The tool sets it."""

    def spec(self, provider: str, name: str, description: str | None) -> ToolSpec[Any]:
        return tool_for(
            self.declaration, provider, name, description=description, fallback="json-string"
        )

    def result_schema(self, host: Host) -> dict[str, Any] | None:
        """The JSON Schema of what `host` is given of a result; None if that is not known."""
        if host.may_own(self.returns):
            return None
        return Writer(self.returns).schema()

    def check_runnable(self) -> None:  # noqa: B027
        """Raises `SchemaError` if a valid call can lack something that `call` needs."""

    def check_may_block(self) -> None:  # noqa: B027
        """Raises `RuntimeError` if waiting for a call on this thread would deadlock."""

    @abstractmethod
    def call(self, arguments: Any, meta: ToolMeta, supplied: Mapping[str, Any]) -> Any:
        """Runs a validated call. `supplied` has the values of `injected`, by name."""


class Source(ABC):
    """A member of a module that can become a tool.

    Users see some sources, so these names are private.
    """

    _operation: Operation
    _is_foreign: bool = False
    """As `Handler.is_foreign`."""
    _needs_description: bool = True
    """False if it was asked for by name, and so is a tool even without a description."""
    _undescribed: str = "left out for lack of a description: {names}"
    """The warning for those of this kind without a description. It gets `count` and `names`."""

    @abstractmethod
    def _handler(self, options: Mapping[str, Any]) -> Handler:
        """`options` are those that its module was paired with."""

    def _name(self, module: str, key: str) -> str | None:
        """The whole name of its tool, if that is not `{module}_{key}`."""
        return self._operation.name

    def _settings(self, shared: Settings) -> Settings:
        return shared
