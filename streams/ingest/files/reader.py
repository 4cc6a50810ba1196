"""Any files to visits by site. What only logs and tables need is imported when one turns up."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

import msgspec

from mining import Visits
from streams.config.clicks import Clicks
from streams.errors import UserError
from streams.ingest.clicks.ingest_stats import IngestStats
from streams.ingest.clicks.pieces import in_threads
from streams.ingest.files import text
from streams.ingest.files.guess import guess_format
from streams.ingest.files.sequences import read_sequences
from streams.ingest.formats.fields import Naming
from streams.ingest.records import (
    DEFAULT_SITE,
    Record,
    Unreadable,
    by_site,
    decode_json,
    parse_records,
)

if TYPE_CHECKING:
    from streams.ingest.files.click_files import ClickFiles

RECORDS_AT_ONCE = 500  # a bad or blank line slows the reading of these, and no others
BY_COLUMN_BYTES = 2 << 20  # a smaller block of records is read sooner than Arrow is imported
_VISIBLE = re.compile(rb"\S")
_ARRAY = re.compile(rb"\s*\[\s*[{\[]")

Part = tuple[str, Visits] | text.Block  # a site's table, or records to be read one by one


class Reader:
    """Reads files one by one, and then gives what they hold together."""

    def __init__(self, settings: Clicks, format: str | None, encoding: str) -> None:
        self.settings, self.format, self.encoding = settings, format, encoding
        self.parts: dict[str, list[Visits]] = defaultdict(list)
        self.stats = IngestStats()
        self.notes: list[str] = []  # the guesses that a user should check
        self.first_bad: dict[str, str] = {}  # by reason, where and why a line was not read

    def read(self, path: str, advance: Callable[[int], None]) -> None:
        with text.opened(path) as file:
            head, fill = text.peeked(text.unpacked(file.readinto, advance))
            if not head.startswith(b"PAR1"):
                self._read_text(text.blocks(path, fill, self.encoding))
            elif path != "-" and file.seekable() and file.seek(0) == 0 and file.read(4) == head[:4]:
                self._read_parquet(path, path)
            else:
                self._read_parquet(path, io.BytesIO(b"".join(text.as_chunks(fill))))

    def _read_parquet(self, path: str, source: str | io.BytesIO) -> None:
        from streams.ingest.files.table_files import holds_visits, read_parquet

        if not holds_visits(source):
            table = read_parquet(path, source, Naming(self.settings))
            self.clicks.add_table(table)
            return
        from streams.ingest.files import visit_tables

        self._add_parts(visit_tables.parts_of(path, source))

    def _add_parts(self, parts: Iterable[Part]) -> None:
        for part in parts:
            if isinstance(part, text.Block):
                self._add_records(part)
            else:
                site, visits = part
                self.parts[site].append(visits)
                self.stats.lines += visits.total

    def _read_text(self, blocks: Iterator[text.Block]) -> None:
        first = next((block for block in blocks if _VISIBLE.search(block.content)), None)
        if first is None:
            return
        if self.format in (None, "log", "visits") and _ARRAY.match(first.content):
            first = _array_as_lines([first, *blocks])
        format = self.format or guess_format(first, self.settings)
        if format == "table":
            from streams.ingest.files.table_files import read_csv

            table = read_csv(first, blocks, Naming(self.settings))
            self.clicks.add_table(table)
        elif format == "log":
            self.clicks.add_log(chain([first], blocks))
        elif format == "visits":
            self._add_parts(chain.from_iterable(in_threads(_parts_of, chain([first], blocks))))
        else:
            if format == "papers" and not self.format:
                self.notes.append(
                    f"{first.file}: read as 'id count pages'; else use --format plain"
                )
            visits = read_sequences(chain([first], blocks), format)
            is_unsplit = len(visits.rows.label) == visits.total
            if is_unsplit and any(re.search("[,;|]", page) for page in visits.pages):
                self.notes.append(
                    f"Warning: {first.file}: each line is one page, as only spaces split pages."
                )
            self.parts[DEFAULT_SITE].append(visits)

    @cached_property
    def clicks(self) -> ClickFiles:
        from streams.ingest.files.click_files import ClickFiles

        return ClickFiles(self.settings, self.stats, self.notes, self.first_bad)

    def _add_records(self, block: text.Block) -> None:
        lines, records = block.lines(), list[Record]()
        for first in range(0, len(lines), RECORDS_AT_ONCE):
            some = lines[first : first + RECORDS_AT_ONCE]
            try:
                records += parse_records(some)
            except Unreadable:
                records += self._one_by_one(block, first, some)
        self.stats.lines += len(records)
        for site, table in by_site(records):
            self.parts[site].append(table)

    def _one_by_one(self, block: text.Block, first: int, lines: list[str]) -> Iterator[Record]:
        for index, line in enumerate(lines, first):
            try:
                yield from parse_records([line.lstrip("\ufeff")]) if line.strip() else ()
            except Unreadable as error:
                reason, detail = error.args
                self.stats.lines += 1
                self.stats.dropped[reason] += 1
                self.first_bad.setdefault(reason, f"{block.place(index)}: {reason}: {detail}")

    @property
    def has_clicks(self) -> bool:
        return "clicks" in vars(self)

    def sites(self, with_ids: bool = True) -> dict[str, Visits]:
        """In order of the sites' names, since threads find them in any order.

        Visits stitched from clicks come in the order of their ends, others as they were read.
        The former get ids only if asked: they are already counted once.
        """
        if self.has_clicks:
            for site, visits in self.clicks.visits(with_ids or bool(self.parts)):
                self.parts[site].append(visits)
        joined = {site: Visits.join(self.parts[site]).once_by_id() for site in sorted(self.parts)}
        return {site: visits for site, visits in joined.items() if visits.total}


def _parts_of(records: text.Block) -> Sequence[Part]:
    if len(records.content) < BY_COLUMN_BYTES:
        return [records]
    from streams.ingest.files.visit_json import from_lines

    return from_lines(records) or [records]


def _array_as_lines(blocks: list[text.Block]) -> text.Block:
    """A file that is one JSON array of events or visits, as a line for each."""
    file = blocks[0].file
    try:
        whole = "\n".join(block.decoded().text for block in blocks)
        items = decode_json(msgspec.json.Decoder(list[msgspec.Raw]).decode, whole)
    except Unreadable as error:
        raise UserError(f"{file}: {error.args[1]}") from None
    lines = (bytes(item).replace(b"\n", b"") for item in items)
    return text.Block(file, 1, b"\n".join(lines))


def choose_site(sites: dict[str, Visits], name: str) -> dict[str, Visits]:
    """The site of that name with the visits that name none; or the only site, renamed."""
    if name in sites:
        sites = {site: sites[site] for site in sites if site in (name, DEFAULT_SITE)}
    elif len(sites.keys() - {DEFAULT_SITE}) > 1:
        raise UserError(f"the files hold no site {name!r}; they hold {listed(sites)}")
    return {name: Visits.join(list(sites.values())).once_by_id()}


def listed(sites: dict[str, Visits]) -> str:
    """The largest sites' names."""
    names = sorted(sites, key=lambda site: -sites[site].total)
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")
