"""`toolwire lint`: what each provider would rewrite or refuse."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import click

from toolwire import SchemaError, ToolSpecRefusalError, Validator, tool_for
from toolwire._cli.definitions import Definition, read_definitions
from toolwire._cli.inputs import BadInput
from toolwire._cli.options import PROVIDER, fallback_option, header_option, json_option
from toolwire._cli.terminal import counted, show, show_json, table
from toolwire._cli.verdict import STATUSES, Verdict
from toolwire._extras import require
from toolwire._spec import PROVIDERS, Fallback


class _Result(NamedTuple):
    name: str
    error: str | None  # a fault whatever the provider
    verdicts: dict[str, Verdict]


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
    repeated = [
        name for name, count in Counter(result.name for result in results).items() if count > 1
    ]
    results += [_Result(name, "more than one tool has this name", {}) for name in repeated]

    counts = Counter(
        (provider, verdict.status)
        for result in results
        for provider, verdict in result.verdicts.items()
    )
    summary = {
        provider: {status: counts[provider, status] for status in STATUSES}
        for provider in providers
    }
    failed = {
        name
        for name, error, verdicts in results
        if error or any(v.status == "refused" for v in verdicts.values())
    }
    if as_json:
        entries = [
            {
                "name": name,
                "error": error,
                "providers": {provider: v.as_json() for provider, v in verdicts.items()},
            }
            for name, error, verdicts in results
        ]
        show_json({"tools": entries, "summary": summary})
    else:
        show(line for result in results for line in _lines(result))
        show(
            table(
                [
                    ("provider", *STATUSES),
                    *((provider, *row.values()) for provider, row in summary.items()),
                ]
            )
        )
        show(["", f"{counted(len(definitions), 'tool')}, {len(failed):,} failed"])
    sys.exit(1 if failed else 0)


def _definitions(
    tools: str | None, command: str | None, headers: dict[str, str], timeout: float
) -> list[Definition]:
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

    return (
        tools_of_command(command or "", timeout)
        if tools is None
        else tools_at(tools, headers, timeout)
    )


def _lint(tool: Definition, providers: tuple[str, ...], fallback: Fallback) -> _Result:
    # `tool_for` forgives slips that a provider may reject, so check the schema strictly first.
    try:
        Validator(tool.schema)
    except SchemaError as error:
        return _Result(tool.name, str(error), {})
    verdicts = {}
    for provider in providers:
        try:
            spec = tool_for(
                tool.schema, provider, tool.name, description=tool.description, fallback=fallback
            )
        except ToolSpecRefusalError as error:
            verdicts[provider] = Verdict.of_refusal(error)
        except SchemaError as error:
            return _Result(tool.name, str(error), {})
        else:
            verdicts[provider] = Verdict.of_spec(spec)
    return _Result(tool.name, None, verdicts)


def _lines(result: _Result) -> Iterator[str]:
    """Nothing for a tool that every provider takes as it is.

    Providers that do the same share a heading.
    """
    alike = defaultdict(list)
    for provider, verdict in result.verdicts.items():
        if verdict.lines:
            alike[verdict.status, verdict.lines].append(provider)
    if not (alike or result.error):
        return
    yield result.name
    if result.error:
        yield f"  invalid: {result.error}"
    for (status, lines), providers in alike.items():
        yield f"  {status} for {', '.join(providers)}"
        yield from (f"    {line}" for line in lines)
    yield ""
