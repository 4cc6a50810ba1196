"""A CSV, TSV or Parquet file as batches of columns, which threads can read side by side.

Arrow gets a head start. It reads the first batches on another core, while Python is still busy
with loading the rules and with the pages that it meets for the first time.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from math import inf
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow

from mining.jit.kernels import Ints, Reals
from streams.errors import UserError
from streams.ingest.files.arrow import Array, Columns, as_coded, as_seconds, flattened
from streams.ingest.files.headers import Header, find_header, first_line
from streams.ingest.files.text import BLOCK_BYTES, MAX_LINE_LENGTH, Block
from streams.ingest.formats.fields import Naming
from streams.ingest.jit.cells import Coded
from streams.ingest.jit.quotes import open_quote
from streams.ingest.jit.texts import Texts

IF_VISITS = ".\nIf each line is a visit, put spaces between its pages and use --format plain."
PARQUET_ROWS = 1 << 16
_NARROW_ROW_BYTES = 32
HEAD_START_BYTES = 64 << 20


class Rows(NamedTuple):
    """Some of a table's rows."""

    number: Ints  # from 0 in the batch
    columns: Columns
    typed: Mapping[str, Array] = {}  # the columns as Parquet has them

    def texts(self, name: str) -> Texts:
        return self.columns[name]() if name in self.columns else Texts.empty(len(self.number))

    def seconds(self, name: str) -> Reals | None:
        return as_seconds(self.typed[name]) if name in self.typed else None

    def coded(self, name: str) -> Coded | None:
        return as_coded(self.typed[name]) if name in self.typed.keys() & self.columns else None


class TableBatch(NamedTuple):
    read: Callable[[], list[Rows]]
    place: Callable[[int], str]  # where a row stands in the file


class Table(NamedTuple):
    file: str
    header: Sequence[str]
    batches: Iterator[TableBatch]


def read_csv(first: Block, rest: Iterable[Block], naming: Naming) -> Table:
    top = first.head(1_000)
    known = find_header(top, naming)
    header = known or first_line(top)
    below = header.lines_above + 1
    start = first.spans.start[below] if below < first.spans.rows else len(first.content)
    body = Block(first.file, first.first_line + below, first.content[start:])
    reader = _CsvReader(header, _wanted(header.names, naming), "" if known else IF_VISITS)
    batches = (
        TableBatch(partial(reader.read, block), partial(reader.place, block))
        for block in _whole_records(chain([body], rest), header)
    )
    return Table(first.file, header.names, _with_head_start(batches))


def _with_head_start(batches: Iterator[TableBatch]) -> Iterator[TableBatch]:
    reader, early = ThreadPoolExecutor(1), deque[TableBatch]()
    for read, place in islice(batches, HEAD_START_BYTES // (2 * BLOCK_BYTES)):
        early.append(TableBatch(reader.submit(read).result, place))
    reader.shutdown(wait=False)
    return chain((early.popleft() for _ in range(len(early))), batches)


def _wanted(names: Sequence[str], naming: Naming) -> list[str]:
    located = set(chain.from_iterable(naming.locate(names).values()))
    return [name for name in dict.fromkeys(names) if name in located or naming.is_wrapper(name)]


def _whole_records(blocks: Iterator[Block], header: Header) -> Iterator[Block]:
    """A quoted cell may hold newlines, so a block's last record may belong to the next."""
    rest: Block | None = None
    for block in blocks:
        if rest:
            block = Block(rest.file, rest.first_line, rest.content, b"\n", block.content)
        if not block.cut.has_quote:
            yield block
            continue
        if header.has_spaces:
            block = Block(block.file, block.first_line, _closed_up(block, header.delimiter))
        quote, record, is_final = open_quote(
            block.spans.data, len(block.content), ord(header.delimiter)
        )
        if quote < 0:
            rest = None
            yield block
            continue
        lines = int(np.searchsorted(block.spans.start, record))
        rest = Block(block.file, block.first_line + lines, block.content[record:])
        if is_final or len(rest.content) > MAX_LINE_LENGTH:
            break
        yield Block(block.file, block.first_line, block.content[: max(0, record - 1)])
    if rest:
        raise UserError(f"{rest.place(0)}: a quote that opens a cell does not close it")


def _closed_up(block: Block, delimiter: str) -> bytes:
    """Without the spaces between a delimiter and a quoted cell."""
    quoted = rb'(?:(?<=%b)|^) *+("[^"]*+(?:""[^"]*+)*+")' % re.escape(delimiter.encode())
    return re.sub(quoted, rb"\1", block.content, flags=re.MULTILINE)


class _CsvReader:
    def __init__(self, header: Header, wanted: list[str], advice: str) -> None:
        from pyarrow import csv as arrow_csv

        self._csv, self._header, self._wanted, self._advice = arrow_csv, header, wanted, advice
        self._numbers = [str(header.names.index(name)) for name in wanted] or ["0"]
        csv.field_size_limit(MAX_LINE_LENGTH)

    def read(self, block: Block) -> list[Rows]:
        """Arrow takes only rows of the header's width, so the others are evened out first."""
        ragged: list[Any] = []

        def set_aside(row: Any) -> str:
            ragged.append(row)
            return "skip"

        table = self._table(block.decoded().content, block.cut.has_quote, set_aside)
        numbers = np.arange(table.num_rows + len(ragged), dtype=np.int32)
        if not ragged:
            return [Rows(numbers, flattened(table))]
        odd = np.array([row.number - 1 for row in ragged], np.int32)
        evened = io.StringIO()
        writer = csv.writer(evened, delimiter=self._header.delimiter, quoting=csv.QUOTE_ALL)
        writer.writerows(self._evened(row.text, block, row.number - 1) for row in ragged)
        others = self._table(evened.getvalue().encode(), True, None)
        return [Rows(np.delete(numbers, odd), flattened(table)), Rows(odd, flattened(others))]

    def _evened(self, record: str, block: Block, number: int) -> list[str]:
        cells = next(csv.reader([record], delimiter=self._header.delimiter))
        width = len(self._header.names)
        if "".join(cells[width:]).strip():
            raise UserError(
                f"{self.place(block, number)}: {len(cells)} cells under {width} column names; "
                f"put quotes around a cell that holds {self._header.delimiter!r}{self._advice}"
            )
        return (cells + [""] * width)[:width]

    def _table(self, content: bytes | memoryview, has_quote: bool, on_ragged: Any) -> Any:
        content, columns = content or b"\n", list(map(str, range(len(self._header.names))))
        table = self._csv.read_csv(
            pyarrow.py_buffer(content),
            self._csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, column_names=columns
            ),
            self._csv.ParseOptions(
                delimiter=self._header.delimiter,
                quote_char=has_quote and '"',
                invalid_row_handler=on_ragged,
            ),
            self._csv.ConvertOptions(
                column_types=dict.fromkeys(self._numbers, pyarrow.binary()),
                include_columns=self._numbers,
            ),
        )
        return table.rename_columns(self._wanted or [""])

    def place(self, block: Block, row: int) -> str:
        """Empty lines and cells of several lines set rows and lines apart."""
        reader = csv.reader(io.StringIO(block.text, "\n"), delimiter=self._header.delimiter)
        starts, line = [], 0
        for cells in reader:
            starts += [line] if cells else []
            line = reader.line_num
            if len(starts) > row:
                break
        return block.place(starts[-1] if starts else 0)


