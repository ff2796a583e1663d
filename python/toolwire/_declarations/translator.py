"""The walk from a Python declaration to its schema."""

import collections
import collections.abc as abc
import enum
from typing import Annotated, Any, ForwardRef, TypeVar, get_args, get_origin

from typing_extensions import is_typeddict
from typing_inspection import typing_objects

from toolwire._declarations import tables
from toolwire._declarations.annotations import (
    alias_value,
    identity,
    is_alias,
    is_subclass,
    is_union,
    module_names,
    options_of,
    peel,
    resolve,
)
from toolwire._declarations.bindings import BINDING, Hooks, Schema, bind
from toolwire._declarations.constraints import constrain, constraints_in, description_in
from toolwire._declarations.definitions import Definitions
from toolwire._declarations.docstrings import docs_of
from toolwire._declarations.field import UNSTATED, Field
from toolwire._declarations.foreign.shared import Foreign
from toolwire._declarations.functions import bound_names, is_function, underlying
from toolwire._declarations.records import extra_items, fields_of, is_record
from toolwire._declarations.scalars import as_json, choices_schema, is_scalar, scalar_schema
from toolwire._declarations.secrets import Secrets
from toolwire._declarations.unsupported import NoJsonForm
from toolwire._declarations.visibility import (
    check_buildable,
    has_secret_default,
    name_of,
    unbuildable_field,
    visible_fields,
)
from toolwire._errors import SchemaError
from toolwire._native import Engine
from toolwire._tags import Create, Update

# What a JSON array or object becomes, where that is not a list or a dict.
_SEQUENCES: dict[Any, Any] = dict.fromkeys(
    [list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable]
)
_SEQUENCES |= {tuple: tuple, collections.deque: collections.deque}
_SETS: dict[Any, Any] = {set: set, abc.MutableSet: set, abc.Set: frozenset, frozenset: frozenset}
_MAPS: dict[Any, Any] = dict.fromkeys([dict, abc.Mapping, abc.MutableMapping]) | {
    collections.OrderedDict: collections.OrderedDict
}
_INTEGER_KEY = "^(0|-?[1-9][0-9]*)$"
# Options of `Field` and `StringConstraints` that JSON Schema cannot express.
_PYDANTIC_OPTIONS = (
    "strip_whitespace",
    "to_lower",
    "to_upper",
    "ascii_only",
    "coerce_numbers_to_str",
)


def translate(declaration: Any) -> tuple[Schema, Hooks, str | None, str | None]:
    """The schema, its hooks, and the declaration's own name and description."""
    bare = peel(declaration)[0]
    owner = peel(get_args(bare)[0])[0] if get_origin(bare) in (Create, Update) else bare
    name = description = None
    if is_record(owner):
        name, description = (
            name_of(underlying(owner) if is_function(owner) else owner),
            docs_of(owner).description,
        )
        name = name_of(owner) if name == "__call__" else name.partition("[")[0]
    translator = _Translator()
    try:
        root = translator.schema(declaration, name or "the declaration", is_root=True)
    except RecursionError:
        raise SchemaError(f"{name or 'the declaration'}: the types are nested too deeply") from None
    schema = translator.definitions.around(root)
    if description and schema.get("description") == description:
        del schema["description"]
    return schema, translator.hooks, name, description


def is_type_declaration(candidate: Any) -> bool:
    """Whether something callable is a type that can be read, rather than a function or some other
    class.
    """
    if not isinstance(candidate, type):
        return not is_function(candidate)
    is_known = (
        is_scalar(candidate) or candidate in _SEQUENCES or candidate in _SETS or candidate in _MAPS
    )
    return is_known or is_record(candidate) or issubclass(candidate, enum.Enum)


def _is_pydantic(item: object) -> bool:
    return hasattr(item, "__get_pydantic_core_schema__") or hasattr(item, "__pydantic_validator__")


def _needs_pydantic(metadata: object) -> bool:
    return _is_pydantic(metadata) or any(
        getattr(metadata, option, None) is True for option in _PYDANTIC_OPTIONS
    )


