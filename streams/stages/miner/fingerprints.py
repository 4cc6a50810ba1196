"""A number for each pattern that does not depend on how its pages are labelled."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from mining.rows import Rows, used_labels


def fingerprints(pages: Sequence[str], rows: Rows) -> NDArray[np.uint64]:
    """The sum of a hash of each page with its position.

    Python salts its hash of text, so nobody can prepare two patterns that collide. For the same
    reason a fingerprint means nothing to another process, and is never stored.
    """
    position = np.arange(len(rows.label)) - np.repeat(rows.start[:-1], np.diff(rows.start))
    mixed = (of_pages(hash, pages, rows) + position).view(np.uint64)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # the finaliser of SplitMix64
        mixed ^= mixed >> 30
        mixed *= factor
    return np.add.reduceat(mixed ^ (mixed >> 31), rows.start[:-1])


def of_pages(function: Callable[[str], int], pages: Sequence[str], rows: Rows) -> NDArray[np.int64]:
    """The function's value at every step of every row. It is called once for each page in use."""
    used = used_labels(rows, len(pages))
    value = np.zeros(len(pages), np.int64)
    value[used] = [function(pages[label]) for label in used.tolist()]
    return value[rows.label]
