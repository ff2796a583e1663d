"""`ToolSpecs`: the tools of one request, which also read the response and write the reply."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex

from toolwire import _native
from toolwire._frozen import thaw
from toolwire._native import Call, Relay, TextStream, Turn, TurnStream
from toolwire._request import Request, make_request
from toolwire._spec import Provider, ToolSpec
from toolwire._text import Grammar, SpecialTokens, TextFormat, make_grammar
from toolwire._validator import Validator


class Member(NamedTuple):
    """One tool of a request. The first four fields are what the native table takes."""

    wire_name: str | None
    """None for the entry of a built-in tool."""
    name: str | None
    """As it was declared. None for the entry of a built-in tool."""
    validator: Validator[Any] | None
    """None for a spec that is compiled at its first call."""
    takes_free_text: bool
    """True if this provider sends its calls as plain text, not as JSON."""
    sent: Any
    """A spec, or a built-in tool's entry. None for a name that a built-in tool is called by."""
    namespace: str | None = None
    is_custom: bool = False
    """True if it was declared to take free text, whichever way this provider sends that."""
    is_strict: bool = False

    @classmethod
    def of(cls, spec: ToolSpec[Any], name: str) -> "Member":
        """The member that sends `spec` for the tool that was declared as `name`."""
        if spec._compiles_lazily:
            return cls(spec.name, name, None, False, spec)
        settings = spec.validator._settings
        options = settings.get("options", {})
        return cls(
            settings["name"],
            name,
            spec.validator,
            False,
            spec,
            namespace=options.get("namespace"),
            is_custom="custom" in options,
            is_strict=settings["provider"].endswith("-strict"),
        )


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
        """The spec of one of these tools.

        Args:
            name: The tool's name as it was declared, which may differ from the one that is sent.

        Raises:
            KeyError: No tool has this name.
        """
        return _spec_named(self._members, name)

    def request(
        self,
        conversation: Sequence[object] | Mapping[str, object],
        source: "Provider | str | ToolSpecs | None" = None,
        *,
        choice: str | None = None,
        parallel: bool | None = None,
    ) -> Request:
        """The keys of a request that hold the conversation, these tools and the tool choice.

        A sound conversation in the provider's own form comes out unchanged. A broken one is mended,
        and `notes` on the result lists what was mended or left out.

        Args:
            conversation: A list of messages, or a request's dict with its system prompt and its
                tool choice. It is not changed.
            source: Whose form it has, if not that of these tools: a provider's name, or the tools
                that it was made with, whose rewrites are then undone.
            choice: "auto", "required", "none", or the declared name of the tool that the model must
                call. Defaults to what the request's dict says.
            parallel: With False, the model makes one call at a time.

        Raises:
            TypeError: A part of the conversation is not in the source's form. The message has its
                path.
            ValueError: The conversation is past a limit, or the choice names no tool.
        """
        if not isinstance(source, str | ToolSpecs | None):
            kind = type(source).__name__
            raise TypeError(f"source is a provider's name or its tools, not {kind}")
        origin = source._table if isinstance(source, ToolSpecs) else source
        drafted = self._table.request(bool(self), conversation, origin, choice, parallel)
        return make_request(self, self._provider, *drafted)

    def read(self, response: object) -> Turn:
        """The text and the validated calls of a response.

        Args:
            response: The SDK's object, its dict, or the raw body.

        Raises:
            ProviderError: It is an error body.
            TypeError: It is a piece of a stream, or another provider's response.
            ValueError: It is no JSON.
        """
        return _native.read_turn(self._table, response)

    def stream(self) -> TurnStream:
        """A reader for one streamed response.

        Give each event to its `feed`. Its `finish` then gives the `Turn`.
        """
        return TurnStream(self._table)

    def read_text(
        self,
        text: str | bytes,
        format: TextFormat,
        *,
        in_reasoning: bool = False,
        repair: bool = False,
        finish_reason: str | None = None,
    ) -> Turn:
        """The text, the reasoning and the validated calls in what an open-weight model wrote.

        Args:
            text: The completion, with its special tokens. The closing stop token may be there or
                not.
            format: How the model's family marks up calls.
            in_reasoning: True if the prompt has opened the reasoning.
            repair: Read the slips that have one reading, and list them in `turn.repairs`.
            finish_reason: The server's reason, such as "stop" or "length". It tells a whole turn
                from a cut one.

        Raises:
            ValueError: The format is unknown, or the text is not UTF-8 or is past 64 MiB.
        """
        return _native.read_text(self._table, text, format, in_reasoning, repair, finish_reason)

    def stream_text(
        self, format: TextFormat, *, in_reasoning: bool = False, repair: bool = False
    ) -> TextStream:
        """A reader for one completion that arrives in pieces.

        Args:
            format: How the model's family marks up calls.
            in_reasoning: True if the prompt has opened the reasoning.
            repair: Read the slips that have one reading, and list them in `turn.repairs`.

        Raises:
            ValueError: The format is unknown.
        """
        return TextStream(self._table, format, in_reasoning, repair)

    def write_text(self, turn: Turn, format: TextFormat) -> str:
        """The text that the model's chat template would hold for a turn, without the stop token.

        Args:
            turn: A turn from any provider or text, or one made by hand.
            format: The model's family, with its version where there are several.

        Raises:
            ValueError: The text would not read back as the same turn, as when a raw string holds
                its own end marker. Or a call was cut or stopped, or the version is missing.
        """
        return self._table.write_text(turn, format)

    def grammar(
        self,
        format: TextFormat,
        *,
        choice: str = "auto",
        parallel: bool = True,
        in_reasoning: bool = False,
        special_tokens: SpecialTokens = (),
    ) -> Grammar:
        """A Lark grammar that holds a model to valid calls, for llguidance and xgrammar.

        All that it accepts reads as valid calls, apart from the rules that its `notes` list.

        Args:
            format: The model's family, with its version where there are several.
            choice: "auto" allows an answer or calls, "none" only an answer, and "required" only
                calls. The declared name of a tool allows only calls to that.
            parallel: With False, a turn has one call at most.
            in_reasoning: True if the prompt has opened the reasoning.
            special_tokens: The tokenizer's special tokens, or a mapping of them to their ids. One
                that is not in angle brackets needs its id.

        Raises:
            ValueError: The version is missing, the choice names no tool, a special token needs its
                id, or a call is required and no tool can be called.
        """
        return make_grammar(self._table, format, choice, parallel, in_reasoning, special_tokens)

    def relay(
        self,
        to: Literal["openai", "openai-responses", "anthropic"] | str,
        *,
        model: str = "",
        format: TextFormat | str | None = None,
        in_reasoning: bool = False,
        repair: bool = False,
    ) -> Relay:
        """A relay for one response: `feed` it the model's stream, and send on the events it gives.

        Args:
            to: The client's API.
            model: The model's name, as the client's events are to have it.
            format: How the model's family marks up calls, if the relay reads a model's own text.
                Without it, the relay reads what `stream` does.
            in_reasoning: True if the prompt has opened the reasoning. Only with `format`.
            repair: Read the slips that have one reading. Only with `format`.

        Raises:
            ValueError: `to` or `format` is unknown.
            TypeError: `in_reasoning` or `repair` is set without `format`.
        """
        return Relay(self._table, to, model, format, in_reasoning, repair)

    def reply(self, pairs: Iterable[tuple[Call, object]]) -> list[Any]:
        """The messages that answer `(call, result)` pairs.

        Args:
            pairs: Each call of a turn with its result, which is written by the return annotation of
                the tool's function. An exception is a failure, whose message the model reads only
                if it is a `ToolError` or a `ValidationError`. For a result that cannot be shown,
                the model is told that the tool did run. No pairs give no messages.

        Raises:
            TypeError: An item is not a `Call` and its result.
        """
        return self._table.reply(pairs)

    def write(self, turn: Turn, *, model: str = "") -> dict[str, Any]:
        """The provider's whole response for a turn: the inverse of `read`.

        A call that was cut or stopped never becomes one that may run.

        Args:
            turn: A turn from any provider, from a model's own text, or made by hand.
            model: The name that the response gives for its model.

        Raises:
            ValueError: The provider of these tools has no responses.
        """
        if not isinstance(turn, Turn):
            raise TypeError(f"expected a Turn, got {type(turn).__name__}")
        return turn._write(self._table, model)

    def __deepcopy__(self, _memo: object) -> list[Any]:
        copied: list[Any] = thaw(self)
        return copied

    def __reduce_ex__(self, _protocol: SupportsIndex) -> Any:
        stored = []
        for member in self._members:
            if isinstance(member.sent, ToolSpec):
                # A spec has its validator, which would otherwise be compiled a second time.
                member = member._replace(validator=None)
            stored.append(tuple(member))
        options = {"provider": self._provider, "lax": self._lax}
        return _restore_tools, (stored, options, list(self))


