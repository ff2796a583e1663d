"""`app_module` as a server: when a call ends, what goes on after it, and which route it reaches."""

import asyncio
import threading
from contextlib import asynccontextmanager

import pytest
from fastapi import APIRouter, BackgroundTasks, Depends, FastAPI, Request
from fastapi.responses import JSONResponse, RedirectResponse, StreamingResponse
from fastapi.sse import EventSourceResponse
from starlette.background import BackgroundTask
from starlette.middleware.cors import CORSMiddleware

from tests.toolbox.support import chat_response
from toolwire import ToolError, app_module, create_llm_tools

pytestmark = pytest.mark.filterwarnings("ignore:The `root_path` parameter is deprecated")


@pytest.fixture(params=[0, 2], ids=["bare", "behind middleware"])
def app(request):
    app = FastAPI(debug=True)
    for _ in range(request.param):
        app.middleware("http")(lambda request, call_next: call_next(request))
    return app


async def answer_and_errors(app, name):
    """What the model reads, and what has reached `on_error` once the app is idle."""
    errors = []
    async with app_module(app) as module:
        toolbox = create_llm_tools(
            {"App": module}, on_error=lambda tool, error: errors.append(str(error))
        )
        (message,) = await toolbox.dispatch("openai", chat_response((f"App_{name}", "")))
    return message["content"], errors


@pytest.mark.parametrize(
    "respond",
    [
        lambda: "ok",
        lambda: StreamingResponse(iter(["o", "k"]), media_type="text/plain"),
        lambda: RedirectResponse("/done", 303),
    ],
    ids=["whole", "streamed", "redirected"],
)
async def test_a_call_ends_with_its_response_and_the_lifespan_after_the_background_tasks(
    app, respond
):
    log, release = [], asyncio.Event()

    @asynccontextmanager
    async def lifespan(app):
        yield
        log.append("shut down")

    async def mail():
        await release.wait()
        log.append("mailed")

    @app.post("/orders")
    async def order(tasks: BackgroundTasks):
        tasks.add_task(mail)
        return respond()

    app.get("/done")(lambda: "ok")
    app.router.lifespan_context = lifespan
    async with app_module(app) as module:
        assert (await module.order(), log) == ("ok", [])
        asyncio.get_running_loop().call_later(0.01, release.set)
    assert log == ["mailed", "shut down"]


def test_a_background_task_outlives_a_blocking_call(app):
    release, done = threading.Event(), threading.Event()

    @app.post("/orders")
    def order(tasks: BackgroundTasks):
        tasks.add_task(lambda: release.wait(30) and done.set())
        return "ok"

    assert create_llm_tools({"App": app_module(app)})["App_order"].execute_sync() == "ok"
    release.set()
    assert done.wait(30)


async def fail_at_once():
    raise RuntimeError("smtp down")


def fail_on_a_thread():
    raise RuntimeError("smtp down")


@pytest.mark.parametrize("task", [fail_at_once, fail_on_a_thread])
@pytest.mark.parametrize(
    ("respond", "answer"),
    [
        (lambda: "ok", "ok"),
        (lambda: StreamingResponse(iter(["ok"]), media_type="text/plain"), "ok"),
        (lambda: JSONResponse("Sold out", 409), 'Error: HTTP 409 Conflict: "Sold out"'),
    ],
    ids=["whole", "streamed", "refused"],
)
async def test_a_background_failure_goes_to_on_error_and_does_not_decide_the_call(
    app, task, respond, answer
):
    @app.post("/orders")
    async def order(tasks: BackgroundTasks):
        tasks.add_task(task)
        return respond()

    assert await answer_and_errors(app, "order") == (answer, ["smtp down"])


async def test_a_late_failure_of_a_direct_call_is_logged(app, caplog):
    async def session():
        yield
        raise RuntimeError("cannot close")

    app.get("/orders", name="orders", dependencies=[Depends(session)])(lambda: "ok")
    async with app_module(app) as module:
        assert await module.orders() == "ok"
    assert "GET /orders failed after its response" in caplog.text
    assert "cannot close" in caplog.text


