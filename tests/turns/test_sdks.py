"""Each real SDK against a loopback server: one turn from every form, and replies that the SDK sends
on.
"""

import base64
import json
import threading
from contextlib import contextmanager

import anthropic
import boto3
import botocore.validate
import openai
import pytest
from google import genai
from google.genai import interactions
from google.genai import types as gemini
from google.genai.live import AsyncSession
from openai.types import chat, realtime, responses
from pydantic import TypeAdapter
from websockets.asyncio.client import connect
from websockets.sync.server import serve as serve_websockets

from tests.examples.scripted_model import Call, scripted_model
from tests.turns.support import (
    BOOKED,
    Book,
    Said,
    booking,
    outcomes,
    read_every_way,
    streamed,
    tools_of,
)
from tests.wire import WIRES
from toolwire import Media, ToolError, output_for, tool_for

QUESTION = [{"role": "user", "content": "Book a table."}]
PNG = b"\x89PNG\r\n\x1a\n\xfb\xff\xfe"


def chat_api(url, tools):
    client = openai.OpenAI(base_url=url, api_key="test").chat.completions
    return lambda more=(), **options: client.create(
        model="m", messages=[*QUESTION, *more], tools=tools, **options
    )


def responses_api(url, tools):
    client = openai.OpenAI(base_url=url, api_key="test").responses
    return lambda more=(), **options: client.create(
        model="m", input=[*QUESTION, *more], tools=tools, **options
    )


def anthropic_api(url, tools):
    client = anthropic.Anthropic(base_url=url, api_key="test").messages
    fixed = {"model": "m", "max_tokens": 99, "tools": tools}
    return lambda more=(), **options: client.create(messages=[*QUESTION, *more], **fixed, **options)


def gemini_api(url, tools):
    client = genai.Client(api_key="test", vertexai=False, http_options={"base_url": url})

    def ask(more=(), stream=False):
        method = client.models.generate_content_stream if stream else client.models.generate_content
        return method(model="m", contents=["Book a table.", *more], config={"tools": tools})

    return ask


def interactions_api(url, tools):
    client = genai.Client(api_key="test", vertexai=False, http_options={"base_url": url})
    question = {"type": "user_input", "content": [{"type": "text", "text": "Book a table."}]}
    return lambda more=(), **rest: client.interactions.create(
        model="m", input=[question, *more], tools=tools, **rest
    )


def bedrock_client(url):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    return boto3.client("bedrock-runtime", "us-east-1", endpoint_url=url, **keys)


def bedrock_api(url, tools):
    client = bedrock_client(url)

    def ask(more=(), stream=False):
        messages = [{"role": "user", "content": [{"text": "Book a table."}]}, *more]
        request = {"modelId": "m", "messages": messages, "toolConfig": {"tools": tools}}
        return client.converse_stream(**request)["stream"] if stream else client.converse(**request)

    return ask


CLIENTS = {
    "openai": chat_api,
    "openai-strict": chat_api,
    "openai-responses": responses_api,
    "openai-responses-strict": responses_api,
    "anthropic": anthropic_api,
    "anthropic-strict": anthropic_api,
    "gemini": gemini_api,
    "gemini-json-schema": gemini_api,
    "gemini-interactions": interactions_api,
    "bedrock": bedrock_api,
    "bedrock-strict": bedrock_api,
}
LENGTH = {
    "openai": "length",
    "openai-responses": "incomplete/max_output_tokens",
    "gemini": "MAX_TOKENS",
}
LENGTH |= {"anthropic": "max_tokens", "bedrock": "max_tokens", "gemini-interactions": "incomplete"}


def api_of(provider):
    return provider.removesuffix("-strict").removesuffix("-json-schema")


def forms(value):
    """An SDK's object, and each way in which people dump it."""
    if isinstance(value, dict):
        return [value]
    dumps = [
        {},
        {"mode": "json"},
        {"mode": "json", "by_alias": True, "exclude_none": True},
        {"exclude_unset": True},
    ]
    return [value, *(value.model_dump(warnings=False, **options) for options in dumps)]


def assert_events_give(tools, events, turn):
    for form in zip(*map(forms, events), strict=True):
        assert streamed(tools, form) == turn


def mixed(tools, **options):
    calls = [booking(tools), booking(tools, day="soon"), Call("cancel", {}), booking(tools)]
    return Said("One moment, 🦀.", *calls, **options)


