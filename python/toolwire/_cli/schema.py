"""`toolwire schema`: print a tool definition."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from toolwire import SchemaError, ToolSpecRefusalError, tool_for
from toolwire._cli.inputs import STDIN, BadInput, import_object, names_an_object, read_json
from toolwire._cli.options import PROVIDER, fallback_option
from toolwire._cli.terminal import show, show_json
from toolwire._cli.verdict import Verdict
from toolwire._native import is_definition
from toolwire._spec import Fallback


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
    if names_an_object(target):
        declaration = import_object(target)
        default_name = target.replace(":", ".").rpartition(".")[2]
    else:
        declaration = read_json(target)
        if not isinstance(declaration, dict):
            raise BadInput(target, "not a JSON Schema: expected an object")
        default_name = "tool" if target == STDIN else Path(target).stem
    if isinstance(declaration, dict) and is_definition(declaration):
        raise BadInput(
            target,
            "a tool definition, not a schema; give its parameters alone, or use toolwire lint",
        )
    if name is None and isinstance(declaration, dict):
        name = _tool_name(declaration, default_name)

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
        label = "refused" if verdict.status == "refused" else "note"
        show((f"{label}: {line}" for line in verdict.lines), err=True)
    sys.exit(1 if verdict.status == "refused" else 0)


def _tool_name(document: dict[str, Any], default: str) -> str:
    """Titles and file names are prose, so they are cut down to what every provider takes."""
    words = re.findall(r"[A-Za-z_][A-Za-z0-9_-]*", str(document.get("title") or default))
    return "_".join(words)[:64] or "tool"
