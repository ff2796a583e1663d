"""A scripted model on the loopback interface, which speaks the HTTP API of every provider."""

import json
from contextlib import contextmanager
from dataclasses import dataclass

from tests.loopback import serve
from tests.wire import WIRES, ids


class Call:
    """A tool call. Arguments given as text are sent as they are."""

    def __init__(self, name, arguments):
        self.id, self.name = next(ids), name
        self.text = (
            arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        )


class Turn:
    """What the model answers: any number of texts and calls.

    `stop` is a reason in the API's own words.
    """

    def __init__(self, *parts, reasoning="", stop=None):
        self.reasoning, self.stop = reasoning, stop
        self.text = "".join(part for part in parts if isinstance(part, str))
        self.calls = [part for part in parts if isinstance(part, Call)]


@dataclass
class Prompt:
    """What the model was asked."""

    tools: dict  # name -> parameters
    results: list  # every tool result so far, as text


def in_order(*turns):
    remaining = iter(turns)
    return lambda prompt: next(remaining)


def as_text(content):
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def blocks(messages, key="content"):
    return [
        block
        for message in messages
        if isinstance(message.get(key), list)
        for block in message[key]
    ]


def openai_chat(body):
    tools = {
        tool["function"]["name"]: tool["function"].get("parameters", {})
        for tool in body.get("tools", [])
    }
    return (
        "openai",
        tools,
        [message["content"] for message in body["messages"] if message["role"] == "tool"],
    )


def openai_responses(body):
    tools = {tool["name"]: tool["parameters"] for tool in body.get("tools", [])}
    outputs = [
        item["output"]
        for item in blocks([body], "input")
        if item.get("type") == "function_call_output"
    ]
    return "openai-responses", tools, outputs


def anthropic(body):
    tools = {tool["name"]: tool["input_schema"] for tool in body.get("tools", [])}
    return (
        "anthropic",
        tools,
        [block["content"] for block in blocks(body["messages"]) if block["type"] == "tool_result"],
    )


def gemini(body):
    declarations = blocks(body.get("tools", []), "functionDeclarations")
    tools = {
        tool["name"]: tool.get("parameters") or tool.get("parameters_json_schema", {})
        for tool in declarations
    }
    sent = blocks(body["contents"], "parts")
    return (
        "gemini",
        tools,
        [part["functionResponse"]["response"] for part in sent if "functionResponse" in part],
    )


def gemini_interactions(body):
    tools = {tool["name"]: tool["parameters"] for tool in body.get("tools", [])}
    results = [
        step["result"] for step in blocks([body], "input") if step["type"] == "function_result"
    ]
    return "gemini-interactions", tools, results


def bedrock(body):
    specs = [tool["toolSpec"] for tool in body.get("toolConfig", {}).get("tools", [])]
    results = [
        block["toolResult"]["content"]
        for block in blocks(body["messages"])
        if "toolResult" in block
    ]
    return "bedrock", {spec["name"]: spec["inputSchema"]["json"] for spec in specs}, results


# Each reads a request, and gives the provider, the tools and the results so far.
APIS = {
    "/chat/completions": openai_chat,
    "/responses": openai_responses,
    "/messages": anthropic,
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
    "/interactions": gemini_interactions,
    "/converse": bedrock,
    "/converse-stream": bedrock,
}


def environment_for(url):
    """The variables that point every SDK at `url`, and turn the frameworks' tracing off."""
    return {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": "test",
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "test",
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": "test",
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
    }


@contextmanager
def scripted_model(script):
    """Yields a server with `environment` and `prompts`. `script(prompt)` gives each `Turn`."""

    def respond(request):
        path, body = request.target.partition("?")[0], request.json()
        (ending,) = filter(path.endswith, APIS)
        provider, tools, results = APIS[ending](body)
        server.prompts.append(Prompt(tools, [as_text(result) for result in results]))
        wire, turn = WIRES[provider], script(server.prompts[-1])
        return wire.stream(turn) if body.get("stream") or "stream" in ending else wire.body(turn)

    with serve(respond) as server:
        server.environment, server.prompts = environment_for(server.url), []
        yield server
