"""Every file of examples/, run as a user runs it, against a scripted model."""

import json
import re
import sys
import threading

import pytest
from mcp import Client, StdioServerParameters
from websockets.sync.server import serve

from tests.examples.offline import ROOT, clean_environment, run_offline
from tests.examples.scripted_model import Call, Prompt, Turn, environment_for, scripted_model
from tests.loopback import serve as serve_http
from tests.model_text.writers import WRITERS
from tests.wire import openai_output

EXAMPLES = ROOT / "examples"
DATES = {"start": "2027-03-01", "end": "2027-07-04"}
TESTED_APART = {
    "demo.py",
    "four_providers.py",
    "local_model.py",
    "mcp_server.py",
    "openai_realtime.py",
}


def mistake_then_correction(prompt):
    (name,) = prompt.tools
    match prompt.results:
        case []:
            return Turn(Call(name, {**DATES, "end": "next summer"}))
        case [_]:
            return Turn(Call(name, DATES))
        case [_, result]:
            return Turn(f"The tool said {result}")


def assert_loop_recovered(last_prompt, output):
    error, result = last_prompt.results
    assert "end" in error
    assert "date" in error
    assert "125" in result
    assert output == f"The tool said {result}\n"


@pytest.mark.parametrize(
    "name", sorted({path.name for path in EXAMPLES.glob("*.py")} - TESTED_APART)
)
def test_tool_loop(name):
    with scripted_model(mistake_then_correction) as model:
        output = run_offline(EXAMPLES / name, **model.environment)
    assert_loop_recovered(model.prompts[-1], output)


def test_realtime():
    prompt = Prompt({}, [])

    def session(socket):
        for event in map(json.loads, socket):
            match event:
                case {"type": "session.update", "session": {"tools": tools}}:
                    prompt.tools = {tool["name"]: tool["parameters"] for tool in tools}
                case {
                    "type": "conversation.item.create",
                    "item": {"type": "function_call_output", "output": output},
                }:
                    prompt.results.append(output)
                case {"type": "response.create"}:
                    response = {
                        "status": "completed",
                        "output": openai_output(mistake_then_correction(prompt)),
                    }
                    socket.send(
                        json.dumps(
                            {"type": "response.done", "event_id": "event_1", "response": response}
                        )
                    )

    with serve(session, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.socket.getsockname()[1]}"
        output = run_offline(EXAMPLES / "openai_realtime.py", **environment_for(url))
    assert_loop_recovered(prompt, output)


def test_local_model():
    prompt = Prompt({"days_between": {}}, [])

    def complete(request):
        after_examples = request.json()["prompt"].rpartition("How many days")[2]
        prompt.results = re.findall(
            r"<tool_response>\n(.*?)\n</tool_response>", after_examples, re.DOTALL
        )
        turn = mistake_then_correction(prompt)
        text = turn.text + WRITERS["hermes"].write(
            [(call.name, json.loads(call.text)) for call in turn.calls]
        )
        return {"choices": [{"index": 0, "text": text, "finish_reason": "stop"}]}

    with serve_http(complete) as server:
        output = run_offline(EXAMPLES / "local_model.py", **environment_for(server.url))
    assert_loop_recovered(prompt, output)


async def test_mcp_server():
    command = StdioServerParameters(
        command=sys.executable, args=[str(EXAMPLES / "mcp_server.py")], env=clean_environment()
    )
    async with Client(command) as client:
        bad = await client.call_tool("Calendar_days_between", {**DATES, "end": "next summer"})
        good = await client.call_tool("Calendar_days_between", DATES)
    assert bad.is_error
    assert (good.is_error, good.content[0].text) == (False, "125")


def test_demo():
    output = run_offline(EXAMPLES / "demo.py")
    assert "streaming: book({'city': 'Os'})" in output
    assert "tool: Error: nights: expected at least 1" in output
    assert 'tool: {"city": "Oslo", "nights": 2}' in output
    assert "functionResponse" in output
    assert "4711" not in output


def test_the_readme_lists_every_example():
    readme = (EXAMPLES / "README.md").read_text(encoding="utf-8")
    assert [path.name for path in EXAMPLES.glob("*.py") if f"({path.name})" not in readme] == []
