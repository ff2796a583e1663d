"""What the model reads of a user's validator: its rule, and neither the value nor a bug."""

from dataclasses import dataclass
from typing import Annotated

import attrs
import msgspec
import pydantic
import pytest

from toolwire import Sensitive, ValidationError, assert_dto, create_llm_tools, operation

TEMPLATE = "only EUR is settled on day 1, not {}"


def as_model_validator(check):
    class Refund(pydantic.BaseModel):
        value: int | str

        @pydantic.model_validator(mode="after")
        def policy(self):
            check(self.value)

    return Refund


def as_field_validator(check):
    class Refund(pydantic.BaseModel):
        value: Annotated[int | str, pydantic.AfterValidator(check)]

    return Refund


def as_dataclass(check):
    @dataclass
    class Refund:
        value: int | str

        def __post_init__(self):
            check(self.value)

    return Refund


def as_dataclass_with_a_secret(check):
    @dataclass
    class Refund:
        value: int | str
        token: Annotated[str, Sensitive] = "hunter2"

        def __post_init__(self):
            check(self.value)

    return Refund


def as_struct(check):
    class Refund(msgspec.Struct):
        value: int | str

        def __post_init__(self):
            check(self.value)

    return Refund


every_library = pytest.mark.parametrize(
    "declare",
    [as_model_validator, as_field_validator, as_dataclass, as_dataclass_with_a_secret, as_struct],
)


def literal(value):
    raise ValueError("refunds end after 30 days")


def literal_and_quote(value):
    raise ValueError(f"{value} is not one of the 30 days")


def looked_up_limit(value):
    limits = {"refund": 50 + 50}
    raise ValueError(f"{value} must be below {limits['refund']}")


def from_template(value):
    raise ValueError(TEMPLATE.format(value))


def compared(value):
    if value == "root":
        raise ValueError(f"{value} is reserved")


@every_library
@pytest.mark.parametrize(
    ("check", "value", "expected"),
    [
        (literal, 30, "refunds end after 30 days"),
        (literal_and_quote, 30, "<value> is not one of the 30 days"),
        (looked_up_limit, 100, "<value> must be below 100"),
        (from_template, "EUR", "only EUR is settled on day 1, not <value>"),
        (compared, "root", "<value> is reserved"),
    ],
)
def test_a_rule_is_whole_and_a_quote_is_cut(declare, check, value, expected):
    with pytest.raises(ValidationError) as caught:
        assert_dto(declare(check), {"value": value})
    assert str(caught.value).endswith(expected)


@every_library
@pytest.mark.parametrize("kind", [TypeError, KeyError, RuntimeError])
async def test_a_bug_goes_to_on_error(declare, kind):
    def buggy(value):
        raise kind("dsn=INTERNAL")

    errors = []
    handler = operation("Refund", parameters=declare(buggy))(lambda refund: "ran")
    toolbox = create_llm_tools({"": {"f": handler}}, on_error=lambda _, error: errors.append(error))
    use = {"type": "tool_use", "id": "t", "name": "f", "input": {"value": 1}}
    (message,) = await toolbox.dispatch("anthropic", {"content": [use]})
    assert message["content"][0]["content"] == "The tool failed."
    assert toolbox["f"].reply_sync({"value": 1}).text == "The tool failed."
    assert [type(error) for error in errors] == [kind, kind]


def test_the_validators_of_attrs_are_rules():
    @attrs.define
    class Refund:
        amount: int = attrs.field(default=0, validator=attrs.validators.lt(100))
        note: int | str = attrs.field(default="", validator=attrs.validators.instance_of(str))

    with pytest.raises(ValidationError, match="must be < 100: <value>"):
        assert_dto(Refund, {"amount": 100})
    with pytest.raises(ValidationError, match="note"):
        assert_dto(Refund, {"note": 1})
