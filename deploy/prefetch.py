"""Keeps a JSON file of the pages to prefetch from each page. Needs only confluent-kafka.

    python prefetch.py localhost:9092 wornpath.patterns shop prefetch.json

A page is listed if at least a third of the window's visits to the first page go on to it.
"""

import json
import sys
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

LEAST_SHARE = 1 / 3
PAGES_EACH = 3


def prefetch_table(counts: dict[tuple[str, ...], int]) -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for pattern in sorted(counts, key=lambda pattern: (-counts[pattern], pattern)):
        here, there = pattern[0], pattern[-1]
        if here != there and counts[pattern] >= LEAST_SHARE * counts.get((here,), float("inf")):
            table.setdefault(here, []).append(there)
    return {here: pages[:PAGES_EACH] for here, pages in table.items()}


def follow(brokers: str, topic: str, site: str, file: Path) -> None:
    reading = {"isolation.level": "read_committed", "enable.auto.commit": False}
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": "prefetch", **reading})
    # The table lives in memory, so every start reads the compacted topic from its beginning.
    partitions = consumer.list_topics(topic, timeout=30).topics[topic].partitions
    if not partitions:
        sys.exit(f"there is no topic {topic}")
    consumer.assign([TopicPartition(topic, p, OFFSET_BEGINNING) for p in partitions])

    counts: dict[tuple[str, ...], int] = {}
    while True:
        records = [record for record in consumer.consume(100_000, 1) if not record.error()]
        for record in records:
            key, value = json.loads(record.key()), record.value()
            pattern = tuple(key["pattern"])
            if (key["site"], key["view"]) != (site, "window") or len(pattern) > 2:
                continue
            if value is None:  # a tombstone: it is no longer frequent
                counts.pop(pattern, None)
            else:
                counts[pattern] = json.loads(value)["count"]
        if records:
            draft = file.with_suffix(".draft")
            draft.write_text(json.dumps(prefetch_table(counts)))
            draft.replace(file)  # a reader never sees half a file


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    follow(*sys.argv[1:4], Path(sys.argv[4]))
