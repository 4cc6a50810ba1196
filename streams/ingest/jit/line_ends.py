"""A buffer to lines. It is larger than the cache, so one pass looks for all that matters."""

from typing import NamedTuple

import numpy as np

from mining.jit.intrinsics import LANES, lowest_bit, prefetch
from mining.jit.kernels import Flags, Ints, kernel
from streams.ingest.jit.lanes import equal
from streams.ingest.jit.texts import NEWLINE, QUOTE, Bytes, Texts, span, trim

NOTHING, LOGGED, OBJECT, TOO_LONG = range(4)  # a remark is nothing too
_RETURN, _TAB, _HASH, _F, _BRACE = b"\r\t#F{"
_BYTES_AHEAD = 2048


class Lines(NamedTuple):
    texts: Texts
    has_return: bool
    has_quote: bool
    may_have_header: bool  # W3C's, which starts with #F


def lines_of(data: Bytes) -> Lines:
    r"""The lines of a padded buffer.

    >>> from streams.ingest.jit.texts import padded
    >>> lines = lines_of(padded(b"a\r\n\n#b"))
    >>> lines.texts.strings(), lines.has_return, lines.may_have_header
    (['a\r', '', '#b'], True, False)
    """
    has = np.empty(3, np.bool_)
    for most in (len(data) // 16, len(data)):  # few need the second
        ends = np.empty(most + 2 * LANES, np.int32)
        if lines := _find_ends(data, ends, has):
            break
    return Lines(Texts(data, ends[:lines] + 1, ends[1 : lines + 1]), *has.tolist())


def sorted_out(lines: Texts, longest: int) -> tuple[Texts, Bytes]:
    """The lines trimmed, but for tabs, which may bound empty fields. And the kind of each."""
    spans, kinds = np.empty((2, lines.rows), np.int32), np.empty(lines.rows, np.uint8)
    _sort_out(lines, longest, spans[0], spans[1], kinds)
    return Texts(lines.data, *spans), kinds


@kernel
def _sort_out(lines: Texts, longest: int, starts: Ints, stops: Ints, kinds: Bytes) -> None:
    for row in range(len(kinds)):
        start, stop = span(lines, row)
        start, stop = trim(lines.data, start, stop, _TAB)
        first, starts[row], stops[row] = lines.data[start], start, stop
        kind = NOTHING if start == stop or first == _HASH else OBJECT if first == _BRACE else LOGGED
        kinds[row] = TOO_LONG if stop - start > longest else kind


@kernel
def _find_ends(data: Bytes, ends: Ints, has: Flags) -> int:
    """The number of lines, or 0 if there is no room. Line i lies between ends i and i + 1."""
    size, lines, returns, quotes, headers = len(data) - LANES, 1, 0, 0, 0
    for at in range(0, size, LANES):
        if lines + LANES >= len(ends):
            return 0
        prefetch(data, at + _BYTES_AHEAD)
        if equal(data, at, _RETURN) | equal(data, at, _HASH):  # which is rare
            returns |= equal(data, at, _RETURN)
            headers |= equal(data, at, _HASH) & equal(data, at + 1, _F)
        if not quotes:
            quotes = equal(data, at, QUOTE)
        newlines = equal(data, at, NEWLINE)
        while True:  # once even with no newline, since no processor could predict that
            ends[lines] = at + lowest_bit(newlines)
            lines += newlines != 0
            newlines &= newlines - 1
            if not newlines:
                break
    ends[0], ends[lines] = -1, size
    has[0], has[1], has[2] = returns != 0, quotes != 0, headers != 0
    return lines
