"""Seeded Pydantic models and msgspec Structs, with calls.

Classes are made from source, which a failure shows.
"""

import json
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple

import pydantic

PRELUDE = """
import dataclasses, enum, itertools
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Literal, Optional, Union
from uuid import UUID
from msgspec import UNSET, Meta, Struct, UnsetType, field
from pydantic import *
from pydantic.alias_generators import to_camel, to_pascal
from pydantic_core import PydanticCustomError, PydanticKnownError, PydanticOmit, PydanticUseDefault

# Each call of the user's code, with what it was given.
LOG = []

def judged(name, value, info=None):
    shown = info and (info.field_name, info.data, info.mode, info.context)
    LOG.append((name, repr(value), repr(shown)))
    if value == 13:
        raise ValueError("unlucky")
    if value == "thirteen":
        raise PydanticCustomError("unlucky", "No {what}", {"what": "luck"})
    if value == 300 and name.startswith("keeping"):
        raise PydanticKnownError("less_than", {"lt": 300})
    if not name.startswith("changing"):
        return value
    assert value != 0.1, "inexact"
    return value + "!" if type(value) is str else value

def validator(name, mode, takes_info):
    if mode == "wrap" and takes_info:
        return lambda value, handler, info: judged(name, handler(judged(name, value)), info)
    if mode == "wrap":
        return lambda value, handler: judged(name, handler(judged(name, value)))
    if takes_info:
        return lambda value, info: judged(name, value, info)
    return lambda value: judged(name, value)

def signalling(signal):
    def validate(value):
        if len(repr(judged("signalling", value))) % 2:
            raise signal
        return value
    return validate

def made(data=None):
    LOG.append(("factory", repr(data)))
    return []

class Numbers(RootModel[list[int]]):
    pass

@dataclasses.dataclass
class Point:
    x: int

    def __post_init__(self):
        judged("Point", self.x)

class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"

class Size(str, enum.Enum):
    SMALL = "s"
    LARGE = "l"

class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2
"""


class Number:
    """A number as it is written.

    `is_decimal` says that a Pydantic model reads it as a `Decimal`.
    """

    def __init__(self, text, is_decimal=False):
        self.text, self.is_decimal = text, is_decimal


def text_of(value, *, quote_decimals=False):
    if isinstance(value, Number):
        return f'"{value.text}"' if quote_decimals and value.is_decimal else value.text
    if isinstance(value, list):
        return f"[{', '.join(text_of(item, quote_decimals=quote_decimals) for item in value)}]"
    if isinstance(value, dict):
        pairs = (
            f"{json.dumps(key)}: {text_of(item, quote_decimals=quote_decimals)}"
            for key, item in value.items()
        )
        return f"{{{', '.join(pairs)}}}"
    return json.dumps(value, ensure_ascii=False)


@dataclass
class Draw:
    """The making of one call. `oddness` is the chance that a part is not of its declared form."""

    rng: random.Random
    oddness: float
    depth: int = 0
    open_unions: int = 0
    has_unknown_key: bool = False
    is_odd: bool = False

    def odd(self):
        is_odd = self.rng.random() < self.oddness
        self.is_odd |= is_odd
        return is_odd

    def count(self, least=0):
        return least if self.depth > 2 else self.rng.randint(least, 3)

    def value(self, kind):
        if not self.odd():
            return kind.make(self)
        return self.rng.choice(kind.near if kind.near and self.rng.random() < 0.8 else JUNK)


class Kind(NamedTuple):
    source: str
    make: Callable[[Draw], Any]
    near: tuple[Any, ...] = ()
    """Values that a library may coerce, or that just miss."""
    default: str | None = None


JUNK = (None, True, 0, 1.5, "", "x", [], [None], {})
ID = "3f2b8c1e-0000-4000-8000-00000000000a"


def leaf(source, valid, near, default=None):
    return Kind(source, lambda draw: draw.rng.choice(valid), tuple(near), default)


def numbers(*texts, is_decimal=False):
    return [Number(text, is_decimal) for text in texts]


