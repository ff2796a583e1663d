"""The types and the docstrings of the extension, which is written in Rust."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Generic, Literal, Self, TypeAlias, TypeVar, final, overload

from toolwire._errors import ValidationError
from toolwire._spec import ToolSpec
from toolwire._turns import Usage
from toolwire._validator import Validator

_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True)
_Text: TypeAlias = str | bytes | bytearray | memoryview

__version__: str
PROVIDERS: tuple[str, ...]
MOST_ITEMS: int
MOST_VALUES: int

@final
class Issue:
    """One thing that is wrong with a value."""

    def __new__(cls, path: Sequence[str | int], code: str, message: str) -> Self: ...
    @property
    def path(self) -> tuple[str | int, ...]:
        """Keys and indices, as the model sent them."""
    @property
    def code(self) -> str:
        """The kind of fault, such as "missing" or "too_large"."""
    @property
    def message(self) -> str:
        """What was expected. It never quotes the value."""

@final
class ParseResult(Generic[_T_co]):
    """What `lenient_parse` made of a text."""

    @property
    def success(self) -> bool:
        """Whether a value was read and accepted. It is also the result's truth value."""
    @property
    def data(self) -> _T_co:
        """The value, or what `coerce` made of it; None without success."""
    @property
    def errors(self) -> list[str]:
        """What is wrong, written for the model to retry from."""
    @property
    def repairs(self) -> list[str]:
        """Each kind of damage that `repair=True` mended."""

@final
class Stream(Generic[_T_co]):
    """Validates JSON text as it arrives. `validator.stream()` makes one."""

    def __new__(cls, engine: Engine[_T_co]) -> Self: ...
    def feed(self, chunk: _Text) -> None:
        """Takes text or bytes, cut anywhere.

        Raises `ValidationError` once no continuation can be valid.
        """
    @property
    def partial(self) -> Any:
        """The wire data so far, updated in place.

        Open strings show; unfinished numbers and keys do not.
        """
    def finish(self) -> _T_co:
        """What `assert_dto` gives for everything that was fed."""

@final
class Call:
    """One tool call. It has `arguments` if it may run, and else `error`.

    A call that is made by hand is not validated, and its `arguments` are a copy of `data`.

    Args:
        name: The tool's name, as it was declared.
        data: The arguments as plain JSON, in the declared form.
        id: Its id. By default, one is made.

    Raises:
        TypeError: `data` is not JSON data.
    """

    def __new__(cls, name: str, data: Any, id: str | None = None) -> Self: ...
    @property
    def id(self) -> str:
        """Distinct within its turn, and the same at each reading.

        It is the provider's own id where that is usable, and else nine letters and digits.
        """
    @property
    def name(self) -> str:
        """The tool's name, as it was declared."""
    @property
    def namespace(self) -> str | None:
        """The namespace or toolset that the name belongs to; mostly None."""
    @property
    def span(self) -> tuple[int, int] | None:
        """Where it starts and ends in a model's own text; None for any other call."""
    @property
    def arguments(self) -> Any:
        """The DTO; None if there is an `error`."""
    @property
    def error(self) -> ValidationError | None:
        """Why the call must not run, written for the model to retry from."""
    @property
    def data(self) -> Any:
        """The arguments as plain JSON in the declared form, valid or not.

        None if they are unreadable or cut off.
        """
    @property
    def _validator(self) -> Engine[Any] | None: ...
    @property
    def _has_failed(self) -> bool: ...
    @property
    def _sent(self) -> Any: ...
    @staticmethod
    def _restore(state: dict[str, Any]) -> Call: ...

@final
class Turn:
    """One answer of a model. `tools.read` gives one; make one by hand for a test or training data.

    Args:
        text: What the model wrote for the user.
        calls: Its tool calls, in order.
        reasoning: Its reasoning.
        stop: Why it ended. Calls that would be held back under this reason get their `error`.

    Raises:
        ValueError: `stop` is none of "end", "length", "blocked", "malformed" and None.
    """

    def __new__(
        cls,
        text: str = "",
        calls: Iterable[Call] = (),
        *,
        reasoning: str = "",
        stop: Literal["end", "length", "blocked", "malformed"] | None = "end",
    ) -> Self: ...
    @property
    def answer(self) -> str:
        """`text` without what the provider marks as commentary."""
    @property
    def messages(self) -> list[Any]:
        """The model's own turn as plain data, to append to the conversation before the replies."""
    @property
    def usage(self) -> Usage | None:
        """The tokens that it took; None if the response does not say."""
    def _write(self, table: Table, model: str) -> dict[str, Any]: ...
    @staticmethod
    def _restore(state: dict[str, Any]) -> Turn: ...
    @property
    def text(self) -> str:
        """What it wrote for the user; "" if nothing."""
    @property
    def reasoning(self) -> str:
        """Its reasoning, or the summary of it; "" if none."""
    @property
    def calls(self) -> list[Call]:
        """Its tool calls, in order."""
    @property
    def stop(self) -> Literal["end", "length", "blocked", "malformed"] | None:
        """Why it ended: "end", "length", "blocked" or "malformed"; None if it is not said."""
    @property
    def repairs(self) -> list[str]:
        """The slips that `repair=True` mended in a model's own text."""

