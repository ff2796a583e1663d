"""`tools_for`: declarations, specs and any provider's definitions as the tools of one request."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

from toolwire import _native
from toolwire._cache import Cache
from toolwire._compiled import compiled_once, size_of_content
from toolwire._declared import Declared, declared_by
from toolwire._errors import SchemaError
from toolwire._spec import Fallback, Provider, ToolSpec, check_fallback, define
from toolwire._spread import validator_behind
from toolwire._tools import Member, ToolSpecs, assemble
from toolwire._validator import Validator

_GROUP_KEYS = frozenset(filter(None, map(_native.group_key, _native.PROVIDERS)))
"""The keys under which a provider, such as Gemini, wants its functions in one group."""

_by_content: Cache[list[Member]] = Cache(4096)

_Named = tuple[str | None, object]
"""A tool, and the name that it was given from outside."""


class SpecMaker:
    """A toolbox or one of its tools, which makes its own specs."""

    def _specs_for(self, provider: str) -> list[ToolSpec[Any]]:
        raise NotImplementedError


class _Target(NamedTuple):
    """What a list is compiled for."""

    provider: str
    fallback: str

    def strict(self) -> "_Target":
        """The strict dialect of the same API. One that has no flag for a tool stays as it is."""
        name = self.provider.removesuffix("-compatible") + "-strict"
        if name not in _native.PROVIDERS:
            return self
        return self._replace(provider=name)


def tools_for(
    tools: Iterable[object] | Mapping[str, object],
    provider: Provider | str,
    *,
    fallback: Fallback = "refuse",
    lax: bool = False,
) -> ToolSpecs:
    """The `tools` of one request to `provider`.

    A tool that was seen before, and has not changed since, is not compiled again.

    Args:
        tools: Declarations, specs, definitions in any provider's envelope, or a toolbox and its
            tools; or a mapping of names to declarations. A name that the provider rejects is
            renamed, and read back. Its own built-in tools pass through. A strict spec or
            definition stays strict. A custom tool or a namespace becomes functions where the
            provider has no such thing.
        provider: The API and its dialect, such as "openai-strict".
        fallback: With "json-string", a part that the dialect cannot express is sent as a string
            that holds JSON.
        lax: Accept arguments as `assert_dto(..., lax=True)` does.

    Raises:
        ToolSpecRefusalError: The provider cannot take one of the tools, or so many.
        SchemaError: A tool cannot be used at all, or two have one name.
    """
    check_fallback(fallback)
    target = _Target(provider, fallback)
    members: list[Member] = []
    for position, (name, tool) in enumerate(_named(tools, provider)):
        # Most tools are definitions that were seen before, so those take no further step.
        known = None
        if type(tool) is dict:
            known = _by_content.get((_native.fingerprint(tool), name, target))
        members += known or _members_of(tool, name, position, target)
    names = [member.wire_name for member in members if member.name is not None]
    if len(set(names)) < len(names):
        members = _with_distinct_names(members, target)
    return assemble(members, provider, lax)


def _named(tools: Iterable[object] | Mapping[str, object], provider: str) -> Iterable[_Named]:
    """The items of anything that `tools_for` takes, each with its name if it was given one."""
    if isinstance(tools, str | bytes | ToolSpec):
        kind = type(tools).__name__
        raise TypeError(f"expected a list of tools or a mapping of names to them, not a {kind}")
    if isinstance(tools, SpecMaker):
        return [(None, spec) for spec in tools._specs_for(provider)]
    if isinstance(tools, ToolSpecs):
        # A renamed spec does not know its declared name. The list may have been edited since.
        declared = {id(member.sent): member.name for member in tools._members}
        return [(declared.get(id(tool)), tool) for tool in _ungrouped(tools)]
    if not isinstance(tools, Mapping):
        return zip(repeat(None), _ungrouped(tools))
    if any(isinstance(value, str) for value in tools.values()):
        raise TypeError(
            "expected a list of tools or a mapping of names to them; "
            "put a single definition in a list"
        )
    return tools.items()


def _ungrouped(tools: Iterable[object]) -> Iterator[object]:
    """`tools`, with the items of each group that holds specs in place of that group.

    Read as a part of the group, a spec would lose its rules.
    """
    for tool in tools:
        if type(tool) is not dict or _GROUP_KEYS.isdisjoint(tool):
            yield tool
            continue
        rest = dict(tool)
        for key in _GROUP_KEYS.intersection(tool):
            if isinstance(tool[key], list) and any(map(_comes_from_spec, tool[key])):
                yield from rest.pop(key)
        if rest:
            yield rest


def _comes_from_spec(tool: object) -> bool:
    if isinstance(tool, ToolSpec):
        return True
    return isinstance(tool, dict) and validator_behind(tool) is not None


def _members_of(tool: object, name: str | None, position: int, target: _Target) -> list[Member]:
    """One item of the list as members. A group or a built-in tool can give several."""
    if isinstance(tool, ToolSpec):
        if name is None:
            name = tool.name
        return [_from_spec(tool, name, target)]
    if isinstance(tool, dict):
        return _from_data(tool, name, position, target)
    if isinstance(tool, SpecMaker):
        specs = tool._specs_for(target.provider)
        return [_from_spec(spec, name or spec.name, target) for spec in specs]
    path = _path(name, position)
    is_sdk_object = hasattr(type(tool), "__pydantic_fields__")
    if is_sdk_object:
        return _from_definition(tool, name, path, target)
    compile = partial(_from_declaration, tool, name, path, target)
    return [compiled_once(tool, compile, _size_of, purpose=(name, target))]


def _path(name: str | None, position: int) -> str:
    """How an error names an item of the list."""
    if name is None:
        return f"tools[{position}]"
    return f"tools[{name!r}]"


def _size_of(member: Member) -> int:
    if member.validator is None:
        return 0
    return member.validator._plan_bytes()


def _from_data(
    tool: dict[str, Any], name: str | None, position: int, target: _Target
) -> list[Member]:
    """A definition or a JSON Schema, cached by its content."""
    content = _native.fingerprint(tool)
    key = (content, name, target)
    members = _by_content.get(key)
    if members is not None:
        return members
    path = _path(name, position)
    # The content of a spread spec is that of no plain dict, so it is never found above.
    validator = validator_behind(tool)
    if validator is not None:
        return [_from_spread(tool, validator, name, path, target)]
    if _is_listed(tool, name):
        members = _from_definition(tool, name, path, target)
    else:
        members = [_from_declaration(tool, name, path, target)]
    if content is not None:
        size = size_of_content(content) + sum(map(_size_of, members))
        _by_content.keep(key, members, size)
    return members


def _is_listed(tool: dict[str, Any], name: str | None) -> bool:
    """Whether a dict is an entry of some provider's `tools`, and not a JSON Schema."""
    if _native.is_definition(tool):
        return True
    # A JSON Schema needs a name, or a title for one.
    return name is None and "title" not in tool and tool.get("type") != "object"


