"""Middleware around every call, from every way in."""

import asyncio
import contextvars
import json
import threading
from dataclasses import dataclass
from datetime import date
from typing import Annotated

import pydantic
import pytest
from mcp import Client, MCPError

from tests.toolbox.support import answers, chat_response, document, tool_of, toolbox_of
from tests.toolbox.ways import answers_sync
from toolwire import (
    Media,
    Sensitive,
    ToolError,
    ToolMeta,
    ValidationError,
    create_llm_tools,
    rpc_module,
)
from toolwire.integrations.mcp import mcp_server


class Paused(Exception):
    pass


def add(a: int, b: int = 2) -> int:
    return a + b


async def by_execute(toolbox, arguments):
    return str(await toolbox["M_f"].execute(arguments))


async def by_execute_sync(toolbox, arguments):
    return str(toolbox["M_f"].execute_sync(arguments))


async def by_dispatch(toolbox, arguments, **options):
    return (await answers(toolbox, ("M_f", arguments), **options))[0]


async def by_dispatch_sync(toolbox, arguments):
    return (await answers_sync(toolbox, ("M_f", arguments)))[0]


async def by_concurrent_dispatch(toolbox, arguments):
    return await by_dispatch(toolbox, arguments, concurrent=True)


async def by_turn(toolbox, arguments):
    turn = toolbox.specs("openai").read(chat_response(("M_f", json.dumps(arguments))))
    return (await toolbox.dispatch("openai", turn))[0]["content"]


async def by_mcp(toolbox, arguments):
    async with Client(mcp_server(toolbox)) as client:
        return (await client.call_tool("M_f", arguments)).content[0].text


IN_PROCESS = [
    by_execute,
    by_execute_sync,
    by_dispatch,
    by_dispatch_sync,
    by_concurrent_dispatch,
    by_turn,
]


@pytest.mark.parametrize("run", [*IN_PROCESS, by_mcp])
async def test_the_first_is_outermost_and_each_may_change_the_result(run):
    def appending(digit):
        async def middleware(call, meta, proceed):
            meta["entered"] = meta.get("entered", 0) * 10 + digit
            return await proceed() * 10 + digit

        return middleware

    def entered(meta: ToolMeta) -> int:
        return meta["entered"]

    assert await run(toolbox_of(f=entered, middleware=[appending(1), appending(2)]), {}) == "1221"


async def test_what_a_middleware_is_told():
    def book(day: date, extras: dict[str, int], note: str = ""): ...

    seen = []

    async def record(call, meta, proceed):
        seen.append((call, dict(meta)))
        return await proceed()

    toolbox = toolbox_of(book=book, middleware=[record], meta={"tenant": 1})
    wire = {"day": "2027-03-01", "extras": [{"key": "cot", "value": 1}], "note": None}
    calls = [
        ("M_book", json.dumps(wire)),
        ("M_book", json.dumps(wire | {"day": "soon"})),
        ("M_other", "{}"),
    ]
    await toolbox.dispatch("openai-strict", chat_response(*calls), meta={"user": 2})

    (good, meta), (bad, _), (unknown, _) = seen
    assert meta == {"tenant": 1, "user": 2, "tool_call_id": "call_0"}
    assert (good.tool, good.id, good.name, good.error) == (
        toolbox["M_book"],
        "call_0",
        "M_book",
        None,
    )
    assert (good.arguments["day"], good.data["day"], good.data["extras"]) == (
        date(2027, 3, 1),
        "2027-03-01",
        {"cot": 1},
    )
    assert (bad.arguments, bad.data["day"], bad.error.issues[0].path) == (None, "soon", ("day",))
    assert (unknown.tool, unknown.name, unknown.error.issues[0].code) == (
        None,
        "M_other",
        "unknown_tool",
    )
    assert "name='M_book'" in repr(good)


async def test_proceed_raises_the_error_of_a_bad_call_and_a_middleware_may_answer_it(ask):
    async def forgive(call, meta, proceed):
        try:
            return await proceed()
        except ValidationError as error:
            return error.issues[0].code

    toolbox = toolbox_of(f=add, middleware=[forgive])
    assert await ask(toolbox, ("M_f", {}), ("M_g", {})) == ["missing", "unknown_tool"]
    assert await toolbox["M_f"].execute({}) == "missing"


@pytest.mark.parametrize("run", [*IN_PROCESS, by_mcp])
async def test_proceed_may_be_awaited_again(run):
    attempts, errors = [], []

    def flaky() -> int:
        attempts.append(None)
        if len(attempts) < 3:
            raise ConnectionError
        return len(attempts)

    async def retry(call, meta, proceed):
        while True:
            try:
                return await proceed()
            except ConnectionError:
                continue

    assert (
        await run(
            toolbox_of(f=flaky, middleware=[retry], on_error=lambda _, error: errors.append(error)),
            {},
        )
        == "3"
    )
    assert errors == []


@pytest.mark.parametrize("run", [by_dispatch, by_dispatch_sync, by_concurrent_dispatch, by_mcp])
async def test_a_refusal_goes_to_the_model_and_a_handlers_exception_stays_withheld(run):
    ran, errors = [], []

    def crash(allowed: bool):
        ran.append(allowed)
        raise RuntimeError("password=hunter2")

    async def guard(call, meta, proceed):
        if not call.arguments["allowed"]:
            raise ToolError("Not for you.")
        return await proceed()

    toolbox = toolbox_of(
        f=crash, middleware=[guard], on_error=lambda _, error: errors.append(str(error))
    )
    assert (await run(toolbox, {"allowed": False})).endswith("Not for you.")
    assert (await run(toolbox, {"allowed": True})).endswith("The tool failed.")
    assert (ran, errors) == ([True], ["password=hunter2"])


