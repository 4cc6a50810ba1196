"""Which of a whole list of frequent patterns are closed, or maximal.

If a longer pattern absorbs P, so does one that is a single page longer. So each pattern looks
up those that it becomes on losing one page, and strikes them out.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mining.jit.kernels import Flags, Longs, kernel
from mining.patterns import Patterns
from mining.rows import Rows

type Only = Literal["closed", "maximal"]


def condense(patterns: Patterns, only: Only, has_gap_limit: bool = False) -> Patterns:
    """The patterns that lie in no longer one (maximal), or in none of the same count (closed).

    Under a gap limit, a visit that holds a pattern need not hold what is left when a page is taken
    from its middle. So there a pattern lies in another only as an unbroken run.
    """
    longest = int(np.diff(patterns.rows.start).max(initial=0))
    salt = np.random.default_rng(0).integers(0, 2**64, longest, np.uint64)
    return patterns.select(_survivors(patterns.rows, salt, only == "maximal", has_gap_limit))


@kernel
def _survivors(rows: Rows, salt: NDArray[np.uint64], maximal: bool, ends_only: bool) -> Flags:
    """A row's hash is the sum of (label + 1) x salt over its steps; its top bits are its bucket."""
    label, start, count = rows
    bits = 2 + int(np.log2(len(count) + 1))
    shift = np.uint64(64 - bits)
    bucket: Longs = np.full(1 << bits, -1, np.int64)
    chain, hashes = np.empty(len(count), np.int64), np.zeros(len(count), np.uint64)
    for row in range(len(count)):
        for step in range(start[row + 1] - start[row]):
            hashes[row] += np.uint64(label[start[row] + step] + 1) * salt[step]
        chain[row], bucket[hashes[row] >> shift] = bucket[hashes[row] >> shift], row

    survives = np.ones(len(count), np.bool_)
    for row in range(len(count)):
        first, size = start[row], start[row + 1] - start[row]
        code, moved = hashes[row], -1
        for lost in range(size - 1, -1, -1):
            code += np.uint64(moved - label[first + lost]) * salt[lost]
            moved = label[first + lost]
            other = -1 if ends_only and 0 < lost < size - 1 else bucket[code >> shift]
            while other >= 0:
                if hashes[other] == code and (maximal or count[other] == count[row]):
                    same = survives[other] and start[other + 1] - start[other] == size - 1
                    for step in range(size - 1 if same else 0):
                        same &= label[start[other] + step] == label[first + step + (step >= lost)]
                    survives[other] &= not same
                other = chain[other]
    return survives