INT = leaf(
    "int",
    [0, 1, -7, 13, 300, 2**31, 2**63 - 1, -(2**63), 2**64, 10**25],
    ["1", " 2 ", "1_0", "1.0", True, 2.5, *numbers("1.0", "1e2", "-0", "-0.0", "1e30")],
    "5",
)
FLOAT = leaf(
    "float",
    [
        0.5,
        -1.25,
        3,
        0,
        1e300,
        0.1,
        *numbers("1.50", "1E2", "-0.0", "5e-324", "0.1234567890123456789"),
    ],
    ["1.5", "inf", "nan", True, 2**53 + 1, 10**25, Number("-0")],
    "1",
)
STR = leaf(
    "str",
    ["", "a", "Ab", " pad ", "thirteen", "é😀", 'q"\\\n\0', "1", "x" * 70],
    [1, 1.5, False],
    "'text'",
)
BOOL = leaf("bool", [True, False], [0, 1, 2, "true", "no", "ON", Number("1.0")], "True")
DATE = leaf(
    "date",
    ["2030-01-31", "2028-02-29", "0001-01-01", "9999-12-31"],
    [
        "2030-02-30",
        "0000-01-01",
        "2030-1-1",
        "20300131",
        "2030-01-31T00:00:00",
        "2030-01-31T01:00:00",
        86400,
        "86400",
    ],
    "date(2030, 1, 1)",
)
_TIMES = [
    "09:30:00",
    "09:30:00Z",
    "23:59:59.5+05:30",
    "00:00:00.123456-08:00",
    "09:30:00+00:00",
    "09:30:00-00:00",
]
_NEAR_TIMES = [
    "09:30",
    "09:30:00z",
    "23:59:60Z",
    "24:00:00",
    "09:30:00.1234567",
    "09:30:00.9999999Z",
    "09:30:00+0530",
]
_NEAR_TIMES += ["09:30:00+05", "09:30:00+24:00", "09:30:00,5", "09:30:00."]
DATETIME = leaf(
    "datetime",
    [f"2030-01-31T{time}" for time in _TIMES],
    [
        *(f"2030-01-31T{time}" for time in _NEAR_TIMES),
        "2030-01-31 09:30:00",
        "2030-01-31t09:30:00",
        "2030-01-31",
        17e8,
    ],
)
TIME = leaf("time", _TIMES, [*_NEAR_TIMES, 60])
DURATION = leaf(
    "timedelta",
    ["PT1H", "P1DT2H3M4.5S", "-P2D", "PT0S"],
    ["P1W", "P1M", "P1Y", "P", "pt1h", "PT0.0000005S", "P1000000000D", "01:00:00", 90, 1.5],
)
UUID = leaf(
    "UUID",
    [ID, ID.upper()],
    [ID.replace("-", ""), f"{{{ID}}}", f"urn:uuid:{ID}", ID[:-1], ID[:-1] + "g", 1],
)
COLOUR = leaf("Colour", ["red", "green"], ["RED", 1], "Colour.RED")
SIZE = leaf("Size", ["s", "l"], ["S", " s"], "Size.SMALL")
LEVEL = leaf("Level", [1, 2], [3, "1", True, Number("1.0")], "Level.HIGH")
WORDS = leaf("Literal['a', 'b']", ["a", "b"], ["A", " a"], "'a'")
DIGITS = leaf("Literal[1, 2]", [1, 2], [3, "1", True, Number("1.0")], "2")
ANY = leaf(
    "Any", [None, 1, "a", [1, {"a": 2.5}], {"k": []}, 2**70, *numbers("1.0", "1e2")], [], "None"
)
SCALARS = [
    INT,
    INT,
    FLOAT,
    STR,
    STR,
    BOOL,
    DATE,
    DATETIME,
    TIME,
    DURATION,
    UUID,
    COLOUR,
    SIZE,
    LEVEL,
    WORDS,
    DIGITS,
]
KEYS = [
    *[leaf("str", ["a", "B", " c", "é", ""], [])] * 3,
    leaf("int", ["1", "-2", "0"], ["01", "1.0", "x"]),
    leaf("Colour", ["red", "green"], ["blue"]),
    leaf("Level", ["1", "2"], ["3"]),
    leaf("UUID", [ID], ["x"]),
    leaf("date", ["2030-01-31"], ["x"]),
]
# Pydantic's `Field` and msgspec's `Meta` spell these alike.
CONSTRAINED = [
    ("int", "ge=1, le=10", [1, 5, 10], [0, 11, "5", Number("5.0")]),
    ("int", "gt=0, lt=10, multiple_of=3", [3, 9], [0, 4, 12]),
    ("float", "gt=0, le=1", [0.5, 1, 1e-9], [0, 1.0000001, -0.0]),
    ("float", "multiple_of=0.1", [0.5, 1], [0.3, 0.7, 0.25]),
    ("str", "min_length=2, max_length=3", ["ab", "é😀😀"], ["a", "abcd", "😀", " a ", " abc "]),
    ("str", "pattern='^[a-z]+$'", ["abc"], ["abc\n", "ABC", "", " abc"]),
    ("str", r"pattern=r'\d\w'", ["a1b"], ["٣é", "1é", "ab"]),
]
POINT = leaf("Point", [{"x": 1}, {"x": 13}, {"x": 2}], [{"x": "1"}, {}])
LIBRARY_TYPES = [
    leaf("HttpUrl", ["https://a.example/x", "http://A.example"], ["ftp://a.example", "é", 1]),
    leaf("AnyUrl", ["a://b"], ["https://é.example/ü", ""]),
    leaf("Annotated[HttpUrl, Field(max_length=18)]", ["http://a.example"], ["http://abc.example"]),
    leaf("PostgresDsn", ["postgres://a.example/b"], ["postgres://a.example,b.example/c", "a://b"]),
    leaf("SecretStr", ["a", ""], [1]),
    leaf("Path", ["a/b", "."], [1], "Path('c')"),
    leaf("IPv4Address", ["192.0.2.1"], ["192.0.2", 1]),
    leaf("ByteSize", ["1KB", 5], ["1 lot"]),
    leaf("Json[list[int]]", ["[1]", "[]"], ["[", '["a"]']),
    leaf("JsonValue", [None, [1, {"a": 2.5}]], []),
    leaf("Numbers", [[1], []], [["1"]]),
    leaf("Union[float, int]", [1, 2.5, Number("1.0")], ["1", True, 10**25], "0"),
    leaf("list[OnErrorOmit[int]]", [[1], []], [[1, "a"]], "[]"),
    POINT,
]
PYDANTIC_ONLY = [
    leaf("StrictInt", [1, 2], ["1", True, Number("1.0")], "1"),
    leaf("StrictFloat", [1.5, 2], ["1", True]),
    leaf("FiniteFloat", [1.5], ["inf"]),
    leaf("AwareDatetime", ["2030-01-31T09:30:00Z"], ["2030-01-31T09:30:00"]),
    leaf("NaiveDatetime", ["2030-01-31T09:30:00"], ["2030-01-31T09:30:00Z"]),
    leaf("UUID4", [ID], [ID.replace("-4000-", "-1000-"), ID.replace("-8000-", "-0000-")]),
    leaf("Annotated[date, Field(ge=date(2030, 1, 1))]", ["2030-01-01"], ["2029-12-31"]),
    leaf(
        "Annotated[Decimal, Field(ge=0, max_digits=4, decimal_places=2)]",
        ["19.90"],
        ["-1", "0.125", "123.4"],
    ),
    leaf(
        "Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True)]",
        [" aß ", "\x1fa\xa0"],
        [1],
    ),
]
MSGSPEC_ONLY = [
    POINT,
    leaf("Annotated[datetime, Meta(tz=True)]", ["2030-01-31T09:30:00Z"], ["2030-01-31T09:30:00"]),
    leaf("Annotated[datetime, Meta(tz=False)]", ["2030-01-31T09:30:00"], ["2030-01-31T09:30:00Z"]),
]
BYTES = leaf("bytes", ["", "AP8=", "YWJj"], ["AP8", "é", 1])
SIGNALS = ["PydanticOmit", "PydanticUseDefault"]
if tuple(map(int, pydantic.VERSION.split(".")[:2])) < (2, 14):
    # There, a field without a default does not yet answer the second as missing.
    SIGNALS.pop()
