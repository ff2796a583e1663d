"""Ends a run with each contender's best time over toolwire's, and with the figures that are no
times.
"""

from collections import defaultdict
from pathlib import Path

import pytest

TIMES = defaultdict(dict)
FIGURES = {}


def pytest_addoption(parser):
    parser.addoption(
        "--passes", type=int, default=5, help="how many times each contender has a turn"
    )
    parser.addoption("--chart", type=Path, help="where to save the chart of the calls in text")


def pytest_generate_tests(metafunc):
    if "turn" in metafunc.fixturenames:
        metafunc.parametrize("turn", range(metafunc.config.getoption("passes")))


def pytest_collection_modifyitems(items):
    # A shared machine has slow spells of many seconds, so a contender's turns are spread over the
    # whole run.
    items.sort(
        key=lambda item: item.callspec.params.get("turn", 0) if hasattr(item, "callspec") else 0
    )


@pytest.fixture
def race(benchmark, turn):
    """Times `action`, which makes `calls` calls, as one contender in a group.

    The first in a group is toolwire.
    """

    def run(group, contender, action, calls=1):
        benchmark.group = group
        result = benchmark(action)
        if benchmark.stats:
            time = benchmark.stats.stats.min / calls
            TIMES[group][contender] = min(time, TIMES[group].get(contender, time))
        return result

    return run


@pytest.fixture
def figures():
    return FIGURES


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("time a call, and that time over toolwire's")
    for group, times in TIMES.items():
        terminalreporter.line(group)
        ours = next(iter(times.values()))
        for contender, time in times.items():
            terminalreporter.line(f"    {contender:32}{time * 1e6:14,.2f} µs{time / ours:10.2f}")
    for name, figure in FIGURES.items():
        terminalreporter.line(f"{name}: {figure}")
    if path := config.getoption("chart"):
        from benches.chart import save_chart

        save_chart(TIMES, path)
