"""An app's lifespan runs before its routes, whoever starts it, and never twice at once."""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager

import anyio
import pytest
from fastapi import BackgroundTasks, Depends, FastAPI, Request
from fastapi.testclient import TestClient

from toolwire import app_module, create_llm_tools


@pytest.fixture
def log():
    return []


@pytest.fixture
def app(log):
    @asynccontextmanager
    async def lifespan(app):
        async with anyio.create_task_group():  # It must be left in the task that entered it.
            await asyncio.sleep(0.01)
            log.append("up")
            yield {"database": "open"}
            log.append("down")

    app = FastAPI(lifespan=lifespan)

    @app.get("/database")
    def database(request: Request):
        return getattr(request.state, "database", None)

    return app


def test_the_first_call_starts_it_and_the_end_of_the_loop_ends_it(app, log):
    async def calls():
        return await asyncio.gather(*(app_module(app).database() for _ in range(5)))

    for _ in range(2):
        assert asyncio.run(calls()) == ["open"] * 5
    assert log == ["up", "down"] * 2


def test_after_blocking_calls_it_ends_with_the_process():
    code = """
import contextlib, fastapi, toolwire

@contextlib.asynccontextmanager
async def lifespan(app):
    print("up")
    yield
    print("down")

app = fastapi.FastAPI(lifespan=lifespan)
app.get("/", name="home")(lambda: "home")
(tool,) = toolwire.create_llm_tools({"App": toolwire.app_module(app)})
print(tool.execute_sync(), tool.execute_sync())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout.split(), done.stderr) == (["up", "home", "home", "down"], "")


async def test_the_last_block_ends_it(app, log):
    async with app_module(app) as outer:
        assert log == ["up"]
        async with app_module(app) as inner:
            assert await inner.database() == "open"
        assert (await outer.database(), log) == ("open", ["up"])
    assert log == ["up", "down"]


def test_a_servers_lifespan_is_shared_and_does_not_run_again(app, log):
    module = app_module(app)

    @app.get("/agent")
    async def agent():
        async with module:
            return await module.database()

    with TestClient(app) as client:
        assert client.get("/agent").json() == "open"
        assert asyncio.run(module.database()) == "open"
        assert log == ["up"]
    assert log == ["up", "down"]


def test_nor_for_a_module_that_is_made_while_the_app_is_served(app, log):
    with TestClient(app):
        asyncio.run(app_module(app).database())
    assert log == ["up", "down"]


async def test_a_lifespan_may_call_its_own_tools():
    @asynccontextmanager
    async def lifespan(app):
        async with module:
            yield {"greeting": await module.greet()}

    app = FastAPI(lifespan=lifespan)

    @app.get("/")
    def greet(request: Request):
        return getattr(request.state, "greeting", "") + "hello "

    module = app_module(app)
    async with module:
        assert await module.greet() == "hello hello "


async def test_no_route_runs_after_a_failed_start_and_the_next_call_tries_again():
    faults = [ConnectionError("no database")] * 2

    @asynccontextmanager
    async def lifespan(app):
        if faults:
            raise faults.pop()
        yield
        raise OSError("cannot flush")

    app = FastAPI(lifespan=lifespan)
    app.get("/", name="home")(lambda: "home")
    module = app_module(app)
    with pytest.raises(ConnectionError):
        await module.home()
    with pytest.raises(ConnectionError):
        await module.__aenter__()
    with pytest.raises(OSError, match="cannot flush"):
        async with module:
            assert await module.home() == "home"


def test_a_closing_loop_lets_a_commit_finish_and_reports_what_it_cuts_short(app, log):
    async def session():
        yield
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        log.append("commit")

    @app.post("/mail")
    def mail(tasks: BackgroundTasks):
        tasks.add_task(asyncio.Event().wait)

    app.post("/save", name="save", dependencies=[Depends(session)])(lambda: None)
    errors = []
    toolbox = create_llm_tools(
        {"App": app_module(app)}, on_error=lambda tool, error: errors.append(str(error))
    )
    asyncio.run(toolbox["App_save"].execute({}))
    assert (log, errors) == (["up", "commit", "down"], [])
    asyncio.run(toolbox["App_mail"].execute({}))
    assert ["background task" in error for error in errors] == [True]


def test_nor_one_that_was_set_after_the_module_was_made(app, log):
    lifespan = app.router.lifespan_context
    module = app_module(app)
    app.router.lifespan_context = lifespan
    with TestClient(app):
        asyncio.run(module.database())
    assert log == ["up", "down"]


async def test_the_last_block_of_one_module_ends_it(app, log):
    async with app_module(app) as module:
        async with module:
            pass
        assert log == ["up"]
    assert log == ["up", "down"]
