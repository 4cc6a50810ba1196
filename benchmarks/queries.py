"""How quickly a worker answers about a full default window, while it takes 10,000 visits a second;
and its funnel against ClickHouse's `windowFunnel` on the same visits.
"""

import json
import multiprocessing
import subprocess
import tempfile
import time
from collections import Counter
from functools import partial
from itertools import cycle, islice, starmap
from pathlib import Path
from statistics import median, quantiles

from confluent_kafka import Producer

from benchmarks import peers
from benchmarks.rates import deployment
from benchmarks.timing import best_of, heading, ms, row, timed
from benchmarks.workloads import crossed
from streams.runtime.clients import client_config
from tests.kafka.broker import running_broker
from tests.kafka.waiting import eventually

VISITS = 1_000_000
PER_SECOND = 10_000
WEEK = 167 * 3600
START = 1_700_000_000 // 3600 * 3600
SITE = "/api/sites/default"
CLICKHOUSE = """
import json, sys, time
from chdb.session import Session

db, steps = Session(), ", ".join(f"page = '{page}'" for page in sys.argv[2:])
columns = "visit UInt32, step UInt32, page LowCardinality(String)"
db.query(f"CREATE TABLE clicks ({columns}) ENGINE = MergeTree ORDER BY (visit, step)")
db.query(f"INSERT INTO clicks SELECT * FROM file('{sys.argv[1]}', CSV, '{columns}')")
db.query("OPTIMIZE TABLE clicks FINAL")
funnel = f'''SELECT level, count() FROM (
    SELECT windowFunnel(1000000)(step, {steps}) AS level
    FROM clicks WHERE page IN {tuple(sys.argv[2:])} GROUP BY visit) GROUP BY level'''
seconds = []
for _ in range(9):
    started = time.perf_counter()
    levels = json.loads(db.query(funnel, "JSONCompact").bytes())["data"]
    seconds.append(time.perf_counter() - started)
print(json.dumps([min(seconds), levels]))
"""


def record(number, visit):
    """The visits' clock runs so that the window always spans all its slots."""
    return f'{{"pages":{visit},"time":{START + number * WEEK // VISITS}}}'


def feed(settings):
    """The visits are made beforehand, to leave the cores to the worker and the broker."""
    producer = Producer(client_config(settings) | {"linger.ms": 50})
    visits = [json.dumps(visit) for visit in islice(crossed(1), 300_000)]
    began = time.monotonic()
    for number, visit in enumerate(cycle(visits)):
        producer.produce(settings.topics.visits, record(VISITS + number, visit))
        if number % 100 == 0:
            time.sleep(max(began + number / PER_SECOND - time.monotonic(), 0))
            producer.poll(0)


def against_clickhouse(worker, visits, steps):
    with tempfile.TemporaryDirectory() as folder:
        clicks = Path(folder, "clicks.csv")
        with clicks.open("w") as file:
            for number, visit in enumerate(visits):
                file.writelines(f"{number},{at},{page}\n" for at, page in enumerate(visit))
        command = [peers.install() / "bin" / "python", "-c", CLICKHOUSE, clicks, *steps]
        theirs, levels = json.loads(subprocess.check_output(command, cwd=folder))
    ours, answer = best_of(9, lambda: worker.get(f"{SITE}/funnel", page=steps))
    reached = [sum(int(n) for level, n in levels if level > step) for step in range(len(steps))]
    assert answer["visits"] == VISITS
    assert [step["count"] for step in answer["steps"]] == reached
    row(" > ".join(steps), ms(theirs), ms(ours), f"{theirs / ours:.1f}")


def questions(pages):
    """Name, target in ms, times to ask, route, and the parameters of the nth asking."""
    return [
        ("listed patterns", 50, 100, "patterns", lambda n: {}),
        (
            "listed, closed, by page",
            50,
            100,
            "patterns",
            lambda n: {"only": "closed", "contains": pages[n % 20]},
        ),
        ("routes", 50, 100, "routes", lambda n: {}),
        ("next page", 100, 100, "next", lambda n: {"page": pages[n % 20]}),
        ("funnel", 100, 100, "funnel", lambda n: {"page": pages[n % 20 :][:3]}),
        ("flow", 1000, 10, "flow", lambda n: {"page": pages[n]}),
        ("history", 1000, 10, "history", lambda n: {"page": pages[n:][:2]}),
        ("half the support", 1000, 6, "patterns", lambda n: {"support": 0.005}),
        ("a rare page", 1000, 10, "patterns", lambda n: {"contains": pages[500 + n], "top": 50}),
        ("unbroken paths", 1000, 6, "patterns", lambda n: {"max_gap": 0}),
        ("top 2,000", 1000, 6, "patterns", lambda n: {"top": 2000}),
        ("leads to", 1000, 6, "leads-to", lambda n: {"page": pages[10 + n]}),
        ("trends", 1000, 6, "trends", lambda n: {}),
    ]


def latencies(worker, pages):
    heading("Question", "Asked", "Median ms", "p95 ms", "Target ms")
    for name, target, times, route, parameters in questions(pages):
        seconds = []
        for n in range(times):
            took, answer = timed(partial(worker.request, f"{SITE}/{route}", **parameters(n)))
            assert answer.json()["visits"] > 0.95 * VISITS, answer.text
            seconds.append(took)
            time.sleep(0.01)
        p95 = quantiles(seconds, n=20, method="inclusive")[-1]
        row(name, times, ms(median(seconds)), ms(p95), f"{target:,}")


def main():
    visits = list(islice(crossed(0), VISITS))
    popular = Counter(page for visit in visits[:100_000] for page in set(visit)).most_common()
    pages = [str(page) for page, _ in popular]
    with running_broker() as brokers, deployment(brokers) as kafka:
        worker = kafka.worker()
        lines = list(starmap(record, enumerate(visits)))
        parcels = ("\n".join(lines[n : n + 1000]) for n in range(0, VISITS, 1000))
        kafka.produce(kafka.topics.visits, parcels, partition=0)
        worker.wait_for_visits({"default": VISITS}, 600)
        for *_, route, parameters in questions(pages):
            worker.get(f"{SITE}/{route}", **parameters(0))

        heading("Funnel", "ClickHouse ms, in process", "Our ms, over HTTP", "Ratio")
        for steps in (pages[:3], pages[20:24]):
            against_clickhouse(worker, visits, steps)

        feeder = multiprocessing.get_context("spawn").Process(target=feed, args=[kafka.settings])
        feeder.start()
        try:
            eventually(lambda: worker.visits()["default"] > VISITS + 2 * PER_SECOND)
            before = worker.visits()["default"]
            seconds, _ = timed(partial(latencies, worker, pages))
            taken = worker.visits()["default"] - before
        finally:
            feeder.kill()
        print(f"\nMeanwhile the worker took {taken / seconds:,.0f} visits/s.")


if __name__ == "__main__":
    main()
