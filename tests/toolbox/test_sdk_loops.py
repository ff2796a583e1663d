"""Each provider's own SDK against a scripted model: a bad call, its error, the corrected call, the
result.
"""

import json

import anthropic
import boto3
import openai
import pytest
import websockets
from google import genai

from tests.loopback import serve
from toolwire import create_llm_tools, operation

TURNS = [{"seats": "two"}, {"seats": 2}, None]
RESULT = {"booked": 2}


@pytest.fixture
def toolbox():
    booked = []

    @operation("Book seats")
    def book(seats: int):
        booked.append(seats)
        return {"booked": seats}

    yield create_llm_tools({"Train": {"book": book}})
    assert booked == [2]


def model(reply):
    """A server that makes each call of `TURNS`, and then answers in words."""
    turns = iter(TURNS)
    return serve(lambda request: reply(next(turns)))


def assert_error_then_result(error, result):
    assert "seats" in error
    assert "integer" in error
    assert json.loads(result) == RESULT


def call_items(arguments):
    call = {
        "type": "function_call",
        "call_id": "c",
        "name": "Train_book",
        "arguments": json.dumps(arguments),
    }
    return [call] if arguments else []


@pytest.mark.parametrize("provider", ["openai", "openai-strict"])
async def test_openai_chat(toolbox, provider):
    def reply(arguments):
        call = {
            "id": "c",
            "type": "function",
            "function": {"name": "Train_book", "arguments": json.dumps(arguments)},
        }
        message = {
            "role": "assistant",
            **({"tool_calls": [call]} if arguments else {"content": "Booked."}),
        }
        return {"choices": [{"index": 0, "message": message}]}

    with (
        model(reply) as server,
        openai.OpenAI(base_url=f"{server.url}/v1", api_key="test") as client,
    ):
        messages = [{"role": "user", "content": "Two seats"}]
        for _ in TURNS:
            response = client.chat.completions.create(
                model="m", messages=messages, tools=toolbox.specs(provider)
            )
            messages += [response.choices[0].message, *await toolbox.dispatch(provider, response)]

    sent = server.requests[-1].json()
    assert sent["tools"][0]["function"]["name"] == "Train_book"
    assert_error_then_result(
        *(each["content"] for each in sent["messages"] if each.get("tool_call_id") == "c")
    )


@pytest.mark.parametrize("provider", ["openai-responses", "openai-responses-strict"])
async def test_openai_responses(toolbox, provider):
    with (
        model(lambda arguments: {"id": "r", "output": call_items(arguments)}) as server,
        openai.OpenAI(base_url=f"{server.url}/v1", api_key="test") as client,
    ):
        items = [{"role": "user", "content": "Two seats"}]
        for _ in TURNS:
            response = client.responses.create(
                model="m", input=items, tools=toolbox.specs(provider)
            )
            items += [*response.output, *await toolbox.dispatch(provider, response)]

    sent = server.requests[-1].json()
    assert sent["tools"][0]["strict"] is provider.endswith("strict")
    assert_error_then_result(
        *(each["output"] for each in sent["input"] if each.get("type") == "function_call_output")
    )


async def test_openai_realtime(toolbox):
    received = []

    async def session(socket):
        turns = iter(TURNS)
        async for text in socket:
            received.append(json.loads(text))
            if received[-1]["type"] == "response.create":
                response = {"output": call_items(next(turns))}
                await socket.send(
                    json.dumps({"type": "response.done", "event_id": "e", "response": response})
                )

    async with websockets.serve(session, "127.0.0.1", 0) as server:
        url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        client = openai.AsyncOpenAI(websocket_base_url=url, api_key="test")
        async with client, client.realtime.connect(model="m") as connection:
            await connection.session.update(
                session={"type": "realtime", "tools": toolbox.specs("openai-realtime")}
            )
            for _ in TURNS:
                await connection.response.create()
                for event in await toolbox.dispatch("openai-realtime", await connection.recv()):
                    await connection.send(event)

    assert received[0]["session"]["tools"][0]["name"] == "Train_book"
    assert_error_then_result(*(each["item"]["output"] for each in received if "item" in each))


@pytest.mark.parametrize("provider", ["anthropic", "anthropic-strict"])
async def test_anthropic(toolbox, provider):
    def reply(arguments):
        use = {"type": "tool_use", "id": "c", "name": "Train_book", "input": arguments}
        return {
            "type": "message",
            "role": "assistant",
            "content": [use if arguments else {"type": "text", "text": "."}],
        }

    with model(reply) as server, anthropic.Anthropic(base_url=server.url, api_key="test") as client:
        messages = [{"role": "user", "content": "Two seats"}]
        for _ in TURNS:
            response = client.messages.create(
                model="m", max_tokens=9, messages=messages, tools=toolbox.specs(provider)
            )
            messages += [{"role": "assistant", "content": response.content}]
            messages += await toolbox.dispatch(provider, response)

    sent = server.requests[-1].json()
    error, result = (message["content"][0] for message in sent["messages"][2::2])
    assert (sent["tools"][0]["name"], error["is_error"], "is_error" in result) == (
        "Train_book",
        True,
        False,
    )
    assert_error_then_result(error["content"], result["content"])


@pytest.mark.parametrize("provider", ["gemini", "gemini-json-schema"])
async def test_gemini(toolbox, provider):
    def reply(arguments):
        part = (
            {"functionCall": {"name": "Train_book", "args": arguments}}
            if arguments
            else {"text": "Booked."}
        )
        return {"candidates": [{"content": {"role": "model", "parts": [part]}}]}

    with (
        model(reply) as server,
        genai.Client(api_key="test", http_options={"base_url": server.url}) as client,
    ):
        contents = [{"role": "user", "parts": [{"text": "Two seats"}]}]
        for _ in TURNS:
            config = {"tools": toolbox.specs(provider)}
            response = client.models.generate_content(model="m", contents=contents, config=config)
            contents += [
                response.candidates[0].content,
                *await toolbox.dispatch(provider, response),
            ]

    sent = server.requests[-1].json()
    error, result = (
        content["parts"][0]["functionResponse"]["response"] for content in sent["contents"][2::2]
    )
    assert sent["tools"][0]["functionDeclarations"][0]["name"] == "Train_book"
    assert_error_then_result(error["error"], json.dumps(result["output"]))


async def test_bedrock(toolbox):
    def reply(arguments):
        block = (
            {"toolUse": {"toolUseId": "c", "name": "Train_book", "input": arguments}}
            if arguments
            else {"text": "."}
        )
        return {"output": {"message": {"role": "assistant", "content": [block]}}}

    with model(reply) as server:
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        client = boto3.client("bedrock-runtime", "us-east-1", endpoint_url=server.url, **keys)
        messages = [{"role": "user", "content": [{"text": "Two seats"}]}]
        for _ in TURNS:
            response = client.converse(
                modelId="m", messages=messages, toolConfig={"tools": toolbox.specs("bedrock")}
            )
            messages += [
                response["output"]["message"],
                *await toolbox.dispatch("bedrock", response),
            ]

    sent = server.requests[-1].json()
    error, result = (message["content"][0]["toolResult"] for message in sent["messages"][2::2])
    assert (sent["toolConfig"]["tools"][0]["toolSpec"]["name"], error["status"]) == (
        "Train_book",
        "error",
    )
    assert_error_then_result(error["content"][0]["text"], result["content"][0]["text"])
