"""What `toolwire lint` prints."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toolwire._cli.terminal import counted, show, show_json, table
from toolwire._cli.verdict import STATUSES, Status, Verdict


class Result(NamedTuple):
    """What the providers make of one tool."""

    name: str
    error: str | None
    """A fault whatever the provider."""
    verdicts: dict[str, Verdict]

    @property
    def has_failed(self) -> bool:
        if self.error:
            return True
        return any(verdict.is_refusal for verdict in self.verdicts.values())


def show_as_json(results: list[Result], providers: Sequence[str]) -> None:
    tools = []
    for result in results:
        verdicts = {provider: verdict.as_json() for provider, verdict in result.verdicts.items()}
        tools.append({"name": result.name, "error": result.error, "providers": verdicts})
    show_json({"tools": tools, "summary": _summary(results, providers)})


def show_as_text(results: list[Result], providers: Sequence[str], tool_count: int) -> None:
    for result in results:
        show(_lines(result))

    rows: list[tuple[object, ...]] = [("provider", *STATUSES)]
    for provider, counts in _summary(results, providers).items():
        rows.append((provider, *counts.values()))
    show(table(rows))

    failed = {result.name for result in results if result.has_failed}
    show(["", f"{counted(tool_count, 'tool')}, {len(failed):,} failed"])


def _summary(results: list[Result], providers: Sequence[str]) -> dict[str, dict[Status, int]]:
    """For each provider, how many tools have each status."""
    summary = {provider: dict.fromkeys(STATUSES, 0) for provider in providers}
    for result in results:
        for provider, verdict in result.verdicts.items():
            summary[provider][verdict.status] += 1
    return summary


def _lines(result: Result) -> Iterator[str]:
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
        for line in lines:
            yield f"    {line}"
    yield ""
