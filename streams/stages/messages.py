"""What travels between stages: clicks to a stitcher, visits to a miner, and the order to forget."""

import dataclasses
import re
import zlib
from collections.abc import Iterator
from itertools import islice

import msgspec
import numpy as np
from msgspec.structs import replace

from mining import Visits, packing
from streams.config.settings import Kafka
from streams.ingest.clicks.click_table import ClickTable
from streams.ingest.clicks.ingest_stats import FOUND_AT_INTAKE, IngestStats
from streams.ingest.records import SITE_NAME, SITE_NAME_RULE
from streams.stages import keyed_clicks, migrations
from streams.stages.stage import MAX_RECORD_BYTES, Output, Record

HINT_PAGES = 50  # few enough to fit a record, whatever they are
CLICK_BYTES = 64  # which is usually enough in a dispatch


class Progress(msgspec.Struct, array_like=True):
    """How far one partition's clicks have got for one site."""

    reached: float | None  # a time that nearly all of its recent visitors have passed
    newest: list[tuple[float, int, float]]  # order, visitor and time of its last two visitors


class Dispatch(msgspec.Struct, array_like=True, tag="clicks-2"):
    partition: int
    partitions: int
    sent_at: float
    caught_up: bool  # nothing was left to read at `sent_at`
    clicks: bytes  # see keyed_clicks.py
    progress: list[tuple[str, Progress]]  # of every site that was heard, whoever got its clicks


class Hints(msgspec.Struct, array_like=True, tag="hints-2"):
    """Pages and hosts for the health report. A stitcher keeps them, as no intake hears `Forget`."""

    posts: dict[str, int] = {}
    redirects: dict[str, int] = {}
    crossings: dict[str, int] = {}
    parameters: dict[str, int] = {}


class _FirstDispatch(Dispatch, tag="clicks-1"):
    clicks: list[migrations.Piece]  # type: ignore[assignment]


class _FirstHints(Hints, tag="hints-1"):
    pass


class Forget(msgspec.Struct, array_like=True, tag="forget-1"):
    site: str


encode = msgspec.msgpack.encode
_KINDS = (Dispatch, Hints, Forget, _FirstDispatch, _FirstHints)
_KNOWN = {kind.__struct_config__.tag: kind for kind in _KINDS}
_decode = msgspec.msgpack.Decoder(Dispatch | Hints | Forget | _FirstDispatch | _FirstHints).decode
_parts_of = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode


def decode(value: bytes) -> Dispatch | Hints | Forget:
    """Raises `NewerVersion`, or `ValueError` if no worker wrote this."""
    try:
        head, *fields = _parts_of(value)
        tag = msgspec.msgpack.decode(head, type=str)
        is_known = tag in _KNOWN and len(fields) <= len(_KNOWN[tag].__struct_fields__)
        if re.fullmatch(r"[a-z]+-\d+", tag) and not is_known:
            raise packing.NewerVersion(f"a message of the kind {tag}")
        message: Dispatch | Hints | Forget = _decode(value)
        if isinstance(message, _FirstDispatch):
            message = replace(message, clicks=migrations.sent_clicks(message.clicks))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None
    return message


def take_hints(stats: IngestStats) -> Iterator[bytes]:
    """Move the pages and hosts out of the counts, into values that fit a record."""
    stats.trim()
    for name in FOUND_AT_INTAKE:
        pages = iter(getattr(stats, name).items())
        while part := dict(islice(pages, HINT_PAGES)):
            yield encode(Hints(**{name: part}))
        getattr(stats, name).clear()


def fitted(dispatch: Dispatch, clicks: ClickTable, room: int = MAX_RECORD_BYTES) -> Iterator[bytes]:
    """The dispatch with these clicks, in values that fit a record.

    No part speaks for clicks that are yet to come.
    """
    if clicks.rows * CLICK_BYTES <= room:
        value = encode(replace(dispatch, clicks=keyed_clicks.pack(clicks)))
        if len(value) <= room:
            yield value
            return
    progress, halves = dispatch.progress, np.array_split(np.arange(clicks.rows), 2)
    told = 0 if clicks.rows else len(progress) // 2
    first = replace(dispatch, caught_up=False, progress=progress[:told])
    yield from fitted(first, clicks.take(halves[0]), room)
    yield from fitted(replace(dispatch, progress=progress[told:]), clicks.take(halves[1]), room)


def heartbeat_seconds(lateness_seconds: float) -> float:
    """How often an intake task reports when it has nothing else to send."""
    return min(max(lateness_seconds / 4, 0.25), 15)


_ROOM_FOR_KEY_BYTES = 2_000
_PARCEL = packing.Kind("parcel", 2, ("visits", "times"))  # version 1 had the times apart


def partition_of(site: str, partitions: int) -> int:
    """The partition whose miner keeps this site. Stored state depends on it never changing."""
    return zlib.crc32(site.encode()) % partitions


def wrap(
    site: str, visits: Visits, topic: str, partitions: int, room: int = MAX_RECORD_BYTES
) -> Iterator[Output]:
    """Visits that all have a time, as records for their site's miner, halved until each fits."""
    value = _PARCEL.pack(visits=visits.to_bytes())
    if len(value) <= room - _ROOM_FOR_KEY_BYTES or visits.total == 1:
        yield Output(topic, site.encode(), value, partition_of(site, partitions))
        return
    for half in np.array_split(np.arange(visits.total), 2):
        yield from wrap(site, visits.take(half), topic, partitions, room)


def forgetting(site: str, topic: str, partitions: int) -> Output:
    """The record that makes a site's miner delete all that it was sent before."""
    return Output(topic, site.encode(), _PARCEL.pack(), partition_of(site, partitions))


def unwrap(record: Record) -> tuple[str, Visits | None]:
    """A record's site and visits, or None for the order to forget. Raises as `decode` does."""
    fields = _PARCEL.unpack(record.value or b"")
    site = (record.key or b"").decode()
    if not SITE_NAME.match(site):
        raise ValueError(SITE_NAME_RULE)
    if not fields:
        return site, None
    visits = Visits.from_bytes(fields.get("visits", b""))
    if "times" in fields:
        visits = dataclasses.replace(visits, time=fields["times"].astype(np.float64))
    return site, visits


def forget(site: str, settings: Kafka, internal_partitions: int) -> list[Output]:
    topics, order = settings.topics, encode(Forget(site))
    stitchers = [Output(topics.by_visitor, None, order, n) for n in range(internal_partitions)]
    return [*stitchers, forgetting(site, topics.by_site, internal_partitions)]
