"""JSON's strings, numbers and words, as RFC 8259 spells them. A byte need not be UTF-8."""

import numpy as np

from mining.jit.intrinsics import LANES, lowest_bit
from mining.jit.kernels import Ints, inlined, kernel, long, subroutine
from streams.ingest.jit.lanes import below, equal
from streams.ingest.jit.texts import (
    BACKSLASH,
    DASH,
    DOT,
    NEWLINE,
    QUOTE,
    SPACE,
    ZERO,
    Bytes,
    Texts,
    copy,
    find,
    is_digit,
    room,
    sealed,
    span,
    spells,
)

MALFORMED = -1
_E, _U, _PLUS = b"eu+"
_TRUE, _FALSE, _NULL = (np.frombuffer(word, np.uint8) for word in (b"true", b"false", b"null"))
_ESCAPED = np.full(256, MALFORMED)
_ESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_HEX = np.full(256, MALFORMED)
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]
_HIGH_HALF, _LOW_HALF, _PAST_HALVES = 0xD800, 0xDC00, 0xE000


@inlined
def string_end(data: Bytes, at: int, stop: int) -> tuple[int, bool]:
    """Where the closing quote is, or `MALFORMED`; and whether an escape comes before it."""
    has_escape = False
    while at < stop:
        quote = at + lowest_bit(equal(data, at, QUOTE) | 1 << LANES)
        at += lowest_bit(equal(data, at, BACKSLASH) | below(data, at, SPACE) | 1 << LANES)
        if quote < at:
            return quote if quote < stop else MALFORMED, has_escape
        if quote == at:  # neither is in these lanes
            continue
        if data[at] == NEWLINE:  # which the cell of a table may hold
            at += 1
            continue
        character, after = _escape(data, at, stop)
        if data[at] != BACKSLASH or character == MALFORMED:
            break
        at, has_escape = after, True
    return MALFORMED, has_escape


@inlined
def _escape(data: Bytes, at: int, stop: int) -> tuple[int, int]:
    """The character that the backslash at `at` begins, or `MALFORMED`; and where it ends."""
    if data[at + 1] != _U:
        return _ESCAPED[data[at + 1]], at + 2
    first = _code_unit(data, at, stop)
    if not _HIGH_HALF <= first < _PAST_HALVES:
        return first, at + 6
    second = _code_unit(data, at + 6, stop)
    if not first < _LOW_HALF <= second < _PAST_HALVES:
        return MALFORMED, at
    return 0x10000 + (first - _HIGH_HALF << 10) + second - _LOW_HALF, at + 12


@subroutine
def _code_unit(data: Bytes, at: int, stop: int) -> int:
    if at + 6 > stop or data[at] != BACKSLASH or data[at + 1] != _U:
        return MALFORMED
    unit = 0
    for digit in range(at + 2, at + 6):
        unit = unit << 4 | _HEX[data[digit]]
    return max(unit, MALFORMED)


@inlined
def word_end(data: Bytes, at: int, stop: int) -> int:
    """Where a number, true, false or null ends, or `MALFORMED`."""
    if data[at] > ZERO + 9:
        word = _TRUE if data[at] == _TRUE[0] else _NULL if data[at] == _NULL[0] else _FALSE
        return at + len(word) if spells(data, at, min(at + len(word), stop), word) else MALFORMED
    at += data[at] == DASH
    at = at + 1 if at < stop and data[at] == ZERO else _digits_end(data, at, stop)
    if MALFORMED < at < stop and data[at] == DOT:
        at = _digits_end(data, at + 1, stop)
    if MALFORMED < at < stop and data[at] | 32 == _E:
        at = _digits_end(data, at + 1 + (data[at + 1] in (_PLUS, DASH)), stop)
    return at


@inlined
def _digits_end(data: Bytes, start: int, stop: int) -> int:
    at = start
    while at < stop and is_digit(data[at]):
        at += 1
    return at if at > start else MALFORMED


def unescaped(texts: Texts) -> Texts:
    r"""What well-formed strings say.

    >>> unescaped(Texts.of([r"\/caf\u00e9\n", r"\ud83d\ude00"])).strings()
    ['/café\n', '😀']
    """
    data = room(int(texts.lengths.sum()))
    return sealed(data, _unescape(texts, data))


@kernel
def _unescape(texts: Texts, to: Bytes) -> Ints:
    data, ends = texts.data, np.empty(len(texts.start) + 1, np.int32)
    ends[0] = size = long(0)
    for row in range(len(texts.start)):
        at, stop = span(texts, row)
        while at < stop:
            end = find(data, at, stop, BACKSLASH)
            size, at = copy(data, at, end, to, size), end
            if end < stop:
                character, at = _escape(data, end, stop)
                size = _write_utf8(character, to, size)
        ends[row + 1] = size
    return ends


@inlined
def _write_utf8(character: int, to: Bytes, at: int) -> int:
    if character < 0x80:
        to[at] = character
        return at + 1
    more = 1 + (character >= 0x800) + (character >= 0x10000)
    to[at] = 0xFF80 >> more | character >> 6 * more
    for byte in range(1, more + 1):
        to[at + byte] = 0x80 | character >> 6 * (more - byte) & 0x3F
    return at + more + 1
