"""Output in which text from a file or a model stays text."""

import json
from collections.abc import Iterable, Iterator, Sequence

import click


def printable(text: str) -> str:
    """`text` with control characters escaped. The escapes are JSON's, so JSON keeps its meaning."""
    if text.isprintable():
        return text
    return "".join(map(_escaped, text))


def _escaped(character: str) -> str:
    if character.isprintable():
        return character
    return json.dumps(character)[1:-1]


def show(lines: Iterable[str], *, err: bool = False) -> None:
    """Writes `lines` as UTF-8, whatever the locale."""
    text = "".join(f"{printable(line)}\n" for line in lines)
    click.echo(text.encode(), nl=False, err=err)


def show_json(document: object, *, err: bool = False) -> None:
    text = json.dumps(document, indent=2, ensure_ascii=False)
    show(text.split("\n"), err=err)


def table(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    """One line for each row, with the columns aligned."""
    widths = [_width_of(column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)]
        yield "  ".join(cells).rstrip()


def _width_of(column: Iterable[object]) -> int:
    return max(len(str(cell)) for cell in column)


def counted(number: int, noun: str) -> str:
    """A number with its noun, as in "1 tool" and "1,200 tools"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"