NAMES = ["user_id", "name", "due_date", "items", "is_open", "total_price", "note", "page_size"]
UNUSUAL_CONFIG = [
    "strict=True",
    "frozen=True",
    "str_strip_whitespace=True",
    "str_to_lower=True",
    "str_to_upper=True",
    "str_max_length=8",
    "str_min_length=1",
    "use_enum_values=True",
    "coerce_numbers_to_str=True",
    "allow_inf_nan=False",
    "validate_default=True",
    "validate_assignment=True",
    "revalidate_instances='always'",
]


def sequence(source, item, default, least=0, most=3):
    def make(draw):
        count = (
            draw.rng.choice([0, most + 1])
            if draw.depth < 3 and draw.odd()
            else min(draw.count(least), most)
        )
        return [draw.value(item) for _ in range(count)]

    return Kind(source, make, (), default)


def unique(source, item, default):
    def make(draw):
        items = [draw.value(item) for _ in range(draw.count())]
        return items * 2 if draw.odd() else list({text_of(each): each for each in items}.values())

    return Kind(source, make, (), default)


def mapping(key, item):
    def make(draw):
        keys = [
            draw.rng.choice(key.near) if key.near and draw.odd() else key.make(draw)
            for _ in range(draw.count())
        ]
        return {each: draw.value(item) for each in dict.fromkeys(keys)}

    return Kind(f"dict[{key.source}, {item.source}]", make, (), "{}")


