"""The recipe of docs/logs.md, on two worker processes."""

import codecs
import json
from pathlib import Path

from distributed import Client, LocalCluster, get_task_stream

from tests.examples.offline import ROOT, run_blocks


def log_line(days, name="forecast"):
    arguments = json.dumps({"city": "Zürich", "days": days}, ensure_ascii=False)
    return json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)


def test_two_workers_find_exactly_the_bad_lines():
    page = run_blocks(ROOT / "docs/logs.md", {"__name__": "recipe"})
    lines = [log_line(1 + number % 7) for number in range(20_000)]
    reasons = {log_line(100 + number): "days" for number in range(40)}
    reasons |= {log_line(1, name="forcast"): "no such tool", '{"name": 5, "arguments": ""}': "name"}
    for number, line in enumerate([*reasons, ""]):
        lines.insert(1 + number * 450, line)
    Path("log.jsonl").write_bytes(codecs.BOM_UTF8 + "\r\n".join(lines).encode())

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
        get_task_stream() as tasks,
    ):
        bag = page["check_log"]("log.jsonl", [page["forecast"]], blocksize="64 KiB")
        failures = client.compute(bag).result(
            timeout=120
        )  # Dask retries without end what it cannot pickle.

    assert sorted(line for line, _ in failures) == sorted(reasons)
    assert all(reasons[line] in reason for line, reason in failures)
    assert len({task["worker"] for task in tasks.data}) == 2
