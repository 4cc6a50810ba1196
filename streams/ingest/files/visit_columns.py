"""The visit table as Arrow's columns and back, with no object for any visit."""

from typing import Any

import numpy as np
import pyarrow
from pyarrow import compute

from mining import Visits
from mining.ids import ids_of
from mining.jit.kernels import Floats, Longs, Reals
from mining.rows import Rows, starts_of
from mining.tags import MAX_CHARACTERS, MAX_TAGS, Tag
from mining.times import YEAR_5000
from streams.ingest.records import (
    DEFAULT_SITE,
    MAX_ID_LENGTH,
    MAX_PAGE_LENGTH,
    MAX_PAGES,
    MAX_VISIT_BYTES,
    SITE_NAME,
)

SCHEMA = pyarrow.schema(
    {
        "site": pyarrow.string(),
        "pages": pyarrow.list_(pyarrow.string()),
        "time": pyarrow.timestamp("us", "UTC"),
        "elapsed": pyarrow.list_(pyarrow.float64()),
        "tags": pyarrow.map_(pyarrow.string(), pyarrow.string()),
        "id": pyarrow.string(),
    }
)
_SMALL_BYTES = MAX_VISIT_BYTES // 40  # of pages, which fit with any escapes, times and tags
_MOST_SECONDS = 1e9
_FEW_SITES = 20  # each takes a pass over the rows


def as_arrow(site: str, visits: Visits) -> Any:
    """A table of `SCHEMA`, with a row for each row."""
    label, start, weight = visits.rows
    offsets = pyarrow.array(start, pyarrow.int32())
    columns = {name: pyarrow.nulls(len(weight), SCHEMA.field(name).type) for name in SCHEMA.names}
    columns["site"] = pyarrow.repeat(site, len(weight))
    columns["pages"] = pyarrow.ListArray.from_arrays(offsets, _texts(visits.pages).take(label))
    if visits.time is not None:
        part, whole = np.modf(np.nan_to_num(visits.time))
        ticks = whole.astype(np.int64) * 10**6 + np.rint(part * 1e6).astype(np.int64)
        columns["time"] = pyarrow.array(ticks, SCHEMA.field("time").type, np.isnan(visits.time))
    if visits.elapsed is not None and len(label):
        elapsed = visits.elapsed.astype(np.float64).round(3)
        is_untimed = pyarrow.array(np.isnan(elapsed.take(start[:-1], mode="clip")))
        columns["elapsed"] = pyarrow.ListArray.from_arrays(offsets, elapsed, mask=is_untimed)
    if visits.tags:
        columns["tags"] = _as_map(visits)
    if visits.ids is not None:
        columns["id"] = pyarrow.array(visits.ids.tolist(), pyarrow.string(), visits.ids == "")
    return pyarrow.table(columns, SCHEMA)


def _as_map(visits: Visits) -> Any:
    tags = visits.tags.values()
    code = np.column_stack([tag.code for tag in tags])
    row, number = code.nonzero()
    first_value = starts_of(np.array([len(tag.values) for tag in tags]))
    values = _texts([value for tag in tags for value in tag.values])
    return pyarrow.MapArray.from_arrays(
        pyarrow.array(starts_of(np.count_nonzero(code, axis=1)), pyarrow.int32()),
        _texts(visits.tags).take(number),
        values.take(first_value[number] + code[row, number]),
    )


def _texts(texts: Any) -> Any:
    return pyarrow.array(list(texts), pyarrow.string())


class Doubtful(Exception):
    """The rows may break a rule of visit records, so each must be read as one."""


def from_arrow(batch: Any) -> list[tuple[str, Visits]] | None:
    """Each site's visits. None unless they are as `as_arrow` writes, and well within all limits."""
    try:
        expect(batch.schema.equals(SCHEMA))
        time = pyarrow.array(as_seconds(batch["time"]))
        return tables_of(batch.set_column(SCHEMA.names.index("time"), "time", time))
    except Doubtful, UnicodeError:
        return None


