"""Read-only containers that every JSON writer still takes for a `dict` and a `list`."""

from typing import Any, NoReturn, SupportsIndex


def thaw(value: Any, _memo: object = None) -> Any:
    """A copy made of plain dicts and lists."""
    if isinstance(value, dict):
        return {key: thaw(item) for key, item in value.items()}
    if isinstance(value, list):
        return [thaw(item) for item in value]
    if isinstance(value, str):
        return str.__str__(value)
    return value


def _refuse(*_args: object, **_kwargs: object) -> NoReturn:
    raise TypeError("a tool definition is read-only; copy.deepcopy gives one that can be changed")


class _ReadOnly:
    __slots__ = ()

    __setitem__ = __delitem__ = __ior__ = __iadd__ = __imul__ = _refuse
    copy = __copy__ = __deepcopy__ = thaw

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        # Libraries copy a container by calling its class, and expect to be able to change the
        # result.
        return (dict if issubclass(cls, dict) else list)(*args, **kwargs)

    def __reduce_ex__(self, _protocol: SupportsIndex) -> Any:
        plain = thaw(self)
        return type(plain), (plain,)


class FrozenDict(_ReadOnly, dict[str, Any]):
    __slots__ = ()

    __init__ = clear = popitem = setdefault = update = _refuse

    # google-genai tidies a schema in place. It finds nothing to change, so a write that changes
    # nothing passes.
    def __setitem__(self, key: str, value: object) -> None:  # type: ignore[override]
        if key not in self or self[key] != value:
            _refuse()

    def pop(self, key: str, /, *default: Any) -> Any:
        return _refuse() if key in self else dict.pop(self, key, *default)


class FrozenList(_ReadOnly, list[Any]):
    __slots__ = ()

    __init__ = append = clear = extend = insert = pop = remove = reverse = sort = _refuse
