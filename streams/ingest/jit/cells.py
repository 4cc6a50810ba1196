"""Columns whose rows repeat, so that a rule runs on one row of each kind and not on all."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.jit.kernels import Ints, Longs, kernel
from streams.ingest.jit.memo import SEED, Dictionary
from streams.ingest.jit.texts import Texts, mixed


class Kinds(NamedTuple):
    """Which rows are alike: those with the same code.

    >>> kinds = Kinds.of_codes(np.array([7, 5, 7], np.int32), 9)
    >>> kinds.example.tolist(), kinds.by_row(np.array([50, 70])).tolist()
    ([1, 2], [70, 50, 70])
    """

    code: Ints  # by row
    used: Longs  # by kind, its code
    example: Ints  # and one of its rows

    @staticmethod
    def of_codes(code: Ints, codes: int) -> Kinds:
        _note_rows(code, row := np.full(codes, -1, np.int32))
        used = np.flatnonzero(row >= 0)
        return Kinds(code, used, row.take(used))

    @staticmethod
    def of_hashes(hashes: Longs) -> Kinds:
        code, firsts = Dictionary().add(hashes)
        return Kinds(code, np.arange(len(firsts)), firsts)

    @property
    def codes(self) -> int:
        return int(self.used[-1]) + 1 if len(self.used) else 0

    def take(self, rows: NDArray[np.integer]) -> Kinds:
        return Kinds.of_codes(self.code.take(rows), self.codes)

    def by_row(self, by_kind: NDArray[Any]) -> NDArray[Any]:
        if by_kind.ndim > 1:
            return np.stack(list(map(self.by_row, by_kind)))
        if not by_kind.any():
            return np.zeros(len(self.code), by_kind.dtype)
        by_code, by_row = (np.empty(size, by_kind.dtype) for size in (self.codes, len(self.code)))
        by_code[self.used] = by_kind
        bits = f"u{by_kind.itemsize}"  # so that types of one size share a kernel
        _take(by_code.view(bits), self.code, by_row.view(bits))
        return by_row


@dataclass
class Coded:
    """Row i is row `code[i]` of `values`, as Parquet stores text that repeats."""

    values: Texts
    code: Ints

    def take(self, rows: NDArray[np.integer]) -> Coded:
        return Coded(self.values, self.code.take(rows))

    @cached_property
    def texts(self) -> Texts:
        return self.values.take(self.code)

    @cached_property
    def kinds(self) -> Kinds:
        return Kinds.of_codes(self.code, self.values.rows)


class Cells(Mapping[str, Texts]):
    """Columns of text by name. One that came coded is spelled out only if it is asked for.

    >>> cells = Cells({"page": Coded(Texts.of(["/", "/cart"]), np.array([1, 1, 0], np.int32))})
    >>> cells.each("page", lambda pages: pages.lengths).tolist(), cells["page"].strings()
    ([5, 5, 1], ['/cart', '/cart', '/'])
    """

    def __init__(self, columns: Mapping[str, Texts | Coded]) -> None:
        self._columns = columns

    def __getitem__(self, name: str) -> Texts:
        column = self._columns[name]
        return column.texts if isinstance(column, Coded) else column

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def take(self, rows: NDArray[np.integer]) -> Cells:
        rows = rows.astype(np.intp, copy=False)  # or each `take` would
        return Cells({name: column.take(rows) for name, column in self._columns.items()})

    def only(self, names: Iterable[str]) -> Cells:
        return Cells({name: self._columns[name] for name in names if name in self._columns})

    def encode(self, name: str) -> None:
        """For a column of long texts that repeat, and that several rules will read."""
        if isinstance(texts := self._columns.get(name), Texts):
            code, firsts = Dictionary().add(texts.hashes(SEED))
            self._columns = {**self._columns, name: Coded(texts.take(firsts), code)}

    def each(self, name: str, rule: Callable[[Texts], NDArray[Any]]) -> NDArray[Any]:
        """`rule(self[name])`, for a rule that judges each row by itself."""
        column = self._columns[name]
        if isinstance(column, Texts):
            return rule(column)
        return column.kinds.by_row(rule(column.values.take(column.kinds.used)))

    def kinds(self) -> Kinds:
        """The rows that are alike in every column."""
        first, *others = self
        if not others and isinstance(column := self._columns[first], Coded):
            return column.kinds
        hashes = (self.each(name, lambda texts: texts.hashes(SEED)) for name in self)
        return Kinds.of_hashes(reduce(mixed, hashes))


@kernel
def _note_rows(code: Ints, row_of_code: Ints) -> None:
    for row in range(len(code)):
        row_of_code[code[row]] = row


@kernel
def _take(by_code: NDArray[Any], code: Ints, by_row: NDArray[Any]) -> None:
    """NumPy would first widen the codes, and then check each."""
    for row in range(len(code)):
        by_row[row] = by_code[code[row]]