def optional(inner):
    def make(draw):
        return None if draw.depth > 2 or draw.rng.random() < 0.3 else inner.make(draw)

    return Kind(f"Optional[{inner.source}]", make, inner.near, "None")


def union(source, members, *, is_tagged=False):
    def make(draw):
        draw.open_unions += not is_tagged
        value = draw.rng.choice(members).make(draw)
        draw.open_unions -= not is_tagged
        return value

    return Kind(source, make, tuple(value for member in members for value in member.near))


class Member(NamedTuple):
    """A field, as a call sees it. Each of `paths` is a place that the library reads it from."""

    paths: list[tuple[str, ...]]
    kind: Kind
    is_required: bool
    unread_name: str | None = None


def record(name, members, *, is_closed, tag=None, extras=ANY):
    def make(draw):
        draw.depth += 1
        pairs = []
        for paths, kind, is_required, unread_name in members:
            if draw.odd() if is_required else draw.rng.random() < 0.5:
                continue
            path, value = paths[0], draw.value(kind)
            if len(paths) > 1 and draw.rng.random() < draw.oddness * 3:
                path, draw.is_odd = draw.rng.choice(paths[1:]), True
                if draw.odd():
                    pairs.append((paths[0], draw.value(kind)))
            elif unread_name and is_closed and not draw.open_unions and draw.odd():
                path, draw.has_unknown_key = (unread_name,), True
            pairs.append((path, value))
        if tag and not draw.odd():
            pairs.append(((tag[0],), draw.rng.choice(["other", 9, None]) if draw.odd() else tag[1]))
        if not draw.open_unions and (draw.odd() if is_closed else draw.rng.random() < 0.3):
            pairs.append((("surplus",), extras.make(draw)))
            draw.has_unknown_key |= is_closed
        if draw.rng.random() < 0.4:
            draw.rng.shuffle(pairs)
        draw.depth -= 1
        return {path[0]: {path[1]: value} if path[1:] else value for path, value in pairs}

    return Kind(name, make)


def camel(name):
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))