def tables_of(batch: Any) -> list[tuple[str, Visits]]:
    """From rows of `SCHEMA` whose times are seconds. Raises `Doubtful`."""
    site = batch["site"].fill_null(DEFAULT_SITE)
    names = site.unique().to_pylist()
    expect(len(names) <= _FEW_SITES and all(map(SITE_NAME.match, names)))
    if len(names) == 1:
        return [(names[0], _table(batch))]
    return [(name, _table(batch.filter(compute.equal(site, name)))) for name in names]


def as_seconds(times: Any) -> Reals:
    """From timestamps of `SCHEMA`. A null is NaN."""
    seconds: Reals = np.asarray(times.cast(pyarrow.int64())) / 1e6
    return seconds


def expect(condition: object) -> None:
    if not condition:
        raise Doubtful


def _table(batch: Any) -> Visits:
    pages, rows = _steps(batch["pages"])
    time, elapsed = _times(batch["time"]), _elapsed(batch["elapsed"], rows.start)
    ids = _within(batch["id"], MAX_ID_LENGTH).fill_null("").to_pylist()
    tags = _tags(batch["tags"])
    return Visits(pages, rows, time, elapsed, tags, ids_of(ids) if any(ids) else None)


def _within(texts: Any, most_bytes: int) -> Any:
    expect((compute.max(compute.binary_length(texts)).as_py() or 0) <= most_bytes)
    return texts


def _lengths(lists: Any) -> Longs:
    lengths: Longs = np.diff(lists.offsets) * np.asarray(lists.is_valid()).astype(np.int64)
    return lengths


def _steps(column: Any) -> tuple[list[str], Rows]:
    lengths, steps = _lengths(column), column.flatten().dictionary_encode()
    pages = _within(steps.dictionary, MAX_PAGE_LENGTH).to_pylist()
    expect(all(pages) and not steps.null_count and 0 < lengths.min() <= lengths.max() <= MAX_PAGES)
    label, start = np.array(steps.indices, np.int32), starts_of(lengths)
    sizes = np.asarray(compute.binary_length(steps.dictionary)).take(label)
    expect(np.add.reduceat(sizes, start[:-1], dtype=np.int64).max() <= _SMALL_BYTES)
    return pages, Rows(label, start, np.ones(len(lengths), np.int64))


def _times(column: Any) -> Any:
    time = np.array(column)
    expect(not ((time < 0) | (time >= YEAR_5000)).any())
    return None if np.isnan(time).all() else time


def _elapsed(column: Any, start: Longs) -> Floats | None:
    lengths, is_timed = np.diff(start), np.asarray(column.is_valid())
    if not is_timed.any():
        return None
    expect(np.array_equal(_lengths(column), lengths * is_timed))
    given = np.asarray(column.flatten())
    rise = np.diff(given, prepend=0)
    rise[starts_of(lengths[is_timed])[:-1]] = 0
    expect(((given >= 0) & (given < _MOST_SECONDS) & (rise >= 0)).all())
    elapsed = np.full(start[-1], np.nan, np.float32)
    elapsed[is_timed.repeat(lengths)] = given
    return elapsed


def _tags(column: Any) -> dict[str, Tag]:
    offsets = np.asarray(column.offsets)
    names = column.keys[offsets[0] : offsets[-1]].dictionary_encode()
    values = _within(column.items[offsets[0] : offsets[-1]], MAX_CHARACTERS)
    expect(len(names.dictionary) <= MAX_TAGS)
    row, tags = np.arange(len(column)).repeat(np.diff(offsets)), {}
    for number, name in enumerate(_within(names.dictionary, MAX_CHARACTERS).to_pylist()):
        at = np.flatnonzero(np.asarray(names.indices) == number)
        expect(np.diff(own_row := row.take(at)).all())  # or a visit has the tag twice
        own = values.take(at).dictionary_encode(null_encoding="encode")
        index = np.full(len(column), len(own.dictionary), np.int32)
        index[own_row] = np.asarray(own.indices)
        tags[name] = Tag.of([*own.dictionary.to_pylist(), None], index)
    return tags