async def test_a_stream_that_breaks_off_is_no_result(app):
    @app.get("/export")
    async def export():
        async def rows():
            yield "row 1\n"
            await asyncio.sleep(0.01)
            raise RuntimeError("database gone")

        return StreamingResponse(rows(), media_type="text/csv")

    assert await answer_and_errors(app, "export") == ("Error: The tool failed.", ["database gone"])


@pytest.mark.parametrize("status", [None, 503])
async def test_the_error_page_of_a_mounted_app_is_withheld(app, status):
    inner = FastAPI(debug=status is None)
    inner.exception_handler(Exception)(lambda request, error: JSONResponse(str(error), status))
    inner.get("/crash", name="crash")(fail_on_a_thread)
    app.mount("/inner", inner)
    assert await answer_and_errors(app, "crash") == ("Error: The tool failed.", ["smtp down"])


async def test_system_exit_fails_its_call_alone():
    app = FastAPI()

    @app.get("/quit")
    async def leave():
        raise SystemExit(1)

    assert await answer_and_errors(app, "leave") == (
        "Error: The tool failed.",
        ["the app raised SystemExit"],
    )


@pytest.mark.parametrize(
    ("chunk", "options", "message"),
    [
        (b"x" * 600, {"max_response_bytes": 1000}, "limit of 1000 bytes"),
        (b"", {"timeout": 0.05}, "timed out"),
    ],
    ids=["size", "time"],
)
async def test_a_limit_stops_an_endless_response(app, chunk, options, message):
    produced = 0

    @app.get("/export")
    async def export():
        async def chunks():
            nonlocal produced
            while True:
                produced += len(chunk)
                yield chunk
                if not chunk:
                    await asyncio.sleep(0.001)

        return StreamingResponse(chunks())

    # Leaving the block waits for the app, so it proves that the app was stopped.
    async with app_module(app, **options) as module:
        with pytest.raises(ToolError, match=message):
            await module.export()
    assert produced < 10_000


async def test_a_time_out_does_not_wait_for_a_blocked_route(app):
    release = threading.Event()
    app.get("/slow", name="slow")(lambda: release.wait(30))
    with pytest.raises(ToolError, match="timed out"):
        await app_module(app, timeout=0.05).slow()
    release.set()


def where(request: Request):
    return [request.scope["route"].name, str(request.url), request.path_params]


@pytest.mark.parametrize(
    ("root_path", "base_url", "start"),
    [
        ("", "http://localhost", "http://localhost"),
        ("/api", "http://localhost", "http://localhost/api"),
        ("/api", "https://shop.test/api/", "https://shop.test/api"),
        ("", "https://shop.test/api", "https://shop.test/api"),
    ],
)
async def test_mounted_apps_and_root_paths(root_path, base_url, start):
    app, v2, shop, router = (
        FastAPI(root_path=root_path),
        FastAPI(),
        FastAPI(),
        APIRouter(prefix="/files"),
    )
    app.get("/items", name="items")(where)
    app.get("/api/items", name="nested")(where)
    v2.get("/items", name="items")(where)
    router.get("/{path:path}", name="file")(where)
    shop.include_router(router)
    v2.mount("/{tenant}/shop", CORSMiddleware(shop))
    app.mount("/v2", v2)

    module = app_module(app, base_url=base_url)
    assert list(module) == ["items", "nested", "v2_items", "file"]
    assert await module.items() == ["items", f"{start}/items", {}]
    assert await module.nested() == ["nested", f"{start}/api/items", {}]
    assert await module.v2_items() == ["items", f"{start}/v2/items", {}]
    params = {"tenant": "acme", "path": "a/b"}
    assert await module.file(params=params) == ["file", f"{start}/v2/acme/shop/files/a/b", params]
    with pytest.raises(ToolError, match='cannot hold "/"'):
        await module.file(params={"tenant": "a/b", "path": "c"})


