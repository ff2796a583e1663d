"""A framework's mark hides a field wherever it stands."""

import dataclasses
import json
from typing import Annotated, NamedTuple, NotRequired, Unpack

import attrs
import msgspec
import pydantic
import pytest
from fastapi import Depends, FastAPI
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg
from typing_extensions import TypedDict

from tests.toolbox.support import toolbox_of
from toolwire import (
    CreateDTO,
    SchemaError,
    ToolMeta,
    UpdateDTO,
    ValidationError,
    app_module,
    assert_dto,
    create_llm_tools,
    schema_of,
)
from toolwire.integrations.langchain import langchain_tool

User = Annotated[str, InjectedToolArg]


class Model(pydantic.BaseModel, extra="allow"):
    order: int
    user: User = "guest"


class Struct(msgspec.Struct):
    order: int
    user: User | None = None


class Keys(TypedDict):
    order: int
    user: NotRequired[User]


class Pair(NamedTuple):
    order: int
    user: tuple[User, ...] = ()


@dataclasses.dataclass
class Data:
    order: int
    user: str = Depends(str)


@attrs.define
class Attrs:
    order: int
    user: RunnableConfig | None = None


class Holder(pydantic.BaseModel):
    part: Keys


CLASSES = [Model, Struct, Keys, Pair, Data, Attrs, CreateDTO[Model], UpdateDTO[Model]]


def taking(annotation):
    def refund(parts: dict[str, list[annotation]] | None):
        """Refund."""

    return refund


@pytest.mark.parametrize("cls", CLASSES)
def test_a_marked_field_is_neither_offered_nor_set(cls):
    for declaration, around in (cls, dict), (taking(cls), lambda part: {"parts": {"a": [part]}}):
        assert '"user"' not in json.dumps(schema_of(declaration))
        assert_dto(declaration, around({"order": 1}))
        with pytest.raises(ValidationError, match="user"):
            assert_dto(declaration, around({"order": 1, "user": "admin"}))


def test_nor_where_a_library_reads_the_class():
    with pytest.raises(ValidationError, match="user"):
        assert_dto(Holder, {"part": {"order": 1, "user": "admin"}})


@dataclasses.dataclass
class Required:
    order: int
    user: User


@pytest.mark.parametrize("cls", [*CLASSES, Holder, Required])
def test_nothing_can_supply_a_field_so_no_tool_runs(cls):
    for build in (
        lambda: langchain_tool(cls, name="refund", execute=lambda dto: None),
        lambda: langchain_tool(taking(cls)),
        lambda: toolbox_of(refund=taking(cls)),
    ):
        with pytest.raises(SchemaError, match=r"\.user .* make it a parameter of the handler"):
            build()


def test_the_class_of_an_injected_parameter_is_not_the_models_concern():
    def refund(order: int, state: Annotated[Required, InjectedToolArg]):
        """Refund."""
        return state.user

    assert langchain_tool(refund).invoke({"order": 1, "state": Required(1, "ada")}) == "ada"


def test_an_unpacked_keyword_is_supplied_as_a_parameter_is():
    class Keywords(Keys):
        meta: ToolMeta

    def refund(**keywords: Unpack[Keywords]):
        """Refund."""
        return keywords

    with pytest.raises(ValidationError, match="user"):
        assert_dto(refund, {"order": 1, "user": "admin"})
    tool = langchain_tool(refund, meta=lambda config: {"a": 1})
    assert list(tool.args) == ["order"]
    assert tool.invoke({"order": 1, "user": "ada"}) == {"order": 1, "user": "ada", "meta": {"a": 1}}


async def test_a_mark_in_a_route_hides_as_serial_does():
    app = FastAPI()

    @app.post("/refund")
    def refund(body: Model, user: User = "guest") -> Model:
        return body

    (tool,) = create_llm_tools({"App": app_module(app)})
    assert '"user"' not in json.dumps(tool.parameters)
    assert (await tool.reply({"body": {"order": 1}})).data == {"order": 1, "user": "guest"}
    for call in (
        {"body": {"order": 1, "user": "admin"}},
        {"body": {"order": 1}, "query": {"user": "admin"}},
    ):
        with pytest.raises(ValidationError):
            await tool.execute(call)
