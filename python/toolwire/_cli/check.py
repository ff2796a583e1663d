"""`toolwire check`: validate a log of calls."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import click
from tqdm import tqdm

from toolwire import SchemaError, ValidationError, Validator, assert_dto, tool_for
from toolwire._cli.calls import Batch, batches, parse_call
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
    with open_bytes(calls) as file, _progress_bar(calls) as progress:
        for batch in batches(file, calls):
            findings = sorted(_findings(batch, validators, tally))
            if findings:
                tally.add(findings)
                with progress.external_write_mode():
                    report.add(findings)
            progress.update(sum(len(line) for _, line in batch))
    report.finish(tally)
    if tally.failed:
        sys.exit(1)


def _progress_bar(source: str) -> "tqdm[NoReturn]":
    size = None
    if source != STDIN:
        size = os.path.getsize(source) or None
    # `disable=None` draws the bar only on a terminal.
    return tqdm(total=size, unit="B", unit_scale=True, leave=False, disable=None)


def _validators(source: str, provider: str | None) -> dict[str, Validator[Any]]:
    """The validator of each tool in a file of definitions, by the tool's name."""
    schemas: dict[str, dict[str, Any]] = {}
    validators: dict[str, Validator[Any]] = {}
    for name, _, schema in read_definitions(source):
        if schemas.setdefault(name, schema) != schema:
            raise BadInput(source, f"two different tools are named {name}")
        try:
            if provider is None:
                validators[name] = Validator(schema)
            else:
                spec = tool_for(schema, provider, name, fallback="json-string")
                validators[name] = spec.validator
        except SchemaError as error:
            raise BadInput(source, f"{name}: {error}") from None
    return validators


def _findings(
    batch: Batch, validators: Mapping[str, Validator[Any]], tally: Tally
) -> Iterator[Finding]:
    """The lines of `batch` that fail, in no order. Each call is counted in `tally`."""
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
        if name in validators:
            tally.calls[name] += len(texts)
            yield from _invalid_calls(name, validators[name], texts)
        else:
            tally.calls[None] += len(texts)
            for number in texts:
                yield Finding(number, name, [Problem("unknown_tool", (), "no such tool")])


def _invalid_calls(
    name: str, validator: Validator[Any], texts: dict[int, str]
) -> Iterator[Finding]:
    """`texts` has the arguments of one tool's calls, by the number of their line."""
    verdicts = validator.check_many(texts.values())
    for number, is_valid in zip(texts, verdicts, strict=True):
        if is_valid:
            continue
        problems = _explain(validator, texts[number])
        if problems:
            yield Finding(number, name, problems)


def _explain(validator: Validator[Any], arguments: str) -> list[Problem]:
    """Empty for blank arguments, which `check_many` rejects and a tool without parameters takes."""
    try:
        assert_dto(validator, arguments)
    except ValidationError as error:
        return [Problem(issue.code, issue.path, str(issue)) for issue in error.issues]
    return []
