"""Records in columns, since an object for each would cost as much as reading its line."""

from collections.abc import Iterator, Sequence
from itertools import chain, starmap
from typing import NamedTuple, overload

import numpy as np

from mining.jit.kernels import Flags, Longs, kernel
from mining.rows import starts_of
from streams.ingest.jit.texts import NEWLINE, PADDING, SPACE, Bytes
from streams.stages.stage import Record

COLUMNS = OFFSET, TIMESTAMP, KEY_START, KEY_SIZE, VALUE_START, VALUE_SIZE = range(6)
_BRACE, _RETURN = b"{\r"


class Fetched(NamedTuple):
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None


class Records(Sequence[Record]):
    r"""`table` has a row for each record. Keys and values lie in `data`; a size of -1 is None.

    >>> records = Records.of([Fetched(7, 0, None, b"a"), Fetched(9, 0, b"key", None)])
    >>> records[1], records.values(), bytes(records.as_lines()).rstrip(PADDING)
    (Fetched(offset=9, timestamp=0, key=b'key', value=None), [b'a', b''], b'a\n')
    """

    def __init__(self, data: bytes, table: Longs) -> None:
        self._data, self._table = data, table

    @staticmethod
    def of(records: Sequence[Record]) -> Records:
        if isinstance(records, Records):
            return records
        parts = list(chain.from_iterable((record.key, record.value) for record in records))
        sizes = np.array([-1 if part is None else len(part) for part in parts], np.int64)
        table = np.empty((len(records), len(COLUMNS)), np.int64)
        table[:, OFFSET] = [record.offset for record in records]
        table[:, TIMESTAMP] = [record.timestamp for record in records]
        table[:, [KEY_START, VALUE_START]] = starts_of(sizes.clip(0))[:-1].reshape(-1, 2)
        table[:, [KEY_SIZE, VALUE_SIZE]] = sizes.reshape(-1, 2)
        return Records(b"".join(filter(None, parts)), table)

    @staticmethod
    def join(parts: Sequence[Records]) -> Records:
        table = np.concatenate([part._table for part in parts])
        starts = starts_of(np.array([len(part._data) for part in parts]))[:-1]
        shifts = starts.repeat([len(part) for part in parts])
        table[:, KEY_START] += shifts
        table[:, VALUE_START] += shifts
        return Records(b"".join([part._data for part in parts]), table)

    def __len__(self) -> int:
        return len(self._table)

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> Records: ...
    def __getitem__(self, index: int | slice) -> Record | Records:
        rows = self._table[index]
        return Records(self._data, rows) if rows.ndim > 1 else self._record(*rows.tolist())

    def __iter__(self) -> Iterator[Record]:
        return starmap(self._record, self._table.tolist())

    def _record(self, offset: int, timestamp: int, *spans: int) -> Record:
        return Fetched(offset, timestamp, self._bytes(*spans[:2]), self._bytes(*spans[2:]))

    def _bytes(self, start: int, size: int) -> bytes | None:
        return None if size < 0 else self._data[start : start + size]

    @property
    def timestamps(self) -> Longs:
        return self._table[:, TIMESTAMP]

    @property
    def sizes(self) -> Longs:
        """Of the values."""
        return np.maximum(self._table[:, VALUE_SIZE], 0)

    def start_with(self, byte: int) -> Flags:
        """Whether each value does."""
        firsts = np.frombuffer(self._data or b" ", np.uint8)
        found: Flags = firsts.take(self._table[:, VALUE_START], mode="clip") == byte
        return found & (self.sizes > 0)

    def values(self) -> list[bytes]:
        """Empty for None."""
        data, starts = self._data, self._table[:, VALUE_START]
        spans = zip(starts.tolist(), (starts + self.sizes).tolist(), strict=True)
        return [data[start:stop] for start, stop in spans]

    def as_lines(self) -> Bytes:
        """The values as padded text, with a newline between two. An indented object is one line."""
        text = np.empty(int(self.sizes.sum()) + len(self) - 1 + len(PADDING), np.uint8)
        _write_lines(np.frombuffer(self._data, np.uint8), self._table, text)
        text[-len(PADDING) :], text.flags.writeable = 0, False
        return text


@kernel
def _write_lines(data: Bytes, table: Longs, text: Bytes) -> None:
    """An object that is indented starts with a brace and the end of a line."""
    end = 0
    for row in range(len(table)):
        start, size = table[row, VALUE_START], max(table[row, VALUE_SIZE], 0)
        value, line = data[start : start + size], text[end : end + size]
        for at in range(size):
            line[at] = value[at]
        if size > 2 and value[0] == _BRACE and value[1 + (value[1] == _RETURN)] == NEWLINE:
            for at in range(size):
                line[at] = SPACE if line[at] == NEWLINE else line[at]
        text[end + size] = NEWLINE
        end += size + 1
