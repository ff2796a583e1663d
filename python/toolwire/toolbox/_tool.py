"""`Tool`, a handler behind validation, and `ToolCall`, one call of it."""

import secrets
import string
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from functools import partial
from typing import Any, Final

from toolwire._spec import Provider, ToolSpec
from toolwire._tags import ToolMeta
from toolwire._tools_for import SpecMaker
from toolwire.toolbox._contract import NEUTRAL, Contract
from toolwire.toolbox._host import NO_HOST, Host
from toolwire.toolbox._outputs import Output, ReplyOutput
from toolwire.toolbox._pipeline import NOTHING, Pipeline
from toolwire.toolbox._reply import Reply
from toolwire.toolbox._runners import ASYNC, BLOCKING, Runner
from toolwire.toolbox._settings import Settings
from toolwire.toolbox._sources.handler import Handler

_ID_CHARACTERS = string.ascii_letters + string.digits
_ID_LENGTH = 9
_MOST_HOSTS = 16
"""An adapter may make a new host for each request."""


class Tool(SpecMaker):
    """A handler behind validation. `create_llm_tools` makes them.

    Attributes:
        type: Always "function".
        name: What the model calls it.
        description: What the model reads of it.
        annotations: MCP's hints, such as `readOnlyHint`. One that is not known is absent.
        tags: Those of its `@operation`, or of its OpenAPI operation. The model never sees them.
        origin: For a tool of an `mcp_module`, the server's own definition of it; else None.
        is_foreign: True for an HTTP operation or an MCP tool, whose results a server writes.
        injected: The parameters that a framework must supply, each with `name`, `framework`, `mark`
            and `required`.
    """

    type: Final = "function"

    def __init__(self, name: str, handler: Handler, settings: Settings) -> None:
        self.name = name
        self.description = handler.operation.text
        self.annotations = dict(handler.operation.annotations)
        self.tags = handler.operation.tags
        self.origin = handler.origin
        self.is_foreign = handler.is_foreign
        self.injected = handler.injected if settings.caller is None else ()
        self._handler = handler
        self._settings = settings
        self._contract = Contract(name, handler, settings.lax)
        self._pipeline = Pipeline(self, name, handler, settings)
        self._parameters: dict[str, Any] | None = None
        # By host, and under None for `execute`. Each is compiled when it is first needed.
        self._outputs: dict[Host | None, Output] = {}
        handler.report = self._pipeline.report
        if not handler.compiles_lazily:
            self.spec(NEUTRAL)  # A bad declaration fails here, not at the first call.
        if settings.caller is None:
            handler.check_runnable()

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    @property
    def parameters(self) -> dict[str, Any]:
        """The provider-neutral JSON Schema of the arguments."""
        if self._parameters is None:
            self._parameters = self.spec(NEUTRAL).parameters
        return self._parameters

    def spec(self, provider: Provider | str) -> ToolSpec[Any]:
        """The definition of this tool for a provider, made once.

        Args:
            provider: The API and its dialect, such as "openai-strict".

        Raises:
            SchemaError: The provider cannot take this tool.
        """
        return self._contract.spec(provider)

    def result_schema(self, host: Host = NO_HOST) -> dict[str, Any] | None:
        """The JSON Schema of `Reply.data` after a success; None if that is not known.

        Args:
            host: The framework that makes the calls.
        """
        settings = self._settings
        # Each of these can replace the handler's result, and a client refuses one that does not fit
        # the schema.
        if settings.middleware or settings.caller or callable(settings.result_formatter):
            return None
        if settings.max_result_chars or not self._handler.operation.include_response:
            return None
        return self._handler.result_schema(host)

    def validate(self, arguments: object = None, *, provider: Provider | str = NEUTRAL) -> Any:
        """The DTO that the handler would get. Nothing is run, and no middleware is told.

        Args:
            arguments: Data or JSON text, in the form that `spec(provider)` asks for.
            provider: Whose definition the model was given.

        Raises:
            ValidationError: The call may not run.
        """
        dto, error = self._contract.judge(arguments, provider)
        if error is not None:
            raise error
        return dto

    async def execute(self, arguments: object = None, meta: Mapping[str, Any] | None = None) -> Any:
        """Validate a call, run it, and give its result without hidden fields.

        A failure raises, unless there is a `result_formatter`.

        Args:
            arguments: Data or JSON text, in the provider-neutral form. None stands for no
                arguments.
            meta: Context for middleware and the handler, over the toolbox's own.

        Raises:
            ValidationError: The arguments are not valid.
            ToolError: The handler or a middleware refused the call, or it timed out.
        """
        return await self._execute(arguments, meta, ASYNC)

    def execute_sync(self, arguments: object = None, meta: Mapping[str, Any] | None = None) -> Any:
        """`execute`, blocking. A sync handler without a time-out runs on the calling thread.

        Args:
            arguments: As for `execute`.
            meta: As for `execute`.
        """
        self._handler.check_may_block()
        return BLOCKING.finish(self._execute(arguments, meta, BLOCKING))

    async def reply(
        self,
        arguments: object = None,
        meta: Mapping[str, Any] | None = None,
        *,
        provider: Provider | str = NEUTRAL,
        host: Host = NO_HOST,
        supplied: Mapping[str, Any] = NOTHING,
        error: Exception | None = None,
    ) -> Reply:
        """Run a call, and give what the model is to read, also of a failure.

        This is what an adapter calls.

        Args:
            arguments: Data or JSON text, in the form that `spec(provider)` asks for.
            meta: As for `execute`. Its `tool_call_id` is the call's id.
            provider: Whose definition the model was given.
            host: The framework that makes the call.
            supplied: The values of `injected`, by name.
            error: Why the call must not run whatever its arguments are, as when it was cut off.
        """
        call = self._call(arguments, meta, provider, error)
        reply: Reply = await self._run(call, meta, ASYNC, host, supplied)
        return reply

    def reply_sync(
        self,
        arguments: object = None,
        meta: Mapping[str, Any] | None = None,
        *,
        provider: Provider | str = NEUTRAL,
        host: Host = NO_HOST,
        supplied: Mapping[str, Any] = NOTHING,
        error: Exception | None = None,
    ) -> Reply:
        """`reply`, blocking. A sync handler without a time-out runs on the calling thread.

        Args:
            arguments: As for `reply`.
            meta: As for `reply`.
            provider: As for `reply`.
            host: As for `reply`.
            supplied: As for `reply`.
            error: As for `reply`.
        """
        self._handler.check_may_block()
        call = self._call(arguments, meta, provider, error)
        reply: Reply = BLOCKING.finish(self._run(call, meta, BLOCKING, host, supplied))
        return reply

    def _specs_for(self, provider: str) -> list[ToolSpec[Any]]:
        return [self.spec(provider)]

    async def _execute(
        self, arguments: object, meta: Mapping[str, Any] | None, runner: Runner
    ) -> Any:
        call = self._call(arguments, meta, NEUTRAL, None)
        if self._settings.result_formatter != "mcp":
            return await self._run(call, meta, runner, None, NOTHING)
        reply = await self._run(call, meta, runner, NO_HOST, NOTHING)
        return reply.as_mcp()

    def _call(
        self,
        arguments: object,
        meta: Mapping[str, Any] | None,
        provider: str,
        error: Exception | None,
    ) -> "ToolCall":
        call_id = meta.get("tool_call_id") if meta else None
        if error is not None:
            return ToolCall(self, call_id, self.name, None, error, lambda: None)
        dto, error = self._contract.judge(arguments, provider)
        read_data = partial(self._contract.data_of, arguments, provider)
        return ToolCall(self, call_id, self.name, dto, error, read_data)

    def _run(
        self,
        call: "ToolCall",
        meta: Mapping[str, Any] | None,
        runner: Runner,
        host: Host | None,
        supplied: Mapping[str, Any],
    ) -> Coroutine[Any, Any, Any]:
        output = self._outputs.get(host)
        if output is None:
            if host is None:
                output = Output(self._handler, self._settings)
            else:
                output = ReplyOutput(self._handler, self._settings, host)
            if len(self._outputs) < _MOST_HOSTS:
                self._outputs[host] = output
        return self._pipeline.start(call, self._settings.meta_for(meta), runner, output, supplied)


