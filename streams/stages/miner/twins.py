"""One visit under two ids, which deployments with different keys have made from the same clicks.

An export that is restored beside its own logs brings such twins. They are known by their time,
pages and tags. Like visits under one key are those of different visitors, and all count.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator

import numpy as np

from mining import Visits
from mining.ids import Ids
from mining.jit.kernels import Reals
from streams.ingest.clicks.visit_ids import key_marks

MAX_KEYS = 16

type Spans = dict[str, tuple[float, float]]  # by a key's mark, its first and last visit
type HeldAt = Callable[[Reals], Iterable[Visits]]  # the site's visits of these times


def without_twins(batch: Visits, spans: Spans, held_at: HeldAt) -> tuple[Visits, Spans]:
    """Of like visits, only those under the first key that had one; and the spans with the batch."""
    if batch.ids is None or batch.time is None:
        return batch, spans
    marks = key_marks(batch.ids)
    spans = _widened(spans, marks, batch.time)
    if len(spans) < 2:
        return batch, spans
    is_in_doubt = np.zeros(batch.total, np.bool_)
    for mark, (first, last) in spans.items():
        is_in_doubt |= (marks != mark) & (first <= batch.time) & (batch.time <= last)
    rows = np.flatnonzero(is_in_doubt & (marks != ""))
    if not len(rows):
        return batch, spans
    held = (pair for table in held_at(batch.time[rows]) for pair in _described(table))
    first_mark = {likeness: mark for likeness, mark in held if mark}
    counts = np.ones(batch.total, np.bool_)
    counts[rows] = [
        first_mark.setdefault(likeness, mark) == mark
        for likeness, mark in _described(batch.take(rows))
    ]
    return batch.take(counts), spans


def _widened(spans: Spans, marks: Ids, time: Reals) -> Spans:
    """Those of the keys with the latest visits are kept."""
    spans = dict(spans)
    for mark in sorted(set(marks.tolist()) - {""})[:MAX_KEYS]:
        times = np.append(time[marks == mark], spans.get(mark, ()))
        spans[mark] = float(times.min()), float(times.max())
    return dict(sorted(spans.items(), key=lambda item: item[1][1])[-MAX_KEYS:])


def _described(visits: Visits) -> Iterator[tuple[Hashable, str]]:
    if visits.ids is not None:
        for visit, mark in zip(visits.records(), key_marks(visits.ids).tolist(), strict=True):
            yield (visit.time, visit.pages, frozenset((visit.tags or {}).items())), mark
