"""Which routes of an app are tools, and under which names."""

import pytest
from fastapi import APIRouter, FastAPI, Request

from toolwire import app_module, create_llm_tools

pytestmark = pytest.mark.filterwarnings("ignore:Duplicate Operation ID")


def item(request: Request):
    return request.method


def toolbox_of(app):
    return create_llm_tools({"App": app_module(app)})


@pytest.mark.parametrize(
    ("operation_id", "names"),
    [
        (None, ["item_item_get", "item_item_put", "item_item_delete"]),
        ("thing", ["thing", "thing_put", "thing_delete"]),
    ],
)
async def test_each_method_of_a_route_has_its_own_name(operation_id, names):
    app, router = FastAPI(), APIRouter()
    router.api_route("/item", methods=["DELETE", "GET", "PUT"], operation_id=operation_id)(item)
    app.include_router(router)
    sent = [(tool.name.removeprefix("App_"), await tool.execute({})) for tool in toolbox_of(app)]
    assert sent == [*zip(names, ["GET", "PUT", "DELETE"], strict=True)]


@pytest.mark.parametrize("included", [False, True])
@pytest.mark.parametrize(
    ("first", "second"), [("/d", "/d"), ("/{a}", "/d"), ("/{a:int}", "/{b:int}")]
)
def test_a_route_that_an_earlier_one_hides_is_skipped(first, second, included):
    app = FastAPI()
    router = APIRouter() if included else app
    router.get(first, name="first")(item)
    router.get(second, name="second")(item)
    router.post(second, name="third")(item)
    if included:
        app.include_router(router, prefix="/v1")
    toolbox = toolbox_of(app)
    assert list(toolbox.skipped) == ["App_second"]
    assert "an earlier route, first," in toolbox.skipped["App_second"]


def test_a_narrower_route_hides_nothing():
    app = FastAPI()
    for name, path in [
        ("me", "/me"),
        ("number", "/{id:int}"),
        ("all", "/all"),
        ("text", "/{name}"),
    ]:
        app.get(path, name=name)(item)
    assert len(toolbox_of(app)) == 4


def test_the_routes_that_no_document_lists_are_skipped():
    app, router, hosted = FastAPI(), APIRouter(), FastAPI()
    router.get("/a", name="own")(item)
    router.get("/b", name="private", include_in_schema=False)(item)
    router.get("/c", name="disabled", openapi_extra={"x-tool-disable": True})(item)
    hosted.get("/a", name="hosted")(item)
    app.mount("/r", router)
    app.host("sub.localhost", hosted)
    app.get("/a", name="own")(item)
    toolbox = toolbox_of(app)
    assert [tool.name for tool in toolbox] == ["App_own"]
    assert list(toolbox.skipped) == ["App_own_2", "App_hosted"]
    assert "include_router" in toolbox.skipped["App_own_2"]
    assert "app.host" in toolbox.skipped["App_hosted"]
