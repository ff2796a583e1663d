"""Bad input ends with exit code 2, and its message names the real cause."""

import json
from pathlib import Path

import pytest

BROKEN_APP = "from fastapi import FastAPI\napp = FastAPI()\napp.openapi = lambda: 1 / 0"


@pytest.mark.parametrize(
    ("code", "arguments", "message"),
    [
        (BROKEN_APP, ["serve", "shop:app"], "cannot read its routes: ZeroDivisionError"),
        (BROKEN_APP, ["serve", "shop:FastAPI"], "got the class FastAPI"),
        ("import sys; sys.exit(0)", ["schema", "shop:A"], "sys.exit(0)"),
        ("", ["schema", "shop.py:A"], "as in shop:A"),
        ("", ["schema", "src/shop.py:A"], "as in src.shop:A"),
        ("", ["serve", "./shop.py:app"], "as in shop:app"),
    ],
)
def test_a_python_target(toolwire, code, arguments, message):
    Path("shop.py").write_text(code)
    result = toolwire(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("options", [[], ["--include-undescribed"]])
def test_a_split_document_without_root(toolwire, options):
    Path("api.yaml").write_text("openapi: 3.0.0\npaths: {/x: {$ref: p.yaml}}")
    result = toolwire("serve", "api.yaml", "--base-url", "http://api.test", *options)
    assert result.exit_code == 2
    assert "--root" in result.stderr
    assert "summary" not in result.stderr


def test_a_definition_in_place_of_a_schema(toolwire):
    result = toolwire(
        "schema", "-", stdin=json.dumps({"name": "f", "parameters": {"type": "object"}})
    )
    assert result.exit_code == 2
    assert "toolwire lint" in result.stderr


@pytest.mark.parametrize(
    ("tool", "meant"),
    [
        ({"name": "f", "input_shema": {"type": "object"}}, "input_schema"),
        (
            {"type": "function", "function": {"name": "f", "params": {"type": "object"}}},
            "parameters",
        ),
    ],
)
def test_a_misspelt_schema_key(toolwire, tool, meant):
    result = toolwire("lint", "-", stdin=json.dumps({"tools": [tool]}))
    assert result.exit_code == 2
    assert f'did you mean "{meant}"?' in result.stderr


def test_a_tool_may_take_no_arguments(toolwire):
    tool = {
        "name": "f",
        "outputSchema": {"type": "object"},
        "annotations": {},
        "_meta": {},
        "cache_control": {},
    }
    assert toolwire("lint", "-", "-p", "openai", stdin=json.dumps([tool])).exit_code == 0
