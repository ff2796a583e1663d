"""Generated results: no marked secret gets out, and what is unmarked is written as
it always was.
"""

import dataclasses
import datetime
import enum
import json
import os
import random
import struct
from collections import deque
from contextlib import suppress

import attrs
import msgspec
import pydantic
import pytest
from agents import ToolOutputText
from agents.tool_context import ToolContext
from fastapi import FastAPI
from mcp import Client
from mcp_types import TextContent
from pydantic_ai import Agent, ToolReturn

from tests.results import generate
from tests.results.generate import SECRET
from toolwire import app_module, create_llm_tools, operation, tools_for
from toolwire._results import Writer
from toolwire._spec import PROVIDERS
from toolwire.integrations.langchain import langchain_tool
from toolwire.integrations.mcp import mcp_server
from toolwire.integrations.openai_agents import agents_tool
from toolwire.integrations.pydantic_ai import pydantic_ai_tool

SCALE = int(os.environ.get("TOOLWIRE_PROPERTY_SCALE", "1"))
CALLS = {
    "openai": {
        "role": "assistant",
        "tool_calls": [{"id": "1", "function": {"name": "M_f", "arguments": "{}"}}],
    },
    "openai-responses": [
        {"type": "function_call", "call_id": "1", "name": "M_f", "arguments": "{}"}
    ],
    "openai-realtime": [
        {"type": "function_call", "call_id": "1", "name": "M_f", "arguments": "{}"}
    ],
    "anthropic": {"content": [{"type": "tool_use", "id": "1", "name": "M_f", "input": {}}]},
    "gemini": {"parts": [{"functionCall": {"name": "M_f"}}]},
    "gemini-interactions": [{"type": "function_call", "id": "1", "name": "M_f", "arguments": {}}],
    "bedrock": {"content": [{"toolUse": {"toolUseId": "1", "name": "M_f", "input": {}}}]},
}


def returning(annotation, value):
    async def f():
        return value

    f.__annotations__["return"] = annotation
    return f


def is_refusal(error):
    """A serializer cannot always be given a copy without the hidden parts."""
    return "Sensitive" in str(error)


def test_a_marked_secret_is_never_written():
    rng, shown = random.Random(1), 0
    for case in range(600 * SCALE):
        annotation, value = generate.result(rng, plants=True)
        writer = Writer(annotation)
        try:
            text, redacted = writer.write(value).text, writer.redact(value)
        except TypeError as error:
            assert is_refusal(error), case
            continue
        assert SECRET not in text + repr(redacted), case
        shown += 1
    assert shown > 400 * SCALE


async def wrap(call, meta, proceed):
    return {"data": await proceed()}


OPTIONS = [
    {},
    {"result_formatter": "mcp"},
    {"result_formatter": lambda tool, result: [repr(result)]},
    {"middleware": [wrap]},
    {"timeout": 60, "max_result_chars": 2000},
]


async def everything_sent(toolbox, function):
    """What each provider, the MCP client and each framework gets for a call to the toolbox's one
    tool.
    """
    sent = {
        provider: await toolbox.dispatch(provider, CALLS[api], concurrent=provider != api)
        for provider in PROVIDERS
        if (api := provider.removesuffix("-strict").removesuffix("-json-schema")) in CALLS
    }
    async with Client(mcp_server(toolbox)) as client:
        sent["mcp list"], sent["mcp"] = await client.list_tools(), await client.call_tool("M_f", {})
    assert "does not fit its output schema" not in repr(sent["mcp"])
    tools = tools_for({"M_f": function}, "anthropic")
    (call,) = tools.read(CALLS["anthropic"]).calls
    with suppress(TypeError):
        sent["reply"] = tools.reply([(call, await function())])
    (tool,) = toolbox
    call = {"type": "tool_call", "id": "1", "name": "M_f", "args": {}}
    sent["langchain"] = await langchain_tool(tool).ainvoke(call)
    sent["langchain, blocking"] = langchain_tool(tool).invoke(call)
    context = ToolContext(None, tool_name="M_f", tool_call_id="1", tool_arguments="{}")
    sent["agents"] = await agents_tool(tool).on_invoke_tool(context, "{}")
    sent["pydantic-ai"] = (
        await Agent("test", tools=[pydantic_ai_tool(tool)]).run("Go")
    ).all_messages()
    return sent


@pytest.mark.parametrize("options", OPTIONS)
async def test_no_provider_client_or_framework_is_sent_a_marked_secret(options):
    rng, shown = random.Random(OPTIONS.index(options)), 0
    for case in range(24 * SCALE):
        annotation, value = generate.result(rng, plants=True)
        result, failures = (
            [(tuple[str, annotation], ("canary", value)), (annotation, value)][case % 2],
            [],
        )
        function = returning(*result)
        handlers = {"f": operation("Test")(function)}
        toolbox = create_llm_tools(
            {"M": handlers}, on_error=lambda _, error, to=failures: to.append(error), **options
        )
        sent = await everything_sent(toolbox, function)
        assert SECRET not in repr(sent), case
        assert all(map(is_refusal, failures)), case
        if case % 2 == 0 and not failures:
            assert [name for name, each in sent.items() if "canary" not in repr(each)] == [
                "mcp list"
            ], case
            shown += 1
    assert shown > 6 * SCALE


