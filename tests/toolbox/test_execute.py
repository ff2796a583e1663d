"""The path of a call: validation, meta, hooks and formatters."""

import asyncio
import contextvars
import json
import sqlite3
import threading
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Generic, TypedDict, TypeVar

import pytest

from tests.toolbox.support import tool_of
from toolwire import (
    SchemaError,
    Sensitive,
    ToolError,
    ToolMeta,
    ValidationError,
    assert_dto,
    create_llm_tools,
    operation,
)


def add(a: int, b: int = 2) -> int:
    return a + b


async def add_async(a: int, b: int = 2) -> int:
    await asyncio.sleep(0)
    return a + b


def crash():
    raise RuntimeError("password=hunter2")


def refuse():
    raise ToolError("No such user.")


@pytest.mark.parametrize("handler", [add, add_async])
async def test_handlers_run_from_async_and_sync_code(handler):
    tool = tool_of(handler)
    assert await tool.execute({"a": 1}) == 3
    assert await tool.execute('{"a": 1, "b": 5}') == 6
    assert tool.execute_sync({"a": 2}) == 4


async def test_a_handler_gets_decoded_values_and_its_result_is_returned_as_it_is():
    @dataclass
    class Slot:
        day: date

    def book(first: int = 1, slot: Slot | None = None, /, *, last: str = "z"):
        return first, slot, last

    assert await tool_of(book).execute({"slot": {"day": "2030-01-02"}}) == (
        1,
        Slot(date(2030, 1, 2)),
        "z",
    )


@pytest.mark.parametrize("arguments", [{"a": "1"}, {}, {"a": 1, "c": 1}, '{"a": 1'])
async def test_bad_arguments_never_reach_the_caller(arguments):
    tool = tool_of(add, caller=lambda *call: pytest.fail("an invalid call was run"))
    with pytest.raises(ValidationError):
        await tool.execute(arguments)


async def test_lax_accepts_what_assert_dto_accepts_with_it():
    assert await tool_of(add, lax=True).execute({"a": "1", "b": None}) == 3


async def test_a_sync_handler_does_not_block_the_loop():
    loop, released = asyncio.get_running_loop(), threading.Event()

    def wait():
        loop.call_soon_threadsafe(released.set)
        return released.wait(5)

    def rows():
        yield threading.current_thread() is threading.main_thread()

    assert await tool_of(wait).execute() is True
    assert await tool_of(rows).execute() == [False]


async def test_sync_handlers_run_side_by_side_in_the_callers_context():
    everyone, request = threading.Barrier(20), contextvars.ContextVar("request")
    request.set("mine")
    tool = tool_of(lambda: (everyone.wait(5), request.get())[1])
    assert await asyncio.gather(*(tool.execute() for _ in range(20))) == ["mine"] * 20


async def test_an_exhausted_iterator_in_a_sync_handler_is_a_failure_not_a_hang():
    with pytest.raises(RuntimeError, match="StopIteration"):
        await asyncio.wait_for(tool_of(lambda: next(iter([]))).execute(), 5)


def test_execute_sync_stays_on_the_calling_thread():
    connection = sqlite3.connect(":memory:")
    assert tool_of(lambda: connection.execute("select 1").fetchone()).execute_sync() == (1,)
    connection.close()


def test_execute_sync_inside_an_async_handler_is_an_error_not_a_deadlock():
    async def outer():
        return tool_of(add_async).execute_sync({"a": 1})

    with pytest.raises(RuntimeError, match="await execute"):
        tool_of(outer).execute_sync()


async def test_meta_is_overlaid_afresh_and_cannot_be_supplied_by_the_model():
    def whoami(meta: ToolMeta):
        seen = dict(meta)
        meta["user"] = "changed"
        return seen

    tool = tool_of(whoami, meta={"user": "nobody", "tenant": 1})
    assert await tool.execute({}, meta={"user": "ada"}) == {"user": "ada", "tenant": 1}
    assert await tool.execute({}) == {"user": "nobody", "tenant": 1}
    with pytest.raises(ValidationError):
        await tool.execute({"meta": {"user": "root"}})


async def test_a_thousand_concurrent_calls_keep_their_own_meta():
    everyone = asyncio.Barrier(1000)

    async def slow(meta: ToolMeta):
        await everyone.wait()
        return meta["user"]

    def threaded(meta: ToolMeta):
        return meta["user"]

    for tool in (tool_of(slow), tool_of(threaded)):
        assert await asyncio.gather(
            *(tool.execute({}, {"user": user}) for user in range(1000))
        ) == [*range(1000)]


