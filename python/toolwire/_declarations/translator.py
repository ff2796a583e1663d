"""The walk from a Python declaration to its schema."""

import collections
import collections.abc as abc
import enum
from typing import Annotated, Any, ForwardRef, TypeVar, get_args, get_origin

from typing_extensions import is_typeddict
from typing_inspection import typing_objects

from toolwire._declarations.bindings import BINDING, Hooks, Schema, bind
from toolwire._declarations.checks import check_of
from toolwire._declarations.constraints import constrain, constraints_in, description_in
from toolwire._declarations.definitions import Definitions
from toolwire._declarations.docstrings import docs_of
from toolwire._declarations.foreign.adoption import Foreign
from toolwire._declarations.scalars import as_json, choices_schema, is_scalar, scalar_schema
from toolwire._declarations.secrets import Secrets
from toolwire._declarations.unsupported import NoJsonForm
from toolwire._declarations.visibility import (
    check_buildable,
    has_secret_default,
    unbuildable_field,
    visible_fields,
)
from toolwire._errors import SchemaError
from toolwire._native import Engine
from toolwire._records import UNSTATED, Field, Record, is_record, name_of, record_of
from toolwire._records.annotations import (
    alias_value,
    identity,
    is_alias,
    is_subclass,
    is_union,
    module_names,
    options_of,
    origin_of,
    peel,
    resolve,
)
from toolwire._records.functions import bound_names, is_function, underlying
from toolwire._records.pydantic import is_pydantic
from toolwire._records.sqlalchemy import is_table
from toolwire._tags import Create, Update

# What a JSON array or object becomes. The core builds a list and a dict itself.
_ARRAYS: dict[Any, type] = {
    list: list,
    abc.Sequence: list,
    abc.MutableSequence: list,
    abc.Collection: list,
    abc.Iterable: list,
    tuple: tuple,
    collections.deque: collections.deque,
    set: set,
    abc.MutableSet: set,
    frozenset: frozenset,
    abc.Set: frozenset,
}
_MAPS = (dict, abc.Mapping, abc.MutableMapping, collections.OrderedDict)
_INTEGER_KEY = "^(0|-?[1-9][0-9]*)$"
# Options of `Field` and `StringConstraints` that JSON Schema cannot express.
_PYDANTIC_OPTIONS = (
    "strip_whitespace",
    "to_lower",
    "to_upper",
    "ascii_only",
    "coerce_numbers_to_str",
)


def translate(declaration: object) -> tuple[Schema, Hooks, str | None, str | None]:
    """The schema, its hooks, and the declaration's own name and description."""
    owner = peel(declaration).bare
    if get_origin(owner) in (Create, Update):
        owner = peel(get_args(owner)[0]).bare
    name = description = None
    if is_record(owner):
        name = _tool_name(owner)
        description = docs_of(owner).description
    where = name or "the declaration"
    translator = _Translator()
    try:
        root = translator.schema(declaration, where, is_root=True)
    except RecursionError:
        raise SchemaError(f"{where}: the types are nested too deeply") from None
    schema = translator.definitions.around(root)
    if description and schema.get("description") == description:
        del schema["description"]
    return schema, translator.hooks, name, description


def _tool_name(owner: Any) -> str:
    name = name_of(owner)
    if is_function(owner) and underlying(owner).__name__ != "__call__":
        name = underlying(owner).__name__
    # A generic Pydantic model has its type arguments in its name.
    return name.partition("[")[0]


def is_type_declaration(candidate: object) -> bool:
    """Whether something callable is a type that can be read, and no function or other class."""
    if not isinstance(candidate, type):
        return not is_function(candidate)
    is_known = is_scalar(candidate) or candidate in _ARRAYS or candidate in _MAPS
    return is_known or is_record(candidate) or issubclass(candidate, enum.Enum)


def _is_pydantic(item: object) -> bool:
    return hasattr(item, "__get_pydantic_core_schema__") or is_pydantic(item)


def _needs_pydantic(item: object) -> bool:
    """Whether only Pydantic can apply this metadata."""
    has_option = any(getattr(item, option, None) is True for option in _PYDANTIC_OPTIONS)
    return has_option or _is_pydantic(item)


