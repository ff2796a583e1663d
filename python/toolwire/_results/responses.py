"""Pydantic's part of the result rule: a value is validated as FastAPI validates a response."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Union

import pydantic

from toolwire._native import Form, Place, Placed, write_result
from toolwire._records import is_record, unwrap
from toolwire._records.annotations import annotated
from toolwire._results import models, origins
from toolwire._results.core_schemas import Node
from toolwire._results.positions import Position


class Validation:
    """Validates values by what is declared at one position, for Pydantic's schema to write."""

    def __init__(self, position: Position, *, by_alias: bool = True) -> None:
        members = [annotated(*unwrap(each)) for each in position.declared.annotations]
        annotation: Any = Union[tuple(members)]  # noqa: UP007
        try:
            self.adapter = pydantic.TypeAdapter[Any](annotation)
        except pydantic.PydanticSchemaGenerationError:
            config = pydantic.ConfigDict(arbitrary_types_allowed=True)
            self.adapter = pydantic.TypeAdapter(annotation, config=config)
        self.adapter.rebuild()  # Builds what the class has put off.
        self._position = position
        self._root = Node.root(self.adapter.core_schema, by_alias)

    def form(self, kind: type) -> Form:
        position = self._position
        is_instance = any(node.cls in kind.__mro__ for node in self._root.options)
        if is_instance and (position.origins is not None or not self._root.validates_instances):
            return models.form_of(self._root, position.validated(), kind)
        validate = self.validate
        if read_parts := origins.parts_reader(position, kind):
            place = models.place_of(self._root, position.adding(kind).validated())
            validate = partial(self._validate_plain, read_parts, place)
        return Form.converted(validate, position.plain.place, keeps=self._keeps)

    def validate(self, value: object) -> Placed:
        source = origins.Source(value, self._position)
        position = self._position.remembered(Position.validated, frozenset(source.origins))
        return Placed(self._instance(source.value), models.place_of(self._root, position))

    def _validate_plain(self, read_parts: Callable[[Any], Any], place: Place, value: Any) -> Placed:
        if origins.is_plain_data(read_parts(value)):
            return Placed(self._instance(value), place)
        return self.validate(value)

    def _instance(self, value: object, by_name: bool | None = None) -> Any:
        try:
            return self.adapter.validator.validate_python(
                value, from_attributes=True, by_name=by_name
            )
        except pydantic.ValidationError as error:
            # Pydantic's own message quotes the data, hidden fields and all.
            first = error.errors()[0]
            where = ".".join(map(str, [error.title, *first["loc"]]))
        if first["type"] == "missing" and not by_name:
            # The data may have the fields' names in place of their aliases.
            return self._instance(value, by_name=True)
        raise TypeError(f"the result does not fit its annotation: {where}: {first['type']}")

    def _keeps(self, value: object, validated: Placed) -> bool:
        """Whether Python code may be given `value` in place of what was made of it."""
        if is_record(type(value)):
            return validated.value is value
        if not isinstance(value, Mapping | list | str | int | float):
            return False
        plain = self._position.plain.place
        try:
            written = write_result(plain, None, value).data
        except (TypeError, ValueError):
            return False
        return bool(written == write_result(plain, None, validated).data)
