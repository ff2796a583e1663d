"""`tools_for`: the tools of one request, which also read the response and write the reply."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, SupportsIndex

from toolwire import _native
from toolwire._cache import Cache, identity
from toolwire._errors import SchemaError
from toolwire._frozen import thaw
from toolwire._native import Call, TextStream, Turn, TurnStream
from toolwire._source import source_of
from toolwire._spec import Fallback, Provider, ToolSpec, check_fallback, define
from toolwire._validator import Validator

TextFormat = Literal[
    "hermes",
    "qwen-xml",
    "glm",
    "minimax",
    "deepseek",
    "kimi",
    "harmony",
    "gemma",
    "mistral",
    "llama-json",
    "pythonic",
]
"""How a family of open-weight models writes tool calls in its text."""


class Member(NamedTuple):
    """One tool of a request. The first four fields are what the native table takes."""

    wire_name: str | None
    """None for the entry of a built-in tool."""
    name: str | None
    validator: Validator[Any] | None
    """None for a spec that is compiled at its first call."""
    takes_free_text: bool
    sent: Any
    """A spec, or a built-in tool's entry. None for a name that a built-in tool is called by."""

    @classmethod
    def of(cls, spec: ToolSpec[Any], name: str) -> "Member":
        return cls(spec.name, name, None if spec._compiles_lazily else spec.validator, False, spec)


class ToolSpecs(list[Any]):
    """The list that a provider's `tools` parameter takes, and the reader of the responses to it.

    `tools_for` and `toolbox.specs` make one. Changing the list changes what is sent, not what is
    read.
    """

    __module__ = "toolwire"
    __slots__ = ("_lax", "_members", "_provider", "_table")
    _lax: bool
    _members: list[Member]
    _provider: str
    _table: _native.Table

    def __new__(cls, *items: Any) -> Any:
        # Libraries copy a list by calling its class.
        return list(*items)

    def spec(self, name: str) -> ToolSpec[Any]:
        """The spec of the tool that was declared as `name`. `KeyError` if there is none."""
        return _spec_named(self._members, name)

    def read(self, response: object) -> Turn:
        """The text and the validated calls of a response: the SDK's object, its dict, or the raw
        body.

        A piece of a stream, or another provider's response, is a `TypeError`. An error body, or one
        that is no JSON, is a `ValueError`.
        """
        return _native.read_turn(self._table, response)

    def stream(self) -> TurnStream:
        """A reader for one streamed response: `feed` it each event, and `finish`
        gives the `Turn`.
        """
        return TurnStream(self._table)

    def read_text(
        self,
        text: str | bytes,
        format: TextFormat,
        *,
        in_reasoning: bool = False,
        repair: bool = False,
    ) -> Turn:
        """The text, the reasoning and the validated calls in what an open-weight model wrote.

        Args:
            text: The completion, with its special tokens. The closing stop token may be there or
                not.
            format: How the model's family marks up calls.
            in_reasoning: True if the prompt has opened the reasoning.
            repair: Read the slips that have one reading, and list them in `turn.repairs`.
        """
        return _native.read_text(self._table, text, format, in_reasoning, repair)

    def stream_text(
        self, format: TextFormat, *, in_reasoning: bool = False, repair: bool = False
    ) -> TextStream:
        """A reader for one completion that arrives in pieces.

        Args:
            format: How the model's family marks up calls.
            in_reasoning: True if the prompt has opened the reasoning.
            repair: Read the slips that have one reading, and list them in `turn.repairs`.
        """
        return TextStream(self._table, format, in_reasoning, repair)

    def reply(self, pairs: Iterable[tuple[Call, object]]) -> list[Any]:
        """The messages that answer `(call, result)` pairs.

        A `ToolError` or a `ValidationError` is a failure.
        """
        # Imported on first use, as it brings in `inspect` and more.
        from toolwire._results import answer_for

        calls, answers = [], []
        for call, result in pairs:
            calls.append(call)
            answers.append(answer_for(result))
        return _native.reply(self._table, calls, answers)

    def __deepcopy__(self, _memo: object) -> list[Any]:
        copied: list[Any] = thaw(self)
        return copied

    def __reduce_ex__(self, _protocol: SupportsIndex) -> Any:
        # A spec has its validator, which would otherwise be compiled a second time.
        members = [
            tuple(m._replace(validator=None) if isinstance(m.sent, ToolSpec) else m)
            for m in self._members
        ]
        return _restore_tools, (members, {"provider": self._provider, "lax": self._lax}, list(self))


