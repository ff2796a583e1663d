"""The bindings that make the core build what msgspec would, and the steps that follow.

A field of a type that the core cannot build is a *part*: msgspec decodes its JSON in a step.
"""

import datetime
import decimal
import functools
import inspect
from collections.abc import Callable
from typing import Any, get_origin

import msgspec
from msgspec import inspect as types

from toolwire._declarations.bindings import Hooks, Schema, bind
from toolwire._declarations.definitions import target_of
from toolwire._declarations.foreign.direct import (
    PURE_FACTORIES,
    Failure,
    Field,
    Planner,
    Unsupported,
    are_plain_choices,
    is_plain_class,
    is_trusted,
    only_annotate,
    read_directly,
    require,
)
from toolwire._native import Layout, Step, Steps

# 0.19 to 0.23.
TESTED_VERSIONS = range(19, 24)

_CODECS: dict[type, str] = {
    types.FloatType: "float",
    types.DateType: "date",
    types.DateTimeType: "date-time",
    types.TimeType: "time",
    types.UUIDType: "uuid",
}
_FINISHERS: dict[type, Callable[[Any], object]] = {
    types.DecimalType: decimal.Decimal,
    types.SetType: set,
    types.FrozenSetType: frozenset,
    types.TupleType: tuple,
    types.VarTupleType: tuple,
}
_PLAIN = (types.AnyType, types.NoneType, types.BoolType, types.IntType)
_CONTAINERS: dict[type, type] = {types.ListType: list, types.DictType: dict}


def bind_direct(info: Any, schema: Schema, definitions: dict[str, Schema], hooks: Hooks) -> bool:
    """Binds the schema of the type `info`. False if msgspec has to build the whole value."""
    if not is_trusted("msgspec", msgspec.__version__, TESTED_VERSIONS, _agrees):
        return False
    return _bind(info, schema, definitions, hooks)


def _bind(info: Any, schema: Schema, definitions: dict[str, Schema], hooks: Hooks) -> bool:
    planner = _MsgspecPlanner(definitions, hooks)
    try:
        step = planner.plan(lambda: planner.visit(info, schema))
    except Unsupported:
        return False
    for target, binding in planner.bindings:
        bind(target, **binding)
    if step is not None:
        bind(schema, steps=hooks.add(Steps(step, lambda *_: "fatal", _combine)))
    return True


class _MsgspecPlanner(Planner):
    """Walks a type and its JSON Schema together. The target of a binding is its schema."""

    def __init__(self, definitions: dict[str, Schema], hooks: Hooks) -> None:
        super().__init__(hooks)
        self._definitions = definitions

    def visit(self, info: Any, schema: Schema) -> Step | None:
        match info:
            case types.Metadata():
                require(only_annotate(info.extra_json_schema or {}))
                return self.visit(info.type, schema)
            case types.StructType() | types.EnumType():
                name = target_of(schema)
                define = self._struct if isinstance(info, types.StructType) else self._enum
                return self.named(name, lambda: define(info, self._definitions[name]))
            case types.UnionType():
                return self._union(info, schema)
            case types.ListType():
                inner = self.visit(info.item_type, schema.get("items", {}))
                return inner and Step.each(inner, None)
            case types.DictType():
                require(info.key_type in (types.StrType(), types.AnyType()))
                inner = self.visit(info.value_type, schema.get("additionalProperties", {}))
                return inner and Step.each(inner, None)
        self._without_steps(info, schema)
        return None

    def _without_steps(self, info: Any, schema: Schema) -> None:
        """A scalar, or a set or tuple. Those are made at once, so their items must need no step."""
        match info:
            case types.TupleType():
                items = schema.get("prefixItems", [])
                # A strict dialect sends an object if bindings alone tell the positions apart.
                require(items[1:] != items[:-1] or info.item_types[1:] == info.item_types[:-1])
                for item_type, item in zip(info.item_types, items, strict=True):
                    require(self.visit(item_type, item) is None)
            case types.SetType() | types.FrozenSetType() | types.VarTupleType():
                require(self.visit(info.item_type, schema.get("items", {})) is None)
            case types.LiteralType():
                require(are_plain_choices(info.values))
            case types.FloatType():
                require(info.multiple_of is None)
            case types.StrType():
                # msgspec reads a pattern as Python does, which differs a little from JSON Schema.
                require(info.pattern is None)
            case types.DateTimeType() | types.TimeType():
                require(info.tz is None)
            case _:
                require(type(info) in (*_PLAIN, *_CODECS, *_FINISHERS))
        if type(info) in _CODECS:
            self.bind(schema, codec=_CODECS[type(info)])
        elif type(info) in _FINISHERS:
            self.bind_call(schema, _FINISHERS[type(info)])

    def _union(self, info: Any, schema: Schema) -> Step | None:
        kinds = {type(_bare(member)) for member in info.types}
        # `Annotated` can put a union in a union. Beside `Any`, no other member counts.
        require(kinds.isdisjoint([types.UnionType, types.AnyType]))
        # Beside a float, msgspec gives an integer to the other member, even if that refuses it.
        takes_integers = kinds & {types.IntType, types.EnumType, types.LiteralType}
        require(not (takes_integers and types.FloatType in kinds))
        require(not any(getattr(_bare(member), "array_like", False) for member in info.types))

        # The schema lists structs, then null, after the other members, and may group them.
        order: dict[type, int] = {types.StructType: 1, types.NoneType: 2}
        members = sorted(info.types, key=lambda member: order.get(type(_bare(member)), 0))
        groups = schema.get("anyOf", [schema])
        options = [option for group in groups for option in group.get("anyOf", [group])]
        options.sort(key=lambda option: option.get("type") == "null")
        require(len(options) == len(members))

        steps = []
        for member, option in zip(members, options, strict=True):
            if step := self.visit(member, option):
                bare = _bare(member)
                steps.append((_CONTAINERS.get(type(bare)) or _class_of(bare), step))
        return Step.by_class(steps) if steps else None

    def _enum(self, info: Any, schema: Schema) -> None:
        require({type(member.value) for member in info.cls} in ({str}, {int}))
        self.bind(schema, members=[self.hook(info.cls(value)) for value in schema["enum"]])

    def _struct(self, info: Any, schema: Schema) -> Step | None:
        cls = _class_of(info)
        require(is_plain_class(cls) and not info.array_like)
        fields, parts = [], []
        for position, field in enumerate(info.fields):
            require(inspect.ismemberdescriptor(getattr(cls, field.name)))
            step = None
            # A hidden field has no schema.
            if (own := schema["properties"].get(field.encode_name)) is not None:
                try:
                    step = self.attempt(functools.partial(self.visit, field.type, own))
                except Unsupported:
                    annotation = msgspec.structs.fields(info.cls)[position].type
                    step = Step.read(msgspec.json.Decoder(annotation).decode)
                    parts.append(field.encode_name)
            fields.append(_field(field, step))
        layout = Layout.of_struct(cls, fields, getattr(cls, "__post_init__", None), info.tag_field)
        return self.bind_class(schema, layout, parts)


