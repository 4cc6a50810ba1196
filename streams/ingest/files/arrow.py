"""Arrow's typed and nested columns, from CSV or Parquet, as flat columns of text."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow
from numpy.typing import DTypeLike, NDArray
from pyarrow import types

from mining.jit.kernels import Flags, Reals
from mining.times import YEAR_5000
from streams.ingest.jit.cells import Coded
from streams.ingest.jit.memo import Dictionary
from streams.ingest.jit.texts import DASH, SPACE, Texts, padded, spread

Array = Any  # pyarrow has no types
Columns = dict[str, Callable[[], Texts]]  # by dotted name. Only those that are used are converted.

MAX_KEYS = 1_000  # of a list of pairs
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def flattened(table: Any) -> Columns:
    """A struct gives a column for each field, and a list of keys and values one for each key."""
    named = zip(table.schema.names, table.columns, strict=True)
    leaves = (leaf for name, array in named for leaf in _leaves(name, whole(array)))
    return {name: cache(column) for name, column in leaves}


def whole(array: Array) -> Array:
    if not isinstance(array, pyarrow.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _leaves(name: str, array: Array) -> Iterator[tuple[str, Callable[[], Texts]]]:
    if types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from _leaves(f"{name}.{field.name}", child)
    elif not types.is_nested(array.type):
        yield name, partial(as_texts, array)
    elif hasattr(array, "offsets"):
        offsets = _numbers(array.offsets, f"i{array.offsets.type.byte_width}")
        items = array.values.slice(offsets[0], offsets[-1] - offsets[0])
        owner = np.repeat(np.arange(len(array)), np.diff(offsets))
        if not types.is_nested(items.type):  # the values of a header, of which the last counts
            yield name, lambda: spread(as_texts(items), owner, len(array))
        elif types.is_struct(items.type) and {"key", "value"} <= {f.name for f in items.type}:
            yield from _pairs(name, items, owner, len(array))


def _pairs(
    name: str, items: Array, owner: NDArray[np.int64], rows: int
) -> Iterator[tuple[str, Callable[[], Texts]]]:
    """As in GA4's event_params, where a value has a field for each type."""
    keys, value = as_texts(items.field("key")), items.field("value")
    codes, firsts = Dictionary().add(keys.hashes())
    by_type = [cache(column) for _, column in _leaves("", value)]

    def column(code: int) -> Texts:
        chosen = np.flatnonzero(codes == code)
        values = Texts.empty(len(chosen))
        for typed in by_type:
            values = values if values.is_given.all() else values.otherwise(typed().take(chosen))
        return spread(values, owner[chosen], rows)

    for code, key in enumerate(keys.take(firsts[:MAX_KEYS]).strings()):
        yield f"{name}.{key}", partial(column, code)


def as_texts(array: Array) -> Texts:
    """A null is empty."""
    if array.null_count == len(array):
        return Texts.empty(len(array))
    if isinstance(array, pyarrow.ExtensionArray):
        array = array.storage
    kind = array.type
    if coded := as_coded(array):
        return coded.texts
    if types.is_fixed_size_binary(kind) and kind.byte_width == 16:
        return _uuids(array)
    is_narrow = types.is_string(kind) or types.is_binary(kind)
    if not (is_narrow or types.is_large_string(kind) or types.is_large_binary(kind)):
        return as_texts(array.cast(pyarrow.string()))
    ends = _numbers(array, np.int32 if is_narrow else np.int64, len(array) + 1)
    data = padded(memoryview(array.buffers()[2] or b"")[ends[0] : ends[-1]])
    ends = np.require(ends - ends[0] if ends[0] else ends, np.int32, "W")
    texts, content = Texts(data, ends[:-1], ends[1:]), data[: ends[-1]].view(np.int8)
    is_plain = content.min(initial=127) > SPACE  # as signed bytes, all that is not ASCII is less
    return texts if is_plain else texts.trimmed()


def as_coded(array: Array) -> Coded | None:
    """None unless the column is stored as codes. A null, or a code of no value, is empty."""
    if not types.is_dictionary(array.type) or array.null_count == len(array):
        return None
    data, start, stop = as_texts(array.dictionary)
    code = _numbers(array.indices, f"u{array.type.index_type.byte_width}")
    code = np.require(code, np.uint32, "W")
    if array.null_count or code.max() >= len(start):
        code = np.where(_is_valid(array) & (code < len(start)), code, np.uint32(len(start)))
    values = Texts(data, np.append(start, np.int32(0)), np.append(stop, np.int32(0)))
    return Coded(values, code.view(np.int32))


def _uuids(array: Array) -> Texts:
    digits = np.frombuffer(_numbers(array, "V16").tobytes().hex().encode(), np.uint8)
    spelled = np.insert(digits.reshape(-1, 32), [8, 12, 16, 20], DASH, axis=1)
    start = np.arange(0, spelled.size, 36, dtype=np.int32)
    return Texts(padded(spelled.tobytes()), start, start + 36).only(_is_valid(array))


def as_seconds(array: Array) -> Reals | None:
    """The times in a column of timestamps, with NaN for null. None for any other column."""
    if not types.is_timestamp(array.type):
        return None
    seconds: Reals = _numbers(array, np.int64) / _PER_SECOND[array.type.unit]
    if array.null_count or seconds.min(initial=0) < 0 or seconds.max(initial=0) >= YEAR_5000:
        seconds[~_is_valid(array) | (seconds < 0) | (seconds >= YEAR_5000)] = np.nan
    return seconds


def _numbers(array: Array, dtype: DTypeLike, count: int | None = None) -> NDArray[Any]:
    """Arrow's own `to_numpy` would import pandas, which takes longer than a small file."""
    size = np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1], dtype, count or len(array), array.offset * size)


def _is_valid(array: Array) -> Flags:
    if not array.null_count:
        return np.ones(len(array), np.bool_)
    bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(np.bool_)
