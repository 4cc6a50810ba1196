"""Ten million visits of history: what they cost a worker, and a funnel over all of them.

python -m benchmarks.history [VISITS]
"""

import json
import sys
import time
from itertools import batched, cycle, islice
from statistics import median

import psutil

from benchmarks.queries import clickhouse, reached_in
from benchmarks.rates import deployment
from benchmarks.timing import heading, ms, row, timed
from benchmarks.workloads import crossed, described
from tests.kafka.broker import running_broker

WINDOW_VISITS = 1_000_000
DISTINCT_VISITS = 250_000
RESTARTS = 9
START = 1_700_000_000
VISITS_A_WEEK = 1_020_000  # so that the window is full
PRODUCER = {"compression.type": "lz4", "queue.buffering.max.kbytes": 8_000_000}


class Site:
    """A worker that has taken so many visits, at an even pace of their own time."""

    def __init__(self, kafka, visits, total):
        texts = [json.dumps(visit)[:-1] for visit in visits]
        lines = (
            f'{text},"time":{START + number * 7 * 86_400 // VISITS_A_WEEK},"id":"{number:011x}"}}'
            for number, text in zip(range(total), cycle(texts))
        )
        self.worker, self.total = kafka.worker(), total
        records = map("\n".join, batched(lines, 1_000, strict=False))
        kafka.produce(kafka.topics.visits, records, config=PRODUCER)
        self.worker.wait_for_visits({"default": total}, 3_600)
        pages = [page["page"] for page in self.worker.get("/api/sites/default/pages")["pages"]]
        self.funnel = {"page": pages[:3], "by": "device"}

    def ask(self):
        return self.worker.get("/api/sites/default/funnel", since=0, **self.funnel)

    def megabytes(self):
        time.sleep(10)
        return f"{psutil.Process(self.worker.process.pid).memory_info().rss / 1e6:.0f}"

    def restart(self, wipe=False):
        self.worker.stop()
        if wipe:
            self.worker.wipe()
        return timed(lambda: self.worker.start().wait_for_visits({"default": self.total}))[0]


def main(total):
    visits = list(described(islice(crossed(0), DISTINCT_VISITS)))
    with (
        running_broker() as brokers,
        deployment(brokers, partitions=1, takeover_seconds=20) as one,
        deployment(brokers, partitions=1, takeover_seconds=20) as other,
    ):
        sites, memory = [], []
        for kafka, size in (one, 0), (other, total):
            sites.append(site := Site(kafka, visits, WINDOW_VISITS + size))
            before, answer = site.megabytes(), site.ask()
            memory.append((before, site.megabytes()))
        turns = [[own.restart() for own in sites] for _ in range(RESTARTS)]
        heading("A worker with", "MB", "MB after the question", "Restart, s", "On an empty disk, s")
        for at, name in enumerate(["A full window alone", f"{total:,} visits more"]):
            restarts = sorted(turn[at] for turn in turns)
            spread = f"{median(restarts):.2f} ({restarts[0]:.2f} to {restarts[-1]:.2f})"
            row(name, *memory[at], spread, f"{sites[at].restart(wipe=True):.1f}")
        stored = site.worker.metric("wornpath_history_bytes") / total
        steps = sum(len(visit["pages"]) for visit in visits) / len(visits)
        print(
            f"\nA stored visit of {steps:.1f} steps, seven tags and an id takes {stored:.1f} bytes."
        )

        with clickhouse(islice(cycle(visits), site.total)) as peer:
            assert reached_in(answer) == peer(**site.funnel)[1]
            theirs, ours = zip(
                *((peer(**site.funnel)[0], timed(site.ask)[0]) for _ in range(7)), strict=True
            )
        heading("Funnel by device", "ClickHouse, in process, ms", "Ours, over HTTP, ms", "Ratio")
        ratio = f"{median(theirs) / median(ours):.1f}"
        row(f"{site.total:,} visits", ms(median(theirs)), ms(median(ours)), ratio)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
