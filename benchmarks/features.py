"""The other features of the library and the command line, on inputs of three sizes."""

import json
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

import mining
from benchmarks.commands import WORNPATH, run
from benchmarks.timing import best_of, heading, ms, row
from benchmarks.workloads import crossed

SIZES = (1_000, 100_000, 1_000_000)
WEEK_SECONDS = 7 * 86_400


def filled(miner, visits):
    for first in range(0, len(visits), 10_000):
        miner.add(visits[first : first + 10_000])
    return miner


def reload(miner):
    return type(miner).from_bytes(miner.to_bytes()).patterns()


def clicks_of(visits):
    visit = np.repeat(np.arange(len(visits)), list(map(len, visits)))
    time = 1_700_000_000 + visit * WEEK_SECONDS // len(visits)
    return pd.DataFrame({"visit": visit, "page": [p for v in visits for p in v], "time": time})


def library(visits, path):
    encoded, half = mining.Visits.of(visits), len(visits) // 2
    halves = mining.Visits.of(visits[half:]), mining.Visits.of(visits[:half])
    return {
        "`Visits.of`": partial(mining.Visits.of, visits),
        "`from_frame`": partial(mining.from_frame, clicks_of(visits), time="time"),
        "`mine` at 1%, `to_frame`": lambda: mining.mine(encoded, 0.01).to_frame(),
        "`find` at 1%, with no gaps": partial(mining.find, encoded, 0.01, max_gap=0),
        "`overview`": partial(mining.overview, encoded),
        "`routes`": partial(mining.routes, encoded),
        "`next_pages`": partial(mining.next_pages, encoded, path[:1]),
        "`flow`": partial(mining.flow, encoded, path[:1]),
        "`funnel`": partial(mining.funnel, encoded, path),
        "`leads_to`": partial(mining.leads_to, encoded, path[-1]),
        "`trends`": partial(mining.trends, *halves),
        "`StreamMiner`: save, load, ask": partial(reload, filled(mining.StreamMiner(), visits)),
        "`WindowMiner`: save, load, ask": partial(reload, filled(mining.WindowMiner(), visits)),
    }


def commands(visits, path, folder):
    records, table = folder / "visits.jsonl", folder / "clicks.csv"
    clicks = clicks_of(visits)
    clicks.to_csv(table, index=False)
    times = clicks.groupby("visit")["time"].last().tolist()
    lines = (json.dumps({"pages": v, "time": t}) for v, t in zip(visits, times, strict=True))
    records.write_text("\n".join(lines))
    asked = {
        "`wornpath mine`": ["mine", records],
        "the same, from a CSV of clicks": ["mine", table, "--fields", "visitor=visit"],
        "`wornpath visits`": ["visits", records],
        "`wornpath routes`": ["routes", records],
        "`wornpath next`": ["next", records, "--page", path[0]],
        "`wornpath funnel`": ["funnel", records, *(f"--page={page}" for page in path)],
        "`wornpath leads-to`": ["leads-to", records, "--page", path[-1]],
        "`wornpath trends`": ["trends", records],
    }
    return {name: partial(run, [WORNPATH, *words]) for name, words in asked.items()}


def main():
    visits = [[f"/docs/page-{page}.html" for page in v] for v in islice(crossed(0), SIZES[-1])]
    path = next(p.pages for p in mining.mine(visits[: SIZES[1]], 0.01) if len(set(p.pages)) == 3)
    seconds = {}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            works = library(visits[:size], path) | commands(visits[:size], path, Path(folder))
            for name, work in works.items():
                seconds.setdefault(name, []).append(best_of(2, work)[0])
    heading("Feature", *(f"{size:,} visits, ms" for size in SIZES), "Last step")
    for name, times in seconds.items():
        row(name, *map(ms, times), f"{times[-1] / times[-2]:.1f}")


if __name__ == "__main__":
    main()
