"""A tool's definition for each provider, and the validation of its calls."""

import json
from typing import Any, Final

from toolwire._contracts import assert_dto
from toolwire._errors import SchemaError, ValidationError
from toolwire._frozen import thaw
from toolwire._native import Call
from toolwire._spec import ToolSpec
from toolwire.toolbox._sources.handler import Handler

NEUTRAL: Final = "json-schema"

_INCOMPLETE = ("truncated", "stopped")

Verdict = tuple[Any, Exception | None]
"""The DTO of a call; or None, and why the call must not run."""


class Contract:
    """What a model is told of one tool, and is held to."""

    def __init__(self, name: str, handler: Handler, lax: bool) -> None:
        self._name = name
        self._handler = handler
        self._lax = lax
        self._specs: dict[str, ToolSpec[Any]] = {}
        self._refusals: dict[str, SchemaError] = {}

    def spec(self, provider: str) -> ToolSpec[Any]:
        """The definition for `provider`, made once. Raises `SchemaError` if there can be none."""
        if provider in self._specs:
            return self._specs[provider]
        if provider in self._refusals:
            raise self._refusals[provider].with_traceback(None)
        try:
            spec = self._handler.spec(provider, self._name, self._handler.operation.text or None)
        except SchemaError as refusal:
            self._refusals[provider] = refusal
            raise
        return self._specs.setdefault(provider, spec)

    def judge(self, arguments: object, provider: str) -> Verdict:
        """Validates data or JSON text in the form that `provider` was asked for."""
        try:
            dto = self._validate(arguments, provider)
        except Exception as error:
            return None, error
        return self._amended(dto, arguments)

    def judge_call(self, call: Call, provider: str) -> Verdict:
        """The verdict on a call of a turn, which other tools than this one may have read."""
        is_own = provider in self._specs and call._validator is self._specs[provider].validator
        if call.error is not None:
            if is_own and self._should_revalidate(call, call.error):
                return self.judge(call._sent, provider)
            return None, call.error
        if is_own:
            return self._amended(call.arguments, call)
        try:
            # The other tools' classes may not be this handler's.
            dto = self._validate(json.dumps(call.data), NEUTRAL)
        except Exception as error:
            return None, error
        return self._amended(dto, call)

    def data_of(self, arguments: object, provider: str) -> Any:
        """Arguments as plain JSON in the declared form; None if they cannot be read."""
        if arguments is None:
            arguments = {}
        try:
            return self.spec(provider).decode(assert_dto(True, arguments))
        except (ValidationError, SchemaError):
            return None

    def _validate(self, arguments: object, provider: str) -> Any:
        if arguments is None:
            arguments = {}
        elif self._handler.prepare is not None:
            arguments = self._handler.prepare(arguments)
        return assert_dto(self.spec(provider), _unshared(arguments), lax=self._lax)

    def _amended(self, dto: object, sent: object) -> Verdict:
        """`sent` is the arguments as they came, or the call of a turn that has them."""
        amend = self._handler.amend
        if amend is None:
            return dto, None
        try:
            return amend(dto, sent._sent if isinstance(sent, Call) else sent), None
        except Exception as error:
            return None, error

    def _should_revalidate(self, call: Call, error: ValidationError) -> bool:
        """True if the call is complete, and this tool is laxer than the turn's reader may be."""
        if call._has_failed or not (self._handler.prepare or self._lax):
            return False
        return call.data is not None and error.issues[0].code not in _INCOMPLETE


def _unshared(arguments: object) -> Any:
    """A copy, since a framework keeps its dict in the history, and a handler may change its own."""
    try:
        return thaw(arguments)
    except RecursionError:
        # Validation refuses data that is so deep, and says why.
        return arguments
