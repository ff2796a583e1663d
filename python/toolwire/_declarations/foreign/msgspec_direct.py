"""The allow-list of msgspec's types that the core may build itself, and the bindings that build
them.
"""

import datetime
import decimal
import functools
import inspect
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_origin

import msgspec
from msgspec import inspect as types

from toolwire._declarations.bindings import Hooks, Schema, bind
from toolwire._declarations.foreign.direct import (
    SharedHooks,
    are_plain_choices,
    is_harmless,
    is_known,
    is_plain_class,
    only_annotate,
)
from toolwire._native import Layout

KNOWN_VERSIONS = {(0, 19), (0, 20), (0, 21), (0, 22), (0, 23)}

_CODECS: dict[Any, str] = {types.FloatType: "float", types.DateType: "date", types.UUIDType: "uuid"}
_TIMES: dict[Any, tuple[str, Any]] = {
    types.DateTimeType: ("date-time", datetime.datetime),
    types.TimeType: ("time", datetime.time),
}
_FINISHERS: dict[Any, Any] = {
    types.DecimalType: decimal.Decimal,
    types.TimeDeltaType: functools.partial(msgspec.convert, type=datetime.timedelta),
    types.SetType: set,
    types.FrozenSetType: frozenset,
    types.TupleType: tuple,
    types.VarTupleType: tuple,
}
_PLAIN = (
    types.AnyType,
    types.NoneType,
    types.BoolType,
    types.IntType,
    types.StrType,
    types.ListType,
    types.Metadata,
)


def _parts(info: Any) -> list[Any]:
    if isinstance(info, types.StructType):
        return [field.type for field in info.fields]
    own = [getattr(info, name, None) for name in ("type", "item_type", "value_type")]
    return [*filter(None, own), *getattr(info, "types", ()), *getattr(info, "item_types", ())]


def _within(root: Any) -> Iterator[Any]:
    """Each type below `root`, and `root` itself only if it recurs."""
    seen, pending = set(), _parts(root)
    while pending:
        if id(info := pending.pop()) not in seen:
            seen.add(id(info))
            yield info
            pending += _parts(info)


def can_build(root: Any) -> bool:
    inner = list(_within(root))
    factories = [
        field.default_factory
        for info in inner
        if isinstance(info, types.StructType)
        for field in info.fields
    ]
    return (
        is_known(msgspec.__version__, KNOWN_VERSIONS)
        and all(map(_allows, [root, *inner]))
        and all(factory is msgspec.NODEFAULT or is_harmless(factory) for factory in factories)
    )


def _allows(info: Any) -> bool:
    match info:
        case types.StructType():
            cls = get_origin(info.cls) or info.cls
            has_slots = all(
                inspect.ismemberdescriptor(getattr(cls, field.name)) for field in info.fields
            )
            return (
                has_slots
                and is_plain_class(cls)
                and not (info.array_like or hasattr(cls, "__post_init__"))
            )
        case types.Metadata():
            return only_annotate(info.extra_json_schema or {})
        case types.LiteralType():
            return are_plain_choices(info.values)
        case types.EnumType():
            return {type(member.value) for member in info.cls} in ({str}, {int})
        case types.DictType():
            return info.key_type in (types.StrType(), types.AnyType())
        case types.FloatType():
            return info.multiple_of is None
        case types.UnionType():
            members = [type(_bare(member)) for member in info.types]
            # `Annotated` can put a union in a union. Beside `Any`, no other member counts.
            if types.UnionType in members or types.AnyType in members:
                return False
            # Beside a float, msgspec gives an integer to the other member, even if that refuses it.
            takes_integers = {types.IntType, types.EnumType, types.LiteralType}.intersection(
                members
            )
            return not (takes_integers and types.FloatType in members)
    return type(info) in (*_PLAIN, *_CODECS, *_TIMES, *_FINISHERS)


def _bare(info: Any) -> Any:
    return _bare(info.type) if isinstance(info, types.Metadata) else info


class Binder:
    """Walks a type and its JSON Schema together. msgspec has a definition for each
    struct and enum.
    """

    def __init__(self, definitions: dict[str, Schema], hooks: Hooks) -> None:
        self._definitions, self._hooks = definitions, SharedHooks(hooks)
        self._done: set[str] = set()

    def bind(self, schema: Schema, info: Any) -> None:
        info, hooks = _bare(info), self._hooks
        match info:
            case types.StructType() | types.EnumType():
                self._define(schema["$ref"].removeprefix("#/$defs/"), info)
            case types.UnionType():
                self._union(schema, info)
            case types.DictType():
                self.bind(schema.get("additionalProperties", {}), info.value_type)
            case types.TupleType():
                for item, own in zip(schema.get("prefixItems", ()), info.item_types, strict=True):
                    self.bind(item, own)
            case types.CollectionType():
                self.bind(schema.get("items", {}), info.item_type)
            case types.StrType() if info.pattern is not None:
                hooks.call(schema, _matching(info.pattern))
            case types.DateTimeType() | types.TimeType():
                codec, cls = _TIMES[type(info)]
                if not info.tz:
                    bind(schema, codec=codec)
                if info.tz is not None:
                    hooks.call(schema, _zoned(cls, info.tz))
        if type(info) in _CODECS:
            bind(schema, codec=_CODECS[type(info)])
        elif type(info) in _FINISHERS:
            hooks.call(schema, _FINISHERS[type(info)])

    def _union(self, schema: Schema, info: Any) -> None:
        """The schema lists structs, then null, after the other members, and may group them."""
        order: dict[type, int] = {types.StructType: 1, types.NoneType: 2}
        members = sorted(info.types, key=lambda member: order.get(type(_bare(member)), 0))
        options = [
            each
            for option in schema.get("anyOf", [schema])
            for each in option.get("anyOf", [option])
        ]
        options.sort(key=lambda option: option.get("type") == "null")
        for option, member in zip(options, members, strict=True):
            self.bind(option, member)

    def _define(self, name: str, info: Any) -> None:
        if name in self._done:
            return
        self._done.add(name)
        definition = self._definitions[name]
        if isinstance(info, types.EnumType):
            bind(
                definition,
                members=[self._hooks.add(info.cls(value)) for value in definition["enum"]],
            )
            return
        bind(definition, **{"class": self._hooks.add(_layout(info))})
        for field in info.fields:
            if field.encode_name in definition["properties"]:
                self.bind(definition["properties"][field.encode_name], field.type)


def _layout(struct: Any) -> Layout:
    cls = get_origin(struct.cls) or struct.cls
    fields = msgspec.structs.fields(cls)
    defaults = {
        field.name: field.default for field in fields if field.default is not msgspec.NODEFAULT
    }
    factories = {
        each.name: each.default_factory
        for each in fields
        if each.default_factory is not msgspec.NODEFAULT
    }
    return Layout(
        cls,
        [(field.name, field.encode_name) for field in fields],
        defaults,
        factories,
        tag=struct.tag_field,
    )


@functools.cache
def _zoned(cls: Any, has_zone: bool) -> Callable[[Any], Any]:
    return functools.partial(msgspec.convert, type=Annotated[cls, msgspec.Meta(tz=has_zone)])


@functools.lru_cache
def _matching(pattern: str) -> Callable[[str], str]:
    """msgspec reads a pattern as Python does, which differs a little from JSON Schema."""
    search = re.compile(pattern).search

    def check(text: str) -> str:
        if search(text) is None:
            raise ValueError(pattern)
        return text

    return check
