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


class Call(NamedTuple):
    name: str
    arguments: str


def batches(file: IO[bytes], source: str) -> Iterator[list[tuple[int, bytes]]]:
    """Every line with its number.

    A line past the limit is cut just past it, which is enough to refuse it.
    """
    batch: list[tuple[int, bytes]] = []
    size = 0
    for number, line in enumerate(iter(lambda: file.readline(TEXT_LIMIT + 1), b""), start=1):
        if number == 1 and line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise BadInput(source, "is UTF-16; save the file as UTF-8")
        if number == 1 and line.removeprefix(codecs.BOM_UTF8).strip() == b"[":
            raise BadInput(
                source, "is a JSON array; write one call to a line, as `jq -c '.[]'` does"
            )
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = file.readline(_BATCH_BYTES)
        batch.append((number, line))
        size += len(line)
        if len(batch) == _BATCH_LINES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def parse_call(line: bytes) -> Call:
    """The call on `line`, in any provider's shape, or a `ValueError` that says why
    there is none.
    """
    # With its line break, a line that is cut inside a string would be reported as malformed, not
    # truncated.
    call = parse_json(line.rstrip(b"\r\n"))
    if isinstance(call, dict) and "name" not in call:
        call = next((call[key] for key in _WRAPPERS if isinstance(call.get(key), dict)), None)
    if not isinstance(call, dict) or not isinstance(call.get("name"), str):
        raise ValueError('not a tool call: expected an object with "name" and "arguments"')
    arguments = next((call[key] for key in _ARGUMENT_KEYS if call.get(key) is not None), None)
    if arguments is None:
        if stray := next(
            (key for key in call if call[key] and re.search("arg|input|param", key.lower())), None
        ):
            raise ValueError(f'not a tool call: expected "arguments", not {json.dumps(stray[:64])}')
        arguments = "{}"
    return Call(call["name"], arguments if isinstance(arguments, str) else json.dumps(arguments))
