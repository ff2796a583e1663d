"""The SDKs' own types accept each envelope, at run time and under mypy."""

import datetime as dt
import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Literal, NotRequired, TypedDict

import botocore.session
import botocore.validate
import mcp_types.methods
import pytest
from annotated_types import MaxLen
from anthropic import types as anthropic
from google.genai import types as gemini
from openai.types import chat, realtime, responses, shared_params
from pydantic import TypeAdapter

from toolwire import output_for, tool_for


class Trip(TypedDict):
    """Book a trip."""

    city: Annotated[str, MaxLen(40)]
    seats: Literal[1, 2]
    stops: list[tuple[str, dt.date]]
    extras: dict[str, int | bool]
    note: NotRequired[str | None]


def ping():
    pass


def typed_dict(cls):
    return lambda document: TypeAdapter(cls).validate_python(document, extra="forbid")


def converse(**request):
    shape = (
        botocore.session.get_session()
        .get_service_model("bedrock-runtime")
        .operation_model("Converse")
        .input_shape
    )
    botocore.validate.validate_parameters({"modelId": "m", **request}, shape)
    return request


def listed(tool):
    return (
        mcp_types.methods.validate_server_result("tools/list", "2025-11-25", {"tools": [tool]})
        or True
    )


TOOLS = {
    ("openai", "openai-strict"): typed_dict(chat.ChatCompletionFunctionToolParam),
    ("openai-responses", "openai-responses-strict"): typed_dict(responses.FunctionToolParam),
    ("openai-realtime",): typed_dict(realtime.RealtimeFunctionToolParam),
    ("anthropic", "anthropic-strict"): typed_dict(anthropic.ToolParam),
    ("gemini", "gemini-json-schema"): gemini.FunctionDeclaration.model_validate,
    ("bedrock",): lambda tool: converse(toolConfig={"tools": [tool]}),
    ("mcp",): listed,
}
OUTPUTS = {
    ("openai", "openai-strict"): typed_dict(shared_params.ResponseFormatJSONSchema),
    ("openai-responses", "openai-responses-strict"): typed_dict(responses.ResponseTextConfigParam),
    ("anthropic", "anthropic-strict"): typed_dict(anthropic.OutputConfigParam),
    ("gemini", "gemini-json-schema"): gemini.GenerateContentConfig.model_validate,
    ("bedrock",): lambda output: converse(outputConfig=output),
}


def each(oracles):
    return [
        pytest.param(name, oracle, id=name) for names, oracle in oracles.items() for name in names
    ]


@pytest.mark.parametrize("declaration", [Trip, ping])
@pytest.mark.parametrize(("provider", "oracle"), each(TOOLS))
def test_tools(provider, oracle, declaration):
    assert oracle(tool_for(declaration, provider))


@pytest.mark.parametrize(("provider", "oracle"), each(OUTPUTS))
def test_structured_output(provider, oracle):
    assert oracle(output_for(Trip, provider))


def test_mypy_takes_a_spec_for_a_tool_and_infers_the_dto(tmp_path):
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--config-file",
        os.devnull,
        "--cache-dir",
        tmp_path,
    ]
    result = subprocess.run(
        [*command, Path(__file__).with_name("typed_user.py")], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout
