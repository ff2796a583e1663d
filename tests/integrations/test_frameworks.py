import asyncio
import json
import subprocess
import sys
from base64 import b64encode
from dataclasses import dataclass
from datetime import date
from typing import Annotated, NotRequired, TypedDict

import pytest
from annotated_types import Ge

from tests.corpus import real_tools
from tests.examples.scripted_model import Call, Turn
from tests.integrations.support import PNG, model_saying
from tests.toolbox.support import toolbox_of
from toolwire import (
    Media,
    SchemaError,
    Sensitive,
    ToolError,
    ToolMeta,
    create_llm_tools,
    operation,
    tool_for,
)
from toolwire.integrations.langchain import langchain_tool
from toolwire.integrations.openai_agents import agents_tool


@dataclass
class Booking:
    """Book a room."""

    day: date
    guests: Annotated[int, Ge(1)]


@dataclass
class Account:
    name: str
    token: Annotated[str, Sensitive]


GOOD = {"day": "2027-03-01", "guests": 2}


async def test_a_bad_call_never_reaches_the_handler_and_the_retry_does(framework):
    received = []

    def book(booking):
        received.append(booking)
        return {"room": 12, "day": booking.day}

    tool = framework.adapt(Booking, name="book", description="Reserve a room", execute=book)
    prompt = await framework.run(tool, Call("book", {**GOOD, "guests": 0}), Call("book", GOOD))

    error, result = prompt.results
    assert received == [Booking(date(2027, 3, 1), 2)]
    assert "guests" in error
    assert json.loads(result) == {"room": 12, "day": "2027-03-01"}


async def test_a_json_schema_is_enforced(framework):
    received = []
    schema = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
    tool = framework.adapt(schema, name="count", description="Count", execute=received.append)
    prompt = await framework.run(
        tool, Call("count", {"count": "many"}), Call("count", {"count": 3})
    )
    assert received == [{"count": 3}]
    assert "integer" in prompt.results[0]


async def test_a_toolbox_tool_keeps_its_meta_hooks_and_secrets(framework):
    metas, results = [], []

    @operation(summary="Find an account")
    async def find(name: str, meta: ToolMeta) -> Account:
        metas.append(dict(meta))
        return Account(name, "s3cret")

    toolbox = create_llm_tools(
        {"Accounts": {"find": find}},
        meta={"tenant": 7},
        on_execute=lambda tool, result: results.append(result),
    )
    good = Call("Accounts_find", {"name": "Ada"})
    prompt = await framework.run(
        framework.adapt(toolbox["Accounts_find"]), Call("Accounts_find", {"nmae": "A"}), good
    )

    assert list(prompt.tools["Accounts_find"]["properties"]) == ["name"]
    assert metas == [{"tenant": 7, "tool_call_id": good.id}]
    assert len(results) == 1
    assert json.loads(prompt.results[1]) == {"name": "Ada"}


async def test_the_model_reads_a_tool_error_but_no_other_exception(framework):
    errors = []

    @operation(summary="Fail")
    def fail(politely: bool) -> None:
        raise ToolError("No rooms are left.") if politely else RuntimeError("password=hunter2")

    (tool,) = create_llm_tools(
        {"A": {"fail": fail}}, on_error=lambda tool, error: errors.append(error)
    ).tools
    calls = [Call("A_fail", {"politely": politely}) for politely in (True, False, True)]
    prompt = await framework.run(framework.adapt(tool), *calls)

    assert "No rooms are left." in prompt.results[0]
    assert "failed" in prompt.results[1]
    assert "hunter2" not in prompt.results[1]
    assert [str(error) for error in errors] == ["password=hunter2"]


async def test_a_response_that_is_not_to_be_included_stays_out(framework):
    @operation(summary="Reset", success_message="Reset.", include_response=False)
    def reset() -> str:
        return "a long private report"

    (tool,) = create_llm_tools({"A": {"reset": reset}}, result_formatter="mcp").tools
    assert (await framework.run(framework.adapt(tool), Call("A_reset", {}))).results == ["Reset."]


async def test_arguments_may_have_the_names_of_a_frameworks_own(framework):
    names = [
        "self",
        "config",
        "callbacks",
        "run_manager",
        "context",
        "ctx",
        "arguments",
        "runtime",
        "state",
    ]
    schema = {
        "type": "object",
        "properties": {name: {"type": "string"} for name in names},
        "required": names,
    }
    arguments = {name: name.upper() for name in names}
    tool = framework.adapt(schema, name="echo", description="Echo", execute=lambda dto: dto)
    (result,) = (await framework.run(tool, Call("echo", arguments))).results
    assert json.loads(result) == arguments


# LangChain's own parser turns these away before any tool sees them.
@pytest.mark.parametrize("framework", ["pydantic-ai", "openai-agents"], indirect=True)
@pytest.mark.parametrize("text", ['{"day": "2027-03-01", "guests": 2', "[1]"])
async def test_text_that_is_no_object_is_not_run(framework, text):
    received = []
    tool = framework.adapt(Booking, execute=received.append)
    await framework.run(tool, Call("Booking", text), Call("Booking", GOOD))
    assert len(received) == 1


