"""The providers' own clients send a spec as it is, and the calls in their answers validate."""

import json
from dataclasses import dataclass

import anthropic
import openai
import orjson
import pytest
from google import genai

from tests.loopback import serve
from toolwire import assert_dto, output_for, tool_for


@dataclass
class Restock:
    """Restock a shelf."""

    counts: dict[str, int]
    note: str = "none"


CALL, RESTOCK = {"counts": {"tea": 2}}, Restock({"tea": 2})


def completion(message):
    return {
        "choices": [
            {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
        ]
    }


@pytest.mark.parametrize("provider", ["openai", "openai-strict"])
def test_openai(provider):
    spec = tool_for(Restock, provider)
    function = {"name": spec.name, "arguments": json.dumps(spec.encode(CALL))}
    answer = completion({"tool_calls": [{"id": "1", "type": "function", "function": function}]})
    with (
        serve(lambda _: answer) as server,
        openai.OpenAI(base_url=server.url, api_key="none") as client,
    ):
        response = client.chat.completions.create(model="m", messages=[], tools=[spec])
    assert server.requests[0].json()["tools"] == [spec] == orjson.loads(orjson.dumps([spec]))
    assert assert_dto(spec, response.choices[0].message.tool_calls[0].function.arguments) == RESTOCK


def test_openai_structured_output():
    spec = output_for(Restock, "openai-strict")
    answer = completion({"content": json.dumps(spec.encode(CALL))})
    with (
        serve(lambda _: answer) as server,
        openai.OpenAI(base_url=server.url, api_key="none") as client,
    ):
        response = client.chat.completions.create(model="m", messages=[], response_format=spec)
    assert server.requests[0].json()["response_format"] == spec
    assert assert_dto(spec, response.choices[0].message.content) == RESTOCK


@pytest.mark.parametrize("provider", ["anthropic", "anthropic-strict"])
def test_anthropic(provider):
    spec, output = tool_for(Restock, provider), output_for(Restock, provider)
    answer = {
        "content": [{"type": "tool_use", "id": "1", "name": spec.name, "input": spec.encode(CALL)}]
    }
    with (
        serve(lambda _: answer) as server,
        anthropic.Anthropic(base_url=server.url, api_key="none") as client,
    ):
        response = client.messages.create(
            model="m", max_tokens=9, messages=[], tools=[spec], output_config=output
        )
    sent = server.requests[0].json()
    assert (sent["tools"], sent["output_config"]) == ([spec], output)
    assert assert_dto(spec, response.content[0].input) == RESTOCK


@pytest.mark.parametrize("provider", ["gemini", "gemini-json-schema"])
def test_gemini(provider):
    spec, output = tool_for(Restock, provider), output_for(Restock, provider)
    call = {"functionCall": {"name": spec.name, "args": spec.encode(CALL)}}
    with serve(
        lambda _: {"candidates": [{"content": {"role": "model", "parts": [call]}}]}
    ) as server:
        client = genai.Client(api_key="none", http_options={"base_url": server.url})
        config = {"tools": [{"function_declarations": [spec]}], **output}
        response = client.models.generate_content(model="m", contents="Restock", config=config)
    sent = server.requests[0].json()
    (declaration,) = sent["tools"][0]["functionDeclarations"]
    assert genai.types.FunctionDeclaration(**declaration) == genai.types.FunctionDeclaration(**spec)
    assert "counts" in json.dumps(sent["generationConfig"])
    assert assert_dto(spec, response.function_calls[0].args) == RESTOCK