@final
class PartialCall:
    """A call while it arrives. It is updated in place."""

    @property
    def id(self) -> str | None:
        """The provider's id; None until it has come."""
    @property
    def name(self) -> str:
        """The tool's name, as it was declared."""
    @property
    def partial(self) -> Any:
        """The arguments so far, for display: neither decoded nor fully validated.

        None before they begin.
        """
    @property
    def error(self) -> ValidationError | None:
        """Set as soon as the call cannot become valid."""

@final
class TurnStream:
    """Puts the events of one response together. `tools.stream()` makes one."""

    def __new__(cls, table: Table) -> Self: ...
    def feed(self, event: object) -> None:
        """Takes more of the stream.

        Args:
            event: An SDK's event, its dict, or the response's bytes, cut anywhere.

        Raises:
            ProviderError: An event reports an error. After any error, no call of the turn may run.
            ValueError: It is no JSON, or is past a limit.
            TypeError: It is another provider's event, or a whole response.
        """
    @property
    def text(self) -> str:
        """The text so far."""
    @property
    def reasoning(self) -> str:
        """The reasoning so far."""
    @property
    def calls(self) -> list[PartialCall]:
        """The calls so far. The list is updated in place."""
    def finish(self) -> Turn:
        """The turn that `tools.read` would give.

        Without a stop reason, its calls are `truncated`.
        """

@final
class Relay:
    """Turns one stream into another. `tools.relay(to)` makes one."""

    def __new__(
        cls, table: Table, to: str, model: str, format: str | None, in_reasoning: bool, repair: bool
    ) -> Self: ...
    def feed(self, piece: object) -> bytes:
        """Takes more of the model's stream, and gives the client's new events, if any.

        Args:
            piece: What `TurnStream.feed` takes or, with a format, more of the text, cut anywhere.

        Raises:
            ProviderError: An event reports an error. After any error, `close` tells the client.
            ValueError: The piece is no JSON or is past a limit, or the relay has failed or closed.
            TypeError: The piece is not of this provider's stream.
        """
    def close(self, finish_reason: str | None = None, *, usage: Usage | None = None) -> bytes:
        """Gives the last events: the stop reason and usage, or an error if there was no end.

        Args:
            finish_reason: The server's, for a model's own text. Without it or a stop token, the
                text counts as cut. A provider's stream has its own reason, and this is not used.
            usage: The server's counts of tokens, in place of the stream's own.

        Raises:
            ValueError: The end of the stream holds an error. A second call tells the client.
            TypeError: None of the stream's events is known. A second call tells the client.
        """
    @property
    def turn(self) -> Turn:
        """The validated turn, after `close`. Its calls have the ids that the client got."""

@final
class TextStream:
    """Reads one completion as it arrives. `tools.stream_text(format)` makes one."""

    def __new__(cls, table: Table, format: str, in_reasoning: bool, repair: bool) -> Self: ...
    def feed(self, piece: str | bytes) -> None:
        """Takes more of the text, cut anywhere.

        Invalid UTF-8 is a `ValueError`, and then no call may run.
        """
    @property
    def text(self) -> str:
        """The text so far, without what may be the start of a marker."""
    @property
    def reasoning(self) -> str:
        """The reasoning so far, without what may be the start of a marker."""
    @property
    def calls(self) -> list[PartialCall]:
        """The calls so far. The list is updated in place."""
    def finish(self, finish_reason: str | None = None) -> Turn:
        """The turn that `tools.read_text` would give for all the pieces.

        Args:
            finish_reason: The server's reason, such as "stop" or "length". It tells a whole turn
                from a cut one.
        """

def read_text(
    table: Table,
    text: str | bytes,
    format: str,
    in_reasoning: bool,
    repair: bool,
    finish_reason: str | None,
    /,
) -> Turn: ...