class _Translator:
    def __init__(self) -> None:
        self.hooks = Hooks()
        self.definitions = Definitions()
        self._owners: list[Any] = []
        self._dtos = 0
        # Definitions are found by `id`, so whatever one was made from must stay alive.
        self._alive: list[Any] = []

    def schema(
        self, annotation: Any, where: str, outer: abc.Sequence[Any] = (), *, is_root: bool = False
    ) -> Schema:
        """`outer` is the metadata of an enclosing union or alias."""
        bare, metadata, _ = peel(annotation)
        self._alive.append(bare)
        description = description_in(metadata)
        metadata += outer
        if any(map(_needs_pydantic, metadata)):
            schema = self._pydantic(Annotated[(bare, *metadata)], where)
        elif is_union(bare):
            schema = self._union(get_args(bare), where, metadata)
        elif is_alias(bare) and any(constraints_in(metadata)):
            schema = self.schema(alias_value(bare), where, metadata)
        else:
            schema = self._bare(bare, where, is_root)
            for name, value in constraints_in(metadata):
                if not constrain(schema, name, value, self.hooks) and not outer:
                    raise SchemaError(f"{where}: the constraint {name} does not apply to {bare!r}")
        return _describe(schema, description)

    def _union(self, members: tuple[Any, ...], where: str, metadata: list[Any]) -> Schema:
        """A constraint goes to each member that it applies to.

        A member that JSON cannot hold is not offered.
        """
        schemas, refusals = [], []
        for member in members:
            if is_subclass(member, "msgspec", "UnsetType"):
                continue
            try:
                with self.definitions.undone_on_error():
                    schemas.append(
                        self.schema(member, where, () if member is type(None) else metadata)
                    )
            except NoJsonForm as refusal:
                # Only the member's own type may be dropped. A bad field inside it is an error for
                # the user to fix.
                if refusal.where != where:
                    raise
                refusals.append(refusal)
        if refusals and all(schema == {"type": "null"} for schema in schemas):
            raise refusals[0]
        return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}

    def _bare(self, bare: Any, where: str, is_root: bool) -> Schema:
        origin, arguments = get_origin(bare) or bare, get_args(bare)
        if is_scalar(bare):
            return scalar_schema(bare, self.hooks)
        if typing_objects.is_literalstring(bare):
            return scalar_schema(str, self.hooks)
        if typing_objects.is_literal(origin) or (
            isinstance(bare, type) and issubclass(bare, enum.Enum)
        ):
            return self._choices(bare, where)
        if isinstance(bare, TypeVar):
            return self._union(options_of(bare), where, [])
        if is_alias(bare):
            return self.definitions.reference(
                identity(bare), name_of(bare), lambda: self._within(bare, alias_value(bare), where)
            )
        if isinstance(bare, ForwardRef) and self._owners:
            # A recursive alias still holds a forward reference to itself once it is resolved.
            name, names = bare.__forward_arg__, module_names(self._owners[-1])
            return self.definitions.reference(
                (id(names), name), name, lambda: self.schema(resolve(name, where, names, {}), where)
            )
        if typing_objects.is_self(bare) and self._owners:
            return self._bare(self._owners[-1], where, False)
        if origin in (Create, Update):
            return self._dto(peel(arguments[0])[0], origin, where)
        if isinstance(origin, type) and origin in _MAPS:
            return self._map(origin, arguments or (str, Any), where)
        if isinstance(origin, type) and (origin in _SEQUENCES or origin in _SETS):
            return self._array(bare, where)
        if tables.is_table(origin) or (is_root and is_function(bare)):
            return self._dto(bare, Create, where)
        if isinstance(origin, type) and (
            _is_pydantic(origin) or is_subclass(origin, "msgspec", "Struct") or is_record(bare)
        ):
            return self._class(bare, where)
        hint = "; a JSON Schema is a dict" if is_root and isinstance(bare, str | ForwardRef) else ""
        # The `repr` of a partial shows its bound values, which may be secret.
        shown = f"the function {name_of(underlying(bare))}" if is_function(bare) else repr(bare)
        refusal = f"{shown} is not a supported type{hint}"
        raise (
            SchemaError(f"{where}: {refusal}")
            if isinstance(bare, str | ForwardRef)
            else NoJsonForm(where, refusal)
        )

    def _within(self, owner: Any, annotation: Any, where: str) -> Schema:
        self._owners.append(owner)
        try:
            return self.schema(annotation, where)
        finally:
            self._owners.pop()

    def _choices(self, bare: Any, where: str) -> Schema:
        is_enum = isinstance(bare, type)
        schema = choices_schema(list(bare) if is_enum else _literal_values(bare), self.hooks)
        if schema is None:
            raise NoJsonForm(where, f"{bare!r} has no values, or one that JSON cannot hold")
        return _describe(schema, docs_of(bare).description if is_enum else None)

    def _array(self, bare: Any, where: str) -> Schema:
        origin, arguments = get_origin(bare) or bare, get_args(bare)
        if any(getattr(argument, "__unpacked__", False) for argument in arguments):
            raise SchemaError(f"{where}: {bare!r} is not a supported type")
        schema: Schema = {"type": "array"}
        if origin is tuple and hasattr(bare, "__args__") and arguments[-1:] != (...,):
            if arguments:
                schema["prefixItems"] = [self.schema(argument, where) for argument in arguments]
            schema |= {"minItems": len(arguments), "maxItems": len(arguments)}
        else:
            schema["items"] = self.schema(arguments[0] if arguments else Any, where)
        if origin in _SETS:
            return self.hooks.call(schema | {"uniqueItems": True}, _SETS[origin])
        return self.hooks.call(schema, _SEQUENCES[origin]) if _SEQUENCES[origin] else schema

    def _map(self, origin: Any, arguments: tuple[Any, ...], where: str) -> Schema:
        schema = {"type": "object", "additionalProperties": self.schema(arguments[1], where)}
        key = arguments[0]
        while is_alias(key):
            key = alias_value(key)
        keys = self.schema(key, where)
        if keys.get("type") == "integer":
            keys = self._integer_keys(keys)
        elif keys and keys.get("type") != "string":
            raise NoJsonForm(where, f"{key!r} cannot be the key of a JSON object")
        if keys not in ({}, {"type": "string"}):
            schema["propertyNames"] = keys
        return self.hooks.call(schema, _MAPS[origin]) if _MAPS[origin] else schema

    def _integer_keys(self, integers: Schema) -> Schema:
        """The schema of a map's integer keys, which JSON writes as strings."""
        if "enum" in integers:
            members = integers.get(BINDING, {}).get("members") or [
                self.hooks.add(each) for each in integers["enum"]
            ]
            return bind(
                {"type": "string", "enum": [str(each) for each in integers["enum"]]},
                members=members,
            )
        schema = self.hooks.call({"type": "string", "pattern": _INTEGER_KEY}, int)
        if integers == {"type": "integer"}:
            return schema
        return self.hooks.call(schema, Engine(integers, self.hooks, True, None, None).validate)

    def _class(self, bare: Any, where: str) -> Schema:
        cls = get_origin(bare) or bare
        # Inside a `CreateDTO` or `UpdateDTO`, a nested class that cannot be built becomes a dict
        # too.
        if self._dtos and (fields := fields_of(bare)) and unbuildable_field(bare, fields):
            return self._dto(bare, Create, where)
        if _is_pydantic(cls):
            return self._pydantic(bare, where)
        if is_subclass(cls, "msgspec", "Struct"):
            from toolwire._declarations.foreign.msgspec import from_msgspec

            return self._foreign(from_msgspec(bare, where, self.hooks))

        def define() -> Schema:
            fields = fields_of(bare) or []
            check_buildable(bare, fields)
            schema = self._object(bare, visible_fields(bare, fields), with_defaults=True)
            if is_typeddict(cls):
                return schema
            return bind(
                schema, **{"class": self.hooks.add(Secrets(bare).around(_supplying(cls, fields)))}
            )

        return self.definitions.reference(identity(bare), name_of(bare), define)

    def _dto(self, owner: Any, kind: Any, where: str) -> Schema:
        def define() -> Schema:
            fields = fields_of(owner)
            if fields is None:
                raise SchemaError(f"{where}: {owner!r} has no fields to make a DTO of")
            visible = visible_fields(owner, fields)
            if kind is Update:
                visible = [field for field in visible if not field.primary_key]
                if not visible:
                    raise SchemaError(f"{name_of(owner)}: no field is left for a call to update")
            is_row = not is_function(owner)
            self._dtos += is_row
            schema = self._object(owner, visible, with_defaults=kind is Create)
            self._dtos -= is_row
            if not is_row and kind is Create and (build := _supplying(dict, fields)) is not dict:
                bind(schema, **{"class": self.hooks.add(build)})
            if hasattr(get_origin(owner) or owner, "__pydantic_decorators__"):
                from toolwire._declarations.foreign.pydantic_checks import check_of

                if check := check_of(owner, visible):
                    self.hooks.call(schema, check)
            # Keyed by attribute, so that it can be passed on as keyword arguments.
            names = {field.alias: field.name for field in [*fields, *visible]}
            if any(alias != name for alias, name in names.items()) and not hasattr(
                owner, "__attrs_attrs__"
            ):
                self.hooks.call(
                    schema,
                    lambda dto: {names.get(alias, alias): value for alias, value in dto.items()},
                )
            return schema

        return self.definitions.reference(
            (kind, identity(owner)), kind.__name__ + name_of(owner), define
        )

    def _object(self, owner: Any, fields: list[Field], *, with_defaults: bool) -> Schema:
        """Without defaults, every field is optional."""
        description, described = docs_of(owner)
        properties = {}
        for field in fields:
            schema = self._within(owner, field.annotation, f"{name_of(owner)}.{field.name}")
            if description_in(peel(field.annotation)[1]) is None:
                _describe(schema, field.description or described.get(field.name))
            if (
                with_defaults
                and (default := as_json(field.default)) is not UNSTATED
                and not has_secret_default(field)
            ):
                schema["default"] = default
            properties[field.alias] = schema
        required = [field.alias for field in fields if with_defaults and not field.optional]
        schema = {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }
        if not required:
            del schema["required"]
        if (extra := extra_items(owner)) is not UNSTATED and not Field(
            name="", annotation=extra
        ).hidden:
            schema["additionalProperties"] = self._within(
                owner, extra, f"{name_of(owner)}.extra_items"
            )
            declared = [
                key for field in fields_of(owner) or () for key in (field.name, field.alias)
            ]
            declared += sorted(bound_names(owner)) if is_function(owner) else []
            bind(schema, hidden=[key for key in dict.fromkeys(declared) if key not in properties])
        return _describe(schema, description)

    def _pydantic(self, annotation: Any, where: str) -> Schema:
        from toolwire._declarations.foreign.pydantic import from_pydantic

        return self._foreign(from_pydantic(annotation, where, self.hooks))

    def _foreign(self, source: Foreign) -> Schema:
        self._alive.append(source)
        hook = self.hooks.add((source.read, source.explain))
        return bind(source.adopt(self.definitions), foreign=hook, direct=source.is_direct)


def _supplying(build: Any, fields: list[Field]) -> Any:
    """Wraps `build` to pass the defaults that come from `Field.supply`."""
    supplied = [(field.alias, field.supply) for field in fields if field.supply]
    if not supplied:
        return build
    return lambda **given: build(
        **given, **{name: supply() for name, supply in supplied if name not in given}
    )


def _literal_values(literal: Any) -> list[Any]:
    parts = [alias_value(each) if is_alias(each) else each for each in get_args(literal)]
    return [
        value for part in parts for value in (_literal_values(part) if get_origin(part) else [part])
    ]


def _describe(schema: Schema, description: str | None) -> Schema:
    """Puts `description` before the type's own description."""
    if description and description != schema.get("description"):
        schema["description"] = "\n".join(filter(None, [description, schema.get("description")]))
    return schema
