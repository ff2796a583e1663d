"""What a FastAPI route would answer, less what is `Sensitive`."""

from typing import Any

from toolwire._native import write_result
from toolwire._results.forms import form_of
from toolwire._results.positions import Positions
from toolwire._results.responses import Validation


class ResponseModel:
    """The response model of one route.

    Args:
        annotation: The model.
        by_alias: As in Pydantic's `model_dump`.
        options: Its `include` and `exclude` options, such as `exclude_unset`.
    """

    def __init__(self, annotation: Any, *, by_alias: bool = True, **options: Any) -> None:
        self._position = Positions(form_of).get([annotation]).in_model(by_alias=by_alias)
        self._validation = Validation(self._position)
        self._by_alias = by_alias
        self._options = {name: each for name, each in options.items() if each not in (None, False)}

    def dump(self, value: object) -> Any:
        """The answer for what the endpoint returned, as JSON data.

        Raises:
            TypeError, ValueError: It cannot be shown.
        """
        if self._position.hidden:
            return None
        origins = self._validation.validate(value)
        validated = self._validation.placed(origins)
        plain = self._position.plain
        shown = write_result(plain.place, None, validated).data
        if not self._options:
            return shown
        selected = self._validation.adapter.dump_python(
            origins.instance, mode="json", by_alias=self._by_alias, warnings=False, **self._options
        )
        if not plain.withholds(validated):
            return selected
        return _narrowed(shown, selected)


def _narrowed(shown: Any, selected: Any) -> Any:
    """`shown` with only the keys that `selected` has. No value is taken from `selected`."""
    if isinstance(shown, dict) and isinstance(selected, dict):
        return {key: _narrowed(shown[key], selected[key]) for key in shown if key in selected}
    if isinstance(shown, list) and isinstance(selected, list):
        if len(shown) != len(selected):
            raise TypeError("a route with Sensitive fields cannot exclude the items of a list")
        return list(map(_narrowed, shown, selected))
    return shown
