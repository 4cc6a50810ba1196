"""Parquet files with a row for each visit, and a column for each field of a visit record."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec
import pyarrow
from pyarrow.parquet import ParquetFile, ParquetWriter

from mining import Visits
from streams.errors import UserError
from streams.ingest.files.text import Block
from streams.ingest.files.visit_columns import SCHEMA, as_arrow, from_arrow

BATCH_ROWS = 1 << 15


def write_parquet(file: IO[bytes], site: str, tables: Iterable[Visits]) -> int:
    """Each row of the tables must be one visit. Gives how many it wrote."""
    total = 0
    with ParquetWriter(file, SCHEMA, compression="zstd") as writer:
        for visits in tables:
            writer.write_table(as_arrow(site, visits))
            total += visits.total
    return total


def parts_of(file: str, source: str | IO[bytes]) -> Iterator[tuple[str, Visits] | Block]:
    """Rows as a site's table or, if in any doubt, as visit records to be checked one by one."""
    parquet, first = ParquetFile(source), 1
    columns = [name for name in SCHEMA.names if name in parquet.schema_arrow.names]
    try:
        for batch in parquet.iter_batches(BATCH_ROWS, columns=columns):
            if tables := from_arrow(batch):
                yield from tables
            else:
                yield Block(file, first, _as_lines(batch))
            first += len(batch)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise UserError(
            f"{file}: cannot be read as Parquet: {str(error).splitlines()[0]}"
        ) from None


def _as_lines(batch: Any) -> bytes:
    rows = batch.to_pylist(maps_as_pydicts="lossy")
    return msgspec.json.Encoder(enc_hook=str).encode_lines(rows)