@dataclass
class Family:
    """A class and those that it holds.

    Half of the families have code, and fewer have unusual settings.
    """

    seed: int
    source: str = ""
    names: list[str] = field(default_factory=list)

    def __post_init__(self):
        self.rng = random.Random(self.seed)
        self.has_code, self.is_unusual = self.chance(0.5), self.chance(0.3)
        self.kind = self.define(0)
        self.module = ModuleType(f"generated_{type(self).__name__}_{self.seed}")
        # Pickle and forward references find a class through its module.
        sys.modules[self.module.__name__] = self.module
        exec(PRELUDE + self.source, vars(self.module))
        self.cls = getattr(self.module, self.kind.source)

    def chance(self, odds):
        return self.rng.random() < odds

    def unusually(self, odds):
        return self.is_unusual and self.chance(odds)

    def scalar(self):
        if self.has_code and self.chance(0.15):
            return self.rng.choice(self.library_types)
        if self.unusually(0.2):
            return self.rng.choice([*self.special, BYTES, ANY])
        if self.chance(0.2):
            base, options, valid, near = self.rng.choice(CONSTRAINED)
            return leaf(
                f"Annotated[{base}, {self.constraints}({options})]", valid, near, repr(valid[0])
            )
        return self.decimal() if self.chance(0.08) else self.rng.choice(SCALARS)

    def decimal(self):
        written = numbers(
            "19.90", "3", "1e2", "0.1000000000000000000001", is_decimal=isinstance(self, Models)
        )
        near = ["NaN", "Infinity", " 1 ", "1_0", "1,5", "٣", ".5", "+1.", *written]
        return leaf("Decimal", ["0.10", "-3", "1E+3", "-0", "9" * 40], near, "Decimal('1.0')")

    def with_code(self, kind):
        return kind

    def annotation(self, depth):
        return self.with_code(self.bare_annotation(depth))

    def bare_annotation(self, depth):
        shape = self.rng.choice(
            ["scalar"] * 8 + ["optional", "list", "class"] * 2 + ["map", "tuple", "set", "union"]
        )
        if depth > 2 or shape == "scalar":
            return self.scalar()
        if shape == "class":
            return self.tagged(depth + 1) if self.chance(0.3) else self.define(depth + 1)
        if shape == "union":
            return self.plain_union(depth + 1)
        if shape == "set":
            item, name = (
                self.rng.choice([INT, STR, COLOUR, DATE]),
                self.rng.choice(["set", "frozenset"]),
            )
            return unique(f"{name}[{item.source}]", item, f"{name}()")
        item = self.annotation(depth + 1)
        if shape == "optional":
            return optional(item)
        if shape == "map":
            return mapping(self.rng.choice(KEYS), item)
        if shape == "tuple" and self.chance(0.5):
            return Kind(
                f"tuple[{item.source}, str]",
                lambda draw: [draw.value(item), draw.value(STR)],
                ([1, "a", 2],),
            )
        if shape == "tuple":
            return sequence(f"tuple[{item.source}, ...]", item, "()")
        if self.chance(0.2):
            source = (
                f"Annotated[list[{item.source}], {self.constraints}(min_length=1, max_length=2)]"
            )
            return sequence(source, item, None, 1, 2)
        return sequence(f"list[{item.source}]", item, "[]")

    def fields(self, name, depth, is_flat):
        """Each field's name, kind and the source of its default."""
        for each in self.rng.sample(NAMES, self.rng.randint(1, 3 if depth else 6)):
            kind = self.rng.choice([INT, STR, FLOAT]) if is_flat else self.annotation(depth)
            yield each, kind, kind.default if self.chance(0.5) else None
        if not is_flat and depth < 2 and self.chance(0.12):
            itself = Kind(f"'{name}'", lambda draw: self.made[name].make(draw))
            kind = (
                optional(itself) if self.chance(0.5) else sequence(f"list['{name}']", itself, "[]")
            )
            yield "more", kind, kind.default

    def define(self, depth, tag=None, is_flat=False):
        name = f"Class{len(self.names)}"
        self.names.append(name)
        made = vars(self).setdefault("made", {})
        made[name] = self.write(name, list(self.fields(name, depth, is_flat)), tag, is_flat)
        return made[name]

    def tagged(self, depth):
        members = [
            self.define(depth, tag)
            for tag in self.rng.choice([("cat", "dog"), ("a", "b", "c"), (1, 2)])
        ]
        return union(
            self.tagged_source.format(", ".join(each.source for each in members)),
            members,
            is_tagged=True,
        )

    def plain_union(self, depth):
        members = self.union_members(depth)
        self.rng.shuffle(members)
        return union(f"Union[{', '.join(each.source for each in members)}]", members)

    def call(self, rng, oddness):
        draw = Draw(rng, oddness)
        return self.kind.make(draw), draw