def _restore_tools(
    stored: list[tuple[Any, ...]], options: dict[str, Any], items: list[Any]
) -> ToolSpecs:
    """Pickles name this function, so its name and arguments stay as they are."""
    members = []
    for fields in stored:
        member = Member(*fields)
        if isinstance(member.sent, ToolSpec) and member.name is not None:
            member = Member.of(member.sent, member.name)
        members.append(member)
    tools = assemble(members, **options)
    tools[:] = items
    return tools


def assemble(members: list[Member], provider: str, lax: bool) -> ToolSpecs:
    """The list for members whose names are distinct.

    Raises:
        ToolSpecRefusalError: They break one of the provider's limits on a request.
    """
    sent = [member.sent for member in members if member.sent is not None]
    specs = [each for each in sent if isinstance(each, ToolSpec)]
    _native.check_request(provider, specs)
    # Strict tools among plain ones have limits of their own.
    strict = [member.sent for member in members if member.is_strict]
    if strict and strict[0].provider != provider:
        _native.check_request(strict[0].provider, strict)

    group = _native.group_key(provider)
    if group and specs:
        built_ins = [each for each in sent if not isinstance(each, ToolSpec)]
        sent = [{group: specs}, *built_ins]

    tools: ToolSpecs = list.__new__(ToolSpecs)
    tools += sent
    tools._members = members
    tools._provider = provider
    tools._lax = lax
    tools._table = _table_of(members, provider, lax)
    return tools


def _table_of(members: list[Member], provider: str, lax: bool) -> _native.Table:
    """The native table that finds a call's validator by its name."""
    named = [member for member in members if member.name is not None]
    entries = [member[:4] for member in named]
    origins = [
        (position, member.namespace, member.is_custom)
        for position, member in enumerate(named)
        if member.namespace is not None or member.is_custom
    ]
    # The function is for a spec that is compiled at its first call.
    return _native.Table(
        provider, entries, lax, lambda name: _spec_named(members, name).validator, origins
    )


def _spec_named(members: list[Member], name: str) -> ToolSpec[Any]:
    for member in members:
        if member.name == name and isinstance(member.sent, ToolSpec):
            return member.sent
    raise KeyError(name)
