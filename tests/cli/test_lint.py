import json
from collections import Counter

import pytest
from google.genai.types import FunctionDeclaration, Tool

from tests.cli.samples import (
    FORECAST,
    SAVED_AS,
    UNTYPED,
    assert_bad_input,
    resave,
    write_json,
    write_lines,
)
from tests.corpus import corpus_lines
from toolwire import tool_for
from toolwire._spec import PROVIDERS

MCP_TOOL = {"name": "forecast", "description": "Get a forecast", "inputSchema": FORECAST}
FUNCTION = {"name": "forecast", "description": "Get a forecast", "parameters": FORECAST}
TOOL_SPEC = {"toolSpec": {**MCP_TOOL, "inputSchema": {"json": FORECAST}}}
ENVELOPES = {
    "one tool": FUNCTION,
    "chat": [{"type": "function", "function": FUNCTION}],
    "chat request": {
        "model": "m",
        "messages": [],
        "tools": [{"type": "function", "function": FUNCTION}],
    },
    "responses": [{"type": "function", **FUNCTION, "strict": False}, {"type": "web_search"}],
    "realtime": {
        "type": "session.update",
        "session": {"tools": [{"type": "function", **FUNCTION}]},
    },
    "anthropic": [
        {"name": "forecast", "input_schema": FORECAST},
        {"type": "bash_20250124", "name": "bash"},
    ],
    "gemini": [
        {"functionDeclarations": [{"name": "forecast", "parametersJsonSchema": FORECAST}]},
        {"urlContext": {}},
    ],
    "gemini sdk": Tool(
        function_declarations=[
            FunctionDeclaration(name="forecast", parameters_json_schema=FORECAST)
        ]
    ).model_dump(mode="json"),
    "bedrock": {"toolConfig": {"tools": [TOOL_SPEC, {"cachePoint": {"type": "default"}}]}},
    "mcp result": {"tools": [MCP_TOOL], "nextCursor": None},
    "mcp response": {"jsonrpc": "2.0", "id": 1, "result": {"tools": [MCP_TOOL]}},
}


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_every_envelope_gives_the_same_report(toolwire, envelope):
    result = toolwire("lint", "-", "--json", stdin=json.dumps(ENVELOPES[envelope]))
    (tool,) = json.loads(result.stdout)["tools"]
    assert (result.exit_code, tool["name"], list(tool["providers"])) == (
        0,
        "forecast",
        list(PROVIDERS),
    )
    assert tool["providers"]["json-schema"] == {"status": "unchanged", "notes": []}
    assert tool["providers"]["openai-strict"] == {
        "status": "rewritten",
        "notes": [
            {"path": list(note.path), "message": note.message}
            for note in tool_for(FORECAST, "openai-strict", "forecast").notes
        ],
    }


@pytest.mark.parametrize("envelope", [{}, {"type": "function"}])
def test_a_null_default_is_read_as_written(toolwire, envelope):
    schema = {
        "type": "object",
        "properties": {"note": {"type": ["string", "null"], "default": None}},
    }
    tools = write_json("tools.json", [{**envelope, "name": "save", "parameters": schema}])
    notes = tool_for(schema, "openai-strict", "save").notes
    assert all(str(note) in toolwire("lint", tools, "-p", "openai-strict").stdout for note in notes)
    assert notes


def test_geminis_spelling_is_a_fault_in_an_openai_tool(toolwire):
    function = {"name": "save", "parameters": {"type": "OBJECT"}}
    assert (
        toolwire("lint", write_json("gemini.json", {"functionDeclarations": [function]})).exit_code
        == 0
    )
    assert (
        toolwire(
            "lint", write_json("chat.json", [{"type": "function", "function": function}])
        ).exit_code
        == 1
    )


@pytest.mark.parametrize("provider", PROVIDERS)
def test_our_own_documents_pass(toolwire, provider):
    specs = [tool_for(FORECAST, provider, "forecast"), tool_for(lambda: None, provider, "ping")]
    result = toolwire("lint", write_json("tools.json", specs), "--provider", provider)
    assert result.exit_code == 0
    assert result.stdout.endswith("2 tools, 0 failed\n")


