"""The `toolwire` command."""

import click

from toolwire import __version__
from toolwire._cli.check import check
from toolwire._cli.lint import lint
from toolwire._cli.schema import schema
from toolwire._cli.serve import serve


@click.group(
    commands=[schema, lint, check, serve], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def main() -> None:
    """Build, lint, check and serve LLM tool definitions.

    Wherever a command takes a file, - is standard input. The exit code is 0 when all is well, 1
    when there are findings, and 2 for bad usage or input.
    """
