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
from toolwire._declared import Declared, declared_by
from toolwire._errors import SchemaError
from toolwire._frozen import FrozenDict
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
    """One thing that was rewritten, mended or left out.

    Attributes:
        path: Where it is. In a spec these are declared names, with "*" for the items of an array or
            the values of a map.
        message: What was done.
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
    """A provider's tool definition as a read-only dict, and the contract for its calls.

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
        name: str = self.validator._settings["name"]
        return name

    @property
    def provider(self) -> str:
        """The provider that this definition is for."""
        provider: str = self.validator._settings["provider"]
        return provider

    @property
    def parameters(self) -> dict[str, Any]:
        """A plain copy of the object schema as sent, even if the envelope omits an empty one."""
        return self.validator._parameters()

    @property
    def notes(self) -> list[Note]:
        """Each rewrite that the provider's dialect called for."""
        return [Note(*note) for note in self.validator._notes()]

    def encode(self, data: object, validate: bool = True) -> Any:
        """Rewrites arguments into the form that the model sends, for examples and histories.

        Args:
            data: The arguments as plain JSON data, as `schema_of(declaration)` describes them.
            validate: With False the data may be invalid, and a part that does not fit passes
                unchanged.

        Raises:
            ValidationError: The data is invalid.
        """
        return self.validator._encode(data, validate)

    def decode(self, wire: object) -> Any:
        """Undoes the rewrites, and checks nothing: the inverse of `encode(data, validate=False)`.

        Args:
            wire: The arguments as plain JSON data, in the form that the model sends.
        """
        return self.validator._decode(wire)

    def __reduce_ex__(self, _protocol: SupportsIndex) -> Any:
        _, arguments = self.validator.__reduce__()
        return _restore_spec, arguments


def check_fallback(fallback: str) -> None:
    """Raises `ValueError` for anything but a `Fallback`."""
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
    declared: Declared | None = None,
) -> ToolSpec[Any]:
    """Compiles a spec. Stored pickles name these parameters, which `tool_for` describes.

    Args:
        output: True for structured output, and False for a tool.
        options: The further keys of a client's definition, such as `cache_control`.
        declared: The declaration's schema, if that has been read already.
    """
    if provider not in PROVIDERS:
        known = ", ".join(PROVIDERS)
        raise SchemaError(f"unknown provider {provider!r}; the providers are {known}")
    check_fallback(fallback)
    if declared is None:
        declared = declared_by(declaration)
    if name is None:
        name = _default_name(declared, output)
    if description is None:
        description = declared.description

    audience = (provider, output, name, description, fallback == "json-string", options)
    validator: Validator[Any] = _native.Engine.__new__(
        Validator, declared.schema, declared.hooks, True, None, audience
    )
    settings: dict[str, Any] = {
        "provider": provider,
        "name": name,
        "description": description,
        "fallback": fallback,
        "output": output,
    }
    if options:
        settings["options"] = options
    validator._remember(_restore_wire_validator, declaration, settings)
    validator._hooks = declared.hooks

    spec: ToolSpec[Any] = _native.Spec.__new__(ToolSpec, validator)
    dict.update(spec, validator._sent())
    if not output:
        link_to_validator(spec, validator)
    return spec


def _default_name(declared: Declared, output: bool) -> str:
    if declared.name:
        return declared.name
    if output:
        return "output"
    raise SchemaError("this declaration has no name of its own; pass one")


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
    return define(declaration, provider, name, description, fallback, output=False)


def tool_from_schema(
    name: str, schema: Mapping[str, Any], *, description: str | None = None
) -> ToolSpec[Any]:
    """A provider-neutral tool definition, whose schema is not rewritten.

    Its keys are `name`, `parameters`, and `description` if there is one.

    Args:
        name: What the model calls the tool.
        schema: The JSON Schema of its arguments.
        description: What the model reads of the tool.

    Raises:
        SchemaError: The schema cannot be used.
    """
    return define(schema, "json-schema", name, description, "refuse", output=False)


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
    """The definition of a structured output, and the contract for the model's answer.

    Send it as the value of the provider's request parameter for structured output.

    Args:
        declaration: What the answer may hold.
        provider: The API and its dialect, such as "openai-strict".
        name: Defaults to the declaration's own name, or else "output".
        description: Defaults to the docstring.
        fallback: With "json-string", a part that the dialect cannot express is sent as a string
            that holds JSON.

    Raises:
        ToolSpecRefusalError: The dialect cannot express a part of the declaration.
        SchemaError: The declaration cannot be used at all.
    """
    return define(declaration, provider, name, description, fallback, output=True)
