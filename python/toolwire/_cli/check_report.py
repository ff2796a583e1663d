"""What `toolwire check` prints.

Findings are written as they come, so only their counts stay in memory.
"""

import json
from collections import Counter, defaultdict
from typing import NamedTuple

from toolwire._cli.terminal import counted, show, table


class Problem(NamedTuple):
    """One thing that is wrong with a line."""

    code: str
    path: tuple[str | int, ...]
    message: str


class Finding(NamedTuple):
    """A line that fails. `tool` is None if the line holds no call."""

    line: int
    tool: str | None
    problems: list[Problem]


class Row(NamedTuple):
    """The counts of one tool. `errors` has the commonest code first."""

    tool: str | None
    calls: int
    failed: int
    errors: dict[str, int]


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

    def rows(self) -> list[Row]:
        """The tools that failed most come first."""
        tools = sorted(self.calls, key=lambda tool: (tool is None, -self.failed[tool], tool))
        rows = []
        for tool in tools:
            errors = dict(self.errors[tool].most_common())
            rows.append(Row(tool, self.calls[tool], self.failed[tool], errors))
        return rows


class TextReport:
    """A line for each problem, and then a table of the counts."""

    def __init__(self, source: str) -> None:
        self._source = source

    def add(self, findings: list[Finding]) -> None:
        lines = []
        for finding in findings:
            where = f"{self._source}:{finding.line}"
            if finding.tool is not None:
                where += f": {finding.tool}"
            lines += [f"{where}: {problem.message}" for problem in finding.problems]
        show(lines)

    def finish(self, tally: Tally) -> None:
        if tally.failed:
            rows: list[tuple[object, ...]] = [("tool", "calls", "failed", "errors")]
            for row in tally.rows():
                errors = ", ".join(f"{code} {count}" for code, count in row.errors.items())
                rows.append((row.tool or "(none)", row.calls, row.failed, errors))
            show(["", *table(rows), ""])
        calls = counted(tally.calls.total(), "call")
        show([f"{calls}, {tally.failed.total():,} failed"])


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
            issues = [problem._asdict() for problem in problems]
            entry = {"line": line, "tool": tool, "issues": issues}
            self._pending = "  " + json.dumps(entry, ensure_ascii=False)
            self._comma = ","
        show(lines)

    def finish(self, tally: Tally) -> None:
        summary = {
            "calls": tally.calls.total(),
            "failed": tally.failed.total(),
            "tools": [row._asdict() for row in tally.rows()],
        }
        last_line = '], "summary": ' + json.dumps(summary, ensure_ascii=False) + "}"
        show([self._pending, last_line])
