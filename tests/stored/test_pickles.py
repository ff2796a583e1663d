"""What a release pickled opens, and still works. `record.py` made the files."""

import pickle
from pathlib import Path

import pytest

from tests.stored.declarations import CASES
from toolwire import ToolSpecRefusalError, ValidationError, assert_dto


@pytest.fixture(params=["version-1"])
def stored(request):
    return pickle.loads(Path(__file__).with_name(f"{request.param}.pickle").read_bytes())


def test_specs_and_their_validators_keep_their_rules(stored):
    assert {spec.name for spec in stored["specs"]} == CASES.keys()
    for spec, validator in zip(stored["specs"], stored["wire validators"], strict=True):
        _, valid, dto, invalid = CASES[spec.name]
        assert "Stored." in str(spec)
        for contract in (spec, validator):
            assert assert_dto(contract, spec.encode(valid)) == dto
            with pytest.raises(ValidationError):
                assert_dto(contract, spec.encode(invalid, validate=False))


def test_validators_keep_their_rules(stored):
    for name, (_, valid, dto, invalid) in CASES.items():
        assert stored["validators"][name].validate(valid) == dto
        assert not stored["validators"][name].is_valid(invalid)


def test_a_hidden_field_stays_hidden(stored):
    assert not stored["validators"]["add_book"].is_valid({"title": "Emma", "shelf_code": "A1"})


def test_an_output_format_reads_its_answer(stored):
    _, valid, dto, _ = CASES["lend"]
    assert stored["output"]["type"] == "json_schema"
    assert assert_dto(stored["output"], stored["output"].encode(valid)) == dto


def test_errors_keep_their_text_and_members(stored):
    for error, text in stored["errors"]:
        assert str(error) == text
    invalid, refusal, _, failure = (error for error, _ in stored["errors"])
    assert [issue.path for issue in invalid.issues] == [("due",), ("fees",)]
    assert isinstance(refusal, ToolSpecRefusalError)
    assert refusal.provider == "gemini"
    assert failure.status == 409


def test_a_tool_list_reads_calls_with_its_options(stored):
    use = {"type": "tool_use", "id": "t1", "name": "renew", "input": {"weeks": "2"}}
    (call,) = stored["tools"].read({"content": [use]}).calls
    assert call.arguments == {"weeks": 2}


def test_a_tool_list_keeps_further_keys_and_built_in_tools(stored):
    function, built_in = stored["listed tools"]
    assert function["cache_control"] == {"type": "ephemeral"}
    assert built_in == {"type": "web_search_20250305", "name": "web_search"}


def test_a_router_keeps_its_size(stored):
    assert stored["router"].k == 7
