"""From a file to a funnel, as whole processes, against one query in ClickHouse or DuckDB.

python -m benchmarks.reading [log] [csv] [jsonl] [parquet] [memory] [small]
"""

import compileall
import json
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.commands import WORNPATH, run
from benchmarks.timing import heading, row, timed
from tests.ingest.logs import START
from tests.needs import ROOT

FUNNEL = ["/cart", "/checkout", "/thanks"]
PEERS = ("ClickHouse", "DuckDB")
ROWS, RUNS = 6_000_000, 7
PRODUCTS, DAYS = 30_000, 14
AGENTS = [
    f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{n}.0.0.0 {kind}/537.36"
    for n in range(110, 140)
    for system, kind in (("Windows NT 10.0", "Safari"), ("Linux; Android 10; K", "Mobile Safari"))
]
LINE = '{1} - - [{0}] "GET {2} HTTP/2.0" 200 5120 "{3}" "{4}"\n'
CRAWLER = "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)"


@cache
def clicks(steps):
    """A shop's page views by time. A visit sees some products, and may then go into the funnel."""
    rng = np.random.default_rng(0)
    depth = rng.choice(4, steps, p=[0.78, 0.09, 0.05, 0.08])
    length = 1 + rng.geometric(0.4, steps) - rng.integers(0, 2, steps) + depth
    visit = np.repeat(np.arange(steps // 3), length[: steps // 3])[:steps]
    first = np.searchsorted(visit, visit)
    place = np.arange(len(visit)) - first
    stage = place - (length - depth)[visit]
    product = (PRODUCTS ** rng.random(len(visit))).astype(int) // 2 * 2 + place % 2  # no reloads
    pages = np.array(["/", *FUNNEL, *(f"/product/{n}" for n in range(PRODUCTS + 2))], object)
    clock = np.cumsum(rng.integers(4, 90, len(visit)))
    table = {
        "visit": visit,
        "at": rng.integers(START, START + DAYS * 86_400, steps)[visit] + clock - clock[first],
        "page": pages[np.select([place == 0, stage >= 0], [0, 1 + stage], 4 + product)],
        "campaign": rng.choice(["", "spring", "outlet"], steps, p=[0.8, 0.1, 0.1])[visit],
        "is_first": place == 0,
    }
    return pd.DataFrame(table).sort_values("at", kind="stable")


def write_table(file, rows):
    table = clicks(rows)
    events = {
        "user_id": "u" + table.visit.astype(str),
        "timestamp": pd.to_datetime(table["at"], unit="s"),
        "page": table.page,
        "device": np.array(["desktop", "mobile"])[table.visit % 2],
        "campaign": table.campaign,
    }
    frame = pd.DataFrame(events)
    if file.suffix == ".parquet":
        frame.to_parquet(file, index=False, row_group_size=1 << 17)
    elif file.suffix == ".csv":
        frame.to_csv(file, index=False)
    else:
        frame.astype({"timestamp": str}).to_json(file, orient="records", lines=True)


def write_log(file, lines, assets=2):
    """Each page view loads some assets, and a crawler comes after every tenth."""
    table, came_from = clicks(int(lines / (1.1 + assets))), {}
    stamps = pd.to_datetime(table["at"], unit="s").dt.strftime("%d/%b/%Y:%H:%M:%S +0000")
    columns = table.visit, stamps, table.page, table.campaign, table.is_first
    with file.open("w") as log:
        for n, (visit, stamp, page, campaign, is_first) in enumerate(zip(*columns, strict=True)):
            who = f"198.{18 + visit // 65_536}.{visit // 256 % 256}.{visit % 256}"
            agent, url = AGENTS[visit % len(AGENTS)], f"https://shop.example{page}"
            query = (
                f"?utm_campaign={campaign}" if is_first and campaign else f"?v={n}" * (n % 5 == 0)
            )
            requests = [(who, page + query, came_from.get(visit, "https://www.google.com/"), agent)]
            requests += [
                (who, f"/media/{n % 50_000}.{e}", url, agent) for e in ("webp", "js")[:assets]
            ]
            requests += [("203.0.113.9", page, "-", CRAWLER)] * (n % 10 == 0)
            log.writelines(LINE.format(stamp, *request) for request in requests)
            came_from[visit] = url


def written(folder, kind, size):
    file = Path(folder, f"clicks.{kind}")
    (write_log if kind == "log" else write_table)(file, size)
    return file


def contest(file, names):
    """Each one's best seconds and its peak in MB. They take turns, and must give one answer."""
    output, best, answers = file.with_name("answer"), {}, set()
    steps = [argument for page in FUNNEL for argument in ("--page", page)]
    for name in names * RUNS:
        command = [WORNPATH, "funnel", file, *steps, "--json"]
        if name != "Wornpath":
            command = [peers.install() / "bin" / "python", peers.HERE / "sql_peer.py", name, file]
        result = timed(partial(run, command, output))
        best[name] = min(best.get(name, result), result)
        if name == "Wornpath":
            answer = json.loads(output.read_bytes())
            answers.add((answer["visits"], *(step["count"] for step in answer["steps"])))
        else:
            answers.add(tuple(map(int, output.read_text().split())))
    assert len(answers) == 1, answers
    return best.values()


def main(parts):
    for package in ("mining", "streams"):  # as an installed copy has it, and the peers do
        compileall.compile_dir(ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        kinds = [kind for kind in ("log", "csv", "jsonl", "parquet") if kind in parts]
        if kinds:
            heading("File", *(f"{name}, s" for name in (*PEERS, "Wornpath")), "Ratio", "Peaks, MB")
        for kind in kinds:
            seconds, peaks = zip(
                *contest(written(folder, kind, ROWS), [*PEERS, "Wornpath"]), strict=True
            )
            ratio = min(seconds[:-1]) / seconds[-1]
            row(kind, *(f"{s:.2f}" for s in seconds), f"{ratio:.2f}", ", ".join(map(str, peaks)))
        if "memory" in parts:
            [(_, table)] = contest(written(folder, "parquet", 10_000_000), ["Wornpath"])
            write_log(file := Path(folder, "pages.log"), 11_000_000, assets=0)
            [(_, log)] = contest(file, ["Wornpath"])
            print(f"\n10 million steps: {table:,} MB from Parquet, {log:,} MB from a log")
        for kind in ("log", "csv", "jsonl", "parquet") if "small" in parts else ():
            [(seconds, _)] = contest(written(folder, kind, 2_000), ["Wornpath"])
            print(f"2,000 lines of {kind}: {seconds:.2f} s")


if __name__ == "__main__":
    main(sys.argv[1:] or ["log", "csv", "jsonl", "parquet", "memory", "small"])
