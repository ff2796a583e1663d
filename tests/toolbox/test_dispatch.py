"""`specs` and `dispatch`, on plain dicts."""

import asyncio
import json
from typing import Any

import pytest

from tests.toolbox.support import chat_response
from toolwire import ToolError, ToolMeta, ToolSpecRefusalError, create_llm_tools, operation


class Shop:
    @operation("Stock", success_message="Stocked.")
    def stock(self, counts: dict[str, int], note: str = "none", extra: Any = 0):
        return {"counts": counts, "note": note, "extra": extra}

    @operation("Context")
    def context(self, meta: ToolMeta):
        return meta

    @operation("Refuse")
    def refuse(self):
        raise ToolError("Out of stock.")

    @operation("Crash")
    def crash(self):
        raise RuntimeError("password=hunter2")

    @operation("Schema")
    def schema(self):
        return {"$ref": "#/a"}


@pytest.fixture
def toolbox():
    return create_llm_tools({"S": Shop()})


def many(count):
    return create_llm_tools(
        {"M": {f"f{number}": operation("Test")(lambda: None) for number in range(count)}}
    )


def test_specs_are_what_the_tools_parameter_takes(toolbox):
    assert toolbox.specs("openai")[0]["function"]["name"] == "S_stock"
    assert toolbox.specs("bedrock")[0]["toolSpec"]["description"] == "Stock"
    for provider in ("gemini", "gemini-json-schema"):
        (declarations,) = toolbox.specs(provider)
        assert [each["name"] for each in declarations["functionDeclarations"]] == [
            tool.name for tool in toolbox
        ]
    assert many(0).specs("gemini") == []


def test_per_request_limits_are_refused_before_the_request():
    assert len(many(20).specs("anthropic-strict")) == 20
    assert len(many(21).specs("anthropic")) == 21
    with pytest.raises(ToolSpecRefusalError, match="20"):
        many(21).specs("anthropic-strict")

    def optional(a: int = 0, b: int = 0, c: int = 0, d: int = 0, e: int = 0): ...

    toolbox = create_llm_tools(
        {"M": {f"f{number}": operation("Test")(optional) for number in range(5)}}
    )
    with pytest.raises(ToolSpecRefusalError, match="24"):
        toolbox.specs("anthropic-strict")


async def test_calls_are_decoded_from_the_providers_wire_form(toolbox):
    wire = {"counts": [{"key": "tea", "value": 2}], "note": None, "extra": "[1]"}
    (message,) = await toolbox.dispatch(
        "openai-strict", chat_response(("S_stock", json.dumps(wire)))
    )
    assert json.loads(message["content"]) == {"counts": {"tea": 2}, "note": "none", "extra": [1]}


@pytest.mark.parametrize("concurrent", [False, True])
async def test_every_call_gets_one_result_and_no_exception_text(concurrent):
    errors = []
    toolbox = create_llm_tools(
        {"S": Shop()}, meta={"a": 1}, on_error=lambda tool, error: errors.append(repr(error))
    )
    calls = [
        ("S_stock", "{"),
        ("S_stok", "{}"),
        ("S_refuse", "{}"),
        ("S_crash", "{}"),
        ("S_context", ""),
    ]
    messages = await toolbox.dispatch(
        "openai", chat_response(*calls), meta={"b": 2}, concurrent=concurrent
    )

    assert [(each["role"], each["tool_call_id"]) for each in messages] == [
        ("tool", f"call_{n}") for n in range(5)
    ]
    assert messages[0]["content"].startswith("Error: ")
    assert [each["content"] for each in messages[1:]] == [
        "Error: Unknown tool 'S_stok'. Did you mean 'S_stock'?",
        "Error: Out of stock.",
        "Error: The tool failed.",
        '{"a": 1, "b": 2, "tool_call_id": "call_4"}',
    ]
    assert errors == ["RuntimeError('password=hunter2')"]


@pytest.mark.parametrize(
    ("concurrent", "expected"), [(False, "+1 -1 +2 -2"), (True, "+1 +2 -1 -2")]
)
async def test_calls_run_in_order_or_together(concurrent, expected):
    events = []

    @operation("Step")
    async def step(number: int):
        events.append(f"+{number}")
        await asyncio.sleep(0)
        events.append(f"-{number}")

    response = chat_response(("M_step", '{"number": 1}'), ("M_step", '{"number": 2}'))
    await create_llm_tools({"M": {"step": step}}).dispatch(
        "openai", response, concurrent=concurrent
    )
    assert " ".join(events) == expected