class Models(Family):
    constraints, special, library_types = "Field", PYDANTIC_ONLY, LIBRARY_TYPES
    tagged_source = "Annotated[Union[{}], Field(discriminator='kind')]"

    def validator(self, modes):
        """The mode and the source of a function that logs its calls."""
        mode = self.rng.choice(["after"] * 2 * len(modes) + modes)
        name = self.rng.choice(["keeping", "changing"]) + str(self.rng.randrange(100))
        return mode, f"validator({name!r}, {mode!r}, {self.chance(0.3)})"

    def with_code(self, kind):
        if not (self.has_code and self.chance(0.25)):
            return kind
        mode, function = self.validator(["before", "wrap", "plain"])
        if mode == "plain" and kind not in (INT, STR, FLOAT, BOOL):
            return kind  # It would take any keys, which the calls here do not expect.
        if self.chance(0.1):
            mode = self.rng.choice(["after", "before"])
            function = f"signalling({self.rng.choice(SIGNALS)})"
        return kind._replace(
            source=f"Annotated[{kind.source}, {mode.title()}Validator({function})]"
        )

    def union_members(self, depth):
        if self.chance(0.3):
            return [self.define(depth, is_flat=True), self.define(depth, is_flat=True)]
        choices = [
            INT,
            FLOAT,
            STR,
            BOOL,
            DATE,
            UUID,
            COLOUR,
            WORDS,
            sequence("list[int]", INT, None),
        ]
        members = self.rng.sample(choices, self.rng.randint(2, 3))
        if self.chance(0.3):
            members.append(self.define(depth, is_flat=True))
        return [self.with_code(member) for member in members]

    def write(self, name, fields, tag, is_flat):
        config = [each for each in UNUSUAL_CONFIG if not is_flat and self.unusually(0.12)]
        extra = (
            None if is_flat else self.rng.choice([None, None, None, "forbid", "ignore", "allow"])
        )
        generate = None if is_flat else self.rng.choice([None, None, None, "to_camel"])
        by_name = not is_flat and self.chance(0.25)
        by_alias = not (by_name and self.unusually(0.3))
        config += [f"extra='{extra}'"] * bool(extra) + [f"alias_generator={generate}"] * bool(
            generate
        )
        config += [self.rng.choice(["populate_by_name=True", "validate_by_name=True"])] * (
            by_name and by_alias
        )
        config += ["validate_by_name=True, validate_by_alias=False"] * (not by_alias)
        lines = [f"model_config = ConfigDict({', '.join(config)})"] * bool(config)
        lines += [f"kind: Literal[{tag!r}]"] * (tag is not None)
        members = []
        for each, kind, default in fields:
            options, paths = ([], []) if is_flat else self.alias(each)
            paths = paths or [(camel(each) if generate else each,)]
            paths = list(dict.fromkeys(paths * by_alias + [(each,)] * by_name))
            options += [self.default(kind, default)] if default else []
            assigned = f" = Field({', '.join(options)})" * bool(options)
            lines.append(f"{each}: {kind.source}{assigned}")
            if self.has_code and self.chance(0.15):
                mode, function = self.validator(["before", "wrap"])
                lines.append(f"check_{each} = field_validator({each!r}, mode={mode!r})({function})")
            members.append(Member(paths, kind, not default, None if (each,) in paths else each))
        extras = ANY
        if extra == "allow" and self.unusually(0.5):
            lines, extras = [*lines, "__pydantic_extra__: dict[str, date]"], DATE
        lines += self.behaviour()
        self.source += f"\nclass {name}(BaseModel):\n" + "".join(f"    {line}\n" for line in lines)
        tagged = None if tag is None else ("kind", tag)
        return record(name, members, is_closed=extra in (None, "forbid"), tag=tagged, extras=extras)

    def alias(self, name):
        if self.chance(0.12):
            option = self.rng.choice(["alias", "validation_alias"])
            return [f"{option}='{name}-é'"], [(f"{name}-é",)]
        if self.chance(0.04):
            return [f"serialization_alias='{name}Out'"], []
        if self.unusually(0.15):
            return [f"validation_alias=AliasChoices('{name}1', '{name}2')"], [
                (f"{name}1",),
                (f"{name}2",),
            ]
        if self.unusually(0.08):
            return [f"validation_alias=AliasPath('{name}_box', 'inner')"], [
                (f"{name}_box", "inner")
            ]
        return [], []

    def default(self, kind, source):
        if source == "[]" and self.unusually(0.3):
            return "default_factory=lambda data: made(data)"
        if source == "[]" and kind.source in ("list[int]", "list[float]"):
            return "default=[1]"
        if source in ("[]", "{}", "set()") and self.chance(0.6):
            factories = {"[]": self.rng.choice(["list", "lambda: made()"]), "{}": "dict"}
            return f"default_factory={factories.get(source, 'set')}"
        return f"default={source}"

    def behaviour(self):
        lines = []
        if self.unusually(0.3):
            lines += [
                "_seen: list = PrivateAttr(default_factory=list)",
                "_marks: dict = {'a': []}",
                "_unset: int",
            ]
        if self.has_code and self.chance(0.3):
            lines += ["_ready: int = 0", "def model_post_init(self, context):"]
            lines += ["    self._ready += len(judged('post_init', vars(self)))"]
        while self.has_code and self.chance(0.25):
            mode, function = self.validator(["before", "wrap"])
            lines += [f"check{len(lines)} = model_validator(mode={mode!r})({function})"]
        return lines


