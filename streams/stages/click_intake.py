"""The stage that reads log lines and page events, and sends the clicks on by visitor."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mining.jit.kernels import Ints, Longs
from mining.rows import starts_of
from streams.config.settings import Settings
from streams.ingest.clicks import identities
from streams.ingest.clicks.click_filter import ClickFilter, Sifted
from streams.ingest.clicks.click_table import ClickTable, Vocabulary
from streams.ingest.clicks.collector import Collector
from streams.ingest.clicks.visit_ids import Key, click_ids
from streams.ingest.formats.lines import Headers, LineParser, find_headers
from streams.ingest.formats.requests import UNREADABLE, Batch
from streams.ingest.jit.line_ends import Lines, lines_of
from streams.ingest.jit.memo import Dictionary
from streams.ingest.jit.texts import Texts, mixed
from streams.ingest.jit.visits import MARK
from streams.ingest.records import DEFAULT_SITE, BadLine
from streams.stages import keyed_clicks
from streams.stages.kept_stats import KeptStats
from streams.stages.keying import KeyingFilter, keys_of
from streams.stages.messages import (
    Dispatch,
    Progress,
    fitted,
    heartbeat_seconds,
    take_hints,
)
from streams.stages.records import Records
from streams.stages.rejected import REPORTS_PER_RECORD, rejection
from streams.stages.stage import Checkpoint, Output, Place, Record

WAIT_SECONDS = 0.5
CHECKPOINT_BYTES = 8 << 20
BLOCK_BYTES = 12 << 20  # so a checkpoint is one block, unless it is far too large
WITNESSES = 16  # visitors that it takes to move a busy site's time on
MAX_SITES_FOLLOWED = 10_000
MAX_VOCABULARY = 16 << 20  # characters, as `Vocabulary.size` reckons them
RECENT_CLICKS = 2_000  # by which an id is seen to be shared
_LAST_CLICK = np.dtype([("rank", np.float64), ("visitor", np.uint64), ("time", np.float64)])


# The tasks take turns at these, so that one's kernels run while another has Python's lock.
_readers = ThreadPoolExecutor(2, "reader")


class Block(NamedTuple):
    """The lines of some records."""

    records: Records
    lines: Lines
    record: Longs  # by line


def _blocks(records: Records) -> Iterator[Block]:
    starts = starts_of(records.sizes + 1)
    firsts = np.flatnonzero(np.diff(starts[:-1] // BLOCK_BYTES, prepend=-1)).tolist()
    for first, stop in pairwise([*firsts, len(records)]):
        lines = lines_of(records[first:stop].as_lines())
        ends = starts[first + 1 : stop + 1] - starts[first]
        yield Block(records[first:stop], lines, np.searchsorted(ends, lines.texts.start, "right"))


@lru_cache(1)
def _rules(settings: Settings) -> tuple[LineParser, ClickFilter]:
    """A worker's tasks see the same pages and agents, so they share what is known of them."""
    return LineParser(settings), KeyingFilter(settings)


