"""Options that several commands share."""

from typing import get_args

import click

from toolwire._spec import PROVIDERS, Fallback

PROVIDER = click.Choice(PROVIDERS)

json_option = click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
fallback_option = click.option(
    "--fallback",
    type=click.Choice(get_args(Fallback)),
    default="refuse",
    show_default=True,
    help="What to do with a part of a schema that the provider cannot express.",
)
