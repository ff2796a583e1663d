"""A set of tools, offered to a provider and called by it."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any

from toolwire import ToolSpec, ToolSpecRefusalError
from toolwire._results.answer import Answer
from toolwire._spec import PROVIDERS, check_request
from toolwire.toolbox._envelopes import Call, calls_in, envelope_of
from toolwire.toolbox._mcp_result import mcp_texts
from toolwire.toolbox._router import Router
from toolwire.toolbox._tool import Tool, logger

if TYPE_CHECKING:
    from toolwire.toolbox._index import Index


class Toolbox:
    """The tools of a back end. `create_llm_tools` makes one."""

    def __init__(self, tools: list[Tool], skipped: dict[str, str], router: Router | None) -> None:
        self.tools = tools
        self.skipped = skipped
        """Why each HTTP operation that was meant to be a tool is not one, by tool name."""
        self._by_name = {tool.name: tool for tool in tools}
        self._router = router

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

    def specs(self, provider: str, query: str | None = None) -> list[Any]:
        """What the provider's `tools` parameter takes: every tool or, with a router and a query, the best `k`."""
        if provider not in PROVIDERS:
            raise ValueError(f"unknown provider {provider!r}; choose from {', '.join(PROVIDERS)}")
        tools = self.tools if self._router is None or query is None else self.search(query)
        specs = [spec for tool in tools if (spec := self._offer(tool, provider)) is not None]
        check_request(provider, specs)
        return [{"functionDeclarations": specs}] if specs and provider.startswith("gemini") else specs

    async def dispatch(
        self, provider: str, response: Any, *, meta: Mapping[str, Any] | None = None, concurrent: bool = False
    ) -> list[Any]:
        """Run every call in a provider's response, and give the messages to append. No calls give no messages."""
        envelope = envelope_of(provider)
        calls = calls_in(response, provider)
        if concurrent:
            answers = await asyncio.gather(*(self._answer(call, provider, meta) for call in calls))
        else:
            answers = [await self._answer(call, provider, meta) for call in calls]
        return envelope.messages([envelope.result(*pair) for pair in zip(calls, answers, strict=True)]) if calls else []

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
            name = call.name[:128]
            hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, self._by_name, 1, 0.8))
            return Answer.of(f"Unknown tool {name!r}.{hint}", failed=True)
        if call.cut_off:
            return Answer.of("The call was truncated before its arguments ended, and was not run.", failed=True)
        if call.id is not None:
            meta = {**(meta or {}), "tool_call_id": call.id}
        answer = await tool._answer(call.arguments, meta, provider)
        if tool._settings.result_formatter == "mcp":
            return Answer.of("\n\n".join(mcp_texts(answer, tool._handler.operation)), failed=answer.failed)
        return answer
