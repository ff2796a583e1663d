"""A set of tools, offered to a provider and called by it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from toolwire import _native
from toolwire._errors import SchemaError
from toolwire._native import Table, Turn
from toolwire._spec import PROVIDERS, Provider, ToolSpec
from toolwire._tools import Member, ToolSpecs, assemble
from toolwire._tools_for import SpecMaker
from toolwire.toolbox._contract import NEUTRAL
from toolwire.toolbox._pipeline import NOTHING, logger
from toolwire.toolbox._router import Router
from toolwire.toolbox._routes import Route, UnknownRoute, answer_together
from toolwire.toolbox._runners import ASYNC, BLOCKING
from toolwire.toolbox._settings import Settings
from toolwire.toolbox._tool import Tool

if TYPE_CHECKING:
    from toolwire.toolbox._index import Index

_TRY_AGAIN = "Your last tool call was malformed, so nothing was run. Make the call again."


class Toolbox(SpecMaker):
    """The tools of a back end, in order and by name. `create_llm_tools` makes one.

    Attributes:
        tools: Each `Tool`.
        skipped: By tool name, why an HTTP operation or an MCP tool is left out, for every provider
            or for one.
    """

    def __init__(
        self,
        routes: list[Route],
        skipped: dict[str, str],
        router: Router | None,
        settings: Settings,
        unfiltered: "Toolbox | None" = None,
    ) -> None:
        self.tools = [route.tool for route in routes]
        self.skipped = skipped
        self._routes = {route.tool.name: route for route in routes}
        self._unknown = UnknownRoute(settings, hides_tools=unfiltered is not None)
        self._router = router
        self._settings = settings
        self._lax = all(route.pipeline.settings.lax for route in routes)
        self._unfiltered = self if unfiltered is None else unfiltered
        self._tables: dict[str, Table] = {}
        self._index: Index | None = None

    def __repr__(self) -> str:
        return f"<Toolbox of {len(self)} tools, {len(self.skipped)} skipped>"

    def __getitem__(self, name: str) -> Tool:
        return self._routes[name].tool

    def __contains__(self, name: object) -> bool:
        return name in self._routes

    def __iter__(self) -> Iterator[Tool]:
        return iter(self.tools)

    def __len__(self) -> int:
        return len(self.tools)

    def filter(self, predicate: Callable[[Tool], object]) -> "Toolbox":
        """A toolbox of some of these tools. The others are unknown to it.

        Nothing is compiled or indexed again, so one can be made for each request.

        Args:
            predicate: True for a tool to keep.
        """
        routes = [route for route in self._routes.values() if predicate(route.tool)]
        passed = Toolbox(routes, {}, self._router, self._settings, self._unfiltered)
        for name, reason in self.skipped.items():
            if name in passed or name not in self:
                passed.skipped[name] = reason
        return passed

    def search(self, query: str, k: int | None = None) -> list[Tool]:
        """The tools that fit a text best, best first; none if no tool matches it.

        Args:
            query: What the user asked for.
            k: How many tools to give. It defaults to the router's.
        """
        router = self._router or Router()
        if k is not None:
            router = replace(router, k=k)
        index = self._unfiltered._built_index()
        return [] if index is None else index.best(query, router.k, self._routes)

    def offered(self, provider: Provider | str) -> list[Tool]:
        """The tools that a provider can be sent, whatever the limits of one request.

        The others go into `skipped`.

        Args:
            provider: The API and its dialect, such as "openai-strict".
        """
        return [tool for tool in self.tools if self._offer(tool, provider) is not None]

    def specs(self, provider: Provider | str, query: str | None = None) -> ToolSpecs:
        """What the provider's `tools` parameter takes.

        Args:
            provider: The API and its dialect, such as "openai-strict".
            query: With a router, only its `always` and the tools that fit this text best are
                offered.

        Raises:
            ToolSpecRefusalError: The provider cannot take one of your functions, or so many tools.
        """
        _check_provider(provider)
        tools = self.tools
        if self._router is not None and query is not None:
            always = [self[name] for name in self._router.always if name in self]
            tools = list(dict.fromkeys(always + self.search(query)))
        members = []
        for tool in tools:
            spec = self._offer(tool, provider)
            if spec is not None:
                members.append(Member.of(spec, tool.name))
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

        A sync handler runs on a worker thread.

        Args:
            provider: Whose definitions the model was given.
            response: The SDK's response, its dict, the raw body, or a `Turn`.
            meta: Context for middleware and handlers, over the toolbox's own.
            concurrent: Run the calls together, not in order.

        Raises:
            TypeError: `response` is not a whole response of this provider.
            ValueError: It reports an error, or is no JSON.
        """
        table = self._tables.get(provider) or self._table(provider)
        is_turn = type(response) is Turn
        turn = response if is_turn else _native.read_turn(table, response, True)
        calls = turn.calls
        if not calls:
            return _without_calls(table, turn)
        if concurrent:
            routes = [self._routes.get(call.name, self._unknown) for call in calls]
            running = [
                route.start(call, provider, meta, is_turn, ASYNC)
                for route, call in zip(routes, calls, strict=True)
            ]
            return _native.reply(table, calls, await answer_together(routes, running))
        answers = []
        for call in calls:
            route = self._routes.get(call.name, self._unknown)
            if route.ready is None or is_turn or call.error is not None:
                answer = await route.start(call, provider, meta, is_turn, ASYNC)
            else:
                # `route.start` has nothing to add, and its frame is a measurable part of a call.
                answer = await route.pipeline.start(call, NOTHING, ASYNC, route.ready, NOTHING)
            answers.append(answer)
        return _native.reply(table, calls, answers)

    def dispatch_sync(
        self, provider: Provider | str, response: Any, *, meta: Mapping[str, Any] | None = None
    ) -> list[Any]:
        """`dispatch` for Django, Flask and workers. It blocks, and runs the calls in order.

        A sync handler without a time-out runs on the calling thread, and so inside its
        transaction. Async handlers and middleware run on one background event loop.

        Args:
            provider: Whose definitions the model was given.
            response: The SDK's response, its dict, the raw body, or a `Turn`.
            meta: Context for middleware and handlers, over the toolbox's own.

        Raises:
            TypeError: `response` is not a whole response of this provider.
            ValueError: It reports an error, or is no JSON.
        """
        table = self._tables.get(provider) or self._table(provider)
        is_turn = type(response) is Turn
        turn = response if is_turn else _native.read_turn(table, response, True)
        calls = turn.calls
        if not calls:
            return _without_calls(table, turn)
        answers = []
        for call in calls:
            route = self._routes.get(call.name, self._unknown)
            answers.append(BLOCKING.finish(route.start(call, provider, meta, is_turn, BLOCKING)))
        return _native.reply(table, calls, answers)

    def _specs_for(self, provider: str) -> list[ToolSpec[Any]]:
        return [tool.spec(provider) for tool in self.offered(provider)]

    def _table(self, provider: str) -> Table:
        """Every tool, whatever the limits of one request. Each is compiled at its first call."""
        _check_provider(provider)
        entries = [(name, name, None, False) for name in self._routes]
        table = Table(
            provider, entries, self._lax, lambda name: self._spec_of(self[name], provider).validator
        )
        return self._tables.setdefault(provider, table)

    def _built_index(self) -> "Index | None":
        """None if there are no tools to search."""
        if self._index is None and (tools := self.offered(NEUTRAL)):
            from toolwire.toolbox._index import Index

            self._index = Index(tools, self._router.embed if self._router else None)
        return self._index

    def _offer(self, tool: Tool, provider: str) -> ToolSpec[Any] | None:
        try:
            return self._spec_of(tool, provider)
        except SchemaError:
            # The caller can fix their own function. A third party's tool is skipped, so that the
            # others still work.
            if not tool.is_foreign:
                raise
            return None

    def _spec_of(self, tool: Tool, provider: str) -> ToolSpec[Any]:
        """If a third party's schema is refused, the reason is noted in `skipped` first."""
        try:
            return tool.spec(provider)
        except SchemaError as refusal:
            if tool.is_foreign:
                reason = str(refusal)
                if self._unfiltered.skipped.get(tool.name) != reason:
                    logger.warning("%s is left out: %s", tool.name, reason)
                self._unfiltered.skipped[tool.name] = self.skipped[tool.name] = reason
            raise


def _check_provider(provider: str) -> None:
    if provider not in PROVIDERS:
        raise ValueError(f"unknown provider {provider!r}; choose from {', '.join(PROVIDERS)}")


def _without_calls(table: Table, turn: Turn) -> list[Any]:
    """The messages that answer a turn without calls."""
    if turn.stop == "malformed":
        return [_native.user_message(table, _TRY_AGAIN)]
    return []
