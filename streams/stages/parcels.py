"""What travels to a site's miner: parcels of encoded visits, and the order to forget the site."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mining import Visits, packing
from mining.compiled import Longs
from streams.ingest.records import SITE_NAME, SITE_NAME_RULE
from streams.stages.stage import MAX_RECORD_BYTES, Output, Record

_ROOM_FOR_KEY_BYTES = 2_000


class Parcel(NamedTuple):
    """Visits of one site, a row each, and when each ended, in whole Unix seconds."""

    visits: Visits
    times: Longs

    @staticmethod
    def join(parts: list["Parcel"]) -> "Parcel":
        visits, times = zip(*parts, strict=True)
        return Parcel(Visits.join(visits), np.concatenate(times))

    def take(self, rows: Longs) -> "Parcel":
        return Parcel(self.visits.take(rows), self.times[rows])


def partition_of(site: str, partitions: int) -> int:
    """The partition whose miner keeps this site. Stored state depends on it never changing."""
    return zlib.crc32(site.encode()) % partitions


def wrap(site: str, parcel: Parcel, topic: str, partitions: int) -> Iterator[Output]:
    """The parcel as records for its site's miner, halved until each fits."""
    value = packing.pack("parcel", visits=parcel.visits.to_bytes(), times=parcel.times)
    if len(value) <= MAX_RECORD_BYTES - _ROOM_FOR_KEY_BYTES or len(parcel.times) == 1:
        yield Output(topic, site.encode(), value, partition_of(site, partitions))
        return
    for half in np.array_split(np.arange(len(parcel.times)), 2):
        yield from wrap(site, parcel.take(half), topic, partitions)


def forgetting(site: str, topic: str, partitions: int) -> Output:
    """The record that makes a site's miner delete all that it was sent before."""
    return Output(topic, site.encode(), packing.pack("parcel"), partition_of(site, partitions))


def unwrap(record: Record) -> tuple[str, Parcel | None]:
    """A record's site and parcel, or None for the order to forget. Raises ValueError."""
    site = (record.key or b"").decode()
    fields = packing.unpack("parcel", record.value or b"")
    if not SITE_NAME.match(site):
        raise ValueError(SITE_NAME_RULE)
    if not fields:
        return site, None
    if fields.keys() != {"visits", "times"}:
        raise ValueError("a parcel has visits and times")
    return site, Parcel(Visits.from_bytes(fields["visits"]), fields["times"].astype(np.int64))
