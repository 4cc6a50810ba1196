"""Logs and event tables to visits. A visit may span files, as it spans a log's rotation."""

from collections.abc import Callable, Iterable, Iterator

from streams.ingest.clicks.sieve import Sieve
from streams.ingest.clicks.stitching import SESSION, cut, in_order, steps
from streams.ingest.clicks.tally import Tally
from streams.ingest.files.table_files import Table
from streams.ingest.files.tables import UNTIMED, requests
from streams.ingest.files.text import Block
from streams.ingest.records import Unreadable, Visit
from streams.ingest.settings import Clicks


class ClickFiles:
    def __init__(
        self, settings: Clicks, tally: Tally, note_bad: Callable[[str, Unreadable], None]
    ) -> None:
        self.settings, self.tally, self.note_bad = settings, tally, note_bad
        self.sieve = Sieve(settings, tally)

    def add_log(self, blocks: Iterable[Block]) -> None:
        add_line, tally = self.sieve.add_line, self.tally
        for block in blocks:
            for index, line in enumerate(block.lines()):
                try:
                    add_line(line, tally.lines)
                except Unreadable as error:
                    self.note_bad(block.place(index), error)
            tally.trim()

    def add_table(self, table: Table) -> None:
        rows = requests(table, self.settings, self.tally.lines)
        for line, (request, rank) in zip(table.lines, rows, strict=True):
            try:
                self.sieve.add(request, rank)
            except Unreadable as error:
                self.note_bad(f"{table.file}:{line}", error)

    def visits(self) -> Iterator[Visit]:
        trails = dict(reversed(self.sieve.trails.items()))
        self.sieve.trails.clear()
        while trails:
            (site, visitor), trail = trails.popitem()
            for visit in cut(in_order(trail), self.settings, visitor.startswith(SESSION)):
                if pages := steps(visit, self.settings, self.tally):
                    end = visit[-1][0]
                    yield Visit(site, pages, None if end == UNTIMED else end)
        self.tally.trim()
