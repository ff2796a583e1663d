"""`Validator` and `schema_of`: a declaration without a provider."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar, get_origin, overload

from toolwire._declared import declared_by, is_json_schema
from toolwire._frozen import thaw
from toolwire._native import Engine, Stream, neutral_schema

T = TypeVar("T", covariant=True)
Resources = Mapping[str, Any] | None


class Validator(Engine[T], Generic[T]):
    """A declaration, compiled. It is immutable, and safe to share between threads.

    Args:
        declaration: A class, table, function, annotation or JSON Schema, with any root type.
        formats: With False, `format` is an annotation and is not enforced.
        resources: By URI, the schemas that an outside `$ref` may reach. Nothing is ever fetched.

    Raises:
        SchemaError: The declaration cannot be used.
    """

    __module__ = "toolwire"
    __slots__ = ("__weakref__", "_declaration", "_hooks", "_is_schema", "_restore", "_settings")
    _declaration: object
    """What it was made from; None for a JSON Schema, of which the engine has its own copy."""
    _is_schema: bool
    _hooks: list[Any] | None
    """What the bindings in a spec's schema point to. They are kept to compile it again."""
    _restore: Callable[[object, dict[str, Any]], object]
    """Makes it again from its declaration and `_settings`, as a pickle does."""
    _settings: dict[str, Any]

    @overload
    def __new__(
        cls, declaration: type[T], *, formats: bool = True, resources: Resources = None
    ) -> "Validator[T]": ...
    @overload
    def __new__(
        cls, declaration: object, *, formats: bool = True, resources: Resources = None
    ) -> "Validator[Any]": ...
    def __new__(
        cls, declaration: object, *, formats: bool = True, resources: Resources = None
    ) -> "Validator[Any]":
        declared = declared_by(declaration)
        if resources is not None:
            resources = dict(resources)
        self = super().__new__(cls, declared.schema, declared.hooks, formats, resources, None)
        settings = {"formats": formats, "resources": thaw(resources)}
        self._remember(_restore_validator, declaration, settings)
        return self

    def __repr__(self) -> str:
        if "provider" in self._settings:
            return f"<Validator of {self._settings['name']} for {self._settings['provider']}>"
        if self._is_schema:
            return "<Validator of a JSON Schema>"
        return f"<Validator of {_name_of(self._declaration)}>"

    def stream(self) -> Stream[T]:
        """A stream that validates one JSON text as its pieces arrive."""
        return Stream(self)

    def _remember(
        self,
        restore: Callable[[object, dict[str, Any]], object],
        declaration: object,
        settings: dict[str, Any],
    ) -> None:
        """Records how it was made, for pickles and for compiling it for another provider."""
        self._restore = restore
        self._settings = settings
        self._is_schema = is_json_schema(declaration)
        # The caller may change its dict later, so a schema is taken from the engine.
        self._declaration = None if self._is_schema else declaration

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, dict[str, Any]]]:
        if self._is_schema:
            return self._restore, (self._declared(), self._settings)
        from toolwire._records.sqlalchemy import picklable

        return self._restore, (picklable(self._declaration), self._settings)


def _name_of(declaration: object) -> str:
    if get_origin(declaration) or not callable(declaration):
        return str(declaration)
    # Not its `repr`: that of a partial shows the bound values, which may be secret.
    return getattr(declaration, "__name__", f"a {type(declaration).__name__}")


def _restore_validator(declaration: object, options: dict[str, Any]) -> Validator[Any]:
    """Pickles name this function, so its name and arguments stay as they are."""
    return Validator(declaration, **options)


def schema_of(declaration: object) -> dict[str, Any]:
    """The provider-neutral JSON Schema (draft 2020-12) of a declaration.

    Args:
        declaration: A class, table, function, annotation or JSON Schema.

    Raises:
        SchemaError: The declaration cannot be used.
    """
    declared = declared_by(declaration)
    if declared.schema is True:
        return {}
    if declared.schema is False:
        return {"not": {}}
    neutral = neutral_schema(declared.schema, declared.hooks is not None)
    if declared.description and "description" not in neutral:
        return {**neutral, "description": declared.description}
    return neutral
