"""`tool_for` and its kin: a declaration as one provider takes it."""

from collections.abc import Callable, Mapping
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Literal,
    NamedTuple,
    SupportsIndex,
    TypeVar,
    overload,
)

from toolwire import _native
from toolwire._errors import SchemaError
from toolwire._frozen import FrozenDict
from toolwire._source import Source, source_of
from toolwire._spread import link_to_validator
from toolwire._validator import Validator

T = TypeVar("T", covariant=True)
Provider = Literal[
    "openai",
    "openai-strict",
    "openai-compatible",
    "openai-responses",
    "openai-responses-strict",
    "openai-realtime",
    "anthropic",
    "anthropic-strict",
    "gemini",
    "gemini-json-schema",
    "gemini-interactions",
    "bedrock",
    "bedrock-strict",
    "mcp",
    "json-schema",
]
"""An API in one of its dialects.

Parameters are `Provider | str`, so that a name from a setting needs no cast.
"""
Fallback = Literal["refuse", "json-string"]
"""What becomes of a part that a dialect cannot express: a refusal, or a string that holds JSON."""
PROVIDERS = _native.PROVIDERS


class Note(NamedTuple):
    """One rewrite.

    `path` holds declared names, and "*" for the items of an array or the values of a map.
    """

    path: tuple[str, ...]
    message: str

    def __str__(self) -> str:
        return f"{'.'.join(self.path) or '(root)'}: {self.message}"


if TYPE_CHECKING:
    # So that a type checker takes a spec for whichever TypedDict an SDK asks for.
    _Document = Any
else:

    class _Document(FrozenDict, _native.Spec):
        __slots__ = ()


class ToolSpec(_Document, Generic[T]):  # type: ignore[misc]
    """A provider's tool definition, as a read-only dict, and the contract for the calls that answer
    it.

    `tool_for` and `output_for` make one. `copy.deepcopy` gives a plain dict that can be changed.
    """

    __module__ = "toolwire"
    __slots__ = ("__weakref__",)
    _compiles_lazily = False

    if TYPE_CHECKING:

        @property
        def validator(self) -> Validator[T]:
            """Validates calls in the form that this definition asks for."""

    @property
    def name(self) -> str:
        """The name that the model calls."""
        name: str = self.validator._recipe[2]["name"]
        return name

    @property
    def provider(self) -> str:
        """The provider that this definition is for."""
        provider: str = self.validator._recipe[2]["provider"]
        return provider

    @property
    def parameters(self) -> dict[str, Any]:
        """A plain copy of the object schema as sent, also where the envelope leaves an empty one
        out.
        """
        return self.validator._parameters()

    @property
    def notes(self) -> list[Note]:
        """Each rewrite that the provider's dialect called for."""
        return [Note(*note) for note in self.validator._notes()]

    def encode(self, data: Any, validate: bool = True) -> Any:
        """Plain JSON data of the declared form, in the form that the model sends: for examples and
        histories.

        Args:
            data: The arguments, as `schema_of(declaration)` describes them.
            validate: With False the data may be invalid, and a part that does not fit passes
                unchanged.
        """
        return self.validator._encode(data, validate)

    def decode(self, wire: Any) -> Any:
        """The inverse of `encode(data, validate=False)`: the rewrites are undone, and nothing is
        checked.
        """
        return self.validator._decode(wire)

    def __reduce_ex__(self, _protocol: SupportsIndex) -> Any:
        return _restore_spec, self.validator.__reduce__()[1]


def check_fallback(fallback: str) -> None:
    if fallback not in ("refuse", "json-string"):
        raise ValueError(f'fallback must be "refuse" or "json-string", not {fallback!r}')


