"""What the adapters share: whatever they accept becomes a `Tool` that a framework can call."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from toolwire import SchemaError
from toolwire.toolbox import Host, Reply, Tool, Toolbox, create_tool

T = TypeVar("T")

Execute = Callable[..., Any]
Meta = Mapping[str, Any] | None
MetaOf = Callable[[Any], Meta | Awaitable[Meta]]
"""The user's sync or async function from a framework's context to a call's meta."""


class Adapter:
    """A tool in one dialect. The default is the neutral one, which a framework then rewrites."""

    def __init__(
        self, tool: Tool, host: Host, meta: MetaOf | None, provider: str | None = None
    ) -> None:
        check_supplied(tool, host)
        self.tool = tool
        self.host = host
        self.meta_of = meta
        self.injected = [each for each in tool.injected if each.framework == host.framework]
        if provider is None:
            # Frameworks pass an object, and the plain OpenAI dialect wraps any other root in one.
            is_object = tool.parameters.get("type") == "object"
            provider = "json-schema" if is_object else "openai"
        self.provider = provider
        self.parameters: dict[str, Any] = tool.spec(self.provider).parameters

    async def call(
        self,
        arguments: object,
        call_id: str | None,
        context: object,
        supplied: Mapping[str, Any] | None = None,
        error: Exception | None = None,
    ) -> Reply:
        """Runs a call, unless `error` forbids it. By default the context is what is supplied."""
        if supplied is None:
            supplied = {each.name: context for each in self.injected}
        meta = with_call_id(await call_meta(self.meta_of, context), call_id)
        return await self.tool.reply(
            arguments, meta, provider=self.provider, host=self.host, supplied=supplied, error=error
        )

    def error_in(self, arguments: object) -> Exception | None:
        """Why a call with these arguments would not run; None if it would."""
        try:
            self.tool.validate(arguments, provider=self.provider)
        except Exception as error:
            return error
        return None


def adapt(
    source: object,
    name: str | None,
    description: str | None,
    execute: Execute | None,
    make: Callable[[Tool], T],
    provider: str = "json-schema",
) -> T | list[T]:
    """Calls `make` on the tool that `source` is or declares, or on each tool of a toolbox."""
    if not isinstance(source, Tool | Toolbox):
        return make(create_tool(source, name=name, description=description, execute=execute))
    if (name, description, execute) != (None, None, None):
        raise TypeError("a toolbox's tool has its own name, description and handler")
    if isinstance(source, Tool):
        return make(source)
    return [make(tool) for tool in source.offered(provider)]


def check_supplied(tool: Tool, host: Host) -> None:
    """Refuses a tool that needs a parameter from another framework."""
    for each in tool.injected:
        if each.required and each.framework != host.framework:
            raise SchemaError(
                f"{tool.name}: the parameter {each.name} is for {each.framework} to "
                f"supply, and {host.framework} cannot"
            )


async def call_meta(meta_of: MetaOf | None, context: object) -> Meta:
    """What the user's sync or async `meta` function gives for a framework's context."""
    if meta_of is None:
        return None
    meta = meta_of(context)
    if inspect.isawaitable(meta):
        return await meta
    return meta


def with_call_id(meta: Meta, call_id: str | None) -> Meta:
    if not call_id:
        return meta
    return {**(meta or {}), "tool_call_id": call_id}
