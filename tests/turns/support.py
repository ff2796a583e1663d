"""The tools that these tests call, and short ways to read a turn."""

import datetime as dt
import json
from dataclasses import dataclass, field

from tests.examples.scripted_model import Call
from tests.examples.scripted_model import Turn as Said
from tests.wire import WIRES
from toolwire import create_llm_tools, operation, tools_for

PROVIDERS = list(WIRES)


@dataclass
class Book:
    """Book a table."""

    guest: str
    day: dt.date
    seats: int = 2
    extras: dict[str, int] = field(default_factory=dict)


def wipe(table: str = "ALL"):
    """Any remains of a call to this are valid, and `{}` is the worst of them."""


BOOKING = {"guest": 'Zoë "Z" 🦀\n', "day": "2027-03-01", "seats": 12, "extras": {"high chair": 1}}
BOOKED = Book(BOOKING["guest"], dt.date(2027, 3, 1), 12, {"high chair": 1})


def tools_of(provider, **options):
    return tools_for({"book": Book, "wipe": wipe}, provider, **options)


def booking(tools, **changes):
    return Call("book", tools.spec("book").encode(BOOKING | changes, validate=False))


def two_wipes(stop=None, name="wipe"):
    return Said(Call(name, {"table": "a"}), Call(name, {"table": "b"}), stop=stop)


def wiping_toolbox():
    """A toolbox with `Db_wipe`, and the list of the tables that it has wiped."""
    ran = []

    @operation
    def wipe(table: str = "ALL"):
        """Empty a table."""
        ran.append(table)

    return create_llm_tools({"Db": {"wipe": wipe}}), ran


def streamed(tools, events):
    stream = tools.stream()
    for event in events:
        stream.feed(event)
    return stream.finish()


def read_every_way(tools, provider, said):
    """The one turn that the dict, the raw body, the events and the stream's bytes all give."""
    wire = WIRES[provider]
    body = wire.body(said)
    turn = tools.read(body)
    assert tools.read(json.dumps(body).encode()) == turn
    assert tools.read(json.dumps(body, sort_keys=True, indent=1, ensure_ascii=False)) == turn
    assert streamed(tools, wire.events(said)) == turn
    assert streamed(tools, [wire.stream(said).body]) == turn
    return turn


def outcome(call):
    """The arguments, or the code of the first issue."""
    assert (call.error is None) != (call.arguments is None)
    return call.error.issues[0].code if call.error else call.arguments


def outcomes(turn):
    return [outcome(call) for call in turn.calls]
