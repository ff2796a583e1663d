import json
from pathlib import Path

import pytest

from tests.cli.samples import FORECAST, SAVED_AS, UNTYPED, assert_bad_input, resave, write_json
from toolwire import tool_for
from toolwire._spec import PROVIDERS

SHOP = '''
from dataclasses import dataclass

print("connecting")


@dataclass
class Order:
    """Place an order."""

    item: str
'''


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_definition_goes_to_stdout_and_its_notes_to_stderr(toolwire, provider):
    result = toolwire("schema", write_json("forecast.json", FORECAST), "--provider", provider)
    spec = tool_for(FORECAST, provider, "forecast")
    assert result.exit_code == 0
    assert json.loads(result.stdout) == spec
    assert result.stderr.splitlines() == [f"note: {note}" for note in spec.notes]


def test_a_declaration_is_imported_from_the_current_directory(toolwire):
    Path("shop.py").write_text(SHOP)
    definition = json.loads(toolwire("schema", "shop:Order", "-p", "anthropic").stdout)
    assert (definition["name"], definition["description"]) == ("Order", "Place an order.")
    assert definition["input_schema"]["required"] == ["item"]


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        (SHOP, "shop:Missing", "Missing"),
        (SHOP, "shap:Order", "No module named 'shap'"),
        ("1 / 0", "shop:Order", "ZeroDivisionError"),
        ("Order = 5", "shop:Order", ""),
    ],
)
def test_a_target_that_is_no_declaration(toolwire, source, target, cause):
    Path("shop.py").write_text(source.replace('print("connecting")', ""))
    assert_bad_input(toolwire("schema", target), target, cause)


def test_the_name_is_the_option_then_the_title_then_the_file(toolwire):
    def name(*arguments, **stdin):
        return json.loads(toolwire("schema", *arguments, **stdin).stdout)["name"]

    titled = write_json("titled.json", {**FORECAST, "title": "Get a forecast"})
    assert name(titled, "--name", "mine") == "mine"
    assert name(titled) == "Get_a_forecast"
    assert name(write_json("forecast.schema.json", FORECAST)) == "forecast_schema"
    assert name("-", stdin=json.dumps(FORECAST)) == "tool"


def test_a_refusal_is_a_finding(toolwire):
    arguments = ["schema", write_json("send.json", UNTYPED), "-p", "openai-strict"]
    refused = toolwire(*arguments)
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert "payload" in refused.stderr
    assert json.loads(toolwire(*arguments, "--json").stderr)["path"] == ["payload"]
    assert toolwire(*arguments, "--fallback", "json-string").exit_code == 0


def test_an_invalid_schema_is_bad_input(toolwire):
    assert_bad_input(
        toolwire("schema", write_json("bad.json", {"type": "text"})), "bad.json", "type"
    )


@pytest.mark.parametrize("variant", SAVED_AS)
def test_files_as_people_save_them(toolwire, variant):
    clean = write_json(
        "forecast.json", {**FORECAST, "title": "forecast", "description": "Väder\x9b2J"}
    )
    output = toolwire("schema", resave(clean, SAVED_AS[variant])).stdout
    assert output == toolwire("schema", clean).stdout
    assert "Väder\\u009b2J" in output