def _restore_tools(
    stored: list[tuple[Any, ...]], options: dict[str, Any], items: list[Any]
) -> ToolSpecs:
    """Pickles name this function, so its name and arguments stay as they are."""
    members = [
        Member.of(each[4], each[1]) if isinstance(each[4], ToolSpec) else Member(*each)
        for each in stored
    ]
    tools = assemble(members, **options)
    tools[:] = items
    return tools


def assemble(members: list[Member], provider: str, lax: bool) -> ToolSpecs:
    """The list for members whose names are distinct.

    Refuses one that breaks a limit on a request.
    """
    sent = [member.sent for member in members if member.sent is not None]
    specs = [each for each in sent if isinstance(each, ToolSpec)]
    _native.check_request(provider, specs)
    if specs and (group := _native.group_key(provider)):
        sent = [{group: specs}, *(each for each in sent if not isinstance(each, ToolSpec))]
    tools: ToolSpecs = list.__new__(ToolSpecs)
    tools += sent
    tools._members, tools._provider, tools._lax = members, provider, lax
    entries = [member[:4] for member in members if member.name is not None]
    tools._table = _native.Table(
        provider, entries, lax, lambda name: _spec_named(members, name).validator
    )
    return tools


def _spec_named(members: list[Member], name: str) -> ToolSpec[Any]:
    for member in members:
        if member.name == name and isinstance(member.sent, ToolSpec):
            return member.sent
    raise KeyError(name)


_compiled: Cache[list[Member]] = Cache(4096)
_GROUP_KEYS = frozenset(filter(None, map(_native.group_key, _native.PROVIDERS)))


def tools_for(
    tools: Iterable[object] | Mapping[str, object],
    provider: Provider | str,
    *,
    fallback: Fallback = "refuse",
    lax: bool = False,
) -> ToolSpecs:
    """The `tools` of one request to `provider`. What was seen before is not compiled again.

    Args:
        tools: Declarations, specs, or definitions in any provider's envelope; or a mapping of names
            to declarations. A name that the provider rejects is renamed, and read back. Its own
            built-in tools pass through.
        provider: The API and its dialect, such as "openai-strict".
        fallback: With "json-string", a part that the dialect cannot express is sent as a string
            that holds JSON.
        lax: Accept arguments as `assert_dto(..., lax=True)` does.
    """
    check_fallback(fallback)
    if isinstance(tools, str | bytes | ToolSpec):
        raise TypeError(
            f"expected a list of tools or a mapping of names to them, not a {type(tools).__name__}"
        )
    members: list[Member] = []
    for position, (name, tool) in enumerate(_named(tools)):
        content = None if isinstance(tool, ToolSpec) else _native.fingerprint(tool)
        key = (identity(tool) if content is None else content, name, provider, fallback)
        if (found := _compiled.entries.get(key)) is None:
            found = _members_of(
                tool, name, f"tools[{position if name is None else repr(name)}]", provider, fallback
            )
            # Anything else may be changed in place, so it cannot be cached by identity.
            if content is not None or callable(tool):
                _compiled.keep(key, found, len(content or ()))
        members += found
    names = [member.wire_name for member in members if member.name is not None]
    if len(set(names)) < len(names):
        members = _with_distinct_names(members, provider, fallback)
    return assemble(members, provider, lax)


