"""Logs and event tables to visits. A visit may span files, as it spans a log's rotation."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from mining import Visits
from mining.ids import Ids
from mining.jit.kernels import Ints, Longs
from streams.config.clicks import Clicks, tag_source
from streams.errors import UserError
from streams.ingest.clicks import identities, visit_ids
from streams.ingest.clicks.click_filter import ClickFilter, Sifted
from streams.ingest.clicks.click_table import ClickTable, GrowingTable
from streams.ingest.clicks.collector import Collector
from streams.ingest.clicks.ingest_stats import IngestStats
from streams.ingest.clicks.pieces import PIECE, Arrays, in_pieces, in_threads
from streams.ingest.clicks.stitching import Stitching
from streams.ingest.files.text import Block
from streams.ingest.formats.fields import TAG
from streams.ingest.formats.lines import LineParser, find_headers
from streams.ingest.formats.requests import UNREADABLE, Batch
from streams.ingest.jit.visits import IN_SESSION

if TYPE_CHECKING:
    from streams.ingest.files.table_files import Table

Place = Callable[[int], str]  # where a batch's line stands in its file
Job = tuple[Callable[[], Batch], Place]


class ClickFiles:
    def __init__(
        self, settings: Clicks, stats: IngestStats, notes: list[str], first_bad: dict[str, str]
    ) -> None:
        self._settings, self._stats, self._notes, self._first_bad = (
            settings,
            stats,
            notes,
            first_bad,
        )
        self._parser, self._filter = LineParser(settings), ClickFilter(settings)
        self._collector, self._clicks = Collector(stats), GrowingTable()
        self._visitors = identities.Visitors()
        self._weighs_ids = False  # whether clicks have an id and also a session or a client
        self._found: dict[str, str] = {}  # a field's name, by the role that it had in some line

    def add_log(self, blocks: Iterable[Block]) -> None:
        def jobs() -> Iterator[Job]:
            header = ""
            for block in blocks:
                headers = find_headers(block.cut, header)
                _, header = headers[-1]
                yield partial(self._parser.parse, block.spans, headers), block.place

        for clicks, _ in self._read(jobs()):
            self._keep(clicks)

    def add_table(self, table: Table) -> None:
        from streams.ingest.files.tables import TableReader

        reader = TableReader(table, self._parser.naming, self._settings)
        roles = (f"{role.removeprefix(TAG)}={names[0]!r}" for role, names in reader.shown.items())
        self._notes.append(f"{table.file}: columns {', '.join(roles)}")
        batches = self._read(reader.batches())
        if not reader.needs_all_rows:
            for clicks, _ in batches:
                self._keep(clicks)
        elif parts := list(batches):
            firsts = [0, *accumulate(clicks.rows for clicks, _ in parts)]
            clicks = ClickTable.join(clicks for clicks, _ in parts)

            def place(row: int) -> str:
                return parts[bisect_right(firsts, row) - 1][1](int(clicks["line"][row]))

            self._keep(reader.ordered(clicks, place))

    def _read(self, jobs: Iterator[Job]) -> Iterator[tuple[ClickTable, Place]]:
        """Threads read and sift the batches, which are then collected in their order."""
        self._collector.formats_with_agents.clear()  # each file may be another server's
        for batch, parts, place in in_threads(self._sift, jobs):
            yield self._collect(batch, parts, place), place

    def _sift(self, job: Job) -> tuple[Batch, list[Sifted], Place]:
        read, place = job
        batch = read()
        return batch, list(map(self._filter.sift, batch.parts)), place

    def _collect(self, batch: Batch, parts: list[Sifted], place: Place) -> ClickTable:
        for reason, lines in self._collector.count_unread(batch, parts):
            if reason not in self._first_bad:
                where = place(int(lines.min()))
                self._first_bad[reason] = f"{where}: {reason}: {UNREADABLE[reason]}"
        for requests in batch.parts:
            self._found |= {role: names[0] for role, names in requests.layout.located.items()}
        self._stats.trim()
        return self._collector.collect(parts, self._filter)

    def _keep(self, clicks: ClickTable) -> None:
        if not clicks.rows:
            return
        del clicks["line"]
        if "session" in clicks:
            clicks["kind"][clicks["session"] != 0] |= IN_SESSION
        clicks["visitor"] = self._visitors.number(clicks)
        ids = clicks.keys() & identities.IDS
        self._weighs_ids |= "person" in ids and len(ids) > 1
        for name in () if self._weighs_ids else ids:
            del clicks[name]
        self._clicks.append(clicks)

    def visits(self, with_ids: bool) -> Iterator[tuple[str, Visits]]:
        clicks, self._clicks = self._clicks.table(), GrowingTable()
        self._check_names(clicks)
        if not clicks.rows:
            return
        if self._weighs_ids:
            self._settle_ids(clicks)
        if "rank" in clicks:
            np.nan_to_num(clicks["rank"], copy=False)
        if not self._collector.has_prefetches:
            clicks.pop("referrer", None)
        id_of = partial(_ids, self._visitors.keys, clicks) if with_ids else None
        self._visitors = identities.Visitors()
        stitching = Stitching(clicks, self._filter.vocabulary, self._settings)
        if not with_ids:
            del clicks["visitor"]
        yield from stitching.visits(None, self._stats, id_of, self._collector.survey.own_domains)
        self._stats.trim()

    def _settle_ids(self, clicks: ClickTable) -> None:
        """Only all the clicks together show which ids are shared, and who signed in."""
        given = clicks["person"].copy()
        identities.forget_ids(clicks, identities.shared_ids(clicks))
        identities.adopt_anonymous(clicks, 60 * self._settings.visit_idle_minutes)
        changed = np.flatnonzero(clicks["person"] != given)
        clicks["visitor"][changed] = self._visitors.number(clicks.take(changed))
        for name in identities.IDS:
            clicks.pop(name, None)

    def _check_names(self, clicks: ClickTable) -> None:
        """Of the fields that the user named, and of a time that is none."""
        for role, name in self._parser.naming.chosen.items():
            if name and self._stats.lines and role not in self._found and role != "order":
                raise UserError(f"no line has a field {name!r}; check --fields {role}={name}")
        for tag, source in map(tag_source, self._settings.tags):
            if clicks.rows and TAG + tag not in clicks:
                self._notes.append(
                    f"Warning: no click has {source!r}, so no visit has the tag {tag}."
                )
        if self._stats.in_1970 > clicks.rows / 2:
            self._notes.append(f"The times were read from {self._found.get('time')!r}.")


def _ids(keys: Longs, clicks: ClickTable, rows: Ints) -> Ids:
    needed = clicks.keys() & {"visitor", "site", "time"}

    def of_piece(first: int, stop: int) -> Arrays:
        last = ClickTable({name: clicks[name][rows[first:stop]] for name in needed})
        return {"id": visit_ids.click_ids(identities.numbered_visitors(keys, last), last["time"])}

    ids = visit_ids.told_apart(in_pieces(of_piece, len(rows))["id"])
    pieces = np.array_split(ids, len(ids) // PIECE + 1)  # as spelling takes much memory
    return np.concatenate([visit_ids.spelled(piece, visit_ids.UNKEYED) for piece in pieces])
