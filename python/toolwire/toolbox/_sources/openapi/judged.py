"""A declaration whose JSON Schema the model reads, while a function has the last word on a call."""

import json
from collections.abc import Callable
from typing import Any

from toolwire._declarations.bindings import bind
from toolwire._declared import Declared
from toolwire._errors import ValidationError
from toolwire._native import Issue
from toolwire.toolbox._sources.openapi.document import Node

Judge = Callable[[bytes], list[Issue]]
"""What is wrong with the arguments, which are given as JSON in the declared form."""


class Judged:
    def __init__(self, schema: Node, judge: Judge | None) -> None:
        self._schema = schema
        self._judge = judge

    def __reduce__(self) -> tuple[type[Node], tuple[Node]]:
        """A judge belongs to a running app, so the copy goes by the schema alone."""
        return dict, (self._schema,)

    def __toolwire_declared__(self) -> Declared:
        if not self._judge:
            return Declared(self._schema, None, None, None)
        # The core hands such a value over as it hands a model to Pydantic.
        schema = bind(dict(self._schema), foreign=0)
        return Declared(schema, [(self._read, _issues_in)], None, None)

    def _read(self, text: bytes) -> Any:
        if self._judge and (issues := self._judge(text)):
            raise ValidationError(issues)
        return json.loads(text)


_Judged = Judged
"""Stored pickles hold `Annotated[Any, _Judged(schema, {})]`."""


def _issues_in(error: BaseException, text: bytes) -> list[Issue] | None:
    return error.issues if isinstance(error, ValidationError) else None
