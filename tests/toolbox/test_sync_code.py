"""Sync handlers: their thread, their transaction, and what they may do to their arguments."""

import asyncio
import copy
import sqlite3
import threading
from contextlib import closing
from dataclasses import dataclass

import pydantic
import pytest

from tests.toolbox.support import answers, chat_response, tool_of, toolbox_of
from toolwire import ToolError, ValidationError
from toolwire.toolbox._workers import MOST_THREADS


async def passing(call, meta, proceed):
    await asyncio.sleep(0)
    return await proceed()


WITHOUT_TIMEOUT = [
    {},
    {"middleware": [passing]},
    {"on_execute": lambda tool, result: None},
    {"result_formatter": lambda tool, result: result},
    {"result_formatter": "mcp"},
    {"max_result_chars": 100},
]


@pytest.mark.parametrize("options", WITHOUT_TIMEOUT)
def test_dispatch_sync_writes_inside_the_callers_transaction(options):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("create table notes (text)")

        def note(text: str):
            database.execute("insert into notes values (?)", [text])
            return database.execute("select text from notes")

        response = chat_response(("M_note", '{"text": "a"}'))
        (message,) = toolbox_of(note=note, **options).dispatch_sync("openai", response)
        assert message["content"] == '[["a"]]'
        database.rollback()
        assert database.execute("select * from notes").fetchall() == []


@pytest.mark.parametrize("options", [*WITHOUT_TIMEOUT, {"timeout": 60}])
@pytest.mark.parametrize("kind", ["property", "computed field"])
async def test_a_result_is_read_on_the_thread_of_its_handler(ask, options, kind):
    threads = set()

    def load():
        threads.add(threading.get_ident())
        return "Oslo"

    class Lazy:
        shop = property(lambda self: load())

    class Stored(pydantic.BaseModel):
        shop: str

    class Computed(pydantic.BaseModel):
        @pydantic.computed_field
        def shop(self) -> str:
            return load()

    def by_property() -> Stored:
        load()
        return Lazy()

    def by_computed_field() -> Computed:
        load()
        return Computed()

    handler = by_property if kind == "property" else by_computed_field
    assert await ask(toolbox_of(f=handler, **options), ("M_f", {})) == ['{"shop": "Oslo"}']
    assert len(threads) == 1


def lazy_toolbox(middleware, **options):
    """Its handler's result can be read only on the thread that made it, as with sqlite3."""

    class Bound(pydantic.BaseModel):
        thread: int = pydantic.Field(default_factory=threading.get_ident)

        @pydantic.computed_field
        def is_at_home(self) -> bool:
            return self.thread == threading.get_ident()

    return toolbox_of(f=lambda: Bound(), middleware=[middleware], **options)


@pytest.mark.parametrize("options", [{}, {"timeout": 60}])
async def test_each_result_waits_for_its_own_thread_and_holds_up_no_other_call(options):
    calls = [("M_f", "{}")] * (MOST_THREADS + 5)
    everyone = asyncio.Barrier(len(calls))

    async def waiting(call, meta, proceed):
        result = await proceed()
        await everyone.wait()
        return result

    toolbox = lazy_toolbox(waiting, **options)
    messages = await toolbox.dispatch("openai", chat_response(*calls), concurrent=True)
    assert all('"is_at_home": true' in message["content"] for message in messages)


@pytest.mark.parametrize("options", [{}, {"timeout": 60}])
async def test_no_thread_is_kept_after_a_retry_or_a_pause(options):
    async def retrying(call, meta, proceed):
        await proceed()
        result = await proceed()
        if meta["pauses"]:
            raise InterruptedError
        return result

    before = set(threading.enumerate())
    toolbox = lazy_toolbox(retrying, **options)
    response = chat_response(("M_f", "{}"))
    for (message,) in (
        await toolbox.dispatch("openai", response, meta={"pauses": False}),
        toolbox.dispatch_sync("openai", response, meta={"pauses": False}),
    ):
        assert '"is_at_home": true' in message["content"]
    with pytest.raises(InterruptedError):
        await toolbox.dispatch("openai", response, meta={"pauses": True})
    for thread in set(threading.enumerate()) - before:
        if thread.name == "toolwire-worker":
            thread.join(30)
            assert not thread.is_alive()