async def pause(call, meta, proceed):
    raise Paused("password=hunter2")


@pytest.mark.parametrize("formatter", [None, "mcp"])
@pytest.mark.parametrize("run", IN_PROCESS)
async def test_an_exception_of_its_own_reaches_the_caller(run, formatter):
    with pytest.raises(Paused):
        await run(toolbox_of(f=add, middleware=[pause], result_formatter=formatter), {"a": 1})


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_mcp_client_is_not_told_the_text_of_that_exception(mode):
    async with Client(mcp_server(toolbox_of(f=add, middleware=[pause])), mode=mode) as client:
        with pytest.raises(MCPError) as caught:
            await client.call_tool("M_f", {"a": 1})
    assert "hunter2" not in repr(caught.value.error)


async def test_a_pause_among_concurrent_calls_lets_the_others_end():
    ended = []

    async def slow(number: int):
        await asyncio.sleep(0.01)
        ended.append(number)

    async def pause_the_first(call, meta, proceed):
        return await (pause(call, meta, proceed) if call.arguments["number"] == 0 else proceed())

    toolbox = toolbox_of(f=slow, middleware=[pause_the_first])
    with pytest.raises(Paused):
        await answers(
            toolbox, *(("M_f", {"number": number}) for number in range(3)), concurrent=True
        )
    assert sorted(ended) == [1, 2]


async def test_a_result_that_a_middleware_keeps_or_wraps_has_lost_its_secrets(ask):
    @dataclass
    class Row:
        name: str
        password_hash: str

    @dataclass
    class Shown:
        name: str
        token: Annotated[str, Sensitive] = ""

    def me() -> Shown:
        return Row("Ada", "hunter2")

    async def wrap(call, meta, proceed):
        return {"data": await proceed()}

    assert await ask(toolbox_of(f=me, middleware=[wrap]), ("M_f", {})) == [
        '{"data": {"name": "Ada"}}'
    ]


async def test_a_model_that_loses_a_field_keeps_the_serializers_of_the_others():
    class Card(pydantic.BaseModel):
        number: Annotated[str, pydantic.PlainSerializer(lambda number: number[-4:])]
        pin: Annotated[str, Sensitive]

    tool = tool_of(
        lambda: Card(number="4000123412349876", pin="1"),
        middleware=[lambda call, meta, proceed: proceed()],
    )
    assert await tool.execute() == (await tool.reply()).data == {"number": "9876"}


async def test_looking_for_secrets_uses_up_no_iterator():
    tool = tool_of(
        lambda: {"a": [1], "b": iter([2, 3])}, middleware=[lambda call, meta, proceed: proceed()]
    )
    assert (await tool.reply()).text == '{"a": [1], "b": [2, 3]}'


async def test_media_passes_through():
    picture = Media(b"\x89PNG", "image/png")
    tool = tool_of(lambda: ["Look:", picture], middleware=[lambda call, meta, proceed: proceed()])
    assert (await tool.reply()).parts == ["Look:", picture]


async def test_an_http_tool_has_its_hints_and_a_refused_call_sends_nothing(ask, server):
    async def reads_only(call, meta, proceed):
        if not call.tool.annotations["readOnlyHint"]:
            raise ToolError("Read only.")
        return await proceed()

    modules = {
        method: rpc_module(document(method=method), server.url) for method in ("get", "delete")
    }
    toolbox = create_llm_tools(modules, middleware=[reads_only])
    assert await ask(toolbox, ("get_op", {}), ("delete_op", {})) == [
        '{"ok": true}',
        "Error: Read only.",
    ]
    assert [request.method for request in server.requests] == ["GET"]


def test_under_execute_sync_a_handler_keeps_the_thread_and_gets_the_middlewares_context():
    span = contextvars.ContextVar("span")

    async def trace(call, meta, proceed):
        span.set(f"{span.get()} > inner")
        return await proceed()

    span.set("outer")
    tool = tool_of(lambda: [threading.get_ident(), span.get()], middleware=[trace])
    assert tool.execute_sync() == [threading.get_ident(), "outer > inner"]


def test_what_cannot_be_called_is_refused():
    with pytest.raises(TypeError, match="async function of"):
        toolbox_of(f=add, middleware=["log"])


async def test_a_call_without_an_id_gets_one_of_its_own():
    ids = []

    async def record(call, meta, proceed):
        ids.extend([call.id, call.id])
        return await proceed()

    tool = tool_of(lambda: 1, middleware=[record])
    await tool.execute()
    tool.reply_sync(meta={"tool_call_id": ""})
    await tool.reply(meta={"tool_call_id": "given"})
    first, again, second, _, given, _ = ids
    assert (first, given) == (again, "given")
    assert first != second
    assert all(len(each) == 9 and each.isalnum() for each in (first, second))


async def test_a_result_that_a_middleware_changes_in_place_is_written_as_changed(ask):
    @dataclass
    class Person:
        email: str

    async def scrub(call, meta, proceed):
        person = await proceed()
        person.email = "hidden"
        return person

    toolbox = toolbox_of(f=lambda: Person("ada@example.com"), middleware=[scrub])
    assert await ask(toolbox, ("M_f", {})) == ['{"email": "hidden"}']
