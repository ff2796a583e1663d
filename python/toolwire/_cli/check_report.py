"""What `toolwire check` prints.

Findings are written as they come, so only their counts stay in memory.
"""

import json
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from toolwire._cli.terminal import counted, show, table


class Problem(NamedTuple):
    code: str
    path: tuple[str | int, ...]
    message: str


class Finding(NamedTuple):
    line: int
    tool: str | None
    problems: list[Problem]


class Tally:
    """Counts by tool.

    Broken lines and unknown tools share the key None: a log can invent names without end.
    """

    def __init__(self) -> None:
        self.calls: Counter[str | None] = Counter()
        self.failed: Counter[str | None] = Counter()
        self.errors: defaultdict[str | None, Counter[str]] = defaultdict(Counter)

    def add(self, findings: list[Finding]) -> None:
        for _, name, problems in findings:
            tool = name if name in self.calls else None
            self.failed[tool] += 1
            self.errors[tool].update(problem.code for problem in problems)

    def rows(self) -> list[dict[str, Any]]:
        """The tools that failed most come first."""
        tools = sorted(self.calls, key=lambda tool: (tool is None, -self.failed[tool], tool))
        return [
            {
                "tool": tool,
                "calls": self.calls[tool],
                "failed": self.failed[tool],
                "errors": dict(errors.most_common()),
            }
            for tool in tools
            for errors in [self.errors[tool]]
        ]


class TextReport:
    def __init__(self, source: str) -> None:
        self._source = source

    def add(self, findings: list[Finding]) -> None:
        show(
            f"{self._source}:{line}: {'' if tool is None else f'{tool}: '}{problem.message}"
            for line, tool, problems in findings
            for problem in problems
        )

    def finish(self, tally: Tally) -> None:
        if tally.failed:
            rows = [("tool", "calls", "failed", "errors")]
            for row in tally.rows():
                errors = ", ".join(f"{code} {count}" for code, count in row["errors"].items())
                rows.append((row["tool"] or "(none)", row["calls"], row["failed"], errors))
            show(["", *table(rows), ""])
        show([f"{counted(tally.calls.total(), 'call')}, {tally.failed.total():,} failed"])


class JsonReport:
    """One JSON document, with a finding to a line."""

    def __init__(self) -> None:
        # The latest line waits, because only the next one tells whether it needs a comma.
        self._pending = '{"findings": ['
        self._comma = ""

    def add(self, findings: list[Finding]) -> None:
        lines = []
        for line, tool, problems in findings:
            lines.append(self._pending + self._comma)
            finding = {
                "line": line,
                "tool": tool,
                "issues": [problem._asdict() for problem in problems],
            }
            self._pending, self._comma = f"  {json.dumps(finding, ensure_ascii=False)}", ","
        show(lines)

    def finish(self, tally: Tally) -> None:
        summary = {
            "calls": tally.calls.total(),
            "failed": tally.failed.total(),
            "tools": tally.rows(),
        }
        show([self._pending, f'], "summary": {json.dumps(summary, ensure_ascii=False)}}}'])
