"""Read-only containers that every JSON writer still takes for a `dict` and a `list`."""

from typing import Any, NoReturn, SupportsIndex


def thaw(value: object, _memo: object = None) -> Any:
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
    """Refuses the operators that change a container. Each copy of it is a plain one."""

    __slots__ = ()

    __setitem__ = __delitem__ = __ior__ = __iadd__ = __imul__ = _refuse
    copy = __copy__ = __deepcopy__ = thaw

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        # Libraries copy a container by calling its class, and then change the copy.
        if issubclass(cls, dict):
            return dict(*args, **kwargs)
        return list(*args, **kwargs)

    def __reduce_ex__(self, _protocol: SupportsIndex) -> Any:
        plain = thaw(self)
        return type(plain), (plain,)


class FrozenDict(_ReadOnly, dict[str, Any]):
    """An object in a tool definition. The extension makes these."""

    __slots__ = ()

    __init__ = clear = popitem = setdefault = update = _refuse

    # google-genai tidies a schema in place, so a write that changes nothing must pass.
    def __setitem__(self, key: str, value: object) -> None:  # type: ignore[override]
        if key not in self or self[key] != value:
            _refuse()

    def pop(self, key: str, /, *default: object) -> Any:
        if key in self:
            _refuse()
        return dict.pop(self, key, *default)


class FrozenList(_ReadOnly, list[Any]):
    """An array in a tool definition. The extension makes these."""

    __slots__ = ()

    __init__ = append = clear = extend = insert = pop = remove = reverse = sort = _refuse