async def test_a_root_that_is_no_object_is_wrapped(framework):
    tool = framework.adapt(list[int], name="total", description="Add up", execute=sum)
    arguments = tool_for(list[int], "openai", "total").encode([1, 2, 3])
    prompt = await framework.run(tool, Call("total", arguments))
    assert prompt.tools["total"]["type"] == "object"
    assert prompt.results == ["6"]


async def test_optional_fields_and_maps_survive(framework):
    class Labels(TypedDict):
        labels: dict[str, int]
        note: NotRequired[str]

    received = []
    neutral = {"labels": {"a": 1}}
    strict = {"labels": [{"key": "a", "value": 1}], "note": None}
    tool = framework.adapt(Labels, description="Label", execute=received.append)
    await framework.run(tool, Call("Labels", strict if framework.strict else neutral))
    assert received == [neutral]


def test_a_function_brings_its_own_name_description_and_handler(framework):
    def double(number: int) -> int:
        """Double a number.

        Args:
            number: Any integer.
        """
        return 2 * number

    tool = framework.adapt(double)
    assert (tool.name, tool.description) == ("double", "Double a number.")


def test_misuse_is_refused_when_the_tool_is_built(framework):
    (tool,) = create_llm_tools({"A": {"ping": operation(summary="Ping")(lambda: "pong")}}).tools
    with pytest.raises(TypeError, match="needs execute="):
        framework.adapt(Booking)
    with pytest.raises(TypeError, match="its own name"):
        framework.adapt(tool, execute=print)
    with pytest.raises(SchemaError):
        framework.adapt({"type": "nonsense"}, name="bad", execute=print)


def test_langchain_marks_errors_and_keeps_lists_as_json():
    tool = langchain_tool(Booking, execute=lambda booking: ["a", "b"])
    call = {"type": "tool_call", "name": "Booking", "id": "1"}
    assert tool.invoke({**call, "args": {}}).status == "error"
    assert tool.invoke({**call, "args": GOOD}).content == '["a", "b"]'
    assert tool.invoke(GOOD) == ["a", "b"]


def test_the_agents_converter_changes_no_real_tool():
    compared, cases = 0, real_tools()
    for case in cases:
        try:
            spec = tool_for(
                case["schema"], "openai-responses-strict", "tool", fallback="json-string"
            )
        except SchemaError:
            continue
        tool = agents_tool(case["schema"], name="tool", execute=print)
        assert tool.strict_json_schema
        assert tool.params_json_schema == spec.parameters, case["id"]
        compared += 1
    assert compared > 0.99 * len(cases)


@pytest.mark.parametrize(
    ("module", "package", "extra"),
    [
        ("langchain", "langchain_core", "langchain"),
        ("pydantic_ai", "pydantic_ai", "pydantic-ai"),
        ("openai_agents", "agents", "openai-agents"),
    ],
)
def test_a_missing_framework_gives_the_install_command(module, package, extra):
    code = f"import sys; sys.modules[{package!r}] = None; import toolwire.integrations.{module}"
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=120
    )
    assert f'pip install ".[{extra}]"' in result.stderr


async def test_execute_can_take_meta_and_be_a_generator(framework):
    async def book(booking, meta: ToolMeta):
        yield meta["tool_call_id"]

    call = Call("book", GOOD)
    prompt = await framework.run(framework.adapt(Booking, name="book", execute=book), call)
    assert json.loads(prompt.results[0]) == [call.id]


def test_langchain_can_list_the_arguments_of_an_open_object():
    assert (
        langchain_tool({"type": "object"}, name="echo", description="Echo", execute=repr).args == {}
    )


@pytest.mark.parametrize("media_type", ["image/png", "application/pdf"])
async def test_media_reaches_the_model_in_the_frameworks_own_form(framework, media_type):
    (tool,) = framework.adapt(
        toolbox_of(f=lambda: ["Look:", Media(PNG, media_type), Media(b"PK", "application/zip")])
    )
    with model_saying(Turn(Call("M_f", {})), Turn("Done.")) as model:
        await framework.loop(tool)
    sent = model.requests[-1].body.decode()
    assert f"data:{media_type};base64,{b64encode(PNG).decode()}" in sent
    assert ("Look:" in sent, "application/zip" in sent, "data:application/zip" in sent) == (
        True,
        True,
        False,
    )


async def test_a_toolboxs_limits_and_middleware_hold(framework):
    names = []

    async def record(call, meta, proceed):
        names.append((call.id, call.error is None))
        return await proceed()

    async def rows(count: int):
        return list(range(count)) or await asyncio.Event().wait()

    (tool,) = framework.adapt(
        toolbox_of(f=rows, middleware=[record], timeout=0.05, max_result_chars=80)
    )
    calls = [Call("M_f", {"count": count}) for count in (100, "many", 0)]
    long, _, stuck = (await framework.run(tool, *calls)).results
    assert long == json.dumps([*range(100)])[:80] + "\n[310 more characters were left out.]"
    assert "timed out" in stuck
    assert names == [
        (call.id, is_valid) for call, is_valid in zip(calls, (True, False, True), strict=True)
    ]
