"""Logs and event tables to visits. A visit may span files, as it spans a log's rotation."""

from collections.abc import Callable, Iterable, Iterator

from streams.ingest.lines import LineParser
from streams.ingest.records import Unreadable, Visit
from streams.ingest.sieve import Sieve
from streams.ingest.stitching import SESSION, cut, in_order, steps
from streams.ingest.table_files import Table
from streams.ingest.tables import UNTIMED, requests
from streams.ingest.tally import Tally
from streams.ingest.text import Block
from streams.settings import Settings


class ClickFiles:
    def __init__(
        self, settings: Settings, tally: Tally, reject: Callable[[str, Unreadable], None]
    ) -> None:
        self.settings, self.tally, self.reject = settings, tally, reject
        self.sieve = Sieve(settings, tally)

    def add_log(self, blocks: Iterable[Block]) -> None:
        parse, add, tally = LineParser(self.settings).parse, self.sieve.add, self.tally
        for block in blocks:
            for index, line in enumerate(block.lines()):
                try:
                    if not (request := parse(line)):
                        continue
                    add(request, tally.lines)
                except Unreadable as error:
                    self.reject(block.place(index), error)
                tally.lines += 1
            tally.trim()

    def add_table(self, table: Table) -> None:
        rows = requests(table, self.settings, self.tally.lines)
        for line, (request, rank) in zip(table.lines, rows, strict=True):
            try:
                self.sieve.add(request, rank)
            except Unreadable as error:
                self.reject(f"{table.file}:{line}", error)
            self.tally.lines += 1

    def visits(self) -> Iterator[Visit]:
        trails = dict(reversed(self.sieve.trails.items()))
        self.sieve.trails.clear()
        while trails:
            (site, visitor), trail = trails.popitem()
            for visit in cut(in_order(trail), self.settings, visitor.startswith(SESSION)):
                if pages := steps(visit, self.settings, self.tally):
                    end = visit[-1][0]
                    yield Visit(site, pages, None if end == UNTIMED else end)
