"""What a tool needs to know of the framework that calls it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Union, get_args, get_origin

from toolwire._records import unwrap
from toolwire._records.annotations import is_union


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

    def owns(self, result: Any) -> bool:
        """Whether `result` is one of `results`, or a list that holds one."""
        if not self.results:
            return False
        items = result if type(result) in (list, tuple) else (result,)
        return any(isinstance(item, self.results) for item in items)

    def adopt(self, result: Any, write: Callable[[Any], Any]) -> Any:
        """What the framework gets for a result that it owns.

        `write` gives the `Reply` for other data inside it.
        """
        return result

    def may_own(self, annotation: Any) -> bool:
        """Whether a return annotation names one of `results`."""
        return any(map(self._is_own, self._members(annotation)))

    def data_within(self, annotation: Any) -> Any:
        """The annotation of the other data inside a result that the framework owns."""
        members = [each for each in self._members(annotation) if not self._is_own(each)]
        return Union[*members] if members else Any

    def _members(self, annotation: Any) -> Iterator[Any]:
        """The types that a result or its items can have, and the type arguments of those that are
        in `results`.
        """
        for option in _options(annotation):
            bare = unwrap(option)[0]
            items = get_args(bare) if get_origin(bare) in (list, tuple, Sequence) else (option,)
            for member in (
                member for item in items if item is not ... for member in _options(item)
            ):
                yield member
                if self._is_own(member):
                    yield from get_args(unwrap(member)[0])

    def _is_own(self, annotation: Any) -> bool:
        bare = unwrap(annotation)[0]
        return isinstance(cls := get_origin(bare) or bare, type) and any(
            each in cls.__mro__ for each in self.results
        )


def _options(annotation: Any) -> tuple[Any, ...]:
    bare = unwrap(annotation)[0]
    return get_args(bare) if is_union(bare) else (annotation,)


NO_HOST = Host()
