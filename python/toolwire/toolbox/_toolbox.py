"""A set of tools, offered to a provider and called by it."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from toolwire import Provider, SchemaError, ToolSpec, ValidationError, _native
from toolwire._native import Answer, Call, Issue, Table, Turn
from toolwire._spec import PROVIDERS
from toolwire._tools import Member, ToolSpecs, assemble
from toolwire.toolbox._attempt import FAILURES, attempt, failure_of, finished
from toolwire.toolbox._call import ToolCall
from toolwire.toolbox._router import Router
from toolwire.toolbox._runners import ASYNC
from toolwire.toolbox._settings import Settings
from toolwire.toolbox._tool import ANY_RESULT, NEUTRAL, Tool, failed, logger

if TYPE_CHECKING:
    from toolwire.toolbox._index import Index

_TRY_AGAIN = "Your last tool call was malformed, so nothing was run. Make the call again."


class Toolbox:
    """The tools of a back end, in order and by name. `create_llm_tools` makes one.

    Attributes:
        tools: Each `Tool`.
        skipped: By tool name, why an HTTP operation or an MCP tool is left out, for every provider
            or for one.
    """

    def __init__(
        self, tools: list[Tool], skipped: dict[str, str], router: Router | None, settings: Settings
    ) -> None:
        self.tools = tools
        self.skipped = skipped
        self._by_name = {tool.name: tool for tool in tools}
        self._router = router
        self._settings = settings
        self._lax = all(tool._settings.lax for tool in tools)
        self._unfiltered: Toolbox | None = None
        self._tables: dict[str, Table] = {}

    def __repr__(self) -> str:
        return f"<Toolbox of {len(self)} tools, {len(self.skipped)} skipped>"

    def __getitem__(self, name: str) -> Tool:
        return self._by_name[name]

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __iter__(self) -> Iterator[Tool]:
        return iter(self.tools)

    def __len__(self) -> int:
        return len(self.tools)

    def filter(self, predicate: Callable[[Tool], object]) -> "Toolbox":
        """A toolbox of the tools for which `predicate(tool)` is true. The others are unknown to it.

        Nothing is compiled or indexed again, so one can be made for each request.
        """
        passed = Toolbox(
            [tool for tool in self.tools if predicate(tool)], {}, self._router, self._settings
        )
        passed.skipped = {
            name: why for name, why in self.skipped.items() if name in passed or name not in self
        }
        passed._unfiltered = self if self._unfiltered is None else self._unfiltered
        return passed

    def search(self, query: str, k: int | None = None) -> list[Tool]:
        """The `k` tools that fit `query` best, best first. `k` defaults to the router's."""
        router = self._router or Router()
        if k is not None:
            router = replace(router, k=k)
        whole = self if self._unfiltered is None else self._unfiltered
        return [] if whole._index is None else whole._index.best(query, router.k, self._by_name)

    def offered(self, provider: Provider | str) -> list[Tool]:
        """The tools that `provider` can be sent, whatever the limits of one request.

        The others go into `skipped`.
        """
        return [tool for tool in self.tools if self._offer(tool, provider) is not None]

    def specs(self, provider: Provider | str, query: str | None = None) -> ToolSpecs:
        """What the provider's `tools` parameter takes.

        Args:
            provider: The API and its dialect, such as "openai-strict".
            query: With a router, only the tools that fit this text best are offered.
        """
        if provider not in PROVIDERS:
            raise ValueError(f"unknown provider {provider!r}; choose from {', '.join(PROVIDERS)}")
        tools = self.tools if self._router is None or query is None else self.search(query)
        members = [
            Member.of(spec, tool.name)
            for tool in tools
            if (spec := self._offer(tool, provider)) is not None
        ]
        return assemble(members, provider, self._lax)

    async def dispatch(
        self,
        provider: Provider | str,
        response: Any,
        *,
        meta: Mapping[str, Any] | None = None,
        concurrent: bool = False,
    ) -> list[Any]:
        """Run every call of a response, and give the messages to append. No calls give no messages.

        Args:
            provider: Whose definitions the model was given.
            response: The SDK's response, its dict, the raw body, or a `Turn`.
            meta: Context for middleware and handlers, over the toolbox's own.
            concurrent: Run the calls together, not in order.
        """
        table = self._tables.get(provider) or self._table(provider)
        turn = response if type(response) is Turn else _native.read_turn(table, response, True)
        if not (calls := turn.calls):
            return [_native.user_message(table, _TRY_AGAIN)] if turn.stop == "malformed" else []
        was_read = turn is response
        if concurrent:
            return _native.reply(
                table, calls, await self._answer_together(calls, provider, meta, was_read)
            )
        answers = []
        for call in calls:
            tool, arguments = self._by_name.get(call.name), call.arguments
            if tool is None:
                answer = await self._answer_unknown(call, meta, was_read)
            elif (
                not tool._is_plain
                or arguments is None
                or (was_read and not tool._has_read(call, provider))
            ):
                answer = await tool._answer(call, provider, meta)
            else:
                # `tool._answer` for a tool without options, inlined: each Python frame adds a tenth
                # to a call.
                try:
                    function = tool._function
                    result = await (
                        tool._start_plain(call, meta) if function is None else function(**arguments)
                    )
                    if hasattr(result, "__await__") or hasattr(result, "__anext__"):
                        result = await finished(result, ASYNC)
                    answer = tool._write(result)
                except FAILURES as error:
                    answer = await tool._fail(failure_of(error, ASYNC))
            answers.append(answer)
        return _native.reply(table, calls, answers)

    async def _answer_together(
        self, calls: list[Call], provider: str, meta: Mapping[str, Any] | None, was_read: bool
    ) -> list[Answer]:
        tools = [self._by_name.get(call.name) for call in calls]
        running = [
            self._answer_unknown(call, meta, was_read)
            if tool is None
            else tool._answer(call, provider, meta)
            for tool, call in zip(tools, calls, strict=True)
        ]
        # Every call ends before an exception is raised, so that a pause leaves nothing running or
        # half done.
        answers = []
        for tool, ended in zip(
            tools, await asyncio.gather(*running, return_exceptions=True), strict=True
        ):
            if tool is not None and isinstance(ended, asyncio.CancelledError):
                ended = await tool._fail(RuntimeError("the handler cancelled its own task"))
            if isinstance(ended, BaseException):
                raise ended
            answers.append(ended)
        return answers

    async def _answer_unknown(
        self, call: Call, meta: Mapping[str, Any] | None, was_read: bool
    ) -> Answer:
        """`was_read` says that the caller read the turn, perhaps with tools that this toolbox
        hides.
        """
        error = call.error
        if (
            error is None
            or call._validator is not None
            or (was_read and self._unfiltered is not None)
        ):
            error = ValidationError(
                [Issue((), "unknown_tool", f"Unknown tool {call.name[:128]!r}.")]
            )
        settings = self._settings
        unknown = ToolCall(None, call.id, call.name, None, error, lambda: call.data)
        outcome = await attempt(unknown, settings.meta_for(meta, call.id), settings, None, ASYNC)
        if outcome.error is None:
            return ANY_RESULT.write(outcome.value, settings.max_result_chars)
        return failed(outcome.error, settings)

    def _table(self, provider: str) -> Table:
        """Every tool, whatever the limits of one request.

        Each is compiled when it is first called.
        """
        if provider not in PROVIDERS:
            raise ValueError(f"unknown provider {provider!r}; choose from {', '.join(PROVIDERS)}")
        by_name = self._by_name
        entries = [(name, name, None, False) for name in by_name]
        table = Table(
            provider,
            entries,
            self._lax,
            lambda name: self._spec_of(by_name[name], provider).validator,
        )
        return self._tables.setdefault(provider, table)

    @cached_property
    def _index(self) -> "Index | None":
        from toolwire.toolbox._index import Index

        tools = self.offered(NEUTRAL)
        return Index(tools, self._router.embed if self._router else None) if tools else None

    def _offer(self, tool: Tool, provider: str) -> ToolSpec[Any] | None:
        try:
            return self._spec_of(tool, provider)
        except SchemaError:
            # The caller can fix their own function. A third party's tool is skipped, so that the
            # others still work.
            if not tool._handler.is_foreign:
                raise
            return None

    def _spec_of(self, tool: Tool, provider: str) -> ToolSpec[Any]:
        """If a third party's schema is refused, the reason is noted in `skipped`
        and then raised.
        """
        try:
            return tool.spec(provider)
        except SchemaError as refusal:
            if tool._handler.is_foreign:
                whole = self if self._unfiltered is None else self._unfiltered
                if whole.skipped.get(tool.name) != str(refusal):
                    logger.warning("%s is left out: %s", tool.name, refusal)
                whole.skipped[tool.name] = self.skipped[tool.name] = str(refusal)
            raise
