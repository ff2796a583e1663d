"""A log of tool calls, one to a line, read in batches of bounded size."""

import codecs
from collections.abc import Iterator
from typing import IO

from toolwire._cli.inputs import TEXT_LIMIT, BadInput, parse_json
from toolwire.envelopes import call_in

_BATCH_LINES = 4096
_BATCH_BYTES = 4 * 2**20

Batch = list[tuple[int, bytes]]
"""Lines of the log, each with its number."""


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


def parse_call(line: bytes) -> tuple[str, str]:
    """The name and the arguments of the call on `line`.

    Raises:
        ValueError: The line holds no call. The message says why.
    """
    # With its line break, a line that is cut inside a string would be malformed, not truncated.
    return call_in(parse_json(line.rstrip(b"\r\n")))