@pytest.mark.parametrize("root_path", ["", "/api"])
async def test_a_path_value_cannot_reach_another_route_around_a_mount(root_path):
    app, inner = FastAPI(root_path=root_path), FastAPI()
    app.get("/v2/users/outer", include_in_schema=False)(where)
    inner.get("/users/inner", include_in_schema=False)(where)
    inner.get("/users/{name}", name="user")(where)
    app.mount("/v2", inner)

    module = app_module(app)
    assert (await module.user(params={"name": "ada"}))[2] == {"name": "ada"}
    for name in ("outer", "inner"):
        with pytest.raises(ToolError, match="another operation"):
            await module.user(params={"name": name})


def test_a_route_without_a_summary_can_be_included():
    app = FastAPI()
    app.get("/items", name="items", operation_id="items", openapi_extra={"summary": ""})(where)
    assert len(create_llm_tools({"App": app_module(app)})) == 0
    (tool,) = create_llm_tools({"App": app_module(app, include_undescribed=True)})
    assert tool.description == "items: GET /items"


async def failing_session():
    yield
    raise RuntimeError("cannot close")


@pytest.mark.parametrize(
    ("respond", "answer"),
    [
        (lambda: StreamingResponse(iter(["ok"]), media_type="text/plain"), "ok"),
        (lambda: JSONResponse("Sold out", 409), 'Error: HTTP 409 Conflict: "Sold out"'),
        (lambda: JSONResponse("Down", 500), 'Error: HTTP 500 Internal Server Error: "Down"'),
    ],
    ids=["streamed", "refused", "failed"],
)
async def test_a_failed_clean_up_does_not_decide_the_call(app, respond, answer):
    app.post("/orders", name="order", dependencies=[Depends(failing_session)])(respond)
    assert await answer_and_errors(app, "order") == (answer, ["cannot close"])


async def test_a_clean_up_that_fails_before_the_response_fails_the_call(app):
    app.post("/orders", name="order", dependencies=[Depends(failing_session, scope="function")])(
        lambda: "ok"
    )
    assert await answer_and_errors(app, "order") == ("Error: The tool failed.", ["cannot close"])


@pytest.mark.parametrize("response_class", [StreamingResponse, EventSourceResponse])
async def test_a_stream_that_breaks_off_inside_a_dependency_is_no_result(app, response_class):
    async def session():
        try:
            yield
        finally:
            raise RuntimeError("cannot close")

    @app.get("/export", response_class=response_class, dependencies=[Depends(session)])
    async def export():
        yield "row 1"
        await asyncio.sleep(0.01)
        raise RuntimeError("database gone")

    assert (await answer_and_errors(app, "export"))[0] == "Error: The tool failed."


@pytest.mark.parametrize("slow", ["task", "clean-up"])
async def test_a_500_does_not_wait_for_what_follows_it(app, slow):
    release = asyncio.Event()

    async def session():
        yield
        await release.wait()

    @app.post("/orders", dependencies=[Depends(session)])
    async def order(tasks: BackgroundTasks):
        if slow == "task":
            tasks.add_task(release.wait)
        return JSONResponse("Do not retry", 500)

    async with app_module(app, timeout=5) as module:
        try:
            with pytest.raises(ToolError, match="Do not retry"):
                await module.order()
        finally:
            release.set()


async def test_an_error_page_is_withheld_although_middleware_gives_it_a_background_task(app):
    @app.middleware("http")
    async def log(request, call_next):
        response = await call_next(request)
        response.background = BackgroundTask(asyncio.sleep, 0.1)
        return response

    inner = FastAPI(debug=True)
    inner.get("/crash", name="crash")(fail_on_a_thread)
    app.mount("/inner", inner)
    assert await answer_and_errors(app, "crash") == ("Error: The tool failed.", ["smtp down"])