def _from_declaration(declaration: object, name: str | None, path: str, target: _Target) -> Member:
    """A class, table, function, annotation or JSON Schema."""
    declared = None
    if name is None:
        declared = declared_by(declaration)
        name = declared.name
    if name is None:
        raise SchemaError(f"{path} has no name of its own; pass a mapping of names to declarations")
    return _compile(declaration, name, target, declared=declared)


def _from_definition(tool: object, name: str | None, path: str, target: _Target) -> list[Member]:
    """An entry of any provider's `tools`, as a dict or as an SDK's object."""
    functions, built_ins = _native.read_tools(tool, path, target.provider)
    members = [
        _compile(schema, name or own_name, target, description=description, options=options)
        for own_name, description, schema, options in functions
    ]
    for entry, called, held in built_ins:
        # The entry is sent as it is. The names that it is called by are only read.
        members.append(Member(None, None, None, False, entry))
        namespace = None
        if entry.get("type") == "namespace":
            namespace = entry.get("name")
        for own_name, is_text in called:
            validator = _built_in_validator(is_text, target)
            members.append(Member(own_name, own_name, validator, is_text, None, namespace, is_text))
        for own_name, _, schema, _ in held:
            members.append(Member(own_name, own_name, Validator(schema), False, None, namespace))
    return members