@final
class Table:
    def __new__(
        cls,
        provider: str,
        entries: Sequence[tuple[Any, ...]],
        lax: bool,
        compile: Callable[[str], Engine[Any]] | None = None,
        origins: Sequence[tuple[int, str | None, bool]] = ...,
    ) -> Self: ...
    def request(
        self,
        has_tools: bool,
        conversation: object,
        source: Table | str | None,
        choice: str | None,
        parallel: bool | None,
    ) -> tuple[
        dict[str, Any], list[tuple[tuple[str, ...], str]], str | None, list[str] | None, bool
    ]: ...
    def reply(self, pairs: Iterable[tuple[Call, object]], /) -> list[Any]: ...
    def write_text(self, turn: Turn, format: str) -> str: ...
    def grammar(
        self,
        format: str,
        choice: str,
        parallel: bool,
        in_reasoning: bool,
        special_tokens: list[tuple[str, int | None]],
    ) -> tuple[str, list[tuple[tuple[str, ...], str]]]: ...

_Piece: TypeAlias = str | tuple[str, bytes, str]

@final
class Answer:
    def __new__(
        cls, text: str, is_json: bool = False, failed: bool = False, pieces: Sequence[_Piece] = ()
    ) -> Self: ...
    @property
    def text(self) -> str: ...
    @property
    def is_json(self) -> bool: ...
    @property
    def failed(self) -> bool: ...
    @property
    def pieces(self) -> list[_Piece]: ...
    @property
    def data(self) -> Any: ...

@final
class Place:
    def __new__(
        cls,
        compile: Callable[[type], Form],
        *,
        passes_scalars: bool = True,
        has_own_rules: bool = False,
    ) -> Self: ...

@final
class Placed:
    def __new__(cls, value: object, place: Place | None) -> Self: ...
    @property
    def value(self) -> Any: ...

@final
class Attribute:
    def __new__(cls, key: str, name: str, place: Place, is_required: bool) -> Self: ...

@final
class Form:
    SCALAR: ClassVar[Form]
    DATE: ClassVar[Form]
    ABSENT: ClassVar[Form]
    PLACED: ClassVar[Form]
    @staticmethod
    def refused(error: type[Exception], reason: str) -> Form: ...
    @staticmethod
    def items(positions: Sequence[Place | None], rest: Place | None) -> Form: ...
    @staticmethod
    def entries(
        keys: Place,
        named: dict[Any, Place | None],
        rest: Place | None,
        required: list[tuple[str, ...]] = ...,
    ) -> Form: ...
    @staticmethod
    def fields(shown: list[Attribute], *, withholds: bool) -> Form: ...
    @staticmethod
    def spelled(convert: Callable[[Any], object], place: Place) -> Form: ...
    @staticmethod
    def converted(
        convert: Callable[[Any], object],
        place: Place,
        *,
        withholds: Callable[[Any], bool] | None = None,
        keeps: Callable[[Any, Any], bool] | None = None,
        rebuild: Callable[[Any, Any], object] | None = None,
    ) -> Form: ...
    @staticmethod
    def attached(describe: Callable[[Any], tuple[str, bytes, str]]) -> Form: ...

def withholds(place: Place, value: object, /) -> bool: ...
def redact_result(place: Place, value: object, /) -> Any: ...
def write_result(
    place: Place, arrange: Callable[[Any, Answer], Answer] | None, value: object, /
) -> Answer: ...

@final
class Fingerprint:
    def __len__(self) -> int: ...

@final
class Snapshot:
    def __new__(
        cls, attributes: Sequence[tuple[object, str]], containers: Sequence[Iterable[object]]
    ) -> Self: ...
    def is_current(self) -> bool: ...

class Engine(Generic[_T_co]):
    def __new__(
        cls,
        schema: object,
        hooks: list[Any] | None,
        formats: bool,
        resources: dict[str, Any] | None,
        audience: tuple[str, bool, str, str | None, bool, dict[str, Any] | None] | None,
    ) -> Self: ...
    def validate(self, data: object) -> _T_co:
        """The DTO for parsed data, or `ValidationError`. A `str` is a value here, not JSON text."""
    def validate_json(self, text: _Text) -> _T_co:
        """The DTO for JSON text, or `ValidationError`."""
    def is_valid(self, data: object) -> bool:
        """Whether `validate` would succeed."""
    def check_many(self, texts: Iterable[_Text], *, threads: int | None = None) -> list[bool]:
        """For each JSON text, whether `validate_json` would succeed.

        Where the schema alone decides, the texts are checked in parallel and without the GIL. A
        declaration with classes or validators builds each DTO in turn, on the calling thread.

        Args:
            texts: Each a `str` or bytes-like.
            threads: The most threads to use. By default, one for each core.

        Raises:
            TypeError: `texts` is one text, or holds something that is no text.
            ValueError: `threads` is less than 1.
        """
    def _declared(self) -> object: ...
    def _sent(self) -> dict[str, Any]: ...
    def _parameters(self) -> dict[str, Any]: ...
    def _plan_bytes(self) -> int: ...
    def _is_verbatim(self) -> bool: ...
    def _notes(self) -> list[tuple[tuple[str, ...], str]]: ...
    def _encode(self, data: object, validate: bool) -> Any: ...
    def _decode(self, wire: object) -> Any: ...