async def test_the_mcp_formatter_adds_its_messages():
    toolbox = create_llm_tools({"S": Shop()}, result_formatter="mcp")
    (message,) = await toolbox.dispatch("openai", chat_response(("S_stock", '{"counts": {}}')))
    assert message["content"] == 'Stocked.\n\n{"counts": {}, "note": "none", "extra": 0}'


async def test_parallel_results_share_one_message_where_the_provider_requires_it(toolbox):
    uses = [
        {"type": "tool_use", "id": name, "name": name, "input": {}}
        for name in ("S_schema", "S_refuse")
    ]
    assert await toolbox.dispatch(
        "anthropic", {"content": [{"type": "text", "text": "Hm"}, *uses]}
    ) == [
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "S_schema", "content": '{"$ref": "#/a"}'},
                {
                    "type": "tool_result",
                    "tool_use_id": "S_refuse",
                    "content": "Out of stock.",
                    "is_error": True,
                },
            ],
        }
    ]
    parts = [
        {"functionCall": {"name": "S_schema"}},
        {"function_call": {"name": "S_context", "id": "7"}},
    ]
    assert await toolbox.dispatch("gemini", {"candidates": [{"content": {"parts": parts}}]}) == [
        {
            "role": "user",
            "parts": [
                {
                    "functionResponse": {
                        "name": "S_schema",
                        "response": {"output": '{"$ref": "#/a"}'},
                    }
                },
                {
                    "functionResponse": {
                        "id": "7",
                        "name": "S_context",
                        "response": {"output": {"tool_call_id": "7"}},
                    }
                },
            ],
        }
    ]


ITEM = {"type": "function_call", "call_id": "1", "name": "S_refuse", "arguments": "{}"}


@pytest.mark.parametrize(
    "event",
    [
        {"type": "response.done", "response": {"output": [{"type": "message"}, ITEM]}},
        {"type": "response.output_item.done", "item": ITEM},
        ITEM | {"type": "response.function_call_arguments.done"},
    ],
)
async def test_realtime_events(toolbox, event):
    item = {"type": "function_call_output", "call_id": "1", "output": "Error: Out of stock."}
    assert await toolbox.dispatch("openai-realtime", event) == [
        {"type": "conversation.item.create", "item": item}
    ]


@pytest.mark.parametrize(
    ("provider", "response"),
    [
        (
            "openai",
            {
                "choices": [
                    chat_response(("S_refuse", ""))["choices"][0] | {"finish_reason": "length"}
                ]
            },
        ),
        ("openai-responses", {"output": [ITEM | {"arguments": "", "status": "incomplete"}]}),
        (
            "anthropic",
            {"stop_reason": "max_tokens", "content": [{"type": "tool_use", "name": "S_refuse"}]},
        ),
        (
            "bedrock",
            {"stopReason": "max_tokens", "output": {"message": {"content": [{"toolUse": ITEM}]}}},
        ),
    ],
)
async def test_a_call_cut_off_by_the_token_limit_is_not_run(toolbox, provider, response):
    assert "truncated" in json.dumps(await toolbox.dispatch(provider, response))


@pytest.mark.parametrize(
    ("provider", "response"),
    [
        (
            "openai",
            {"choices": [{"message": {"role": "assistant", "content": "Hi", "tool_calls": None}}]},
        ),
        ("openai-responses", {"output": []}),
        ("anthropic", {"role": "assistant", "content": "Hi"}),
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}),
        ("bedrock", {"output": {"message": {"content": [{"text": "Hi"}]}}}),
    ],
)
async def test_no_calls_give_no_messages(toolbox, provider, response):
    assert await toolbox.dispatch(provider, response) == []


async def test_a_wrong_provider_is_an_error(toolbox):
    with pytest.raises(TypeError, match="expected an Anthropic message"):
        await toolbox.dispatch("anthropic", chat_response())
    with pytest.raises(ValueError, match="choose from openai"):
        await toolbox.dispatch("claude", {})
    with pytest.raises(ValueError, match="unknown provider"):
        toolbox.specs("claude")


@pytest.mark.parametrize("provider", ["openai", "openai-responses", "bedrock"])
async def test_the_calls_of_another_provider_are_not_read_as_none(provider):
    call = {"type": "tool_use", "id": "1", "name": "Shop_context", "input": {}}
    with pytest.raises(TypeError, match="form of 'anthropic'"):
        await create_llm_tools({"Shop": Shop}).dispatch(
            provider, {"type": "message", "role": "assistant", "content": [call]}
        )
