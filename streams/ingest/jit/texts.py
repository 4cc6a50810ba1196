"""A column of text that makes no string for each row."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from mining.jit.intrinsics import LANES, bytes_before, prefetch
from mining.jit.kernels import Flags, Ints, Longs, inlined, intrinsic, kernel, long

Bytes = NDArray[np.uint8]

PADDING = bytes(LANES)
NEWLINE, SPACE, QUOTE, BACKSLASH, SLASH, DOT, COLON, COMMA, DASH, ZERO = b'\n "\\/.:,-0'
_ROWS_AHEAD = 16
_ODD, _OTHER_ODD = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D


class Texts(NamedTuple):
    """Row i is `data[start[i]:stop[i]]`, in UTF-8. Rows may overlap, so a part needs no copy.

    `data` is read-only, and longer by `PADDING` so that kernels can read many bytes at a time.

    >>> Texts.of(["a", "", "é"]).take(np.array([2, 0])).strings()
    ['é', 'a']
    """

    data: Bytes
    start: Ints
    stop: Ints

    @staticmethod
    def of(values: Iterable[str | bytes]) -> Texts:
        parts: list[Any] = list(values)
        if set(map(type, parts)) == {str} and (text := "".join(parts)).isascii():
            data = padded(text.encode())  # in which each character is one byte
        else:
            data = padded(*(parts := [v if isinstance(v, bytes) else _encoded(v) for v in parts]))
        ends = np.cumsum(np.fromiter(chain([0], map(len, parts)), np.int32), dtype=np.int32)
        return Texts(data, ends[:-1], ends[1:])

    @staticmethod
    def empty(rows: int) -> Texts:
        return Texts(padded(), np.zeros(rows, np.int32), np.zeros(rows, np.int32))

    @property
    def rows(self) -> int:
        return len(self.start)

    @property
    def lengths(self) -> Ints:
        return self.stop - self.start

    @property
    def is_given(self) -> Flags:
        return self.stop > self.start

    def take(self, rows: NDArray[np.integer]) -> Texts:
        rows = rows.astype(np.intp, copy=False)  # or each `take` would
        return Texts(self.data, self.start.take(rows), self.stop.take(rows))

    def only(self, is_kept: Flags) -> Texts:
        """The other rows become empty."""
        if is_kept.all():
            return self
        return Texts(self.data, self.start, self.start + self.lengths * is_kept)

    def otherwise(self, other: Texts) -> Texts:
        """The empty rows are taken from `other`."""
        is_given = self.is_given
        if is_given.all() or not other.is_given.any():
            return self
        if not is_given.any():
            return other
        if self.data is not other.data:
            return joined(self, other.only(~is_given))
        start, stop = (np.where(is_given, *pair) for pair in zip(self[1:], other[1:], strict=True))
        return Texts(self.data, start, stop)

    def trimmed(self) -> Texts:
        """Without white space, NULs and byte-order marks around each row."""
        return Texts(self.data, *_trim(self))

    def hashes(self, seed: int = 0) -> Longs:
        """64 bits for each row, and 0 for an empty one. Ids depend on these never changing."""
        return _hashes(self, seed)

    def strings(self) -> list[str]:
        """A byte that is not UTF-8 becomes a lone surrogate."""
        data = room(int(self.lengths.sum()))
        ends = _join(self, self._replace(stop=self.start), 0, data).tolist()
        packed = data.tobytes()
        return [packed[a:b].decode("utf-8", "surrogateescape") for a, b in pairwise(ends)]


def _encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # half of a pair, which JSON can spell
        return text.encode(errors="replace")


def padded(*parts: bytes | memoryview) -> Bytes:
    return np.frombuffer(b"".join([*parts, PADDING]), np.uint8)


def room(size: int) -> Bytes:
    """A buffer for a kernel to fill with at most so many bytes. `sealed` then makes it text."""
    return np.empty(size + LANES, np.uint8)


def sealed(data: Bytes, ends: Ints) -> Texts:
    data.flags.writeable = False
    return Texts(data, ends[:-1], ends[1:])


def joined(first: Texts, second: Texts, between: str = "") -> Texts:
    """Each row of `first`, followed by `between` and that of `second` unless that is empty."""
    if not second.is_given.any():
        return first
    data = room(int(first.lengths.sum() + second.lengths.sum()) + first.rows)
    return sealed(data, _join(first, second, ord(between or "\0"), data))


def spread(texts: Texts, owner: NDArray[np.integer], rows: int) -> Texts:
    """So many rows, of which those in `owner` get the texts and the others are empty."""
    wide = Texts.empty(rows)._replace(data=texts.data)
    wide.start[owner], wide.stop[owner] = texts.start, texts.stop
    return wide


def mixed(first: Longs, second: Longs | Ints | int) -> Longs:
    """One hash for each pair of hashes."""
    both: Longs = first * _ODD + second
    both ^= (both.view(np.uint64) >> 32).view(np.int64)
    both *= _OTHER_ODD
    return both


@inlined
def span(texts: Texts, row: int) -> tuple[int, int]:
    """Where a row starts and stops. Rows lie far apart, so this also sends for a later one."""
    later = min(row + _ROWS_AHEAD, len(texts.start) - 1)
    prefetch(texts.data, texts.start[later])
    prefetch(texts.data, texts.stop[later])
    return long(texts.start[row]), long(texts.stop[row])


@inlined
def find(data: Bytes, at: int, stop: int, wanted: int) -> int:
    """Where a byte next is, or else `stop`."""
    while at < stop:
        before = bytes_before(data, at, np.uint8(wanted))
        at += before
        if before < LANES:
            break
    return min(at, stop)


@inlined
def closing_quote(data: Bytes, at: int, stop: int) -> int:
    """Where the next quote is that no backslash escapes, or else `stop`."""
    end = find(data, at, stop, QUOTE)
    while end < stop:
        before = end
        while before > at and data[before - 1] == BACKSLASH:
            before -= 1
        if (end - before) % 2 == 0:
            break
        end = find(data, end + 1, stop, QUOTE)
    return end


@inlined
def spells(data: Bytes, start: int, stop: int, word: Bytes) -> bool:
    is_same = stop - start == len(word)
    for at in range(len(word) if is_same else 0):
        is_same &= data[start + at] == word[at]
    return is_same


@inlined
def is_digit(byte: int) -> bool:
    return ZERO <= byte <= ZERO + 9


@inlined
def copy(data: Bytes, start: int, stop: int, to: Bytes, at: int) -> int:
    """Returns where the copy ends. It may spoil the seven bytes after that."""
    for offset in range(0, stop - start, 8):
        _store_word(to, at + offset, word_at(data, start + offset))
    return at + stop - start


@inlined
def hash_of(data: Bytes, at: int, stop: int, seed: int) -> int:
    """Sixteen bytes to a multiplication, in the manner of wyhash."""
    mask, state = seed ^ _ODD, seed ^ _OTHER_ODD ^ (stop - at)
    while stop - at > 16:
        state = fold(word_at(data, at) ^ mask, word_at(data, at + 8) ^ state)
        at += 16
    low, high = (
        first_bytes(word_at(data, at), stop - at),
        first_bytes(word_at(data, at + 8), stop - at - 8),
    )
    return int(fold(fold(low ^ mask, high ^ state), _ODD))


@inlined
def first_bytes(word: int, size: int) -> int:
    """So many of its bytes, with no branch, since nobody could predict the length of a text."""
    half = 4 * min(max(size, 0), 8)
    return word & ((1 << half << half) - 1)


@kernel
def _hashes(texts: Texts, seed: int) -> Longs:
    hashes = np.empty(len(texts.start), np.int64)
    for row in range(len(hashes)):
        start, stop = span(texts, row)
        hashes[row] = hash_of(texts.data, start, stop, seed) * (start < stop)
    return hashes


@inlined
def trim(data: Bytes, start: int, stop: int, kept: int) -> tuple[int, int]:
    while start < stop and kept != data[start] <= SPACE:
        start += 1
    if word_at(data, start) & 0xFFFFFF == 0xBFBBEF and stop - start >= 3:
        start += 3
    while start < stop and kept != data[stop - 1] <= SPACE:
        stop -= 1
    return start, stop


@kernel
def _trim(texts: Texts) -> tuple[Ints, Ints]:
    starts, stops = np.empty_like(texts.start), np.empty_like(texts.stop)
    for row in range(len(starts)):
        start, stop = span(texts, row)
        starts[row], stops[row] = trim(texts.data, start, stop, -1)
    return starts, stops


@kernel
def _join(first: Texts, second: Texts, between: int, to: Bytes) -> Ints:
    ends = np.empty(len(first.start) + 1, np.int32)
    ends[0] = at = long(0)
    for row in range(len(first.start)):
        at = copy(first.data, first.start[row], first.stop[row], to, at)
        if between and second.stop[row] > second.start[row]:
            to[at] = between
            at += 1
        ends[row + 1] = at = copy(second.data, second.start[row], second.stop[row], to, at)
    return ends


def _word_address(context: Any, builder: Any, array: Any, arguments: Sequence[Any]) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(64).as_pointer())


@intrinsic
def word_at(types: Any, data: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_word_address(context, builder, data, arguments), align=1)

    return types.int64(data, types.int64), emit


@intrinsic
def _store_word(types: Any, data: Any, at: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _word_address(context, builder, data, arguments), align=1)

    return types.void(data, types.int64, types.int64), emit


@intrinsic
def fold(types: Any, one: Any, other: Any) -> Any:
    """The two halves of the 128-bit product, laid over each other."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide, word = ir.IntType(128), ir.IntType(64)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), word)

    return types.int64(types.int64, types.int64), emit
