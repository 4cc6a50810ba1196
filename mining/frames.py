"""Reads the data frames of pandas, Polars and Arrow. None of them is imported until one is met."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from mining.ids import ids_of
from mining.jit.kernels import Ints, Longs, Reals
from mining.rows import Rows, starts_of
from mining.tags import USUAL, Tag, join_tags
from mining.times import YEAR_5000

if TYPE_CHECKING:
    from typing import TypeIs

_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Frame(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def is_frame(value: object) -> TypeIs[Frame]:
    """A series or an array also has Arrow's interface, but no columns."""
    return hasattr(value, "__arrow_c_stream__") and hasattr(type(value), "columns")


def columns(frame: Any) -> list[str]:
    return list(frame.column_names if hasattr(type(frame), "column_names") else frame.columns)


def records(frame: Any) -> list[dict[str, Any]]:
    """The rows of a frame that has one for each visit."""
    import pyarrow

    return list(pyarrow.table(frame).to_pylist())


def read_clicks(
    frame: Any, visit: str, page: str, time: str | None, tags: Sequence[str] | None
) -> dict[str, Any]:
    """The fields of a `Visits`. Visits come in the order of their first clicks."""
    names = columns(frame)
    tags = [name for name in USUAL if name in names] if tags is None else tags
    for name in (visit, page, *filter(None, [time]), *tags):
        if name not in names:
            raise ValueError(
                f"the frame has no column {name!r}; "
                "name its columns with from_frame(frame, visit=..., page=..., time=...)"
            )
    (visit_of, ids), (label, pages) = _factorized(frame[visit]), _factorized(frame[page])
    _require_values(visit, visit_of.min(initial=0) < 0)
    _require_values(page, label.min(initial=0) < 0)
    ticks, in_a_second = (None, 0) if time is None else _ticks(frame[time], time)
    order = np.arange(len(label)) if ticks is None else np.argsort(ticks, kind="stable")
    visit_of, appeared = _factorized(visit_of[order])
    order, lengths = order[np.argsort(visit_of, kind="stable")], np.bincount(visit_of)

    rows = Rows(label[order], starts_of(lengths), np.ones_like(lengths))
    firsts = {name: _first_values(frame[name], order, rows.start) for name in tags}
    table = {"pages": pages, "rows": rows, "tags": join_tags([firsts], [len(lengths)])}
    table["ids"] = ids_of(ids)[appeared]
    if ticks is not None and in_a_second:
        ticks = ticks[order]
        since_first = ticks - ticks[rows.start[:-1]].repeat(lengths)
        table["elapsed"] = (since_first / in_a_second).astype(np.float32)
        table["time"] = ticks[rows.start[1:] - 1] / in_a_second
    return table


def _require_values(name: str, lacks_some: Any) -> None:
    if lacks_some:
        raise ValueError(f"the frame's column {name!r} has missing values; drop those rows")


def _as_arrow(column: Any) -> Any:
    import pyarrow

    is_chunked = hasattr(column, "__arrow_c_stream__")
    array = pyarrow.chunked_array(column if is_chunked else [column]).combine_chunks()
    if pyarrow.types.is_dictionary(array.type):
        values = array.dictionary
        is_view = pyarrow.types.is_string_view(values.type)  # which `take` cannot read
        return (values.cast(pyarrow.large_string()) if is_view else values).take(array.indices)
    return array.cast(pyarrow.large_string()) if pyarrow.types.is_string_view(array.type) else array


def _factorized(column: Any) -> tuple[Ints, list[Any]]:
    """Each row's index among the distinct values, or -1 if it has none."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(column, pandas.Series):  # it may hold any objects, unlike Arrow
        index, values = column.factorize()
        return index.astype(np.int32), values.tolist()
    encoded = _as_arrow(column).dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()


def _ticks(column: Any, name: str) -> tuple[Longs | Reals, int]:
    """Numbers in the order of time, and how many make a second: 0 if they only give an order."""
    import pyarrow
    import pyarrow.compute

    times = _as_arrow(column)
    _require_values(name, pyarrow.compute.any(times.is_null(nan_is_null=True)).as_py())
    if pyarrow.types.is_string(times.type) or pyarrow.types.is_large_string(times.type):
        times = _parsed(times, name)
    if pyarrow.types.is_date(times.type):
        times = times.cast(pyarrow.timestamp("s"))
    if pyarrow.types.is_timestamp(times.type):
        return times.cast(pyarrow.int64()).to_numpy(), _IN_A_SECOND[times.type.unit]
    if not (pyarrow.types.is_integer(times.type) or pyarrow.types.is_floating(times.type)):
        return pyarrow.compute.rank(times, tiebreaker="min").to_numpy(), 0
    numbers = times.to_numpy()
    units = (unit for unit in _IN_A_SECOND.values() if numbers.max(initial=0) < YEAR_5000 * unit)
    return numbers, next(units, 0) if numbers.min(initial=0) >= 0 else 0


def _parsed(texts: Any, name: str) -> Any:
    """Text does not sort by time: 10:00 would come before 9:59. A time with no zone is UTC."""
    import pyarrow
    from pyarrow import compute

    clocked = compute.replace_substring_regex(texts, r"^(\d{4}-\d\d-\d\d)$", r"\1T00:00")
    zoned = compute.replace_substring_regex(clocked, r"([T ][\d:.]+)$", r"\1Z")
    try:
        return zoned.cast(pyarrow.timestamp("ns", "UTC"))
    except pyarrow.ArrowInvalid:
        raise ValueError(
            f"the frame's column {name!r} is text, and not all ISO 8601 times; "
            "convert it with pandas.to_datetime or pandas.to_numeric"
        ) from None


def _first_values(column: Any, order: Longs, start: Longs) -> Tag:
    """Of each visit, the value of the first click that has one."""
    index, values = _factorized(column)
    values = [*values, None]
    index = np.append(index[order], -1)
    has_one = np.array([value not in (None, "") and value == value for value in values])[index]
    holding = np.append(np.flatnonzero(has_one), len(order))
    first = holding[np.searchsorted(holding, start[:-1])]
    return Tag.of(values, np.where(first < start[1:], index[first], -1))
