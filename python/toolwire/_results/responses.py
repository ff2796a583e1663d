"""Pydantic's part of the result rule: a value is validated as FastAPI validates a response."""

from collections.abc import Mapping
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Union

from toolwire._native import Form, Place, Placed, write_result
from toolwire._records import Record, is_record, unwrap
from toolwire._records.annotations import annotated
from toolwire._records.core_schemas import CoreSchema
from toolwire._results import hooks, models, tracing
from toolwire._results.origins import Origins, PastLimit
from toolwire._results.positions import Position, fixed_place
from toolwire._results.serializers import Serializer
from toolwire._results.shortcut import plainness_test

if TYPE_CHECKING:
    from pydantic_core import SchemaValidator

_ENDLESS = "the result contains itself, or is nested too deeply"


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

    def form(self, kind: type) -> Form:
        """The form of a value that is validated first."""
        position = self._position
        plain = position.plain.place
        is_plain = plainness_test(position, self._serializer.core, kind)
        if is_plain is None:
            return Form.converted(self._with_hooks, plain, keeps=self._keeps)
        place = models.place_of(position.adding(kind).in_model(), self._serializer)
        validate = self.adapter.validator.validate_python

        def convert(value: object) -> Placed:
            if is_plain(value):
                try:
                    return Placed(validate(value, from_attributes=True), place)
                except self._error:
                    pass  # With the hooks, more data fits.
            return self._with_hooks(value)

        return Form.converted(convert, plain, keeps=self._keeps)

    def _with_hooks(self, value: object) -> Placed:
        return self.placed(self.validate(value))

    @property
    def scalar_form(self) -> Form:
        """The form of a scalar that a validator may make a record of. Any other is a message."""
        plain = self._position.plain.place

        def convert(value: object) -> Placed:
            try:
                return self._with_hooks(value)
            except Exception:  # A validator need not expect a scalar.
                return Placed(value, plain)

        return Form.converted(convert, plain, keeps=self._keeps)

    def instance_form(self, record: Record, kind: type) -> Form:
        """The form of an instance of the one class that is declared, or of a subclass."""
        serializer = self._serializer
        core = serializer.core
        outermost = core.target(core.root) or core.root
        setting = outermost.get("config", {}).get("revalidate_instances", "never")
        is_checked_again = "cls" not in outermost or setting != "never"
        if is_checked_again and not self._position.is_in_model:
            return self.form(kind)
        position = self._position.in_model()
        node = next((each for each in serializer.nodes if each.get("cls") is record.cls), None)
        if node is None or "serialization" in node or serializer.is_custom:
            return models.dumped_form(position, serializer)
        if not node.get("root_model"):
            return models.Model(position, core, node, record).form(kind)
        if Serializer(core, node["schema"]).is_custom:
            return models.dumped_form(position, serializer)
        return models.root_form(position)

    def _validator(self, position: Position, by_name: bool) -> "SchemaValidator":
        return tracing.Tracer(self._serializer.core, position.plain, by_name).validator()

    def validate(self, value: object, by_name: bool = False) -> Origins:
        validator = self._position.remembered(self._validator, by_name)
        origins = Origins()
        token = hooks.current.set(origins)
        try:
            origins.instance = validator.validate_python(value, from_attributes=True)
        except self._error as error:
            # Pydantic's own message quotes the data, hidden fields and all.
            first = error.errors()[0]
        except PastLimit as error:
            raise ValueError(str(error)) from None
        except RecursionError:
            raise ValueError(_ENDLESS) from None
        else:
            return origins
        finally:
            hooks.current.reset(token)
        if first["type"] == "recursion_loop":
            raise ValueError(_ENDLESS)
        if first["type"] == "missing" and origins.can_repeat and not by_name:
            # The data may have the fields' names in place of their aliases.
            return self.validate(value, by_name=True)
        # A step with a bracket describes a member of a union, with the hooks around it.
        steps = [str(step) for step in first["loc"] if "[" not in str(step)]
        where = ".".join([self.adapter.validator.title, *steps])
        raise TypeError(f"the result does not fit its annotation: {where}: {first['type']}")

    def placed(self, origins: Origins) -> Placed:
        """What a validation gave, with the rules to write it by."""
        traced = frozenset(origins.traced)
        place = self._position.remembered(self._place, traced)
        # Whoever writes the instance has to keep its origins alive.
        return Placed(origins if traced else origins.instance, place)

    def _place(self, position: Position, traced: frozenset[Any]) -> Place | None:
        position = position.in_model(traced=position.model.traced | traced)
        place = models.place_of(position, self._serializer)
        if traced and place:
            return fixed_place(Form.converted(attrgetter("instance"), place))
        return place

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
