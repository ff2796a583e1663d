"""`toolwire check`: validate a log of calls."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import click
from tqdm import tqdm

from toolwire import SchemaError, ValidationError, Validator, assert_dto, tool_for
from toolwire._cli.calls import batches, parse_call
from toolwire._cli.check_report import Finding, JsonReport, Problem, Tally, TextReport
from toolwire._cli.definitions import read_definitions
from toolwire._cli.inputs import STDIN, BadInput, is_blank, label, open_bytes
from toolwire._cli.options import PROVIDER, json_option


@click.command()
@click.argument("tools")
@click.argument("calls")
@click.option(
    "--provider",
    "-p",
    type=PROVIDER,
    help="The calls answer toolwire's rewrite of TOOLS for this provider, not TOOLS as written.",
)
@json_option
def check(tools: str, calls: str, provider: str | None, as_json: bool) -> None:
    """Validate a log of tool calls.

    TOOLS is a JSON file of tool definitions, as for lint. CALLS has one call to a line: an object
    with "name" and "arguments", or a call as any provider sends it. Exits with 1 if any line fails.
    """
    if tools == calls == STDIN:
        raise click.UsageError("TOOLS and CALLS cannot both be standard input.")
    validators = _validators(tools, provider)
    report = JsonReport() if as_json else TextReport(label(calls))
    tally = Tally()
    with open_bytes(calls) as file:
        size = os.path.getsize(calls) if calls != STDIN else None
        # `disable=None` draws the bar only on a terminal.
        with tqdm(
            total=size or None, unit="B", unit_scale=True, leave=False, disable=None
        ) as progress:
            for batch in batches(file, calls):
                if findings := sorted(_findings(batch, validators, tally)):
                    tally.add(findings)
                    with progress.external_write_mode():
                        report.add(findings)
                progress.update(sum(len(line) for _, line in batch))
    report.finish(tally)
    sys.exit(1 if tally.failed else 0)


def _validators(source: str, provider: str | None) -> dict[str, Validator[Any]]:
    schemas: dict[str, Any] = {}
    validators = {}
    for name, _, schema in read_definitions(source):
        if schemas.setdefault(name, schema) != schema:
            raise BadInput(source, f"two different tools are named {name}")
        try:
            spec = provider and tool_for(schema, provider, name, fallback="json-string")
            validators[name] = spec.validator if spec else Validator(schema)
        except SchemaError as error:
            raise BadInput(source, f"{name}: {error}") from None
    return validators


def _findings(
    batch: list[tuple[int, bytes]], validators: Mapping[str, Validator[Any]], tally: Tally
) -> Iterator[Finding]:
    by_tool: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for number, line in batch:
        if is_blank(line):
            continue
        try:
            name, arguments = parse_call(line)
        except ValueError as error:
            tally.calls[None] += 1
            yield Finding(number, None, [Problem("broken_line", (), str(error))])
        else:
            by_tool[name][number] = arguments

    for name, texts in by_tool.items():
        validator = validators.get(name)
        tally.calls[name if validator else None] += len(texts)
        if validator is None:
            yield from (
                Finding(number, name, [Problem("unknown_tool", (), "no such tool")])
                for number in texts
            )
            continue
        for number, valid in zip(texts, validator.check_many(texts.values()), strict=True):
            if not valid and (problems := _explain(validator, texts[number])):
                yield Finding(number, name, problems)


def _explain(validator: Validator[Any], arguments: str) -> list[Problem]:
    """Empty for blank arguments, which `check_many` rejects and a tool without parameters takes."""
    try:
        assert_dto(validator, arguments)
    except ValidationError as error:
        return [Problem(issue.code, issue.path, str(issue)) for issue in error.issues]
    return []
