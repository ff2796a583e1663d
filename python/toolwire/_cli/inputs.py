"""What an argument names: a file, standard input, or a Python object."""

import codecs
import os
import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import IO, Any

import click

from toolwire import ValidationError, Validator
from toolwire._cli.terminal import printable

STDIN = "-"
TEXT_LIMIT = 64 * 2**20

_TOO_LONG = f"longer than the limit of {TEXT_LIMIT >> 20} MiB"
_ANY_JSON = Validator({})


class BadInput(click.ClickException):
    """Ends a command with one line that names the input and what is wrong with it."""

    exit_code = 2

    def __init__(self, source: str, cause: object) -> None:
        super().__init__(printable(f"{label(source)}: {cause}"))


def label(source: str) -> str:
    """How a message names an input."""
    return "<stdin>" if source == STDIN else source


@contextmanager
def open_bytes(source: str) -> Iterator[IO[bytes]]:
    try:
        file = click.open_file(source, "rb")
    except OSError as error:
        raise BadInput(source, f"{error.strerror}{module_hint(source)}") from None
    with file:
        yield file


def read_bytes(source: str) -> bytes:
    """The whole content of a file that is within the limit."""
    with open_bytes(source) as file:
        content = file.read(TEXT_LIMIT + 1)
    if len(content) > TEXT_LIMIT:
        raise BadInput(source, _TOO_LONG)
    return content


def is_blank(content: bytes) -> bool:
    return not content.removeprefix(codecs.BOM_UTF8).strip()


def parse_json(content: bytes) -> Any:
    """Strict JSON in UTF-8, or a `ValueError` that says what else it is."""
    if len(content) > TEXT_LIMIT:
        raise ValueError(_TOO_LONG)
    if is_blank(content):
        raise ValueError("is empty")
    try:
        return _ANY_JSON.validate_json(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"not UTF-8 (byte {error.start + 1}); save the file as UTF-8") from None
    except ValidationError as error:
        raise ValueError(str(error.issues[0])) from None


def read_json(source: str) -> Any:
    try:
        return parse_json(read_bytes(source))
    except ValueError as error:
        raise BadInput(source, error) from None


def names_an_object(source: str) -> bool:
    """True for `module:name`, unless a file has that name."""
    if re.fullmatch(r"[\w.]+:[\w.]+", source) is None:
        return False
    return not os.path.exists(source)


def import_object(source: str) -> object:
    """The object that `module:name` names, looking in the current directory first."""
    sys.path.insert(0, os.getcwd())
    try:
        # Standard output is for the result, or for the protocol.
        with redirect_stdout(sys.stderr):
            return pkgutil.resolve_name(source)
    except SystemExit as error:
        cause = f"the module calls sys.exit({error.code!r})"
    except Exception as error:
        cause = f"{type(error).__name__}: {error}{module_hint(source)}"
    raise BadInput(source, f"cannot import it: {cause}")


def module_hint(source: str) -> str:
    """What to add to an error about `file.py:name`, where `module:name` was meant."""
    match = re.fullmatch(r"(?:\.[/\\])?(?P<path>.+)\.py:(?P<name>[\w.]+)", source)
    if match is None:
        return ""
    module = re.sub(r"[/\\]", ".", match["path"])
    example = "module:name"
    if re.fullmatch(r"\w+(\.\w+)*", module):
        example = f"{module}:{match['name']}"
    return f"; name the module and not its file, as in {example}"