def _built_in_validator(takes_free_text: bool, target: _Target) -> Validator[Any]:
    if not takes_free_text:
        return Validator(True)
    # It reads `{"input": text}`, which is how a model's own text calls a custom tool.
    schema = {"type": "string"}
    options = {"custom": True}
    spec = define(schema, target.provider, "custom", None, "refuse", output=False, options=options)
    return spec.validator


def _from_spread(
    tool: dict[str, Any], validator: Validator[Any], name: str | None, path: str, target: _Target
) -> Member:
    """`{**spec, ...}` has the spec's schema and rules, and its own name, text and options."""
    functions, _ = _native.read_tools(tool, path, target.provider)
    if len(functions) != 1:
        raise SchemaError(f"{path} has the parameters of a spec, but is no function")
    own_name, description, _, options = functions[0]
    if "custom" in validator._settings.get("options", ()):
        options["custom"] = True
    return _recompile(validator, name or own_name, target, description=description, options=options)


def _from_spec(
    spec: ToolSpec[Any], name: str, target: _Target, wire_name: str | None = None
) -> Member:
    """The spec itself serves if it is a tool of this name for this provider."""
    settings = spec.validator._settings
    options = settings.get("options")
    wire_name = wire_name or _wire_name(name, options, target)
    if spec.provider.endswith("-strict"):
        target = target.strict()
    if spec.provider == target.provider and spec.name == wire_name and not settings["output"]:
        return Member.of(spec, name)
    description = settings["description"]
    return _recompile(
        spec.validator, name, target, wire_name=wire_name, description=description, options=options
    )


def _recompile(
    validator: Validator[Any],
    name: str,
    target: _Target,
    *,
    wire_name: str | None = None,
    description: str | None,
    options: dict[str, Any] | None,
) -> Member:
    """Compiles what a spec's validator was made from, as that was at the time."""
    settings = validator._settings
    if settings["provider"] == target.provider and settings["fallback"] == "json-string":
        target = target._replace(fallback="json-string")
    schema = validator._declared()
    declaration = schema if validator._is_schema else validator._declaration
    return _compile(
        declaration,
        name,
        target,
        wire_name=wire_name,
        description=description,
        options=options,
        declared=Declared(schema, validator._hooks, None, None),
    )


def _compile(
    declaration: object,
    name: str,
    target: _Target,
    *,
    wire_name: str | None = None,
    description: str | None = None,
    options: dict[str, Any] | None = None,
    declared: Declared | None = None,
) -> Member:
    """The member for a declaration. An error gets a note that names the tool."""
    if options and "strict" in options:
        target = target.strict()
    provider, fallback = target
    wire_name = wire_name or _wire_name(name, options, target)
    try:
        spec = define(
            declaration, provider, wire_name, description, fallback, False, options, declared
        )
    except SchemaError as error:
        error.add_note(f"in the tool {name}")
        raise
    return Member.of(spec, name)


def _wire_name(name: str, options: dict[str, Any] | None, target: _Target) -> str:
    """The name that is sent, which is `name` if the provider takes that."""
    if options and "namespace" in options:
        name = _qualified(options["namespace"], name)
    return _native.tool_names(target.provider, [name])[0]


def _qualified(namespace: str | None, name: str) -> str:
    """The name of a tool in a namespace, for a provider without namespaces."""
    if namespace is None:
        return name
    return f"{namespace.rstrip('_')}__{name}"


def _with_distinct_names(members: list[Member], target: _Target) -> list[Member]:
    """Where renaming made two names equal, the tool that was declared with that name keeps it."""
    names = [_qualified(each.namespace, each.name) for each in members if each.name is not None]
    for name, count in Counter(names).items():
        if count > 1:
            raise SchemaError(f"two tools are named {name!r}")
    wire_names = dict(zip(names, _native.tool_names(target.provider, names), strict=True))
    distinct = []
    for member in members:
        if member.name is not None and member.sent is not None:
            wire_name = wire_names[_qualified(member.namespace, member.name)]
            if wire_name != member.wire_name:
                member = _from_spec(member.sent, member.name, target, wire_name)
        distinct.append(member)
    return distinct
