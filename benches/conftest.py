"""Ends a run with each contender's best time over toolwire's, and with the figures that are no times."""

from collections import defaultdict

import pytest

TIMES = defaultdict(dict)
FIGURES = {}


@pytest.fixture(autouse=True)
def collect(request):
    benchmark = request.getfixturevalue("benchmark") if "benchmark" in request.fixturenames else None
    yield
    if benchmark is not None and benchmark.stats:
        contender = benchmark.extra_info.get("contender") or benchmark.param
        TIMES[benchmark.group][contender] = benchmark.stats.stats.min / benchmark.extra_info.get("calls", 1)


@pytest.fixture
def race(benchmark):
    """Times `action`, which makes `calls` calls, as one contender in a group. The first in a group is toolwire."""

    def run(group, contender, action, calls=1):
        benchmark.group = group
        benchmark.extra_info.update(contender=contender, calls=calls)
        return benchmark(action)

    return run


@pytest.fixture
def figures():
    return FIGURES


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("time a call, and that time over toolwire's")
    for group, times in TIMES.items():
        terminalreporter.line(group)
        ours = next(iter(times.values()))
        for contender, time in times.items():
            terminalreporter.line(f"    {contender:32}{time * 1e6:14,.2f} µs{time / ours:10.2f}")
    for name, figure in FIGURES.items():
        terminalreporter.line(f"{name}: {figure}")