def define(
    declaration: object,
    provider: str,
    name: str | None,
    description: str | None,
    fallback: str,
    output: bool,
    options: dict[str, Any] | None = None,
    source: Source | None = None,
) -> ToolSpec[Any]:
    """Compiles a spec.

    `options` are the further keys of a client's definition, such as `cache_control`. `source` is
    the declaration's schema, if that has been read already.
    """
    if provider not in PROVIDERS:
        raise SchemaError(
            f"unknown provider {provider!r}; the providers are {', '.join(PROVIDERS)}"
        )
    check_fallback(fallback)
    schema, hooks, own_name, own_description = source or source_of(declaration)
    if name is None:
        name = own_name or ("output" if output else None)
        if name is None:
            raise SchemaError("this declaration has no name of its own; pass one")
    if description is None:
        description = own_description
    audience = (provider, output, name, description, fallback == "json-string", options)
    validator: Validator[Any] = _native.Engine.__new__(
        Validator, schema, hooks, True, None, audience
    )
    recipe = {
        "provider": provider,
        "name": name,
        "description": description,
        "fallback": fallback,
        "output": output,
    }
    validator._remember(
        _restore_wire_validator, declaration, {**recipe, "options": options} if options else recipe
    )
    spec: ToolSpec[Any] = _native.Spec.__new__(ToolSpec, validator)
    dict.update(spec, validator._sent())
    validator._hooks = hooks
    if not output:
        link_to_validator(spec, validator)
    return spec


def _restore_spec(declaration: object, options: dict[str, Any]) -> ToolSpec[Any]:
    """Pickles name this function and the next, so their names and arguments stay as they are."""
    return define(declaration, **options)


def _restore_wire_validator(declaration: object, options: dict[str, Any]) -> Validator[Any]:
    return define(declaration, **options).validator


@overload
def tool_for(
    declaration: type[T],
    provider: Provider | str,
    name: str | None = None,
    *,
    description: str | None = None,
    fallback: Fallback = "refuse",
) -> ToolSpec[T]: ...
@overload
def tool_for(
    declaration: Callable[..., object],
    provider: Provider | str,
    name: str | None = None,
    *,
    description: str | None = None,
    fallback: Fallback = "refuse",
) -> ToolSpec[dict[str, Any]]: ...
@overload
def tool_for(
    declaration: object,
    provider: Provider | str,
    name: str | None = None,
    *,
    description: str | None = None,
    fallback: Fallback = "refuse",
) -> ToolSpec[Any]: ...
def tool_for(
    declaration: object,
    provider: Provider | str,
    name: str | None = None,
    *,
    description: str | None = None,
    fallback: Fallback = "refuse",
) -> ToolSpec[Any]:
    """The tool definition that `provider` accepts for a class, table, function or JSON Schema.

    Args:
        declaration: What a call may hold.
        provider: The API and its dialect, such as "openai-strict".
        name: What the model calls the tool. Defaults to the declaration's own name, or a schema's
            title.
        description: What the model reads of the tool. Defaults to the docstring.
        fallback: With "json-string", a part that the dialect cannot express is sent as a string
            that holds JSON.

    Raises:
        ToolSpecRefusalError: The dialect cannot express a part of the declaration.
        SchemaError: The declaration cannot be used at all.
    """
    return define(declaration, provider, name, description, fallback, False)


def tool_from_schema(
    name: str, schema: Mapping[str, Any], *, description: str | None = None
) -> ToolSpec[Any]:
    """`{name, description?, parameters}`, with the schema not rewritten.

    Args:
        name: What the model calls the tool.
        schema: The JSON Schema of its arguments.
        description: What the model reads of the tool.
    """
    return define(schema, "json-schema", name, description, "refuse", False)


@overload
def output_for(
    declaration: type[T],
    provider: Provider | str,
    name: str | None = None,
    *,
    description: str | None = None,
    fallback: Fallback = "refuse",
) -> ToolSpec[T]: ...
@overload
def output_for(
    declaration: object,
    provider: Provider | str,
    name: str | None = None,
    *,
    description: str | None = None,
    fallback: Fallback = "refuse",
) -> ToolSpec[Any]: ...
def output_for(
    declaration: object,
    provider: Provider | str,
    name: str | None = None,
    *,
    description: str | None = None,
    fallback: Fallback = "refuse",
) -> ToolSpec[Any]:
    """The value of the provider's request parameter for structured output, and the contract for the
    answer.

    Args:
        declaration: What the answer may hold.
        provider: The API and its dialect, such as "openai-strict".
        name: Defaults to the declaration's own name, or else "output".
        description: Defaults to the docstring.
        fallback: With "json-string", a part that the dialect cannot express is sent as a string
            that holds JSON.
    """
    return define(declaration, provider, name, description, fallback, True)
