"""`wornpath serve`: a backlog of logs against `wornpath visits`, and what it takes when idle.

python -m benchmarks.server
"""

import tempfile
import time
from functools import partial
from math import inf
from pathlib import Path

import psutil

from benchmarks.commands import WORNPATH, run
from benchmarks.reading import write_log
from benchmarks.timing import heading, row, timed
from tests.kafka.waiting import eventually
from tests.local.deployment import LocalDeployment

IDLE_SECONDS, RUNS = 20, 7


def idle(server):
    """Its share of a core, and its memory."""
    process = psutil.Process(server.process.pid)
    time.sleep(10)
    return f"{process.cpu_percent(IDLE_SECONDS):.2f}", f"{process.memory_info().rss / 1e6:.0f}"


def load(folder, log, visits, stands_idle):
    """The seconds that a new server takes, and then what it takes when idle."""
    with LocalDeployment(folder, batch_wait_seconds=1) as local:
        (local.logs / log.name).hardlink_to(log)
        began, server = time.perf_counter(), local.worker()
        eventually(lambda: server.get("/api/lag")["records"] == 0, 600)
        seconds = time.perf_counter() - began
        assert server.visits()["default"] + server.metric("wornpath_open_visits") == visits
        return seconds, idle(server) if stands_idle else None


def measure(folder, lines):
    """They take turns, and each one's best time counts."""
    log, output = folder / "access.log", folder / "visits.jsonl"
    write_log(log, lines)
    command = served = inf
    for turn in range(1, RUNS + 1):
        command = min(command, timed(partial(run, [WORNPATH, "visits", log], output))[0])
        with output.open("rb") as records:
            visits = sum(1 for _ in records)
        seconds, at_rest = load(folder / str(turn), log, visits, turn == RUNS)
        served = min(served, seconds)
    row(f"{lines:,}", f"{command:.2f}", f"{served:.2f}", f"{command / served:.2f}", *at_rest)


if __name__ == "__main__":
    heading("Lines", "`visits`, s", "`serve`, s", "Its speed", "Idle, % of a core", "Idle, MB")
    for size in (300_000, 3_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), size)
