"""The walk of a Pydantic core schema that plans its direct run.

A field of a type that the core cannot build is a *part*: Pydantic reads its JSON in a step. A class
that the core cannot build makes a part of the field that holds it.
"""

import copy
import enum
import functools
from collections.abc import Callable
from itertools import combinations
from operator import methodcaller
from typing import Any

from pydantic_core import SchemaValidator, TzInfo

from toolwire._declarations.bindings import Hooks
from toolwire._declarations.foreign.direct import (
    PURE_FACTORIES,
    Field,
    Planner,
    Unsupported,
    require,
)
from toolwire._declarations.foreign.pydantic import allowed
from toolwire._native import Layout, Step
from toolwire._records.core_schemas import (
    NOT_VALIDATED,
    CoreSchema,
    Node,
    lists_fields,
    nodes_within,
    paths_of,
)

_ANY = {"type": "any"}
_COLLECTIONS: dict[str, Any] = {"set": set, "frozenset": frozenset, "tuple": tuple}
_CONTAINERS = {"list": list, "dict": dict}


class PydanticPlanner(Planner):
    """Each `config` is that of the nearest model. The target of a binding is its node."""

    def __init__(self, core: Any, hooks: Hooks) -> None:
        super().__init__(hooks)
        self._core = CoreSchema(core)
        self.root = self._core.root
        self._definitions = self._core.definitions
        self._root_config = self.bare(self.root).get("config", {})
        self._doubled = {ref for ref in self._definitions if self._may_run_twice(ref)}
        self._validators: dict[str, Callable[[Any], Any]] = {}
        self.by_ref: dict[str, Node] = {}
        """A class may have several equal nodes. This is the one that was planned."""

    def visit_root(self) -> Step | None:
        # A call that is bound to the root would also be applied to what Pydantic builds.
        require(
            self.bare(self.root)["type"] not in (*allowed.SCALARS, *_COLLECTIONS, "function-wrap")
        )
        return self._visit(self.root, self._root_config)

    def bare(self, node: Node) -> Node:
        """The node behind references and after-validators."""
        while node["type"] in ("definition-ref", "function-after"):
            node = node.get("schema") or self._definitions[node["schema_ref"]]
        return node

    def _visit(self, node: Node, config: Node) -> Step | None:
        require(allowed.has_own_json_schema(node))
        if "ref" not in node:
            return self._by_type(node, config)
        # A type alias is compiled once, with the settings of just one of the models that hold it.
        require("cls" in self.bare(node) or allowed.reads_values_alike(config, self._root_config))
        node = self.by_ref.setdefault(node["ref"], node)
        return self.named(node["ref"], lambda: self._by_type(node, config))

    def _by_type(self, node: Node, config: Node) -> Step | None:
        kind = node["type"]
        if kind in allowed.SCALARS:
            self._scalar(node, config)
            return None
        require(allowed.has_known_options(node))
        match kind:
            case "function-wrap":
                # Pydantic's wrapper of a URL has no effects. The JSON Schema is the inner node's.
                require(allowed.is_url(node))
                self.bind_call(node["schema"], self._validator(node, config))
            case "model":
                return self._model(node)
            case "definition-ref":
                ref = node["schema_ref"]
                require(ref not in self._doubled or ref == self.root.get("schema_ref"))
                return self._visit(self._definitions[ref], config)
            case "function-after":
                return _after(self._visit(node["schema"], config), node, config)
            case "nullable":
                inner = self._visit(node["schema"], config)
                return inner and Step.unless_none(inner)
            case "list" | "dict":
                return self._container(node, config)
            case "union":
                return self._union(node, config)
            case "tagged-union":
                require(not callable(node["discriminator"]))
                return self._by_class(list(node["choices"].values()), config)
            case "literal" | "enum":
                self._choices(node)
            case _:
                require(kind in _COLLECTIONS)
                self._collection(node, config)
        return None

    def _scalar(self, node: Node, config: Node) -> None:
        kind = node["type"]
        is_exact = allowed.has_known_options(node) and kind != "timedelta"
        if kind in ("float", "date", "decimal") or (kind == "uuid" and is_exact):
            self.bind(node, codec=kind)
        elif kind in ("datetime", "time"):
            self.bind(node, **{"class": self.hook(TzInfo)})
        if kind == "str" and not allowed.STRING_SETTINGS.isdisjoint(config):
            is_exact = False
        bounds = [node[name] for name in ("ge", "gt", "le", "lt") if name in node]
        if is_exact and all(isinstance(each, int | float) and abs(each) < 2**53 for each in bounds):
            return
        self.bind_call(node, self._validator(node, config))

    def _validator(self, node: Node, config: Node) -> Callable[[Any], Any]:
        """Pydantic's own validator of a scalar. Equal nodes get the same one."""
        schema: Any = {key: node[key] for key in node if key not in ("ref", *NOT_VALIDATED)}
        source = repr((schema, config))
        if source not in self._validators:
            self._validators[source] = SchemaValidator(schema, config).validate_python  # type: ignore[arg-type]
        return self._validators[source]

    def _choices(self, node: Node) -> None:
        if node["type"] == "enum":
            members = node["members"]
            require({type(member.value) for member in members} in ({str}, {int}))
        else:
            members = node["expected"]
            require(allowed.has_plain_values(node))
        if any(isinstance(member, enum.Enum) for member in members):
            self.bind(node, members=[self.hook(member) for member in members])

    def _container(self, node: Node, config: Node) -> Step | None:
        if node["type"] == "dict":
            keys = node.get("keys_schema", _ANY)
            # Two keys that are changed may become equal.
            require(keys["type"] in ("str", "any") and keys.keys() <= allowed.COMMON_OPTIONS)
            require(
                allowed.has_own_json_schema(keys) and allowed.STRING_SETTINGS.isdisjoint(config)
            )
        inner = self._visit(node.get("items_schema") or node.get("values_schema", _ANY), config)
        if inner is None:
            return None
        length: Any = {"type": node["type"], "min_length": node.get("min_length", 0)}
        return Step.each(inner, lambda items: SchemaValidator(length).validate_python(items))

    def _collection(self, node: Node, config: Node) -> None:
        """A set or a tuple is made at once, so its items must need no step."""
        items = node.get("items_schema", _ANY)
        if node["type"] != "tuple":
            items = [items]
        elif "variadic_item_index" in node:
            require(len(items) == 1)
        else:
            # In the JSON Schema, a bound on the length would take the place of the fixed length.
            require("min_length" not in node and "max_length" not in node)
            # A strict dialect sends an object if bindings alone tell the positions apart.
            kinds = {allowed.json_kind(self.bare(item)) for item in items} - {None}
            require(len(kinds) > 1 or items[1:] == items[:-1])
        for item in items:
            require(self._visit(item, config) is None)
        self.bind_call(node, _COLLECTIONS[node["type"]])

    def _union(self, node: Node, config: Node) -> Step | None:
        """Pydantic tries every member, so no value may have two readings."""
        members = [each[0] if isinstance(each, tuple) else each for each in node["choices"]]
        if {"type": "float"} in members and {"type": "int"} in members:
            # Without its binding, the float leaves an integer as it is.
            members.remove({"type": "float"})
        for first, second in combinations(members, 2):
            require(self._are_apart(first, second, config))
        return self._by_class(members, config)

    def _are_apart(self, first: Node, second: Node, config: Node) -> bool:
        """Whether a value that fits one of the two is certain to be built as that one."""
        one, other = self.bare(first), self.bare(second)
        if one["type"] == other["type"] == "model":
            # Pydantic would also run the validators of the member that does not fit.
            needs_steps = self._visit(first, config) or self._visit(second, config)
            return not needs_steps and allowed.excludes(one, other) and allowed.excludes(other, one)
        kinds = [allowed.json_kind(one), allowed.json_kind(other)]
        # The core takes the first member that fits, but Pydantic prefers `int` in any order.
        return None not in kinds and kinds[0] != kinds[1] and kinds != ["number", "integer"]

    def _by_class(self, members: list[Node], config: Node) -> Step | None:
        """The steps of a union, whose members are told apart by the class of what was built."""
        steps = []
        for member in members:
            if step := self._visit(member, config):
                bare = self.bare(member)
                require(bare["type"] in ("model", *_CONTAINERS))
                steps.append((bare.get("cls") or _CONTAINERS[bare["type"]], step))
        return Step.by_class(steps) if steps else None

    def _model(self, node: Node) -> Step | None:
        require(allowed.is_plain_model(node))
        cls = node["cls"]
        config = node.get("config", {})
        fields, parts = [], []
        shares_data = False
        for name, paths in paths_of(node).items():
            field, is_part = self._field(name, paths[0][0], node["schema"]["fields"][name], config)
            fields.append(field)
            if is_part:
                parts.append(field.key)
            if field.step and self._takes_info(node["schema"]["fields"][name]):
                shares_data = True
        post_init = methodcaller(node["post_init"], None) if "post_init" in node else None
        allows_extra = config.get("extra_fields_behavior") == "allow"
        layout = Layout.of_model(
            cls, fields, post_init, allows_extra=allows_extra, shares_data=shares_data
        )
        return self.bind_class(node, layout, parts)

    def _field(self, name: str, key: str, field: Node, config: Node) -> tuple[Field, bool]:
        """The field, and whether it is a part."""
        outer = field["schema"]
        require(allowed.has_known_options(field))
        value, default = outer, {}
        if outer["type"] == "default":
            value, default = outer["schema"], self._default(outer, config)
        try:
            require(allowed.has_own_json_schema(field) and allowed.has_own_json_schema(outer))
            step = self.attempt(lambda: self._visit(value, config))
        except Unsupported:
            return Field(name, key, self._part(value, config), **default), True
        return Field(name, key, step, **default), False

    def _default(self, node: Node, config: Node) -> dict[str, Any]:
        """The arguments of `Field` that give a default."""
        require(allowed.has_known_options(node) and not node.get("default_factory_takes_data"))
        if node.get("validate_default", config.get("validate_default")):
            # A tuple takes the default of a missing item, just as a model does.
            read = self._reader({"type": "tuple", "items_schema": [node]}, config)
            return {"factory": lambda: read("[]")[0]}
        if factory := node.get("default_factory"):
            return {"factory": factory, "has_pure_factory": factory in PURE_FACTORIES}
        default = node.get("default", ...)
        try:
            hash(default)
        except TypeError:
            # Pydantic copies a default that has no hash.
            is_empty = type(default) in (list, dict, set) and not default
            copier = default.copy if is_empty else functools.partial(copy.deepcopy, default)
            return {"factory": copier, "has_pure_factory": True}
        return {"default": default}

    def _part(self, node: Node, config: Node) -> Step:
        """The outer after-validators stay ours, so that they can be shown the other fields."""
        if node["type"] == "function-after" and allowed.has_known_options(node):
            return _after(self._part(node["schema"], config), node, config)
        return Step.read(self._reader(node, config))

    def _reader(self, node: Node, config: Node) -> Callable[[str], Any]:
        """Pydantic's own reader of the JSON of one value."""
        require(not self._takes_info(node))
        refs = self._refs_within(node)
        require(refs.isdisjoint(self._doubled))
        require(not refs or allowed.reads_values_alike(config, self._root_config))
        definitions = [self._definitions[ref] for ref in refs]
        schema: Any = {"type": "definitions", "schema": node, "definitions": definitions}
        return SchemaValidator(schema, config).validate_json  # type: ignore[arg-type]

    def _may_run_twice(self, ref: str) -> bool:
        """Inside another schema, Pydantic runs the model validators of a recursive class twice.

        A call must give one result whoever builds it, so such a schema is left to Pydantic.
        """
        node = self._definitions[ref]
        return node["type"].startswith("function-") and ref in self._refs_within(node)

    def _refs_within(self, node: Node) -> set[str]:
        nodes = nodes_within(node, self._core.target)
        return {each["schema_ref"] for each in nodes if "schema_ref" in each}

    def _takes_info(self, node: Node) -> bool:
        """Whether a validator within `node` is shown the model that holds `node`."""
        nodes = nodes_within(node, self._core.target, lists_fields)
        return any(each["type"] == "with-info" for each in nodes)


def _after(inner: Step | None, node: Node, config: Node) -> Step:
    function = node["function"]
    takes_info = function["type"] == "with-info"
    return Step.after(inner, function["function"], config if takes_info else None)
