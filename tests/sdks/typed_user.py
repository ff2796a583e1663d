"""A user's file, for mypy to read. Nothing in it is run."""

from dataclasses import dataclass
from typing import Any, assert_type

from anthropic import Anthropic
from openai import OpenAI

from toolwire import (
    CreateDTO,
    Issue,
    Provider,
    Stream,
    Tool,
    Toolbox,
    Turn,
    ValidationError,
    Validator,
    assert_dto,
    lenient_parse,
    output_for,
    tool_for,
    tools_for,
)


@dataclass
class User:
    email: str


def ask(openai: OpenAI, anthropic: Anthropic, text: str) -> None:
    spec = tool_for(User, "openai-strict")
    openai.chat.completions.create(
        model="m", messages=[], tools=[spec], response_format=output_for(User, "openai")
    )
    openai.responses.create(model="m", input="", tools=[tool_for(User, "openai-responses")])
    anthropic.messages.create(
        model="m", max_tokens=1, messages=[], tools=[tool_for(User, "anthropic")]
    )

    assert_type(assert_dto(spec, text), User)
    assert_type(assert_dto(User, text), User)
    assert_type(Validator(User).validate_json(text), User)
    assert_type(spec.validator.stream().finish(), User)
    assert_type(lenient_parse(text, spec).data, User)
    assert_type(assert_dto(tool_for(CreateDTO[User], "openai"), text), dict[str, Any])


def annotate(
    known: Provider, from_a_setting: str, toolbox: Toolbox, error: ValidationError
) -> None:
    assert_type(tools_for([User], known).read(b""), Turn)
    assert_type(tool_for(User, from_a_setting).validator.stream(), Stream[User])
    assert_type(toolbox.offered(from_a_setting), list[Tool])
    assert_type(error.issues, list[Issue])
