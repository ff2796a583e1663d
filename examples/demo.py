"""Declare a tool, get its definition, and validate what a model sends back. It needs no API key."""

import json
from typing import Annotated, Literal, TypedDict

from annotated_types import MaxLen

from toolwire import (
    CreateDTO,
    HasDefault,
    PrimaryKey,
    Sensitive,
    Serial,
    ValidationError,
    assert_dto,
    lenient_parse,
    tool_for,
)


class User(TypedDict):
    id: Annotated[int, Serial, PrimaryKey]
    email: Annotated[str, MaxLen(254)]
    role: Annotated[Literal["admin", "user"], HasDefault]
    password_hash: Annotated[str, Sensitive]


create_user = tool_for(CreateDTO[User], "openai-strict", "create_user", description="Create a user")
print("The definition to send:", json.dumps(create_user, indent=2), sep="\n")
print("\nWhat the dialect made us rewrite:", *create_user.notes, sep="\n")

print(
    "\nA call, decoded:",
    assert_dto(create_user, '{"email": "a@example.com", "role": null}'),
    sep="\n",
)

try:
    assert_dto(create_user, '{"emial": "a@example.com", "role": "root"}')
except ValidationError as error:
    print("\nA bad call, as the model is told:", error, sep="\n")

reply = '```json\n{"email": "a@example.com"}\n```'
print("\nFenced JSON in a reply:", lenient_parse(reply, CreateDTO[User]).data, sep="\n")
