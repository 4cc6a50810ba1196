"""How fast a process works off a backlog in Kafka.

Each contestant first takes a few records to warm up. It is then paused while the backlog is
written, so that neither its start nor the producer is in the figure.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.kafka.deployment import Deployment
from tests.kafka.waiting import eventually
from tests.needs import ROOT

WARM_UP = 5_000


class Rate(NamedTuple):
    per_second: float
    per_cpu_second: float

    def __str__(self):
        return f"{self.per_second:>9,.0f} records/s {self.per_cpu_second:>9,.0f} per CPU second"

    def against(self, other):
        return f"{self[0] / other[0]:.1f}x, and {self[1] / other[1]:.1f}x per CPU second"


@contextmanager
def deployment(brokers, **settings):
    """At the default settings, but for a timeout that outlasts the pause."""
    defaults = {"partitions": 4, "batch_wait_seconds": 1, "takeover_seconds": 80}
    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(brokers, Path(folder), **defaults | settings) as kafka,
    ):
        kafka.create_topics()
        yield kafka


def rate(kafka, topic, records, pid, wait_for):
    """`wait_for(n)` returns once the process has dealt with n records."""
    kafka.produce(topic, records[:WARM_UP])
    wait_for(WARM_UP)
    process = psutil.Process(pid)
    process.suspend()
    kafka.produce(topic, records[WARM_UP:], config={"linger.ms": 100})
    cpu, started = sum(process.cpu_times()[:2]), time.perf_counter()
    process.resume()
    wait_for(len(records))
    seconds, cpu = time.perf_counter() - started, sum(process.cpu_times()[:2]) - cpu
    return Rate((len(records) - WARM_UP) / seconds, (len(records) - WARM_UP) / cpu)


def worker_rate(kafka, topic, records, progress):
    """`progress(worker)` says how many records have been committed all the way."""
    worker = kafka.worker()

    def wait_for(count):
        eventually(lambda: progress(worker) >= count, 600)

    return rate(kafka, topic, records, worker.process.pid, wait_for)


def peer_rate(brokers, records, *program):
    """The program gets the brokers, a topic and two counts, and prints each on reaching it."""
    with deployment(brokers) as kafka:
        topic = kafka.topics.visits
        command = [*program, brokers, topic, str(WARM_UP), str(len(records))]
        env = os.environ | {"DATA_DIR": str(kafka.folder)}
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT, env=env) as peer:

            def wait_for(count):
                assert int(peer.stdout.readline()) == count

            try:
                return rate(kafka, topic, records, peer.pid, wait_for)
            finally:
                peer.kill()


def idle_agent_rate(brokers, records):
    return peer_rate(brokers, records, sys.executable, "-m", "benchmarks.idle_agent")
