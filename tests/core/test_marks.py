"""A mark has its effect in the less usual places where it can be written."""

from typing import Annotated, TypeVar

import pydantic
import pytest
from sqlalchemy import orm
from typing_extensions import TypedDict

from toolwire import Call, CreateDTO, Sensitive, Serial, ValidationError, assert_dto, tools_for

Hidden = Annotated[str, Sensitive]


@pydantic.dataclasses.dataclass
class Early:
    name: str
    key: "Annotated[Later | str, Sensitive]" = ""


class Later(pydantic.BaseModel): ...


class Open(pydantic.BaseModel, extra="allow"):
    __pydantic_extra__: dict[str, Hidden]
    name: str


class Bounded(TypedDict):
    name: str
    key: TypeVar("T", bound=Hidden)


class Wrapped(TypedDict):
    name: str
    key: pydantic.Secret[Hidden]


class Base(orm.DeclarativeBase): ...


class Keyed:
    @orm.declared_attr
    def key(cls) -> orm.Mapped[Hidden]:
        return orm.mapped_column(default="")

    @orm.declared_attr
    def tenant(cls) -> orm.Mapped[Annotated[int, Serial]]:
        return orm.mapped_column()


class Account(Keyed, Base):
    __tablename__ = "accounts"
    name: orm.Mapped[str] = orm.mapped_column(primary_key=True)


@pytest.mark.parametrize(
    "declaration", [CreateDTO[Early], Open, Bounded, Wrapped, Account, Account.__table__]
)
def test_a_call_cannot_set_it(declaration):
    assert assert_dto(declaration, {"name": "a"})
    with pytest.raises(ValidationError):
        assert_dto(declaration, {"name": "a", "key": "b"})


def test_a_result_does_not_show_a_mixins_column():
    tools = tools_for([Open], "anthropic")
    [message] = tools.reply([(Call("Open", {"name": "a"}), Account(name="ada", key="tangerine"))])
    assert "ada" in str(message)
    assert "tangerine" not in str(message)
