"""Output in which text from a file or a model stays text."""

import json
from collections.abc import Iterable, Iterator, Sequence

import click


def printable(text: str) -> str:
    """`text` with control characters escaped. The escapes are JSON's, so JSON keeps its meaning."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)


def show(lines: Iterable[str], *, err: bool = False) -> None:
    """Write `lines` as UTF-8, whatever the locale."""
    click.echo("".join(f"{printable(line)}\n" for line in lines).encode(), nl=False, err=err)


def show_json(document: object, *, err: bool = False) -> None:
    show(json.dumps(document, indent=2, ensure_ascii=False).split("\n"), err=err)


def table(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(
            str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)
        ).rstrip()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
