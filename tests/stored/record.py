"""Pickles one of everything that users may store: `python -m tests.stored.record NAME`.

Run it with a release installed. A file that it wrote is never written again.
"""

import pickle
import sys
from pathlib import Path

import pytest

import toolwire
from tests.stored.declarations import CASES, SEARCH, Loan

PROVIDERS = ["openai-strict", "anthropic", "gemini-json-schema", "bedrock", "mcp"]


def raised_by(function, *arguments):
    with pytest.raises(ValueError) as caught:
        function(*arguments)
    return caught.value


def everything():
    declarations = {name: case[0] for name, case in CASES.items()}
    specs = [
        toolwire.tool_for(declaration, provider, name, description="Stored.")
        for name, declaration in declarations.items()
        for provider in PROVIDERS
    ]
    untyped = {"type": "object", "properties": {"anything": {}}}
    errors = [
        raised_by(toolwire.assert_dto, Loan, "{}"),
        raised_by(toolwire.tool_for, untyped, "gemini", "untyped"),
        raised_by(toolwire.Validator, 3),
        toolwire.ToolError("Lent out.", status=409),
    ]
    cached = {"name": "find", "input_schema": SEARCH, "cache_control": {"type": "ephemeral"}}
    built_in = {"type": "web_search_20250305", "name": "web_search"}
    return {
        "specs": specs,
        "wire validators": [spec.validator for spec in specs],
        "validators": {name: toolwire.Validator(each) for name, each in declarations.items()},
        "output": toolwire.output_for(Loan, "openai-strict"),
        "errors": [(error, str(error)) for error in errors],
        "tools": toolwire.tools_for(declarations, "anthropic", lax=True),
        "listed tools": toolwire.tools_for([cached, built_in], "anthropic"),
        "router": toolwire.Router(k=7),
    }


if __name__ == "__main__":
    with Path(__file__).with_name(f"{sys.argv[1]}.pickle").open("xb") as file:
        pickle.dump(everything(), file, protocol=4)
