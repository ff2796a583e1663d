"""`Validator` and `schema_of`: a declaration without a provider."""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar, get_origin, overload

from toolwire._frozen import thaw
from toolwire._native import Engine, Stream, neutral_schema
from toolwire._source import is_json_schema, source_of

T = TypeVar("T", covariant=True)
Resources = Mapping[str, Any] | None


class Validator(Engine[T], Generic[T]):
    """A declaration, compiled. It is immutable, and safe to share between threads.

    Args:
        declaration: A class, table, function, annotation or JSON Schema, with any root type.
        formats: With False, `format` is an annotation and is not enforced.
        resources: By URI, the schemas that an outside `$ref` may reach. Nothing is ever fetched.
    """

    __module__ = "toolwire"
    __slots__ = ("__weakref__", "_hooks", "_recipe")
    _hooks: list[Any] | None
    """What the bindings in a spec's schema point to. They are kept to compile it again."""
    _recipe: tuple[Any, Any, dict[str, Any]]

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
        schema, hooks, _, _ = source_of(declaration)
        resources = None if resources is None else dict(resources)
        self = super().__new__(cls, schema, hooks, formats, resources, None)
        self._remember(
            _restore_validator, declaration, {"formats": formats, "resources": thaw(resources)}
        )
        return self

    def __repr__(self) -> str:
        _, declared, options = self._recipe
        if "provider" in options:
            return f"<Validator of {options['name']} for {options['provider']}>"
        return f"<Validator of {'a JSON Schema' if declared is None else _name_of(declared[0])}>"

    def stream(self) -> Stream[T]:
        """Validates JSON text that arrives in pieces."""
        return Stream(self)

    def _remember(self, restore: Any, declaration: object, options: dict[str, Any]) -> None:
        # A schema is taken from the engine when it is needed, as the caller's dict may have changed
        # by then.
        self._recipe = (restore, None if is_json_schema(declaration) else (declaration,), options)

    def __reduce__(self) -> tuple[Any, tuple[object, dict[str, Any]]]:
        restore, declaration, options = self._recipe
        if declaration is None:
            return restore, (self._declared(), options)
        from toolwire._records.sqlalchemy import picklable

        return restore, (picklable(declaration[0]), options)


def _name_of(declaration: Any) -> str:
    if get_origin(declaration) or not callable(declaration):
        return str(declaration)
    # Not its `repr`: that of a partial shows the bound values, which may be secret.
    return getattr(declaration, "__name__", f"a {type(declaration).__name__}")


def _restore_validator(declaration: object, options: dict[str, Any]) -> Validator[Any]:
    """Pickles name this function, so its name and arguments stay as they are."""
    return Validator(declaration, **options)


def schema_of(declaration: object) -> dict[str, Any]:
    """The provider-neutral JSON Schema (draft 2020-12) of a declaration."""
    schema, hooks, _, description = source_of(declaration)
    if isinstance(schema, bool):
        return {} if schema else {"not": {}}
    neutral = neutral_schema(schema, hooks is not None)
    return (
        {**neutral, "description": description}
        if description and "description" not in neutral
        else neutral
    )
