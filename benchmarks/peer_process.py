"""Runs one Python peer, in the peers' own environment.

Reads a job as JSON on standard input and writes the seconds and patterns to the file it names.
Only the peer's call, from lists to its result, is timed, and an alarm ends it at its limit.
"""

import json
import os
import signal
import sys
import time
from functools import partial
from pathlib import Path


def effspm(algorithm):
    import effspm

    def mine(visits, least):
        return getattr(effspm, algorithm)(visits, (least - 0.5) / len(visits))["patterns"]

    return mine, lambda found: [([abs(item) for item in pattern], None) for pattern in found]


def prefixspan():
    from prefixspan import PrefixSpan

    def mine(visits, least):
        return PrefixSpan(visits).frequent(least)

    return mine, lambda found: [(pattern, count) for count, pattern in found]


def seq2pat():
    from sequential.seq2pat import Seq2Pat

    def mine(visits, least):
        return Seq2Pat(visits, max_span=None).get_patterns(least)

    return mine, lambda found: [(row[:-1], row[-1]) for row in found]


def spark():
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    from pyspark import SparkConf, SparkContext
    from pyspark.mllib.fpm import PrefixSpan

    options = [("spark.ui.enabled", "false"), ("spark.driver.memory", "4g")]
    context = SparkContext("local[1]", conf=SparkConf().setAll(options))

    def mine(visits, least):
        rows = context.parallelize([[[item] for item in visit] for visit in visits], 1)
        return PrefixSpan.train(rows, (least - 0.5) / len(visits), 1_000).freqSequences().collect()

    mine([[1, 2], [1, 2]], 2)
    return mine, lambda found: [([step[0] for step in row.sequence], row.freq) for row in found]


PEERS = {
    "effspm BTMiner": partial(effspm, "BTMiner"),
    "effspm PrefixProjection": partial(effspm, "PrefixProjection"),
    "prefixspan": prefixspan,
    "seq2pat": seq2pat,
    "Spark PrefixSpan": spark,
}

if __name__ == "__main__":
    job = json.load(sys.stdin)
    mine, as_pairs = PEERS[job["peer"]]()
    if job["peer"].startswith("effspm"):  # there a minus sign begins a new step
        for visits, _ in job["batches"]:
            visits[:] = [[-item for item in visit] for visit in visits]
    signal.setitimer(signal.ITIMER_REAL, job["limit"])
    started = time.perf_counter()
    found = [mine(batch, least) for batch, least in job["batches"]]
    seconds = time.perf_counter() - started
    signal.setitimer(signal.ITIMER_REAL, 0)
    Path(job["output"]).write_text(json.dumps([seconds, as_pairs(found[-1])]))