def holds_visits(source: str | IO[bytes]) -> bool:
    """A file that cannot be opened does not, and `read_parquet` says why."""
    from pyarrow.parquet import ParquetFile

    try:
        schema = ParquetFile(source).schema_arrow
    except pyarrow.ArrowException, OSError, UnicodeError:
        return False
    return "pages" in schema.names and hasattr(schema.field("pages").type, "value_type")


def read_parquet(file: str, source: str | IO[bytes], naming: Naming) -> Table:
    from pyarrow.parquet import ParquetFile

    def refusal(error: Exception) -> UserError:
        return UserError(f"{file}: cannot be read as Parquet: {str(error).splitlines()[0]}")

    try:
        parquet = ParquetFile(source)
        parquet = ParquetFile(
            source, read_dictionary=_repeating(parquet.metadata), pre_buffer=False
        )
        rows = _rows_at_once(parquet.metadata)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise refusal(error) from None
    leaves = [parquet.schema.column(at).path for at in range(len(parquet.schema))]
    wanted = {part for name in _wanted(leaves, naming) for part in (name, name.partition(".")[0])}
    header = parquet.schema_arrow.names
    columns = [name for name in dict.fromkeys(header) if name in wanted or naming.is_wrapper(name)]

    decoded = _DecodedAhead(parquet.iter_batches(rows, columns=columns, use_threads=False))

    def batches() -> Iterator[TableBatch]:
        first = 1
        try:
            for batch in decoded:
                yield TableBatch(partial(_parquet_rows, batch), partial(_row_of, file, first))
                first += batch.num_rows
        except (pyarrow.ArrowException, OSError) as error:
            raise refusal(error) from None

    return Table(file, header, batches())


class _DecodedAhead:
    """By a thread of their own, since the one that collects the clicks has enough to do."""

    def __init__(self, batches: Iterator[Any]) -> None:
        self._batches, self._decoder, self._bytes = batches, ThreadPoolExecutor(1), 0
        self._waiting = deque(self._decoder.submit(self._next, HEAD_START_BYTES) for _ in range(32))

    def __iter__(self) -> Iterator[Any]:
        with self._decoder, suppress(StopIteration):
            while True:
                while len(self._waiting) < 3:
                    self._waiting.append(self._decoder.submit(self._next, inf))
                yield from self._waiting.popleft().result()

    def _next(self, most_bytes: float) -> list[Any]:
        """One batch, or none once so much has been decoded."""
        if self._bytes > most_bytes:
            return []
        self._bytes += (batch := next(self._batches)).get_total_buffer_size()
        return [batch]


def _rows_at_once(metadata: Any) -> int:
    """The more rows, the more of them are alike. But wide ones would take much memory."""
    size = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    return PARQUET_ROWS * (2 if size <= _NARROW_ROW_BYTES * metadata.num_rows else 1)


def _repeating(metadata: Any) -> list[str]:
    """The columns of text that are so small that they must be stored as codes, and can stay so."""
    group = metadata.row_group(0) if metadata.num_row_groups else None
    columns = (group.column(at) for at in range(group.num_columns)) if group else ()
    return [
        column.path_in_schema
        for column in columns
        if column.physical_type == "BYTE_ARRAY"
        and "." not in column.path_in_schema
        and column.total_uncompressed_size < 6 * column.num_values
    ]


def _parquet_rows(batch: Any) -> list[Rows]:
    typed = dict(zip(batch.schema.names, batch.columns, strict=True))
    return [Rows(np.arange(batch.num_rows, dtype=np.int32), flattened(batch), typed)]


def _row_of(file: str, first: int, row: int) -> str:
    return f"{file}:{first + row}"


def quoted(header: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in header[:30])
