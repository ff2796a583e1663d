"""Calls that take too long, exit or are cancelled end alone."""

import asyncio
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest

from tests.toolbox.support import answers, chat_response, tool_of, toolbox_of
from tests.toolbox.ways import answers_sync
from toolwire import ToolError, ToolMeta, create_llm_tools, operation
from toolwire.toolbox import _workers

MODES = [
    {},
    {"timeout": 60},
    {"middleware": [lambda call, meta, proceed: proceed()]},
    {"timeout": 60, "middleware": [lambda call, meta, proceed: proceed()]},
]


@pytest.fixture
def gate():
    """What a stuck sync handler waits for. It opens when the test ends."""
    event = threading.Event()
    yield event
    event.set()


async def forever():
    await asyncio.Event().wait()


async def test_an_async_handler_is_cancelled(ask):
    cleaned = []

    async def stuck():
        try:
            await forever()
        finally:
            cleaned.append(True)

    toolbox = toolbox_of(f=stuck, timeout=0.01)
    assert "timed out after 0.01 seconds" in (await ask(toolbox, ("M_f", {})))[0]
    with pytest.raises(ToolError, match="timed out"):
        await toolbox["M_f"].execute()
    with pytest.raises(ToolError, match="timed out"):
        toolbox["M_f"].execute_sync()
    assert cleaned == [True] * 3


async def test_the_time_out_covers_a_generator(ask):
    async def trickle():
        yield 1
        await forever()

    assert "timed out" in (await ask(toolbox_of(f=trickle, timeout=0.01), ("M_f", {})))[0]


@pytest.mark.parametrize("options", MODES[::2])
async def test_a_sync_handler_is_abandoned(ask, gate, options):
    toolbox = toolbox_of(f=lambda: gate.wait(), timeout=0.01, **options)
    assert "timed out after 0.01 seconds" in (await ask(toolbox, ("M_f", {})))[0]


async def test_stuck_sync_handlers_starve_no_later_call(gate):
    handlers = {
        "stuck": operation("Test", timeout=0.05)(lambda: gate.wait()),
        "quick": operation("Test")(lambda: "done"),
    }
    toolbox = create_llm_tools({"M": handlers}, timeout=60)
    for _ in range(3):
        stuck = await answers(toolbox, *[("M_stuck", {})] * 45, concurrent=True)
        assert all("timed out" in text for text in stuck)
    assert await answers(toolbox, ("M_quick", {})) == ["done"]
    with pytest.raises(ToolError, match="timed out"):
        toolbox["M_stuck"].execute_sync()


async def test_abandoned_threads_have_a_cap_and_the_tool_recovers(ask, gate, monkeypatch):
    monkeypatch.setattr(_workers, "MOST_ABANDONED", 3)
    threads = []

    def stuck():
        threads.append(threading.current_thread())
        return gate.wait()

    handlers = {
        "stuck": operation("Test", timeout=0.05)(stuck),
        "quick": operation("Test", timeout=60)(lambda: "done"),
    }
    toolbox = create_llm_tools({"M": handlers})
    while "was not run" not in (await ask(toolbox, ("M_stuck", {})))[0]:
        assert len(threads) <= 3
    assert await ask(toolbox, ("M_quick", {})) == ["done"]
    gate.set()
    for thread in threads:
        thread.join(60)
    assert "was not run" not in (await ask(toolbox, ("M_stuck", {})))[0]


async def test_the_cap_also_holds_for_a_toolbox_that_is_made_for_each_request(gate, monkeypatch):
    monkeypatch.setattr(_workers, "MOST_ABANDONED_IN_PROCESS", _workers._process.abandoned + 2)
    started = []

    def stuck():
        started.append(None)
        gate.wait()

    while "was not run" not in (await answers(toolbox_of(f=stuck, timeout=0.05), ("M_f", {})))[0]:
        assert len(started) < 200


async def test_the_busy_threads_of_one_toolbox_do_not_hold_up_another(gate):
    busy = toolbox_of(f=lambda: gate.wait())
    calls = [("M_f", {})] * (_workers.MOST_THREADS + 5)
    waiting = asyncio.create_task(answers(busy, *calls, concurrent=True))
    await asyncio.sleep(0.01)
    assert await answers(toolbox_of(f=lambda: "done", timeout=30), ("M_f", {})) == ["done"]
    gate.set()
    assert await waiting == ["true"] * len(calls)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_starts_its_own_threads():
    code = """
import os, signal, toolwire
toolbox = toolwire.create_llm_tools({"": {"f": toolwire.operation("One")(lambda: 1)}}, timeout=20)
toolbox["f"].execute_sync()
if not os.fork():
    signal.alarm(30)
    os._exit(toolbox["f"].execute_sync() + 6)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60) == "7\n"


def test_a_stuck_handler_does_not_keep_the_process_alive():
    code = """
