"""Quix Streams gathering visits into batches for a miner. Runs in the peers' own environment.

It keeps no state, publishes nothing and uses no transactions. The mining is timed apart.
"""

import os
import sys
from itertools import count

from quixstreams import Application

BATCH = 50_000

brokers, topic, *milestones = sys.argv[1:]
worth_saying = set(map(int, milestones))
seen, batch = count(1), []


def gather(visit):
    batch.append(visit["pages"])
    number = next(seen)
    if len(batch) == BATCH:
        batch.clear()
    if number in worth_saying:
        print(number, flush=True)


app = Application(
    brokers,
    consumer_group=f"{topic}-quix",
    auto_offset_reset="earliest",
    consumer_extra_config={"session.timeout.ms": 80_000},
    state_dir=os.environ["DATA_DIR"],
    loglevel="ERROR",
)
app.dataframe(app.topic(topic, key_deserializer="bytes")).update(gather)
app.run()