HAS_FAST_PATHS: bool
DECIMAL_PATTERN: str

class Layout:
    @staticmethod
    def of_model(
        cls: type,
        fields: Sequence[tuple[object, ...]],
        post_init: Callable[[Any], object] | None,
        /,
        *,
        allows_extra: bool,
        shares_data: bool,
    ) -> Layout: ...
    @staticmethod
    def of_struct(
        cls: type,
        fields: Sequence[tuple[object, ...]],
        post_init: Callable[[Any], object] | None,
        tag: str | None,
        /,
    ) -> Layout: ...
    @property
    def is_final(self) -> bool: ...

class Step:
    @staticmethod
    def read(reader: Callable[[str], object]) -> Step: ...
    @staticmethod
    def after(
        inner: Step | None, function: Callable[..., object], config: dict[str, Any] | None
    ) -> Step: ...
    @staticmethod
    def each(inner: Step, check_length: Callable[[Any], object] | None) -> Step: ...
    @staticmethod
    def unless_none(inner: Step) -> Step: ...
    @staticmethod
    def by_class(steps: list[tuple[type, Step]]) -> Step: ...
    @staticmethod
    def instance(layout: Layout) -> Step: ...
    @staticmethod
    def at(position: int) -> Step: ...

class Steps:
    def __new__(
        cls,
        root: Step,
        judge: Callable[[BaseException, bool], str],
        combine: Callable[[list[Any], bytes], BaseException],
    ) -> Self: ...

class Spec(dict[str, Any]):
    def __new__(cls, validator: Engine[Any] | None) -> Self: ...

@overload
def assert_dto(contract: ToolSpec[_T], value: object, *, lax: bool = False) -> _T:
    """The DTO for a model's arguments, or `ValidationError`.

    Args:
        contract: The `ToolSpec` that the model was sent, a `Validator`, or a declaration.
        value: JSON text if it is a `str` or bytes-like, where blank text is `{}`. Anything else is
            parsed data.
        lax: Where a value would be rejected, read JSON held in a string, and null for an optional
            field as absent.
    """

@overload
def assert_dto(contract: Validator[_T], value: object, *, lax: bool = False) -> _T: ...
@overload
def assert_dto(contract: type[_T], value: object, *, lax: bool = False) -> _T: ...
@overload
def assert_dto(contract: object, value: object, *, lax: bool = False) -> Any: ...
@overload
def lenient_parse(
    text: _Text, coerce: ToolSpec[_T], *, extract: bool = False, repair: bool = False
) -> ParseResult[_T]:
    """Reads the JSON in a model's text. Bad text never raises.

    Args:
        text: Strict JSON, alone or in one Markdown fence.
        coerce: A spec, a validator or a declared type; or any other callable, whose exception
            becomes `errors`.
        extract: Find the value in prose.
        repair: Read damage that has one reading, such as a trailing comma. It implies `lax`.
    """

@overload
def lenient_parse(
    text: _Text, coerce: Validator[_T], *, extract: bool = False, repair: bool = False
) -> ParseResult[_T]: ...
@overload
def lenient_parse(
    text: _Text,
    coerce: type[_T] | Callable[[Any], _T],
    *,
    extract: bool = False,
    repair: bool = False,
) -> ParseResult[_T]: ...
@overload
def lenient_parse(
    text: _Text, coerce: object = None, *, extract: bool = False, repair: bool = False
) -> ParseResult[Any]: ...
def set_resolver(
    for_contract: Callable[[Any], Engine[Any]],
    for_coerce: Callable[[Any], Engine[Any] | None],
) -> None: ...
def fingerprint(data: object) -> Fingerprint | None: ...
def neutral_schema(schema: object, bound: bool) -> dict[str, Any]: ...
def check_request(target: str, specs: list[ToolSpec[Any]]) -> None: ...
def group_key(provider: str) -> str | None: ...
def tool_names(provider: str, names: list[str]) -> list[str]: ...
def is_definition(candidate: dict[str, Any]) -> bool: ...
def call_keys() -> tuple[list[str], list[str]]: ...

_Function: TypeAlias = tuple[str, str | None, dict[str, Any], dict[str, Any]]
_BuiltIn: TypeAlias = tuple[dict[str, Any], list[tuple[str, bool]], list[_Function]]

def read_tools(
    tools: object, path: str, provider: str | None
) -> tuple[list[_Function], list[_BuiltIn]]: ...
def read_turn(table: Table, response: object, keeps_failures: bool = False, /) -> Turn: ...
def reply(table: Table, calls: list[Call], answers: list[Answer], /) -> list[Any]: ...
def user_message(table: Table, text: str) -> Any: ...