class _Translator:
    def __init__(self) -> None:
        self.hooks = Hooks()
        self.definitions = Definitions()
        self._owners: list[Any] = []
        """The records and aliases that the walk is in, the innermost last."""
        self._open_dtos = 0
        # Definitions are found by `id`, so whatever one was made from must stay alive.
        self._alive: list[Any] = []

    def schema(
        self,
        annotation: object,
        where: str,
        outer: abc.Sequence[Any] = (),
        *,
        is_root: bool = False,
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
        schemas = []
        refusals = []
        for member in members:
            if is_subclass(member, "msgspec", "UnsetType"):
                continue
            outer = () if member is type(None) else metadata
            try:
                with self.definitions.undone_on_error():
                    schemas.append(self.schema(member, where, outer))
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
        origin = origin_of(bare)
        if is_scalar(bare):
            return scalar_schema(bare, self.hooks)
        if typing_objects.is_literalstring(bare):
            return scalar_schema(str, self.hooks)
        if typing_objects.is_literal(origin):
            return self._choices(bare, _literal_values(bare), where)
        if isinstance(bare, enum.EnumType):
            return _describe(self._choices(bare, list(bare), where), docs_of(bare).description)
        if isinstance(bare, TypeVar):
            return self._union(options_of(bare), where, [])
        if is_alias(bare):
            return self.definitions.reference(
                identity(bare), name_of(bare), lambda: self._within(bare, alias_value(bare), where)
            )
        if isinstance(bare, ForwardRef) and self._owners:
            # A recursive alias still holds a forward reference to itself once it is resolved.
            name = bare.__forward_arg__
            names = module_names(self._owners[-1])
            return self.definitions.reference(
                (id(names), name), name, lambda: self.schema(resolve(name, where, names, {}), where)
            )
        if origin in (Create, Update):
            return self._dto(peel(get_args(bare)[0]).bare, origin, where)
        if is_table(origin) or (is_root and is_function(bare)):
            return self._dto(bare, Create, where)
        if isinstance(origin, type):
            if origin in _MAPS:
                return self._map(bare, where)
            if origin in _ARRAYS:
                return self._array(bare, where)
            if _is_pydantic(origin) or is_record(bare):
                return self._class(bare, where)
        if isinstance(bare, str | ForwardRef):
            hint = "; a JSON Schema is a dict" if is_root else ""
            raise SchemaError(f"{where}: {bare!r} is not a supported type{hint}")
        # The `repr` of a partial shows its bound values, which may be secret.
        shown = f"the function {name_of(underlying(bare))}" if is_function(bare) else repr(bare)
        raise NoJsonForm(where, f"{shown} is not a supported type")

    def _within(self, owner: Any, annotation: object, where: str) -> Schema:
        self._owners.append(owner)
        try:
            return self.schema(annotation, where)
        finally:
            self._owners.pop()

    def _choices(self, bare: Any, choices: list[Any], where: str) -> Schema:
        schema = choices_schema(choices, self.hooks)
        if schema is None:
            raise NoJsonForm(where, f"{bare!r} has no values, or one that JSON cannot hold")
        return schema

    def _array(self, bare: Any, where: str) -> Schema:
        built = _ARRAYS[origin_of(bare)]
        arguments = get_args(bare)
        if any(getattr(argument, "__unpacked__", False) for argument in arguments):
            raise SchemaError(f"{where}: {bare!r} is not a supported type")
        schema: Schema = {"type": "array"}
        if built is tuple and hasattr(bare, "__args__") and ... not in arguments:
            if arguments:
                schema["prefixItems"] = [self.schema(argument, where) for argument in arguments]
            schema |= {"minItems": len(arguments), "maxItems": len(arguments)}
        else:
            schema["items"] = self.schema(arguments[0] if arguments else Any, where)
        if built in (set, frozenset):
            schema["uniqueItems"] = True
        if built is not list:
            self.hooks.call(schema, built)
        return schema

    def _map(self, bare: Any, where: str) -> Schema:
        key, value = get_args(bare) or (str, Any)
        schema = {"type": "object", "additionalProperties": self.schema(value, where)}
        while is_alias(key):
            key = alias_value(key)
        keys = self.schema(key, where)
        if keys.get("type") == "integer":
            keys = self._integer_keys(keys)
        elif keys and keys.get("type") != "string":
            raise NoJsonForm(where, f"{key!r} cannot be the key of a JSON object")
        if keys not in ({}, {"type": "string"}):
            schema["propertyNames"] = keys
        if origin_of(bare) is collections.OrderedDict:
            self.hooks.call(schema, collections.OrderedDict)
        return schema

    def _integer_keys(self, integers: Schema) -> Schema:
        """The schema of a map's integer keys, which JSON writes as strings."""
        if "enum" in integers:
            choices = integers["enum"]
            members = integers.get(BINDING, {}).get("members") or list(map(self.hooks.add, choices))
            return bind({"type": "string", "enum": list(map(str, choices))}, members=members)
        schema = self.hooks.call({"type": "string", "pattern": _INTEGER_KEY}, int)
        if integers == {"type": "integer"}:
            return schema
        return self.hooks.call(schema, Engine(integers, self.hooks, True, None, None).validate)

    def _class(self, bare: Any, where: str) -> Schema:
        cls = origin_of(bare)
        record = record_of(bare)
        # Inside a DTO, a nested class that cannot be built becomes a dict too.
        if self._open_dtos and record and unbuildable_field(bare, record.fields):
            return self._dto(bare, Create, where)
        if record is None or _is_pydantic(cls):
            return self._pydantic(bare, where)
        if is_subclass(cls, "msgspec", "Struct"):
            from toolwire._declarations.foreign.msgspec.reader import from_msgspec

            return self._foreign(from_msgspec(bare, where, self.hooks), where)
        return self.definitions.reference(
            identity(bare), record.name, lambda: self._instance(record)
        )

    def _instance(self, record: Record) -> Schema:
        check_buildable(record)
        schema = self._object(record, visible_fields(record), with_defaults=True)
        if is_typeddict(record.cls):
            return schema
        build = Secrets(record.owner).around(_supplying(record.cls, record.fields))
        return bind(schema, **{"class": self.hooks.add(build)})

    def _dto(self, owner: Any, kind: type, where: str) -> Schema:
        record = record_of(owner)
        if record is None:
            raise SchemaError(f"{where}: {owner!r} has no fields to make a DTO of")
        define = self._parameters if is_function(owner) else self._row
        return self.definitions.reference(
            (kind, identity(owner)), kind.__name__ + record.name, lambda: define(record, kind)
        )

    def _parameters(self, record: Record, kind: type) -> Schema:
        """The DTO of a function."""
        schema = self._object(record, _dto_fields(record, kind), with_defaults=kind is Create)
        build = _supplying(dict, record.fields)
        if kind is Create and build is not dict:
            bind(schema, **{"class": self.hooks.add(build)})
        return self._keyed_by_name(schema, record)

    def _row(self, record: Record, kind: type) -> Schema:
        """The DTO of a class or a table."""
        fields = _dto_fields(record, kind)
        self._open_dtos += 1
        schema = self._object(record, fields, with_defaults=kind is Create)
        self._open_dtos -= 1
        if check := check_of(record, fields, kind is Create):
            self.hooks.call(schema, check)
        if hasattr(record.cls, "__attrs_attrs__"):
            return schema  # Its constructor takes the aliases.
        return self._keyed_by_name(schema, record)

    def _keyed_by_name(self, schema: Schema, record: Record) -> Schema:
        """Renames a DTO's keys, so that it can be passed on as keyword arguments."""
        names = {
            field.alias: field.name
            for field in record.fields
            if field.alias != field.name and not field.hidden
        }
        if not names:
            return schema
        return self.hooks.call(
            schema, lambda dto: {names.get(alias, alias): value for alias, value in dto.items()}
        )

    def _object(self, record: Record, fields: list[Field], *, with_defaults: bool) -> Schema:
        """Without defaults, every field is optional."""
        owner = record.owner
        description, described = docs_of(owner)
        properties = {}
        for field in fields:
            member = self._within(owner, field.annotation, f"{record.name}.{field.name}")
            if description_in(peel(field.annotation).metadata) is None:
                _describe(member, field.description or described.get(field.name))
            default = as_json(field.default)
            if with_defaults and default is not UNSTATED and not has_secret_default(field):
                member["default"] = default
            properties[field.alias] = member
        schema: Schema = {"type": "object", "properties": properties}
        required = [field.alias for field in fields if not field.optional]
        if required and with_defaults:
            schema["required"] = required
        schema["additionalProperties"] = False
        is_open = record.extra is not UNSTATED and not is_pydantic(record.cls)
        if is_open and not record.hides_extra:
            where = f"{record.name}.extra_items"
            schema["additionalProperties"] = self._within(owner, record.extra, where)
            declared = {key for field in record.fields for key in field.names}
            if is_function(owner):
                declared |= bound_names(owner)
            bind(schema, hidden=sorted(declared - properties.keys()))
        return _describe(schema, description)

    def _pydantic(self, annotation: object, where: str) -> Schema:
        from toolwire._declarations.foreign.pydantic.reader import from_pydantic

        return self._foreign(from_pydantic(annotation, where, self.hooks), where)

    def _foreign(self, source: Foreign, where: str) -> Schema:
        self._alive.append(source)
        hook = self.hooks.add((source.read, source.explain))
        return bind(source.adopt(self.definitions, where), foreign=hook, direct=source.is_direct)


def _dto_fields(record: Record, kind: type) -> list[Field]:
    fields = visible_fields(record)
    if kind is Update:
        fields = [field for field in fields if not field.primary_key]
        if not fields:
            raise SchemaError(f"{record.name}: no field is left for a call to update")
    return fields


def _supplying(build: Any, fields: list[Field]) -> Any:
    """Wraps `build` to pass the defaults that come from `Field.supply`."""
    supplies = {field.alias: field.supply for field in fields if field.supply}
    if not supplies:
        return build

    def build_with_defaults(**given: Any) -> Any:
        defaults = {name: supply() for name, supply in supplies.items() if name not in given}
        return build(**given, **defaults)

    return build_with_defaults


def _literal_values(literal: object) -> list[Any]:
    values = []
    for part in get_args(literal):
        if is_alias(part):
            part = alias_value(part)
        values += _literal_values(part) if get_origin(part) else [part]
    return values


def _describe(schema: Schema, description: str | None) -> Schema:
    """Puts `description` before the type's own description."""
    if description and description != schema.get("description"):
        schema["description"] = "\n".join(filter(None, [description, schema.get("description")]))
    return schema
