"""Objects with named fields, read alike whichever library defines them."""

from functools import lru_cache
from typing import Any, NamedTuple, get_origin

from toolwire._declarations import Field, column_names, fields_of, hints_of, is_subclass
from toolwire._declarations.annotations import substitute, variables_by_class

Path = tuple[str | int, ...]


class RecordField(NamedTuple):
    name: str
    paths: tuple[Path, ...]
    """Where an object of another class may hold it, in order: its aliases, its column's name, its
    own name.
    """
    key: str
    """Its name in JSON that is written."""
    annotation: Any
    sensitive: bool = False
    serial: bool = False
    is_required: bool = False

    @property
    def names(self) -> set[str]:
        """Each key that may hold it, or hold something that does."""
        return {self.key, *(str(path[0]) for path in self.paths)}


def record_fields(owner: Any) -> tuple[RecordField, ...] | None:
    """The fields of the type `owner`, computed ones included, or None if it is no record."""
    try:
        hash(owner)
    except TypeError:
        return _read_fields(owner)
    return _known_fields(owner)


def _read_fields(owner: Any) -> tuple[RecordField, ...] | None:
    if (fields := fields_of(owner)) is None:
        return None
    columns = column_names(owner)
    found = [_field(owner, field, columns.get(field.name)) for field in fields]
    if is_subclass(owner, "pydantic", "BaseModel"):
        keys = {name: info.serialization_alias for name, info in owner.model_fields.items()}
        found = [field._replace(key=keys.get(field.name) or field.name) for field in found]
        for name, info in owner.model_computed_fields.items():
            getter = getattr(info.wrapped_property, "fget", None) or info.wrapped_property.func
            found.append(RecordField(name, ((name,),), info.alias or name, _returned(info, getter)))
    return tuple(found)


_known_fields = lru_cache(maxsize=1024)(_read_fields)


def _field(owner: Any, field: Field, column: str | None) -> RecordField:
    cls, annotation, key = get_origin(owner) or owner, field.annotation, field.alias
    paths: list[Path] = [(field.alias,)]
    if info := getattr(cls, "__pydantic_fields__", {}).get(field.name):
        config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})
        if info.validation_alias and config.get("validate_by_alias") is not False:
            choices = getattr(info.validation_alias, "choices", [info.validation_alias])
            paths = [tuple(getattr(choice, "path", [choice])) for choice in choices]
            key = key if len(paths[0]) == 1 else field.name
        if cls is not owner:
            annotation = substitute(annotation, variables_by_class(owner)[cls])
    paths = list(dict.fromkeys([*paths, (column or field.name,), (field.name,)]))
    return RecordField(
        field.name, tuple(paths), key, annotation, field.sensitive, field.serial, not field.optional
    )


def _returned(info: Any, getter: Any) -> Any:
    hinted = hints_of(getter).get("return", Any)
    is_stated = hinted is Any and type(info.return_type).__name__ != "PydanticUndefinedType"
    return info.return_type if is_stated else hinted
