"""The forms that the outcome of a call takes: for a provider, a framework, or Python code."""

from collections.abc import Callable
from functools import partial
from typing import Any

from toolwire._errors import ValidationError
from toolwire._native import Answer
from toolwire._results import Writer
from toolwire.toolbox._host import NO_HOST, Host
from toolwire.toolbox._reply import Reply, with_operation_messages
from toolwire.toolbox._settings import Settings
from toolwire.toolbox._sources.handler import Handler


class Output:
    """Gives Python objects without their hidden fields, as `execute` does.

    Attributes:
        screen: Takes the hidden fields out of a handler's result, for the user's own code.
        write: Gives the output for a handler's result, by its return annotation.
        write_other: Gives it for a value that was screened, or that the user's own code made.
    """

    host: Host = NO_HOST
    is_written = False
    """True if the output is the text that the model reads."""

    def __init__(self, handler: Handler, settings: Settings) -> None:
        self._handler = handler
        self._settings = settings
        self._writer = Writer(handler.returns)
        self.screen: Callable[[Any], Any] = self._writer.redact
        self.write: Callable[[Any], Any] = self._writer.redact
        self.write_other: Callable[[Any], Any] = lambda value: value

    def write_failure(self, value: object, error: Exception) -> Any:
        """The output for `error`. `value` is that error, or what a formatter made of it."""
        return value


class AnswerOutput(Output):
    """Gives the `Answer` that goes into a provider's message, as `dispatch` does."""

    is_written = True

    def __init__(self, handler: Handler, settings: Settings) -> None:
        super().__init__(handler, settings)
        self._answer_for = self._writer.bound(settings.max_result_chars)
        # A writer remembers the classes that it has written, so it must not outlive its tool.
        self._unannotated = Writer()
        self._answer_for_other = self._unannotated.bound(settings.max_result_chars)
        if type(self) is AnswerOutput and settings.result_formatter != "mcp":
            # Nothing is added to an answer, so the writers are called without a Python frame.
            self.write = self._answer_for
            self.write_other = self._answer_for_other
        else:
            self.write = self._write
            self.write_other = self._write_other

    def _write(self, result: object) -> Any:
        return self._finish(self._answer_for(result), None)

    def _write_other(self, value: object) -> Any:
        return self._finish(self._answer_for_other(value), None)

    def write_failure(self, value: object, error: Exception) -> Any:
        # Issues are few and short, and the model needs all of them to retry.
        most = None if isinstance(value, ValidationError) else self._settings.max_result_chars
        if isinstance(value, Exception):
            value = str(value)
        written = self._unannotated.write(value, most)
        return self._finish(Answer(written.text, written.is_json, True, written.pieces), error)

    def _finish(self, answer: Answer, error: Exception | None) -> Any:
        if self._settings.result_formatter == "mcp":
            return with_operation_messages(answer, self._handler.operation)
        return answer


class ReplyOutput(AnswerOutput):
    """Gives a `Reply` for a framework. A result of the framework's own kind is passed on."""

    def __init__(self, handler: Handler, settings: Settings, host: Host) -> None:
        super().__init__(handler, settings)
        self.host = host
        self.screen = self._screen
        self._inner_writer: Writer | None = None

    def _screen(self, result: object) -> Any:
        if self.host.owns(result):
            return result
        return self._writer.redact(result)

    def _write(self, result: object) -> Reply:
        if self.host.owns(result):
            return self._adopt(result)
        return self._finish(self._answer_for(result), None)

    def _write_other(self, value: object) -> Any:
        if self.host.owns(value):
            return self._adopt(value)
        return super()._write_other(value)

    def _finish(self, answer: Answer, error: Exception | None, own: object = None) -> Reply:
        has_messages = self._settings.result_formatter == "mcp"
        return Reply(answer, self._handler.operation, has_messages, error, own)

    def _adopt(self, result: object) -> Reply:
        if self._inner_writer is None:
            self._inner_writer = Writer(self.host.data_within(self._handler.returns))
        own = self.host.adopt(result, partial(self._write_inner, self._inner_writer))
        return self._finish(Answer(""), None, own)

    def _write_inner(self, writer: Writer, value: object) -> Reply:
        """Writes data that stands inside a result of the host's own kind."""
        answer = writer.write(value, self._settings.max_result_chars)
        return Reply(answer, self._handler.operation, False, None)
