"""The declarations that the stored pickles name. They keep their module and their names."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, TypedDict

import msgspec
import pydantic

from toolwire import CreateDTO, HasDefault, PrimaryKey, Sensitive, Serial, UpdateDTO


class Book(TypedDict):
    id: Annotated[int, Serial, PrimaryKey]
    title: str
    copies: Annotated[int, HasDefault]
    shelf_code: Annotated[str, Sensitive, HasDefault]


@dataclass
class Loan:
    due: date
    fees: tuple[Decimal, Decimal]


class Reader(pydantic.BaseModel):
    full_name: str = pydantic.Field(alias="fullName", min_length=1)


class Shelf(msgspec.Struct):
    counts: dict[str, int]


def renew(weeks: int, reason: str = ""): ...


SEARCH = {
    "type": "object",
    "properties": {"query": {"type": "string", "maxLength": 5}},
    "required": ["query"],
}

# Each name has a declaration, a valid call, its DTO, and an invalid call.
CASES = {
    "add_book": (CreateDTO[Book], {"title": "Emma"}, {"title": "Emma"}, {"title": 1}),
    "edit_book": (UpdateDTO[Book], {"copies": 2}, {"copies": 2}, {"copies": "two"}),
    "lend": (
        Loan,
        {"due": "2027-05-01", "fees": ["0.10", "2"]},
        Loan(date(2027, 5, 1), (Decimal("0.10"), Decimal(2))),
        {"due": "soon", "fees": ["0.10", "2"]},
    ),
    "join": (Reader, {"fullName": "A"}, Reader(fullName="A"), {"fullName": ""}),
    "count": (Shelf, {"counts": {"a": 1}}, Shelf({"a": 1}), {"counts": {"a": None}}),
    "renew": (renew, {"weeks": 2}, {"weeks": 2}, {"weeks": 1.5}),
    "search": (SEARCH, {"query": "Emma"}, {"query": "Emma"}, {"query": "Persuasion"}),
}
