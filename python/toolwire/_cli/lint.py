"""`toolwire lint`: what each provider would rewrite or refuse."""

import sys
from collections import Counter

import click

from toolwire import Fallback, SchemaError, ToolSpecRefusalError, Validator, tool_for
from toolwire._cli.definitions import read_definitions
from toolwire._cli.inputs import BadInput
from toolwire._cli.lint_report import Result, show_as_json, show_as_text
from toolwire._cli.options import PROVIDER, PROVIDERS, fallback_option, header_option, json_option
from toolwire._cli.verdict import Verdict
from toolwire.envelopes import Definition
from toolwire.extras import require


@click.command()
@click.argument("tools", required=False)
@click.option(
    "--command",
    metavar='"PROGRAM ..."',
    help="In place of TOOLS: starts an MCP server on standard streams.",
)
@header_option("Sent to the URL of an MCP server. May be repeated.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    default=60,
    show_default=True,
    help="How long a server may take to list its tools.",
)
@click.option(
    "--provider",
    "-p",
    "providers",
    type=PROVIDER,
    multiple=True,
    help="May be repeated.  [default: all]",
)
@fallback_option
@json_option
def lint(
    tools: str | None,
    command: str | None,
    headers: dict[str, str],
    timeout: float,
    providers: tuple[str, ...],
    fallback: Fallback,
    as_json: bool,
) -> None:
    """Show what each provider would rewrite or refuse.

    TOOLS is a JSON file of tool definitions in any provider's envelope, an MCP tools/list result,
    or the URL of a running MCP server. Exits with 1 if a tool is refused or invalid. A rewrite
    loses nothing, so it does not fail.
    """
    providers = providers or PROVIDERS
    definitions = _definitions(tools, command, headers, timeout)
    results = [_lint(definition, providers, fallback) for definition in definitions]
    names = Counter(definition.name for definition in definitions)
    for name, count in names.items():
        if count > 1:
            results.append(Result(name, "more than one tool has this name", {}))

    if as_json:
        show_as_json(results, providers)
    else:
        show_as_text(results, providers, len(definitions))
    if any(result.has_failed for result in results):
        sys.exit(1)


def _definitions(
    tools: str | None, command: str | None, headers: dict[str, str], timeout: float
) -> list[Definition]:
    """The tools in a file, at a URL, or behind a command."""
    if (tools is None) == (command is None):
        raise click.UsageError("Give either TOOLS or --command.")
    is_url = tools is not None and tools.lower().startswith(("http://", "https://"))
    if headers and not is_url:
        raise click.UsageError("Only the URL of a server takes --header.")
    if tools is not None and not is_url:
        return read_definitions(tools)

    try:
        require("mcp", "mcp")
    except ModuleNotFoundError as error:
        raise BadInput(tools or "--command", error) from None
    from toolwire._cli.live_server import tools_at, tools_of_command

    if tools is None:
        return tools_of_command(command or "", timeout)
    return tools_at(tools, headers, timeout)


def _lint(tool: Definition, providers: tuple[str, ...], fallback: Fallback) -> Result:
    try:
        # `tool_for` forgives slips that a provider may reject, so check the schema strictly first.
        Validator(tool.schema)
        verdicts = {provider: _verdict(tool, provider, fallback) for provider in providers}
    except SchemaError as error:
        return Result(tool.name, str(error), {})
    return Result(tool.name, None, verdicts)


def _verdict(tool: Definition, provider: str, fallback: Fallback) -> Verdict:
    try:
        spec = tool_for(
            tool.schema, provider, tool.name, description=tool.description, fallback=fallback
        )
    except ToolSpecRefusalError as error:
        return Verdict.of_refusal(error)
    return Verdict.of_spec(spec)
