"""Options that several commands share."""

import re
from collections.abc import Callable
from typing import Any, get_args

import click

from toolwire import Fallback, Provider

PROVIDERS: tuple[str, ...] = get_args(Provider)
PROVIDER = click.Choice(PROVIDERS)

json_option = click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
fallback_option = click.option(
    "--fallback",
    type=click.Choice(get_args(Fallback)),
    default="refuse",
    show_default=True,
    help="What to do with a part of a schema that the provider cannot express.",
)

_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*:([\t -~]*)", re.ASCII)


def _parse_headers(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    headers = {}
    for value in values:
        match = _HEADER.fullmatch(value)
        if match is None:
            # Not quoted, because it may be a credential.
            raise click.BadParameter('expected "Name: value", in printable ASCII')
        name, content = match.groups()
        headers[name] = content.strip()
    return headers


def header_option(help: str) -> Callable[[Any], Any]:
    """The option `--header`, which gives a command the dict `headers`."""
    return click.option(
        "--header",
        "-H",
        "headers",
        metavar='"NAME: VALUE"',
        multiple=True,
        callback=_parse_headers,
        help=help,
    )
