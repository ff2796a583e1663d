"""What some annotations say about one position in a result, and about the positions below it."""

from collections import abc
from functools import cached_property
from typing import Annotated, Any, NamedTuple, TypeVar, get_args

from typing_extensions import Format, get_annotations
from typing_inspection.typing_objects import is_unpack

from toolwire._records import UNSTATED, Field, Record, attribute_of, is_union, record_of, unwrap
from toolwire._records.annotations import is_field_info, is_subclass, options_of, origin_of
from toolwire._records.pydantic import is_custom_type, is_pydantic, reads_any_input
from toolwire._tags import Create, Sensitive, Update, has_tag

HIDDEN = Annotated[Any, Sensitive]

Step = str | int | None
"""A key or an index. None stands for every item, or every value of a mapping."""


class Below(NamedTuple):
    """In place of an annotation: the position at the end of `path` has these marks."""

    path: tuple[Step, ...]
    marks: "Marks"


class Marks:
    """Some annotations, read one level deep. A union counts as all of its members."""

    def __init__(self, annotations: abc.Sequence[Any]) -> None:
        self.annotations = annotations
        self.hidden = False
        self.classes: list[type] = []
        """The classes that are named, apart from records. `object` stands for `Any`."""
        self.records: list[Record] = []
        self.has_rules = False
        """True if Pydantic has a say, as in `Annotated[str, AfterValidator(mask)]`."""
        self.reshapes = False
        """True if a record has a validator that may make it of a scalar."""
        self.is_dto = False
        self.serializes_as_any = False
        """True if Pydantic writes a subclass with its own fields."""
        self.by_class: dict[Any, Record] = {}
        """The records, and each `RootModel`, which otherwise counts as its root."""
        self.tuples: list[abc.Sequence[Any]] = []
        """For each tuple of a fixed length, the annotations of its items."""
        self._items: list[Any] = []
        self._surplus: list[Any] = []
        self._values: list[Any] = []
        self._below: list[Below] = []
        self._seen: list[Any] = []
        for annotation in annotations:
            self._read(annotation)

    def _read(self, annotation: Any) -> None:
        if type(annotation) is Below:
            if annotation.path:
                self._below.append(annotation)
            else:
                for each in annotation.marks.annotations:
                    self._read(each)
            return
        bare, metadata = unwrap(annotation)
        self.hidden |= has_tag(metadata, Sensitive)
        for item in metadata:
            self.hidden |= is_field_info(item) and bool(item.exclude)
            self.has_rules |= hasattr(item, "__get_pydantic_core_schema__")
            self.serializes_as_any |= is_subclass(type(item), "pydantic", "SerializeAsAny")
        if bare in self._seen:
            return
        self._seen.append(bare)
        for member in self._read_bare(bare):
            self._read(member)

    def _read_bare(self, bare: Any) -> abc.Sequence[Any]:
        """Returns the annotations that `bare` only stands for."""
        origin = origin_of(bare)
        arguments = get_args(bare)
        self.is_dto |= origin in (Create, Update)
        if isinstance(bare, TypeVar):
            self.serializes_as_any |= bare.__bound__ is not None
            return options_of(bare)
        if is_union(bare):
            return arguments
        if origin in (abc.Awaitable, abc.Coroutine, Create, Update) or is_unpack(origin):
            return arguments[-1:]
        self.has_rules |= is_custom_type(origin)
        if record := record_of(bare):
            self.by_class[origin] = record
            annotations = list(map(_marked, record.fields))
            if is_subclass(origin, "pydantic", "RootModel"):
                self.has_rules = True
                self._below.append(Below(("root",), Marks(annotations)))
                return annotations
            self.records.append(record)
            self.reshapes |= reads_any_input(origin)
            if is_subclass(origin, "builtins", "tuple"):
                self.tuples.append(annotations)
        elif bare is Any:
            self.classes.append(object)
        elif isinstance(origin, type):
            self.classes.append(origin)
            if origin is tuple and ... not in arguments:
                self.tuples.append(arguments)
                self._surplus += arguments
            elif issubclass(origin, abc.Mapping):
                self._values += _contents(bare)
                self.has_rules |= Marks(arguments[:-1]).has_rules
            else:
                self._items += _contents(bare)
        return ()

    @cached_property
    def has_mapping(self) -> bool:
        return any(cls is object or issubclass(cls, abc.Mapping) for cls in self.classes)

    @cached_property
    def has_sequence(self) -> bool:
        iterables = [
            cls for cls in self.classes if issubclass(cls, abc.Iterable | abc.AsyncIterable)
        ]
        return any(not issubclass(cls, str | bytes | abc.Mapping) for cls in iterables)

    @property
    def has_only_models(self) -> bool:
        """True if Pydantic's classes are all that a value with parts may be."""
        if self.is_dto or self.has_mapping or self.has_sequence:
            return False
        return {is_pydantic(record.cls) for record in self.records} == {True}

    @cached_property
    def has_parts(self) -> bool:
        """False if only scalars are named."""
        return bool(self.records) or self.has_mapping or self.has_sequence

    def keys(self) -> set[str]:
        """Each key about which something is said here."""
        keys = {each.path[0] for each in self._below if isinstance(each.path[0], str)}
        classes = list(self.classes)
        for record in self.records:
            keys.update(*(field.names for field in record.members))
            if isinstance(record.cls, type):
                classes.append(record.cls)
        for base in {base for cls in classes for base in cls.__mro__}:
            keys.update(get_annotations(base, format=Format.FORWARDREF))
        return keys

    def item(self, index: int | None) -> list[Any]:
        """The annotations of the item at `index`, or of one past those that a tuple names."""
        annotations = self._items + self._at(index)
        if index is None:
            # `tuple[User]` is often written for `tuple[User, ...]`.
            annotations += self._surplus
        else:
            annotations += [own[index] for own in self.tuples if index < len(own)]
        if not (self.has_sequence or self.tuples):
            # A list in place of one record must not show more than that record would.
            annotations += self._values + [record.owner for record in self.records]
        return annotations

    def value(self) -> list[Any]:
        """The annotations of any value of a mapping."""
        return self._values if self.has_mapping else self._items

    def field(self, key: str | None) -> list[Any]:
        """The annotations of a key or an attribute, or of one that is none of `keys`."""
        annotations = self.value() + self._at(key)
        classes = list(self.classes)
        for record in self.records:
            named = [field for field in record.members if key in field.names]
            annotations += map(_marked, named)
            if not named and isinstance(record.cls, type):
                classes.append(record.cls)
            if not named and record.extra is not UNSTATED:
                annotations.append(record.extra)
        if key is not None:
            annotations += [_marked(attribute_of(cls, key)) for cls in classes]
        return annotations

    def _at(self, step: Step) -> list[Any]:
        return [Below(path[1:], marks) for path, marks in self._below if path[0] in (step, None)]


def _marked(field: Field) -> Any:
    return Annotated[field.annotation, Sensitive] if field.sensitive else field.annotation


def _contents(container: Any) -> list[Any]:
    """What a container holds, by its type arguments and by those of its bases."""
    cls = origin_of(container)
    arguments = [each for each in get_args(container) if not isinstance(each, TypeVar)]
    if issubclass(cls, abc.ItemsView) and arguments:
        return [tuple[tuple(arguments)]]  # type: ignore[misc]
    if issubclass(cls, abc.Generator | abc.AsyncGenerator):
        return arguments[:1]
    if issubclass(cls, abc.Mapping) and not Marks(arguments[:-1]).hidden:
        arguments = arguments[-1:]
    for base in vars(cls).get("__orig_bases__", cls.__bases__):
        if isinstance(origin_of(base), type):
            arguments += _contents(base)
    return arguments


def anywhere(annotations: list[Any]) -> Below:
    """In place of an annotation: these annotations hide, here and at any depth below."""
    marks = Marks([])
    marks.annotations = [*annotations, Below((None,), marks)]
    return Below((), marks)


HIDES = Marks([HIDDEN])