import threading, toolwire
stuck = toolwire.operation("Wait", timeout=0.01)(lambda: threading.Event().wait())
print(toolwire.create_llm_tools({"M": {"f": stuck}})["M_f"].reply_sync().text)
"""
    assert "timed out" in subprocess.check_output(
        [sys.executable, "-c", code], text=True, timeout=60
    )


async def test_each_attempt_has_its_own_time_and_waiting_in_a_middleware_does_not_count(ask):
    attempts = []

    async def second_time_lucky():
        attempts.append(None)
        return "done" if len(attempts) == 2 else await forever()

    async def patient(call, meta, proceed):
        with suppress(ToolError):
            return await proceed()
        await asyncio.sleep(0.03)
        return await proceed()

    toolbox = toolbox_of(f=second_time_lucky, timeout=0.01, middleware=[patient])
    assert await ask(toolbox, ("M_f", {})) == ["done"]


async def test_a_handlers_own_timeout_error_is_withheld(ask):
    async def upstream():
        raise TimeoutError("db.internal:5432")

    assert await ask(toolbox_of(f=upstream, timeout=60), ("M_f", {})) == ["Error: The tool failed."]


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "5"])
def test_a_time_out_is_a_positive_number(timeout):
    with pytest.raises(ValueError, match="positive number of seconds"):
        create_llm_tools({}, timeout=timeout)
    with pytest.raises(ValueError, match="positive number of seconds"):
        operation(timeout=timeout)


def exits():
    sys.exit(2)


async def exits_async():
    await asyncio.sleep(0)
    sys.exit(2)


async def awaits_a_cancelled_task():
    task = asyncio.create_task(forever())
    task.cancel()
    await task


def raises_cancelled():
    raise asyncio.CancelledError


async def cancels_itself():
    asyncio.current_task().cancel()
    await forever()


@pytest.mark.parametrize("options", MODES)
@pytest.mark.parametrize("handler", [exits, exits_async, awaits_a_cancelled_task, raises_cancelled])
async def test_an_exit_or_a_cancelled_task_fails_that_call_alone(handler, options):
    errors = []
    toolbox = toolbox_of(
        f=handler, g=lambda: "done", on_error=lambda _, error: errors.append(error), **options
    )
    for concurrent in (False, True):
        texts = await answers(toolbox, ("M_f", {}), ("M_g", {}), concurrent=concurrent)
        assert texts == ["Error: The tool failed.", "done"]
    assert await answers_sync(toolbox, ("M_f", {}), ("M_g", {})) == texts
    assert len(errors) == 3


@pytest.mark.parametrize("options", MODES)
async def test_a_handler_that_cancels_the_task_it_was_given_fails_alone(options):
    toolbox = toolbox_of(f=cancels_itself, g=lambda: "done", **options)
    assert await answers(toolbox, ("M_f", {}), ("M_g", {}), concurrent=True) == [
        "Error: The tool failed.",
        "done",
    ]
    assert toolbox["M_f"].reply_sync().text == "The tool failed."


@pytest.mark.parametrize("options", MODES)
@pytest.mark.parametrize("concurrent", [False, True])
async def test_the_callers_cancellation_is_no_failure_of_the_tool(concurrent, options):
    started, errors = asyncio.Event(), []

    async def stuck():
        started.set()
        await forever()

    toolbox = toolbox_of(f=stuck, on_error=lambda _, error: errors.append(error), **options)
    task = asyncio.create_task(answers(toolbox, ("M_f", {}), ("M_f", {}), concurrent=concurrent))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (errors, asyncio.all_tasks()) == ([], {asyncio.current_task()})


async def test_a_thousand_concurrent_calls_keep_their_meta_and_leave_nothing_behind():
    released = threading.Event()

    async def tag(call, meta, proceed):
        meta["tag"] = f"tag {meta['user']}"
        await asyncio.sleep(0)
        try:
            return [meta["user"], await proceed()]
        except ToolError:
            return [meta["user"], meta["tag"]]

    async def quick(meta: ToolMeta):
        await asyncio.sleep(0)
        return meta["tag"]

    def quick_sync(meta: ToolMeta):
        return meta["tag"]

    handlers = {
        "quick": operation("Test")(quick),
        "quick_sync": operation("Test")(quick_sync),
        "stuck": operation("Test", timeout=0.05)(partial(forever)),
        "stuck_sync": operation("Test", timeout=0.05)(lambda: released.wait()),
    }
    toolbox, threads = (
        create_llm_tools({"M": handlers}, middleware=[tag], timeout=60),
        set(threading.enumerate()),
    )
    calls = [
        answers(toolbox, (toolbox.tools[user % 4].name, {}), meta={"user": user})
        for user in range(1000)
    ]
    try:
        assert await asyncio.gather(*calls) == [[f'[{user}, "tag {user}"]'] for user in range(1000)]
    finally:
        released.set()
    assert asyncio.all_tasks() == {asyncio.current_task()}
    for thread in set(threading.enumerate()) - threads:
        thread.join(60)
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize("options", MODES)
def test_a_thousand_blocking_calls_from_many_threads_leave_nothing_behind(options):
    def user_of(meta: ToolMeta):
        return meta["user"]

    async def other_tasks():
        return len(asyncio.all_tasks()) - 1

    toolbox = toolbox_of(f=user_of, **options)
    count_tasks = tool_of(other_tasks).execute_sync
    tasks = count_tasks()
    threads = set(threading.enumerate())
    response = chat_response(("M_f", "{}"))

    def request(user):
        return toolbox.dispatch_sync("openai", response, meta={"user": user})[0]["content"]

    with ThreadPoolExecutor(50) as server:
        assert list(server.map(request, range(1000))) == [str(user) for user in range(1000)]
    assert count_tasks() <= tasks
    for thread in set(threading.enumerate()) - threads:
        thread.join(60)
    assert set(threading.enumerate()) <= threads
