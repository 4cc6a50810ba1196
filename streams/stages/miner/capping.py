"""Keeps an answer small enough to publish. The API lists the same capped answer."""

from dataclasses import replace

import numpy as np

from mining import Patterns
from mining.rows import Rows, concatenate
from streams.stages.miner.fingerprints import fingerprints, of_pages

CHARACTERS_PER_PATTERN = 500  # on average; very long page names lower the cap


def capped(patterns: Patterns, most: int) -> Patterns:
    """At most so many patterns. The longest go first, and of one length the least frequent.

    Equals stay or go together, so that the choice does not flicker from step to step.
    """
    if not patterns:
        return patterns
    rows = patterns.rows
    characters = of_pages(len, patterns.pages, rows)
    room = most * CHARACTERS_PER_PATTERN
    if len(patterns) <= most and characters.sum() <= room:
        return patterns

    rank = np.diff(rows.start) * (patterns.visits + 1) - patterns.max_count
    order = np.argsort(rank)
    sizes = np.add.reduceat(characters, rows.start[:-1])[order].cumsum()
    first_out = order[min(most, int(np.searchsorted(sizes, room, "right")))]
    kept = patterns.select(rank < rank[first_out])
    near = np.diff(rows.start) <= rows.start[first_out + 1] - rows.start[first_out] + 1
    lost = patterns.select(near & (rank >= rank[first_out]))
    return replace(kept, cut_at=_cut(kept, lost.rows))


def _cut(kept: Patterns, lost: Rows) -> Patterns:
    """The patterns that lost an extension, here or while they were mined."""
    pages, earlier = kept.pages, kept.cut
    if np.diff(lost.start).min() == 1 or not np.diff(earlier.rows.start).all():
        everyone = np.array([kept.visits])  # the empty pattern: anything may be missing
        nothing = Rows(np.empty(0, np.int32), np.zeros(2, np.int64), everyone)
        return Patterns(pages, nothing, everyone, kept.visits)
    shorter = lost.start - np.arange(len(lost.start))
    prefixes = Rows(np.delete(lost.label, lost.start[1:] - 1), shorter, lost.weight)
    cut = fingerprints(pages, concatenate([prefixes, earlier.rows]))
    return replace(kept.select(np.isin(fingerprints(pages, kept.rows), cut)), cut_at=None)
