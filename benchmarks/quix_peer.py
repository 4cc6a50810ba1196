"""Quix Streams feeding effspm in batches. Runs in the peers' own environment.

It mines each batch alone and keeps no state, publishes nothing and uses no transactions.
"""

import os
import sys
from collections import defaultdict
from itertools import count

import effspm
from quixstreams import Application

BATCH = 50_000
SUPPORT = 0.01

brokers, topic, *milestones = sys.argv[1:]
worth_saying = set(map(int, milestones))
ids, seen, batch = defaultdict(count(1).__next__), count(1), []


def gather(visit):
    batch.append([ids[page] for page in visit["pages"]])
    number = next(seen)
    if len(batch) == BATCH or number in worth_saying:
        assert effspm.BTMiner(batch, SUPPORT)["patterns"]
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