class Structs(Family):
    constraints, special = "Meta", MSGSPEC_ONLY
    library_types = (BYTES, POINT)
    tagged_source = "Union[{}]"

    def union_members(self, depth):
        """msgspec takes one member for each kind of JSON value."""
        groups = [
            [INT, LEVEL],
            [FLOAT],
            [STR, DATE, UUID, COLOUR],
            [BOOL],
            [sequence("list[int]", INT, None)],
        ]
        members = [self.rng.choice(group) for group in self.rng.sample(groups, 2)]
        return members + ([self.define(depth)] if self.chance(0.3) else [])

    def write(self, name, fields, tag, is_flat):
        rename = self.rng.choice([None, None, "camel", "upper"])
        config = ["kw_only=True", f"rename={rename!r}"]
        config += [
            each
            for each in ("frozen=True", "forbid_unknown_fields=True", "omit_defaults=True")
            if self.chance(0.2)
        ]
        config += [
            each
            for each in (self.rng.choice(["gc=False", "weakref=True"]), "eq=False")
            if self.unusually(0.2)
        ]
        config += [f"tag={tag!r}, tag_field='kind'"] * (tag is not None)
        lines, members = [], []
        for each, kind, default in fields:
            key, source, options = (
                {"camel": camel(each), "upper": each.upper()}.get(rename, each),
                kind.source,
                [],
            )
            if self.chance(0.12):
                key = f"{each}-é"
                options.append(f"name='{key}'")
            if default == "[]" and self.chance(0.5):
                options.append("default_factory=made")
            elif default and source != "Any" and self.unusually(0.3):
                source, options = f"Union[{source}, UnsetType]", [*options, "default=UNSET"]
            elif default:
                options.append(f"default={default}")
            lines.append(f"{each}: {source}" + f" = field({', '.join(options)})" * bool(options))
            members.append(Member([(key,)], kind, not default, None if key == each else each))
        if self.has_code and self.chance(0.6):
            lines += ["def __post_init__(self):", f"    judged(repr(self), self.{fields[0][0]})"]
        self.source += f"\nclass {name}(Struct, {', '.join(config)}):\n" + "".join(
            f"    {line}\n" for line in lines
        )
        return record(name, members, is_closed=True, tag=None if tag is None else ("kind", tag))
