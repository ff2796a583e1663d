"""`toolwire schema`: print a tool definition."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from toolwire import Fallback, SchemaError, ToolSpecRefusalError, tool_for
from toolwire._cli.inputs import STDIN, BadInput, import_object, names_an_object, read_json
from toolwire._cli.options import PROVIDER, fallback_option
from toolwire._cli.terminal import show, show_json
from toolwire._cli.verdict import Verdict
from toolwire.envelopes import is_definition


@click.command()
@click.argument("target")
@click.option("--provider", "-p", type=PROVIDER, default="json-schema", show_default=True)
@click.option("--name", help="The tool's name.  [default: the declaration's, or the file's]")
@click.option("--description", help="The tool's description.  [default: the declaration's]")
@fallback_option
@click.option("--json", "as_json", is_flag=True, help="Write the notes as JSON too.")
def schema(
    target: str,
    provider: str,
    name: str | None,
    description: str | None,
    fallback: Fallback,
    as_json: bool,
) -> None:
    """Print the tool definition that a provider takes.

    TARGET is module:Name or a JSON Schema file. Notes on what was rewritten go to standard error.
    Exits with 1 if the provider's dialect cannot carry the tool.
    """
    declaration = _declaration_at(target)
    if name is None and isinstance(declaration, dict):
        name = _tool_name(declaration, target)

    try:
        spec = tool_for(declaration, provider, name, description=description, fallback=fallback)
    except ToolSpecRefusalError as error:
        verdict = Verdict.of_refusal(error)
    except SchemaError as error:
        raise BadInput(target, error) from None
    else:
        verdict = Verdict.of_spec(spec)
        show_json(spec)

    if as_json:
        show_json(verdict.as_json(), err=True)
    else:
        prefix = "refused" if verdict.is_refusal else "note"
        show([f"{prefix}: {line}" for line in verdict.lines], err=True)
    if verdict.is_refusal:
        sys.exit(1)


def _declaration_at(target: str) -> object:
    if names_an_object(target):
        declaration = import_object(target)
    else:
        declaration = read_json(target)
        if not isinstance(declaration, dict):
            raise BadInput(target, "not a JSON Schema: expected an object")
    if isinstance(declaration, dict) and is_definition(declaration):
        cause = "a tool definition, not a schema; give its parameters alone, or use toolwire lint"
        raise BadInput(target, cause)
    return declaration


def _tool_name(document: dict[str, Any], target: str) -> str:
    """Titles and file names are prose, so they are cut down to what every provider takes."""
    title = document.get("title") or _last_name_in(target)
    words = re.findall(r"[A-Za-z_][A-Za-z0-9_-]*", str(title))
    return "_".join(words)[:64] or "tool"


def _last_name_in(target: str) -> str:
    if target == STDIN:
        return "tool"
    if names_an_object(target):
        return re.split("[:.]", target)[-1]
    return Path(target).stem