def _field(info: Any, step: Step | None) -> Field:
    field = Field(info.name, info.encode_name, step)
    if (factory := info.default_factory) is not msgspec.NODEFAULT:
        return field._replace(factory=factory, has_pure_factory=factory in PURE_FACTORIES)
    if info.default is not msgspec.NODEFAULT:
        return field._replace(default=info.default)
    # `inspect` does not show `UNSET` as a default.
    return field if info.required else field._replace(default=msgspec.UNSET)


def _bare(info: Any) -> Any:
    return _bare(info.type) if isinstance(info, types.Metadata) else info


def _class_of(struct: Any) -> type:
    cls: type = get_origin(struct.cls) or struct.cls
    return cls


def _combine(failures: list[Failure], text: bytes) -> BaseException:
    """The exception that msgspec would have raised. It stops at the first."""
    path, error, from_validator = failures[0]
    if isinstance(error, msgspec.ValidationError):
        message, _, inner_path = str(error).partition(" - at `$")
        cause = error.__cause__
    elif from_validator and isinstance(error, ValueError | TypeError):
        message, inner_path, cause = str(error), "", error
    else:
        return error
    steps = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in path]
    location = "".join(steps) + inner_path.removesuffix("`")
    located = msgspec.ValidationError(f"{message} - at `${location}`")
    located.__cause__ = cause
    return located


def _agrees() -> bool:
    """Whether a direct run and msgspec make the same of a sample, with the same calls."""
    calls: list[str] = []

    class Item(msgspec.Struct, frozen=True, cache_hash=True, tag=True):
        size: float = 0

        def __post_init__(self) -> None:
            calls.append(repr((self, hash(self))))

    class Sample(msgspec.Struct, rename="upper"):
        at: datetime.datetime
        items: list[Item]
        data: bytes
        tags: list[str] = []

    items = '[{"type": "Item", "size": 1}, {"type": "Item"}]'
    text = f'{{"AT": "2030-01-31T09:30:00+01:00", "ITEMS": {items}, "DATA": "YQ=="}}'
    (schema,), definitions = msgspec.json.schema_components([Sample])
    hooks = Hooks()
    if not _bind(types.type_info(Sample), schema, definitions, hooks):
        return False
    ours = read_directly(schema | {"$defs": definitions}, hooks, text)
    theirs = msgspec.json.decode(text, type=Sample)
    return ours == theirs and repr(ours) == repr(theirs) and calls[:2] == calls[2:]