@pytest.mark.parametrize("is_cut", [False, True])
@pytest.mark.parametrize("provider", CLIENTS)
def test_every_form_gives_the_same_turn(provider, is_cut):
    tools = tools_of(provider)
    said = mixed(
        tools, reasoning="Twelve guests.", stop=LENGTH[api_of(provider)] if is_cut else None
    )
    turn = read_every_way(tools, api_of(provider), said)
    assert (turn.text, turn.reasoning, turn.stop) == (
        said.text,
        said.reasoning,
        "length" if is_cut else "end",
    )
    assert [(call.id, call.name) for call in turn.calls] == [
        (call.id, call.name) for call in said.calls
    ]
    assert outcomes(turn) == [BOOKED, "format", "unknown_tool", "truncated" if is_cut else BOOKED]

    with scripted_model(lambda _: said) as model:
        ask = CLIENTS[provider](model.url, tools)
        for form in forms(ask()):
            assert tools.read(form) == turn
        assert_events_give(tools, list(ask(stream=True)), turn)
    assert [list(prompt.tools) for prompt in model.prompts] == [["book", "wipe"]] * 2


def chat_helper(url, tools):
    client = openai.OpenAI(base_url=url, api_key="test")
    return client.chat.completions.stream(model="m", messages=QUESTION, tools=tools)


def responses_helper(url, tools):
    return openai.OpenAI(base_url=url, api_key="test").responses.stream(
        model="m", input=QUESTION, tools=tools
    )


def anthropic_helper(url, tools):
    client = anthropic.Anthropic(base_url=url, api_key="test")
    return client.messages.stream(model="m", max_tokens=99, messages=QUESTION, tools=tools)


@pytest.mark.parametrize(
    ("provider", "helper", "final"),
    [
        ("openai-strict", chat_helper, "get_final_completion"),
        ("openai-responses-strict", responses_helper, "get_final_response"),
        ("anthropic", anthropic_helper, "get_final_message"),
    ],
)
def test_stream_helpers_and_their_final_object(provider, helper, final):
    tools = tools_of(provider)
    # The helpers parse a strict tool's arguments themselves, and raise if the pieces of calls take
    # turns.
    said = Said("One moment.", booking(tools), reasoning="Twelve guests.")
    turn = tools.read(WIRES[api_of(provider)].body(said))
    with scripted_model(lambda _: said) as model, helper(model.url, tools) as events:
        assert streamed(tools, events) == turn
        assert tools.read(getattr(events, final)()) == turn


@pytest.mark.parametrize(
    ("provider", "helper", "snapshot"),
    [
        ("openai", chat_helper, "current_completion_snapshot"),
        ("anthropic", anthropic_helper, "current_message_snapshot"),
    ],
)
def test_a_helpers_snapshot_never_has_a_call_that_was_not_made(provider, helper, snapshot):
    tools, seen = tools_of(provider), []
    said = Said(Call("wipe", {"table": "old_logs"}))
    with scripted_model(lambda _: said) as model, helper(model.url, tools) as events:
        for _ in events:
            seen += [
                each
                for form in forms(getattr(events, snapshot))
                for each in outcomes(tools.read(form))
            ]
    assert seen[0] == "truncated"
    assert {str(each) for each in seen} == {"truncated", str({"table": "old_logs"})}