def test_faults_are_findings_and_the_other_tools_are_still_linted(toolwire):
    tools = [
        {"name": "send", "inputSchema": UNTYPED},
        {"name": "broken", "inputSchema": {"type": "text"}},
        {"name": "bad name\x1b[2J", "inputSchema": FORECAST},
        MCP_TOOL,
    ]
    result = toolwire("lint", write_json("tools.json", tools), "-p", "openai-strict", "-p", "mcp")
    assert result.exit_code == 1
    assert "send\n  refused for openai-strict\n" in result.stdout
    assert "broken\n  invalid: " in result.stdout
    assert "bad name\\u001b[2J\n  refused for openai-strict\n" in result.stdout
    assert "forecast\n  rewritten for openai-strict\n" in result.stdout
    assert result.stdout.endswith("4 tools, 3 failed\n")


def test_providers_that_refuse_alike_share_a_heading_and_the_way_out_is_an_option(toolwire):
    tools = write_json("tools.json", {"name": "send", "inputSchema": UNTYPED})
    _, heading, line, *_ = toolwire(
        "lint", tools, "-p", "openai-strict", "-p", "gemini"
    ).stdout.splitlines()
    assert heading == "  refused for openai-strict, gemini"
    assert line.startswith("    payload: ")
    assert "--fallback json-string" in line


def test_the_fallback_turns_a_refusal_into_a_rewrite(toolwire):
    tools = write_json("tools.json", {"name": "send", "inputSchema": UNTYPED})
    assert toolwire("lint", tools).exit_code == 1
    assert toolwire("lint", tools, "--fallback", "json-string").exit_code == 0


@pytest.mark.parametrize(
    ("slip", "exit_code", "said"),
    [
        ({"required": True}, 1, "invalid: invalid JSON Schema at #/properties/a/required"),
        ({"nullable": True}, 0, "a: nullable"),
    ],
)
def test_a_slip_is_reported(toolwire, slip, exit_code, said):
    schema = {"type": "object", "properties": {"a": {"type": "string", **slip}}}
    result = toolwire(
        "lint", write_json("tools.json", {"name": "find", "inputSchema": schema}), "-p", "mcp"
    )
    assert (result.exit_code, said in result.stdout) == (exit_code, True)


def test_a_repeated_name_is_a_finding(toolwire):
    result = toolwire("lint", write_json("tools.json", [MCP_TOOL, MCP_TOOL]), "-p", "mcp")
    assert result.exit_code == 1
    assert "more than one tool has this name" in result.stdout


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ([], "no tool definitions"),
        (FORECAST, "no tool definitions"),
        ({"tools": [MCP_TOOL, {"inputSchema": FORECAST}]}, "$.tools[1]"),
        ([{**MCP_TOOL, "inputSchema": "{}"}], "the schema of forecast is not an object"),
        ([{**MCP_TOOL, "description": 5}], "the description of forecast is not a string"),
    ],
)
def test_json_that_is_not_tools(toolwire, document, cause):
    assert_bad_input(toolwire("lint", write_json("tools.json", document)), "tools.json", cause)


def test_a_syntax_error_has_its_line(toolwire):
    tools = write_lines("tools.json", "[", '  {"name": "a"}', '  {"name": "b"}', "]")
    assert_bad_input(toolwire("lint", tools), "tools.json", "line 3")


@pytest.mark.parametrize("variant", SAVED_AS)
def test_files_as_people_save_them(toolwire, variant):
    clean = write_json("tools.json", [MCP_TOOL, {**MCP_TOOL, "name": "prévision"}])
    saved = toolwire("lint", resave(clean, SAVED_AS[variant]))
    assert (saved.exit_code, saved.stdout) == (1, toolwire("lint", clean).stdout)
    assert "prévision" in saved.stdout


def test_real_mcp_tools(toolwire):
    tools = [
        {"name": f"tool_{number}", "inputSchema": tool["schema"]}
        for number, tool in enumerate(corpus_lines("mcp_tools.jsonl"))
    ]
    report = json.loads(
        toolwire("lint", write_json("tools.json", {"tools": tools}), "--json").stdout
    )
    assert len(report["tools"]) == len(tools)
    for provider, counts in report["summary"].items():
        statuses = Counter(
            tool["providers"][provider]["status"] for tool in report["tools"] if not tool["error"]
        )
        assert statuses == Counter(counts)
    assert report["summary"]["mcp"]["refused"] == 0