@pytest.mark.parametrize("options", [*WITHOUT_TIMEOUT[:3], {"timeout": 60}])
async def test_the_model_learns_that_a_tool_ran_whose_result_cannot_be_read(ask, options):
    class Broken:
        @property
        def name(self):
            raise OSError("db.internal is gone")

    @dataclass
    class Shown:
        name: str

    def save() -> Shown:
        return Broken()

    errors = []
    toolbox = toolbox_of(f=save, on_error=lambda tool, error: errors.append(error), **options)
    (text,) = await ask(toolbox, ("M_f", {}))
    assert "did run" in text
    assert "db.internal" not in text
    assert len(errors) == 1


@pytest.mark.parametrize("is_async", [False, True])
async def test_hooks_are_told_of_each_call(ask, is_async):
    events = []

    def hook(tool, value):
        events.append((tool.name, repr(value)))
        return f"<{value}>"

    async def async_hook(tool, value):
        await asyncio.sleep(0)
        return hook(tool, value)

    def refuse():
        raise ToolError("No.")

    callback = async_hook if is_async else hook
    handlers = {"ok": lambda: 1, "crash": lambda: {}["key"], "refuse": refuse}
    calls = [(f"M_{name}", {}) for name in (*handlers, "unknown")]
    await ask(toolbox_of(**handlers, on_execute=callback, on_error=callback), *calls)
    assert events == [("M_ok", "1"), ("M_crash", "KeyError('key')")]
    formatted = toolbox_of(**handlers, result_formatter=callback, on_error=callback)
    assert await ask(formatted, *calls[:3]) == ["<1>", "Error: <The tool failed.>", "Error: <No.>"]


async def test_dispatch_sync_answers_as_dispatch_does():
    async def stream():
        yield 1

    toolbox = toolbox_of(f=lambda a: a, g=stream, h=lambda: asyncio.sleep(0, "late"))
    calls = [("M_f", '{"a": 1}'), ("M_f", "{"), ("M_g", ""), ("M_h", ""), ("M_x", "{}")]
    malformed = {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}
    turn = toolbox.specs("openai").read(chat_response(*calls))
    for provider, response in [
        ("openai", chat_response(*calls)),
        ("openai", turn),
        ("openai", chat_response()),
        ("gemini", malformed),
    ]:
        expected = await toolbox.dispatch(provider, response)
        assert toolbox.dispatch_sync(provider, response) == expected


async def test_a_handler_that_edits_its_arguments_changes_no_history():
    def fetch(headers: dict[str, str], body):
        headers["Authorization"] = "secret"
        body["ids"].clear()

    arguments = {"headers": {}, "body": {"ids": [1]}}
    before = copy.deepcopy(arguments)
    toolbox = toolbox_of(f=fetch)
    use = {"type": "tool_use", "id": "t", "name": "M_f", "input": arguments}
    await toolbox.dispatch("anthropic", {"content": [use]})
    await toolbox["M_f"].execute(arguments)
    assert toolbox["M_f"].reply_sync(arguments).error is None
    assert arguments == before


async def test_data_that_holds_itself_is_refused():
    data = {}
    data["a"] = data
    with pytest.raises(ValidationError):
        await tool_of(lambda a: 1).execute(data)


async def test_validate_runs_nothing_and_an_error_forbids_a_valid_call():
    ran = []
    toolbox = toolbox_of(f=lambda a: ran.append(a), middleware=[passing])
    tool = toolbox["M_f"]
    assert tool.validate('{"a": 1}') == {"a": 1}
    with pytest.raises(ValidationError, match="required"):
        tool.validate({})
    assert (await tool.reply({"a": 1}, error=ToolError("Cut."))).text == "Cut."
    assert ran == []
    await answers(toolbox, ("M_f", {"a": 2}))
    assert ran == [2]
