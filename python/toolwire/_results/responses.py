"""Pydantic's part of the result rule: a value is validated as FastAPI validates a response."""

from collections.abc import Mapping
from typing import Any, Union

from toolwire._native import Form, Place, Placed, write_result
from toolwire._records import Record, is_record, unwrap
from toolwire._records.annotations import annotated
from toolwire._records.core_schemas import CoreSchema
from toolwire._results import models, origins
from toolwire._results.positions import Origins, Position
from toolwire._results.serializers import Serializer


class Validation:
    """Validates values by what is declared at one position, and says how they are then written."""

    def __init__(self, position: Position) -> None:
        import pydantic

        members = [annotated(*unwrap(each)) for each in position.declared.annotations]
        annotation: Any = Union[tuple(members)]  # noqa: UP007
        try:
            self.adapter = pydantic.TypeAdapter[Any](annotation)
        except pydantic.PydanticSchemaGenerationError:
            config = pydantic.ConfigDict(arbitrary_types_allowed=True)
            self.adapter = pydantic.TypeAdapter(annotation, config=config)
        self.adapter.rebuild()  # Builds what the class has put off.
        self._error = pydantic.ValidationError
        self._position = position
        core = CoreSchema(self.adapter.core_schema)
        self._serializer = Serializer(core, core.root)

    @property
    def form(self) -> Form:
        """The form of a value that is validated first."""
        return Form.converted(self.validate, self._position.plain.place, keeps=self._keeps)

    def instance_form(self, record: Record, kind: type) -> Form:
        """The form of an instance of the one class that is declared, or of a subclass."""
        serializer = self._serializer
        core = serializer.core
        outermost = core.target(core.root) or core.root
        setting = outermost.get("config", {}).get("revalidate_instances", "never")
        is_checked_again = "cls" not in outermost or setting != "never"
        if is_checked_again and not self._position.is_in_model:
            return self.form
        position = self._position.in_model()
        node = next((each for each in serializer.nodes if each.get("cls") is record.cls), None)
        if node is None or "serialization" in node or serializer.is_custom:
            return models.dumped_form(position, serializer)
        if not node.get("root_model"):
            return models.Model(position, core, node, record).form(kind)
        if Serializer(core, node["schema"]).is_custom:
            return models.dumped_form(position, serializer)
        return models.root_form(position.adding(kind))

    def validate(self, value: object) -> Placed:
        value, found = origins.prepare(value, self._position)
        place = self._position.remembered(self._place, found)
        return Placed(self._instance(value), place)

    def _place(self, position: Position, found: Origins) -> Place | None:
        return models.place_of(position.with_origins(found), self._serializer)

    def _instance(self, value: object, by_name: bool | None = None) -> Any:
        try:
            return self.adapter.validator.validate_python(
                value, from_attributes=True, by_name=by_name
            )
        except self._error as error:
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
