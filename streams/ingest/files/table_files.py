"""The columns that matter, out of a CSV, TSV or Parquet file."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from streams.errors import UserError
from streams.ingest.files.text import MAX_LINE_LENGTH, Block
from streams.ingest.formats.fields import Names, locate

DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 20
IF_VISITS = ".\nIf each line is a visit, put spaces between its pages and use --format plain."
ROW_ORDER = "row"  # fields=order=row: the rows are in order as they stand


class Table(NamedTuple):
    file: str
    header: Sequence[str]
    names: dict[str, str]  # the chosen column, by role
    cells: dict[str, list[str]]  # by role
    lines: Sequence[int]  # where each row lies in the file


class Header(NamedTuple):
    lines_above: int
    delimiter: str
    names: list[str]


def find_header(lines: Sequence[str], chosen: Names) -> Header | None:
    """The line, below any title, and the delimiter that show the most known columns."""
    best, most = None, 1
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        for delimiter in DELIMITERS:
            names = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
            if (known := len(set(locate(names, chosen).values()))) > most:
                best, most = Header(index, delimiter, [name.strip() for name in names]), known
    return best


def read_csv(first: Block, rest: Iterable[Block], chosen: Names) -> Table:
    top = first.lines()
    known = find_header(top, chosen)
    header = known or _first_line(top)
    positions = _choose(first.file, header.names, chosen)
    lines = (f"{line}\n" for block in chain([first], rest) for line in block.decoded().lines())
    for _ in range(header.lines_above + 1):
        next(lines)
    cells: dict[str, list[str]] = {role: [] for role in positions}
    columns = [(cells[role].append, position) for role, position in positions.items()]
    numbers = []
    header_line = first.first_line + header.lines_above
    for number, row in _rows(first.file, lines, header, header_line, "" if known else IF_VISITS):
        numbers.append(number)
        for append, position in columns:
            append(row[position].strip())
    names = {role: header.names[position] for role, position in positions.items()}
    return Table(first.file, header.names, names, cells, numbers)


def _first_line(lines: Sequence[str]) -> Header:
    index, line = next((index, line) for index, line in enumerate(lines) if line.strip())
    delimiter = max(DELIMITERS, key=line.count)
    return Header(index, delimiter, next(csv.reader([line[:100_000]], delimiter=delimiter)))


def _rows(
    file: str, lines: Iterator[str], header: Header, header_line: int, advice: str
) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_LINE_LENGTH)
    width, number = len(header.names), header_line + 1
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if len(row) > width and any(row[width:]):
                raise UserError(
                    f"{file}:{number}: {len(row)} cells under {width} column names; "
                    f"put quotes around a cell that holds {header.delimiter!r}{advice}"
                )
            if "".join(row).strip() and row != header.names:
                yield number, row if len(row) >= width else row + [""] * width
            number = header_line + reader.line_num + 1
    except csv.Error:
        raise UserError(f"{file}:{number}: a quote that opens a cell does not close it") from None


def read_parquet(file: str, source: io.BufferedIOBase, chosen: Names) -> Table:
    import pyarrow
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(source)
        header = [field.name for field in parquet.schema_arrow if not field.type.num_fields]
        names = {role: header[at] for role, at in _choose(file, header, chosen).items()}
        table = parquet.read(columns=list(set(names.values())))
        cells = {
            role: table[name].cast(pyarrow.large_string()).fill_null("").to_pylist()
            for role, name in names.items()
        }
    except pyarrow.ArrowException as error:
        raise UserError(f"{file}: cannot be read as Parquet: {error}") from None
    return Table(file, header, names, cells, range(1, table.num_rows + 1))


def _choose(file: str, header: Sequence[str], chosen: Names) -> dict[str, int]:
    positions = locate(header, chosen)
    for role, name in chosen.items():
        if name and role not in positions and (role, name) != ("order", ROW_ORDER):
            raise UserError(f"{file}: there is no column {name!r} among {quoted(header)}")
    return positions


def quoted(header: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in header[:30])
