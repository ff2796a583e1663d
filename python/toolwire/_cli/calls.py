"""A log of tool calls, one to a line, read in batches of bounded size."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from toolwire._cli.inputs import TEXT_LIMIT, BadInput, parse_json
from toolwire._native import call_keys

_BATCH_LINES = 4096
_BATCH_BYTES = 4 * 2**20

_WRAPPERS, _ARGUMENT_KEYS = call_keys()


Batch = list[tuple[int, bytes]]
"""Lines of the log, each with its number."""


class LoggedCall(NamedTuple):
    """A tool's name, and its arguments as JSON text."""

    name: str
    arguments: str


def batches(file: IO[bytes], source: str) -> Iterator[Batch]:
    """Every line of the log, a few thousand at a time."""
    batch: Batch = []
    size = 0
    for number, line in enumerate(_lines(file), start=1):
        if number == 1:
            _check_first_line(line, source)
        batch.append((number, line))
        size += len(line)
        if len(batch) == _BATCH_LINES or size >= _BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    """A line past the limit is cut just past it, which is enough to refuse it."""
    while line := file.readline(TEXT_LIMIT + 1):
        yield line
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = file.readline(_BATCH_BYTES)


def _check_first_line(line: bytes, source: str) -> None:
    """Refuses a file in another format once, and not for each of its lines."""
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BadInput(source, "is UTF-16; save the file as UTF-8")
    if line.removeprefix(codecs.BOM_UTF8).strip() == b"[":
        raise BadInput(source, "is a JSON array; write one call to a line, as `jq -c '.[]'` does")


def parse_call(line: bytes) -> LoggedCall:
    """The call on `line`, in any provider's shape.

    Raises:
        ValueError: The line holds no call. The message says why.
    """
    # With its line break, a line that is cut inside a string would be malformed, not truncated.
    call = parse_json(line.rstrip(b"\r\n"))
    if isinstance(call, dict) and "name" not in call:
        call = _unwrapped(call)
    if not isinstance(call, dict) or not isinstance(call.get("name"), str):
        raise ValueError('not a tool call: expected an object with "name" and "arguments"')
    return LoggedCall(call["name"], _arguments_of(call))


def _unwrapped(envelope: dict[str, object]) -> object:
    """What stands under a key such as "function" or "toolUse"; None if there is no such key."""
    for key in _WRAPPERS:
        if isinstance(envelope.get(key), dict):
            return envelope[key]
    return None


def _arguments_of(call: dict[str, object]) -> str:
    for key in _ARGUMENT_KEYS:
        arguments = call.get(key)
        if isinstance(arguments, str):
            return arguments
        if arguments is not None:
            return json.dumps(arguments)
    # A call may have no arguments, but those under a misspelt key must not pass for none.
    for key, value in call.items():
        if value and re.search("arg|input|param", key.lower()):
            raise ValueError(f'not a tool call: expected "arguments", not {json.dumps(key[:64])}')
    return "{}"