@contextmanager
def websocket_server(messages):
    """Answers the first message with `messages`. Yields its URL."""

    def session(socket):
        socket.recv()
        for message in messages:
            socket.send(json.dumps(message))
        socket.recv()

    with serve_websockets(session, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def test_realtime():
    tools = tools_of("openai-realtime")
    said = mixed(tools)
    turn, sent = (
        read_every_way(tools, "openai-realtime", said),
        WIRES["openai-realtime"].events(said),
    )
    with (
        websocket_server(sent) as url,
        openai.OpenAI(websocket_base_url=url, api_key="test").realtime.connect(
            model="m"
        ) as connection,
    ):
        connection.session.update(session={"type": "realtime", "tools": tools})
        events = [connection.recv() for _ in sent]
        connection.send(tools.reply([(turn.calls[0], "booked")])[0])
    assert outcomes(turn) == [BOOKED, "format", "unknown_tool", BOOKED]
    assert_events_give(tools, events, turn)
    for form in [*forms(events[-1]), *forms(events[-1].response)]:
        assert tools.read(form) == turn


async def test_gemini_live():

    tools = tools_of("gemini")
    calls = [
        {"id": call.id, "name": call.name, "args": json.loads(call.text)}
        for call in mixed(tools).calls
    ]
    sent = [
        {"serverContent": {"modelTurn": {"parts": [{"text": text}]}}}
        for text in ("One ", "moment.")
    ]
    sent += [
        {"toolCall": {"functionCalls": calls}},
        {"toolCallCancellation": {"ids": [calls[3]["id"]]}},
    ]
    sent += [{"serverContent": {"turnComplete": True}, "usageMetadata": {"totalTokenCount": 1}}]
    whole, turn = tools.read(json.dumps(sent[2])), streamed(tools, map(json.dumps, sent))
    assert outcomes(whole) == [BOOKED, "format", "unknown_tool", BOOKED]
    assert (turn.text, outcomes(turn)) == (
        "One moment.",
        [BOOKED, "format", "unknown_tool", "stopped"],
    )

    client = genai.Client(api_key="test", vertexai=False)
    with websocket_server(sent) as url:
        # `live.connect` insists on TLS, so the session gets its socket from here.
        async with connect(url, proxy=None) as socket:
            session = AsyncSession(client._api_client, socket)
            await session.send_realtime_input(text="Book a table.")
            messages = [message async for message in session.receive()]
            (reply,) = tools.reply([(whole.calls[0], "booked")])
            await session.send_tool_response(
                function_responses=[part["functionResponse"] for part in reply["parts"]]
            )
    assert_events_give(tools, messages, turn)
    for form in forms(messages[2]):
        assert tools.read(form) == whole


def typed(cls):
    adapter = TypeAdapter(cls)

    def consume(value):
        """Pydantic checks an `Iterable` only as it is used."""
        if not isinstance(value, str | bytes) and hasattr(value, "__iter__"):
            for each in value.values() if isinstance(value, dict) else value:
                consume(each)

    return lambda message: consume(adapter.validate_python(message, extra="forbid"))


def converse(**request):
    shape = (
        bedrock_client("http://127.0.0.1")
        .meta.service_model.operation_model("Converse")
        .input_shape
    )
    botocore.validate.validate_parameters({"modelId": "m", **request}, shape)


RESULT_TYPES = {
    "openai": typed(chat.ChatCompletionToolMessageParam),
    "openai-responses": typed(responses.response_input_param.FunctionCallOutput),
    "openai-realtime": typed(realtime.ConversationItemCreateEventParam),
    "anthropic": lambda message: [
        *map(typed(anthropic.types.ToolResultBlockParam), message["content"])
    ],
    "gemini": gemini.Content.model_validate,
    "gemini-interactions": typed(interactions.FunctionResultStep),
    "bedrock": lambda message: converse(messages=[message]),
}


def answers(tools, provider):
    calls = tools.read(WIRES[provider].body(mixed(tools))).calls
    results = [
        ["The plan:", Media(PNG, "image/png")],
        calls[1].error,
        ToolError("No."),
        Media(b"%PDF", "application/pdf"),
    ]
    return tools.reply(zip(calls, results, strict=True))


@pytest.mark.parametrize("provider", RESULT_TYPES)
def test_a_reply_fits_the_sdks_types(provider):
    messages = answers(tools_of(provider), provider)
    assert messages
    for message in messages:
        RESULT_TYPES[provider](message)


@pytest.mark.parametrize("provider", [provider for provider in CLIENTS if provider in WIRES])
def test_the_sdk_sends_an_image_result(provider):
    tools = tools_of(provider)
    with scripted_model(lambda _: Said("Done.")) as model:
        CLIENTS[provider](model.url, tools)(answers(tools, provider))
    sent = model.requests[0].body
    assert len(model.prompts[0].results) == 4
    assert b"The plan:" in sent
    if provider == "openai":
        assert b"image/png" in sent
        assert base64.b64encode(PNG) not in sent
    else:
        assert base64.b64encode(PNG) in sent or base64.urlsafe_b64encode(PNG) in sent


def test_bedrock_strict_fits_the_service_model():
    tools = tools_of("bedrock-strict")
    converse(toolConfig={"tools": tools}, outputConfig=output_for(Book, "bedrock-strict"))
    assert tools[0]["toolSpec"]["strict"] is True
    assert (
        tools[0]["toolSpec"]["inputSchema"]["json"]
        == tool_for(Book, "anthropic-strict")["input_schema"]
    )


def test_gemini_interactions_fits_the_sdks_types():
    output = output_for(Book, "gemini-interactions")
    for tool in tools_of("gemini-interactions"):
        assert (
            interactions.Function.model_validate(tool, extra="forbid").model_dump(exclude_none=True)
            == tool
        )
    assert (
        interactions.TextResponseFormat.model_validate(output, extra="forbid").schema_
        == output["schema"]
    )