async def test_no_secret_gets_out_inside_a_frameworks_own_result():
    rng, quiet = random.Random(6), {"on_error": lambda *_: None}
    call = {"type": "tool_call", "id": "1", "name": "M_f", "args": {}}
    context = ToolContext(None, tool_name="M_f", tool_call_id="1", tool_arguments="{}")

    def toolbox(annotation, value):
        return create_llm_tools(
            {"M": {"f": operation("Test")(returning(annotation, value))}}, **quiet
        )

    for case in range(30 * SCALE):
        annotation, value = generate.result(rng, plants=True)
        (pair,) = langchain_tool(
            toolbox(tuple[annotation, int], (value, 1)), response_format="content_and_artifact"
        )
        (mixed,) = agents_tool(
            toolbox(list[ToolOutputText | annotation], [ToolOutputText(text="Here:"), value])
        )
        agent = Agent(
            "test", tools=pydantic_ai_tool(toolbox(ToolReturn[annotation], ToolReturn(value)))
        )
        sent = [
            await pair.ainvoke(call),
            await mixed.on_invoke_tool(context, "{}"),
            (await agent.run("")).all_messages(),
        ]
        async with Client(
            mcp_server(toolbox(list[TextContent | annotation], [TextContent(text="Here:"), value]))
        ) as mcp:
            sent.append(await mcp.call_tool("M_f", {}))
        assert SECRET not in repr(sent), case


async def test_a_middleware_that_only_proceeds_changes_no_text():
    rng = random.Random(7)
    for case in range(300 * SCALE):
        modules = {"M": {"f": operation("Test")(returning(*generate.result(rng, plants=True)))}}
        plain, watched = [
            await create_llm_tools(modules, middleware=each, on_error=lambda *_: None).dispatch(
                "openai", CALLS["openai"]
            )
            for each in ([], [lambda call, meta, proceed: proceed()])
        ]
        assert watched == plain, case


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("is_annotated", [True, False])
async def test_no_route_gives_out_a_marked_secret(is_annotated):
    rng, app = random.Random(3), FastAPI()
    kinds = generate.IN_PYDANTIC if is_annotated else [generate.model, generate.dataclass]
    for case in range(120 * SCALE):
        annotation, value = generate.result(rng, plants=True, kinds=kinds, unnamed=is_annotated)
        route = returning(annotation, value)
        options = {} if is_annotated else {"response_model": None}
        app.get(f"/{case}", name=f"route{case}", **options)(route)
    shown = 0
    for tool in create_llm_tools(
        {"A": app_module(app)}, result_formatter="mcp", on_error=lambda *_: None
    ):
        result = await tool.execute({})
        assert SECRET not in repr(result), tool.name
        shown += not result["isError"]
    assert shown > 70 * SCALE


def as_released(value):
    """The data of a result, stated apart from the code that writes it."""
    match value:
        case pydantic.BaseModel():
            return value.model_dump(mode="json", by_alias=True, warnings=False)
        case enum.Enum():
            return value.value
        case None | int() | float() | str():
            return value
        case datetime.date():
            return value.isoformat()
        case datetime.timedelta():
            return f"P{value.days}DT{value.seconds}S"
        case dict():
            return {str(key): as_released(item) for key, item in value.items()}
        case tuple() if hasattr(value, "_fields"):
            return as_released(value._asdict())
        case list() | tuple() | deque():
            return [as_released(item) for item in value]
        case msgspec.Struct():
            return {
                each.encode_name: as_released(getattr(value, each.name))
                for each in msgspec.structs.fields(value)
            }
    if dataclasses.is_dataclass(value) or attrs.has(type(value)):
        fields = (
            dataclasses.fields(value)
            if dataclasses.is_dataclass(value)
            else attrs.fields(type(value))
        )
        return {field.name: as_released(getattr(value, field.name)) for field in fields}
    return str(value)


def test_an_unmarked_result_keeps_its_text_and_fits_its_schema():
    import jsonschema_rs

    rng, with_schema = random.Random(4), 0
    for case in range(600 * SCALE):
        annotation, value = generate.result(rng, plants=False)
        writer, data = Writer(annotation), as_released(value)
        assert writer.write(value).text == (
            data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
        ), case
        assert writer.redact(value) is value, case
        if schema := writer.schema():
            assert jsonschema_rs.is_valid(schema, data), case
            with_schema += 1
    assert with_schema > 300 * SCALE


def test_floats_are_spelled_as_python_spells_them():
    rng = random.Random(5)
    floats = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(20_000)]
    floats += [
        sign * digits * 10.0**power
        for sign in (1, -1)
        for digits in (0, 1, 9.99)
        for power in range(-8, 24)
    ]
    finite = [each for each in floats if abs(each) < float("inf")]
    assert Writer().write(finite).text == json.dumps(finite)