class ClickIntake:
    """Tells every stitcher, at each checkpoint and heartbeat, how far it has got."""

    def __init__(self, settings: Settings, place: Place, stored: Mapping[str, bytes]) -> None:
        assert settings.visitor_key, "the runtime fills it in"
        self._settings, self._place, self._key = settings, place, Key(settings.visitor_key)
        self._kept = KeptStats(stored)
        self._collector = Collector(self._kept.stats)
        self._stored = {name: stored.get(name, b"") for name in ("format/header", "format/agents")}
        self._header, formats = (value.decode() for value in self._stored.values())
        self._collector.formats_with_agents.update(filter(None, formats.split("\n")))
        self._records: list[Records] = []
        self._bytes = 0
        self._recent = ClickTable()
        self._witnesses: dict[str, tuple[float, dict[int, float]]] = {}  # since when, their times
        self._backlog_ends: dict[str, float] = {}  # by site, what its last witnesses have reached
        self._rank = 0
        self._due_at = 0.0
        self._said_caught_up = False

    def take(self, records: Sequence[Record], now: float) -> None:
        self._due_at = min(self._due_at, now + WAIT_SECONDS)
        if records:
            self._records.append(Records.of(records))
            self._bytes += int(self._records[-1].sizes.sum()) + len(records)

    def is_due(self, now: float, caught_up: bool) -> bool:
        if caught_up != self._said_caught_up:
            self._due_at = min(self._due_at, now + WAIT_SECONDS)
        ends_a_backlog = caught_up and not self._said_caught_up and self._bytes > 0
        return now >= self._due_at or self._bytes >= CHECKPOINT_BYTES or ends_a_backlog

    def checkpoint(self, now: float, caught_up: bool) -> Checkpoint:
        checkpoint, place = Checkpoint(), self._place
        clicks, progress = ClickTable(), []
        if self._records:
            parser, click_filter = _rules(self._settings)
            clicks = self._read(parser, click_filter, checkpoint.outputs)
            if clicks.rows:
                clicks = self._keyed(clicks, click_filter.vocabulary)
                progress = [(site, self._progress(site, own, now)) for site, own in _last(clicks)]
            if click_filter.vocabulary.size > MAX_VOCABULARY:
                _rules.cache_clear()
        if caught_up:  # a backlog's last batch may span days, and none of them is still to come
            progress += ((site, Progress(end, [])) for site, end in self._backlog_ends.items())
            self._backlog_ends.clear()

        topic, stitchers = self._settings.topics.by_visitor, place.internal_partitions
        hints = take_hints(self._kept.stats)
        checkpoint.outputs += (
            Output(topic, None, value, place.partition % stitchers) for value in hints
        )
        dispatch = Dispatch(place.partition, place.partitions, now, caught_up, b"", progress)
        owner = clicks.column("visitor").view(np.uint64) % stitchers
        for stitcher in range(stitchers):
            parts = fitted(dispatch, clicks.where(owner == stitcher), place.record_bytes)
            checkpoint.outputs += (Output(topic, None, part, stitcher) for part in parts)
        formats = "\n".join(sorted(self._collector.formats_with_agents))
        for name, text in zip(self._stored, (self._header, formats), strict=True):
            if text.encode() != self._stored[name]:
                checkpoint.writes[name] = self._stored[name] = text.encode()
        self._kept.add_to(checkpoint, now)
        self._records, self._bytes, self._said_caught_up = [], 0, caught_up
        self._due_at = now + heartbeat_seconds(self._settings.lateness_seconds)
        return checkpoint

    def _read(
        self, parser: LineParser, click_filter: ClickFilter, reports: list[Output]
    ) -> ClickTable:
        """Threads read and sift the blocks, which are then collected in their order."""

        def sift(lines: Texts, headers: Headers) -> tuple[Batch, list[Sifted]]:
            batch = parser.parse(lines, headers)
            return batch, list(map(click_filter.sift, batch.parts))

        jobs, tables = [], []
        for block in _blocks(Records.join(self._records)):
            headers = find_headers(block.lines, self._header)
            _, self._header = headers[-1]
            jobs.append((block, _readers.submit(sift, block.lines.texts, headers)))
        for block, job in jobs:
            batch, parts = job.result()
            reports += self._reports(self._collector.count_unread(batch, parts), block)
            if (clicks := self._collector.collect(parts, click_filter)).rows:
                clicks["rank"] = self._ranks(block)[clicks["line"]]
                tables.append(clicks)
        return self._of_listed_sites(ClickTable.join(tables), click_filter)

    def _reports(self, unread: list[tuple[str, Ints]], block: Block) -> Iterator[Output]:
        reported: Counter[int] = Counter()
        for line, reason in sorted((n, reason) for reason, some in unread for n in some.tolist()):
            reported[own := int(block.record[line])] += 1
            if reported[own] <= REPORTS_PER_RECORD:
                number = line - int(block.record.searchsorted(own)) + 1
                bad = BadLine(number, reason, UNREADABLE[reason])
                yield rejection(self._settings, self._place, block.records[own].offset, bad)

    def _ranks(self, block: Block) -> Longs:
        """Clicks of one second keep their order in a partition; timestamps rank the partitions."""
        stamps = block.records.timestamps.clip(0, 1 << 50) * 1000
        line, stamps = np.arange(len(block.record)), stamps[block.record].clip(self._rank)
        ranks: Longs = np.maximum.accumulate(stamps - line) + line + 1
        self._rank = int(ranks[-1])
        return ranks

    def _of_listed_sites(self, clicks: ClickTable, click_filter: ClickFilter) -> ClickTable:
        if not self._settings.sites or not clicks.rows:
            return clicks
        codes, which = np.unique(clicks.column("site"), return_inverse=True)
        names = (click_filter.vocabulary.sites.names[code] or DEFAULT_SITE for code in codes)
        is_listed = np.array([name in self._settings.sites for name in names])[which]
        is_step = clicks["kind"] & MARK == 0
        self._kept.stats.count_dropped("site not listed", np.count_nonzero(is_step & ~is_listed))
        return clicks.where(is_listed)

    def _keyed(self, clicks: ClickTable, vocabulary: Vocabulary) -> ClickTable:
        """The clicks as they may travel on."""
        self._forget_shared_ids(clicks)
        self._hide(clicks, identities.visitors_of(clicks))
        clicks["visitor"] = keys_of(clicks)
        return keyed_clicks.spelled_out(clicks, vocabulary, self._collector.survey.own_domains)

    def _forget_shared_ids(self, clicks: ClickTable) -> None:
        if {"person", "client"} <= clicks.keys():
            own = ClickTable({name: clicks[name] for name in ("time", "person", "client")})
            recent = ClickTable.join([self._recent, own])
            identities.forget_ids(clicks, identities.shared_ids(recent))
            self._recent = recent.take(np.arange(recent.rows)[-RECENT_CLICKS:])

    def _hide(self, clicks: ClickTable, visitors: Longs) -> None:
        """Key every hash that travels on, or a guess of an address or a path could be checked."""
        clicks["id"] = self._key.of_each(click_ids(visitors, clicks["time"]))
        secret = mixed(visitors, int.from_bytes(self._key.digests([b"details"]), signed=True))
        for name in clicks.keys() & {"detail", "referrer"}:
            clicks[name] = (mixed(secret, clicks[name]) >> 32) * (clicks[name] != 0)

    def _progress(self, site: str, last: np.ndarray, now: float) -> Progress:
        """A clock that runs ahead must not end other visits, so no one visitor is believed."""
        lateness = self._settings.lateness_seconds
        last = last[last["time"] <= now + lateness]
        if len(self._witnesses) > MAX_SITES_FOLLOWED:
            self._witnesses.clear()
        if len(self._backlog_ends) > MAX_SITES_FOLLOWED:
            self._backlog_ends.clear()
        if not self._said_caught_up and len(last) >= WITNESSES:
            self._backlog_ends[site] = float(np.sort(last["time"][-WITNESSES:])[WITNESSES // 10])
        else:
            self._backlog_ends.pop(site, None)
        since, times = self._witnesses.setdefault(site, (now, {}))
        times.update(zip(last["visitor"].tolist(), last["time"].tolist(), strict=True))
        reached = None
        if len(times) >= (WITNESSES if now - since < lateness else 2):
            reached = sorted(times.values())[len(times) // 10]
            del self._witnesses[site]
        return Progress(reached, last[:-3:-1].tolist())


def _last(clicks: ClickTable) -> Iterator[tuple[str, np.ndarray]]:
    """By site, the last click of each visitor, in their order."""
    _, from_the_end = Dictionary().add(clicks["visitor"][::-1].copy())
    rows = clicks.rows - 1 - from_the_end[::-1]
    last = np.empty(len(rows), _LAST_CLICK)
    for name in _LAST_CLICK.names or ():
        last[name] = clicks[name][rows]
    sites, which = keyed_clicks.distinct(clicks["site"][rows])
    by_site = last[np.argsort(which, kind="stable")]
    return zip(sites, np.split(by_site, np.bincount(which).cumsum()[:-1]), strict=True)
