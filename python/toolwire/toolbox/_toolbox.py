"""A set of tools, offered to a provider and called by it."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from toolwire import ToolSpec, ToolSpecRefusalError, _native
from toolwire._native import Answer, Call, Table, Turn
from toolwire._spec import PROVIDERS
from toolwire._tools import Member, ToolSpecs, assemble
from toolwire.toolbox._mcp_result import mcp_texts
from toolwire.toolbox._router import Router
from toolwire.toolbox._tool import Tool, logger

if TYPE_CHECKING:
    from toolwire.toolbox._index import Index

_TRY_AGAIN = "Your last tool call was malformed, so nothing was run. Make the call again."


class Toolbox:
    """The tools of a back end. `create_llm_tools` makes one."""

    def __init__(self, tools: list[Tool], skipped: dict[str, str], router: Router | None) -> None:
        self.tools = tools
        self.skipped = skipped
        """Why each HTTP operation that was meant to be a tool is not one, by tool name."""
        self._by_name = {tool.name: tool for tool in tools}
        self._router = router
        self._lax = any(tool._settings.lax for tool in tools)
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

    def search(self, query: str, k: int | None = None) -> list[Tool]:
        """The `k` tools that fit `query` best, best first. `k` defaults to the router's."""
        router = self._router or Router()
        if k is not None:
            router = replace(router, k=k)
        return self._index.best(query, router.k) if self.tools else []

    def specs(self, provider: str, query: str | None = None) -> ToolSpecs:
        """What the provider's `tools` parameter takes: every tool or, with a router and a query, the best `k`."""
        if provider not in PROVIDERS:
            raise ValueError(f"unknown provider {provider!r}; choose from {', '.join(PROVIDERS)}")
        tools = self.tools if self._router is None or query is None else self.search(query)
        members = [Member.of(spec, tool.name) for tool in tools if (spec := self._offer(tool, provider)) is not None]
        return assemble(members, provider, self._lax)

    async def dispatch(
        self, provider: str, response: Any, *, meta: Mapping[str, Any] | None = None, concurrent: bool = False
    ) -> list[Any]:
        """Run every call of a response or a `Turn`, and give the messages to append. No calls give no messages."""
        table = self._tables.get(provider) or self._table(provider)
        turn = response if type(response) is Turn else _native.read_turn(table, response, True)
        if not (calls := turn.calls):
            return [_native.user_message(table, _TRY_AGAIN)] if turn.stop == "malformed" else []
        if concurrent:
            answers = await asyncio.gather(*(self._answer(call, provider, meta) for call in calls))
        else:
            answers = [await self._answer(call, provider, meta) for call in calls]
        return _native.reply(table, calls, answers)

    def _table(self, provider: str) -> Table:
        """Every tool, whatever the limits of one request. Each is compiled when it is first called."""
        if provider not in PROVIDERS:
            raise ValueError(f"unknown provider {provider!r}; choose from {', '.join(PROVIDERS)}")
        by_name = self._by_name
        entries = [(name, name, None, False) for name in by_name]
        table = Table(provider, entries, self._lax, lambda name: by_name[name]._spec(provider).validator)
        return self._tables.setdefault(provider, table)

    @cached_property
    def _index(self) -> "Index":
        from toolwire.toolbox._index import Index

        return Index(self.tools, self._router.embed if self._router else None)

    def _offer(self, tool: Tool, provider: str) -> ToolSpec[Any] | None:
        try:
            return tool._spec(provider)
        except ToolSpecRefusalError as refusal:
            # A function is the caller's to mend; an operation of somebody's document must not sink the others.
            if tool._handler.http_method is None:
                raise
            if self.skipped.get(tool.name) != str(refusal):
                self.skipped[tool.name] = str(refusal)
                logger.warning("%s is left out: %s", tool.name, refusal)
            return None

    async def _answer(self, call: Call, provider: str, meta: Mapping[str, Any] | None) -> Answer:
        tool = self._by_name.get(call.name)
        if tool is None:
            return Answer(str(call.error or f"Unknown tool {call.name[:128]!r}."), False, True)
        if call.id is not None:
            meta = {**(meta or {}), "tool_call_id": call.id}
        answer = await tool._answer(call, meta, provider)
        if tool._settings.result_formatter == "mcp":
            return Answer("\n\n".join(mcp_texts(answer, tool._handler.operation)), False, answer.failed)
        return answer