@pytest.mark.parametrize("is_async", [False, True])
async def test_hooks_and_caller(is_async):
    events = []

    def hook(*event):
        events.append((event[0].name, *event[1:]))
        return "from the caller"

    async def async_hook(*event):
        return hook(*event)

    callback = async_hook if is_async else hook
    assert await tool_of(add, on_execute=callback).execute({"a": 1}) == 3
    assert tool_of(crash, caller=callback, meta={"k": 1}).execute_sync() == "from the caller"
    with pytest.raises(RuntimeError) as caught:
        await tool_of(crash, on_execute=callback, on_error=callback).execute()
    with pytest.raises(ToolError):
        await tool_of(refuse, on_error=callback).execute()
    assert events == [("M_f", 3), ("M_f", {}, {"k": 1}), ("M_f", caught.value)]


def mcp_tool(handler, **attributes):
    return create_llm_tools(
        {"M": {"f": operation("Test", **attributes)(handler)}}, result_formatter="mcp"
    )["M_f"]


def texts(result):
    return [block["text"] for block in result["content"]]


async def test_mcp_results():
    assert await mcp_tool(lambda: {"id": 1}, success_message="Found.").execute() == {
        "content": [{"type": "text", "text": "Found."}, {"type": "text", "text": '{"id": 1}'}],
        "structuredContent": {"id": 1},
        "isError": False,
        "resultType": "complete",
    }
    assert (await mcp_tool(lambda: [1]).execute())["structuredContent"] == {"result": [1]}

    quiet = await mcp_tool(
        lambda: "private", success_message="Done.", include_response=False
    ).execute()
    assert texts(quiet) == ["Done."]
    assert "private" not in json.dumps(quiet)


async def test_mcp_failures_are_results(caplog):
    refused = await mcp_tool(refuse, error_message="Lookup failed.").execute()
    assert (refused["isError"], texts(refused)) == (True, ["Lookup failed.", "No such user."])
    assert "integer" in texts(await mcp_tool(add).execute({"a": "x"}))[0]
    assert texts(await mcp_tool(crash).execute()) == ["The tool failed."]
    assert "hunter2" in caplog.text


async def test_an_exception_that_is_raised_is_not_logged_as_well(caplog):
    with pytest.raises(RuntimeError, match="hunter2"):
        await tool_of(crash).execute()
    assert caplog.records == []


async def test_a_handlers_own_validation_error_is_withheld():
    def internal():
        assert_dto({"type": "object", "required": ["internal_key"]}, {})

    assert texts(await mcp_tool(internal).execute()) == ["The tool failed."]


async def test_a_callable_formatter_gets_only_what_the_model_may_see():
    def formatter(tool, result):
        return f"{tool.name}: {result}"

    assert await tool_of(add, result_formatter=formatter).execute({"a": 1}) == "M_f: 3"
    assert await tool_of(refuse, result_formatter=formatter).execute() == "M_f: No such user."
    assert await tool_of(crash, result_formatter=formatter).execute() == "M_f: The tool failed."


def test_an_unknown_formatter_is_refused():
    with pytest.raises(ValueError, match="result_formatter"):
        create_llm_tools({}, result_formatter="json")


class Account(TypedDict):
    name: str
    token: Annotated[str, Sensitive]


def test_a_generic_controller_has_its_type_argument():
    T = TypeVar("T")

    class Crud(Generic[T]):
        @operation("Create")
        def create(self, item: T) -> list[T]:
            return [item | {"token": "hunter2"}]

    class Accounts(Crud[Account]): ...

    for controller in (Accounts(), Crud[Account]()):
        (tool,) = create_llm_tools({"M": controller})
        assert tool.execute_sync({"item": {"name": "a"}}) == [{"name": "a"}]
        with pytest.raises(ValidationError, match="token"):
            tool.execute_sync({"item": {"name": "a", "token": "x"}})


def test_a_hidden_parameter_needs_a_default_or_a_caller():
    def send(to: str, token: Annotated[str, Sensitive]): ...

    with pytest.raises(SchemaError, match="token is hidden and has no default"):
        tool_of(send)
    assert tool_of(send, caller=lambda tool, arguments, meta: arguments).execute_sync(
        {"to": "a"}
    ) == {"to": "a"}