def _named(tools: Iterable[object] | Mapping[str, object]) -> Iterable[tuple[str | None, object]]:
    if isinstance(tools, ToolSpecs):
        # Its specs know their classes and their declared names, which their definitions do not.
        sent = (member for member in tools._members if member.sent is not None)
        return [
            (member.name if isinstance(member.sent, ToolSpec) else None, member.sent)
            for member in sent
        ]
    if not isinstance(tools, Mapping):
        listed: list[tuple[str | None, object]] = []
        for tool in tools:
            if type(tool) is dict and not _GROUP_KEYS.isdisjoint(tool):
                listed += ((None, each) for each in _ungrouped(tool))
            else:
                listed.append((None, tool))
        return listed
    if any(isinstance(value, str) for value in tools.values()):
        raise TypeError(
            "expected a list of tools or a mapping of names to them; "
            "put a single definition in a list"
        )
    return tools.items()


def _ungrouped(entry: dict[str, Any]) -> list[Any]:
    """The items of a group that holds specs, then the rest of its entry.

    Read as definitions, they would lose rules.
    """
    for key in _GROUP_KEYS.intersection(entry):
        if isinstance(held := entry[key], list) and any(
            isinstance(each, ToolSpec) for each in held
        ):
            rest = {other: value for other, value in entry.items() if other != key}
            return [*held, rest] if rest else held
    return [entry]


def _members_of(
    tool: Any, name: str | None, path: str, provider: str, fallback: str
) -> list[Member]:
    if isinstance(tool, ToolSpec):
        name = tool.name if name is None else name
        return [
            _respecified(tool, name, _native.tool_names(provider, [name])[0], provider, fallback)
        ]
    is_sdk_object = hasattr(type(tool), "__pydantic_fields__")
    if not (is_sdk_object or (isinstance(tool, dict) and _is_listed(tool, name))):
        if name is None and (name := source_of(tool).name) is None:
            raise SchemaError(
                f"{path} has no name of its own; pass a mapping of names to declarations"
            )
        return [_function(name, None, tool, None, provider, fallback)]

    functions, built_ins = _native.read_tools(tool, path, provider)
    members = [
        _function(name or own_name, description, schema, options, provider, fallback)
        for own_name, description, schema, options in functions
    ]
    for entry, called, held in built_ins:
        members.append(Member(None, None, None, False, entry))
        members += [
            Member(own_name, own_name, Validator(True), is_text, None)
            for own_name, is_text in called
        ]
        members += [
            Member(own_name, own_name, Validator(schema), False, None)
            for own_name, _, schema, _ in held
        ]
    return members


def _is_listed(tool: dict[str, Any], name: str | None) -> bool:
    """Whether a dict is an entry of some provider's `tools`.

    A JSON Schema needs a name, or a title for one.
    """
    return _native.is_definition(tool) or (
        name is None and "title" not in tool and tool.get("type") != "object"
    )


def _function(
    name: str, description: str | None, declaration: Any, options: Any, provider: str, fallback: str
) -> Member:
    (wire_name,) = _native.tool_names(provider, [name])
    try:
        return Member.of(
            define(declaration, provider, wire_name, description, fallback, False, options), name
        )
    except SchemaError as error:
        error.add_note(f"in the tool {name}")
        raise


def _respecified(
    spec: ToolSpec[Any], name: str, wire_name: str, provider: str, fallback: str
) -> Member:
    """The member for what `spec` was made from.

    The spec itself serves if it is for this provider and name.
    """
    _, declared, options = spec.validator._recipe
    if (spec.provider, spec.name, options["output"]) != (provider, wire_name, False):
        declaration = spec.validator._declared() if declared is None else declared[0]
        spec = define(
            declaration,
            provider,
            wire_name,
            options["description"],
            fallback,
            False,
            options.get("options"),
        )
    return Member.of(spec, name)


def _with_distinct_names(members: list[Member], provider: str, fallback: str) -> list[Member]:
    """Where renaming made two names equal, the tool that was declared with that name keeps it."""
    names = Counter(member.name for member in members if member.name is not None)
    for name, count in names.items():
        if count > 1:
            raise SchemaError(f"two tools are named {name!r}")
    wire_names = dict(zip(names, _native.tool_names(provider, [*names]), strict=True))
    return [
        member
        if member.name is None or member.name == member.wire_name
        else _respecified(member.sent, member.name, wire_names[member.name], provider, fallback)
        for member in members
    ]
