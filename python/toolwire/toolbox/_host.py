"""What a tool needs to know of the framework that calls it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Union, get_args, get_origin

from toolwire._records import fields_of, unwrap
from toolwire._records.annotations import is_union
from toolwire._records.injected import supplier_of
from toolwire.toolbox._reply import Reply


class Injected(NamedTuple):
    """A parameter of a handler that a framework supplies."""

    name: str
    """The parameter's name."""
    framework: str
    """The name of the framework that supplies it."""
    mark: Any
    """The context's class, or the marker in `Annotated`."""
    required: bool
    """True if the parameter has no default."""


def injected_in(function: Callable[..., object]) -> tuple[Injected, ...]:
    """The parameters of `function` that a framework supplies."""
    found = []
    for field in fields_of(function):
        supplier = supplier_of(field.annotation, field.default)
        if field.injected and supplier is not None:
            is_required = not field.has_default or field.default is supplier.mark
            found.append(Injected(field.name, supplier.framework, supplier.mark, is_required))
    return tuple(found)


class Host:
    """A framework, as `Tool.reply` sees it.

    Each adapter has a subclass; the base is for calls without one.
    """

    framework = ""
    """As `Injected.framework` names it."""
    signals: tuple[type[Exception], ...] = ()
    """The exceptions that are the framework's to handle.

    They pass through, and do not fail the call.
    """
    results: tuple[type, ...] = ()
    """The framework's own kinds of result, which are not written as JSON."""

    def __repr__(self) -> str:
        return f"<Host {self.framework or 'without a framework'}>"

    def owns(self, result: object) -> bool:
        """Whether `result` is one of `results`, or a list that holds one."""
        if not self.results:
            return False
        if type(result) is list or type(result) is tuple:
            return any(isinstance(item, self.results) for item in result)
        return isinstance(result, self.results)

    def adopt(self, result: Any, write: Callable[[object], Reply]) -> object:
        """What the framework gets for a result that it owns.

        `write` gives the `Reply` for other data inside it.
        """
        return result

    def may_own(self, annotation: object) -> bool:
        """Whether a return annotation names one of `results`."""
        return any(map(self._is_own, self._members(annotation)))

    def data_within(self, annotation: object) -> object:
        """The annotation of the other data inside a result that the framework owns."""
        members = [each for each in self._members(annotation) if not self._is_own(each)]
        if not members:
            return Any
        return Union[*members]

    @staticmethod
    def bare(annotation: object) -> object:
        """The type that `annotation` stands for, without `Annotated` or an alias around it."""
        bare, _ = unwrap(annotation)
        return bare

    def _members(self, annotation: object) -> Iterator[object]:
        """The types of a result or its items, and the type arguments of those in `results`."""
        for option in _options(annotation):
            for item in _items(option):
                for member in _options(item):
                    yield member
                    if self._is_own(member):
                        yield from get_args(self.bare(member))

    def _is_own(self, annotation: object) -> bool:
        bare = self.bare(annotation)
        cls = get_origin(bare) or bare
        return isinstance(cls, type) and any(each in cls.__mro__ for each in self.results)


def _options(annotation: object) -> Sequence[object]:
    """The members of a union, or else the annotation alone."""
    bare = Host.bare(annotation)
    if is_union(bare):
        return get_args(bare)
    return [annotation]


def _items(annotation: object) -> Sequence[object]:
    """The types of a sequence's items, or else the annotation alone."""
    bare = Host.bare(annotation)
    if get_origin(bare) in (list, tuple, Sequence):
        return [item for item in get_args(bare) if item is not ...]
    return [annotation]


NO_HOST = Host()