def contract_and_pipeline(tool: Tool) -> tuple[Contract, Pipeline]:
    """What validates a tool's calls, and what runs them."""
    return tool._contract, tool._pipeline


class ToolCall:
    """What a middleware is told of a call: the members of a `Call`, and its tool."""

    __slots__ = ("_arguments", "_error", "_id", "_name", "_read_data", "_tool")

    def __init__(
        self,
        tool: Tool | None,
        id: str | None,
        name: str,
        arguments: object,
        error: Exception | None,
        _read_data: Callable[[], Any],
    ) -> None:
        self._tool = tool
        self._id = id
        self._name = name
        self._arguments = arguments
        self._error = error
        self._read_data = _read_data

    def __repr__(self) -> str:
        outcome = f"arguments={self._arguments!r}"
        if self._error is not None:
            outcome = f"error={self._error!r}"
        return f"ToolCall(id={self.id!r}, name={self._name!r}, {outcome})"

    @property
    def tool(self) -> Tool | None:
        """None if the toolbox has no tool of this name."""
        return self._tool

    @property
    def id(self) -> str:
        """The id of the call in its turn or its framework; else nine random letters and digits."""
        if self._id is None or self._id == "":
            self._id = "".join(secrets.choice(_ID_CHARACTERS) for _ in range(_ID_LENGTH))
        return str(self._id)

    @property
    def name(self) -> str:
        """The name that the model called."""
        return self._name

    @property
    def arguments(self) -> Any:
        """The DTO; None if there is an `error`."""
        return self._arguments

    @property
    def error(self) -> Exception | None:
        """Why the call will not run. `proceed` raises it."""
        return self._error

    @property
    def data(self) -> Any:
        """The arguments as plain JSON in the declared form, valid or not.

        None if they are unreadable or cut off.
        """
        return self._read_data()


Proceed = Callable[[], Awaitable[Any]]
Middleware = Callable[[ToolCall, ToolMeta, Proceed], Awaitable[Any]]
