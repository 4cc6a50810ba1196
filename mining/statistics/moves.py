"""The paths whose support, or whose rate from page to page, differs between two sets of visits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mining.jit.kernels import Flags, Longs, Reals
from mining.plwap.walk import Progress
from mining.statistics.baseline import Series, compare
from mining.statistics.candidates import Candidates, parts
from mining.statistics.evidence import FALSE_ALARMS, difference, enough, ratio_of
from mining.statistics.slots import Slots
from mining.times import WEEK
from mining.visits import Visits

LEAST_RATE = 0.2  # a step that fewer take, then and now, is one of many ways on
_WEEKS = 8  # on each side of the split, that say what is usual
_CELLS = 400_000  # paths times slots bound the time that comparing like with like takes


class Move(NamedTuple):
    """`counts` is the path's in each set. If its rate moved, `among` is that of its first page."""

    path: tuple[Any, ...]
    rising: bool
    counts: list[int]
    among: list[int]
    p_value: float


class Moves(NamedTuple):
    moves: list[Move]
    tested: int
    max_length: int


class Timing(NamedTuple):
    """The slots of two sets of visits, of which the second ends before the first begins."""

    slots: Slots
    is_recent: Flags

    @staticmethod
    def of(recent: Visits, earlier: Visits) -> Timing | None:
        if recent.time is None or earlier.time is None or not (recent.total and earlier.total):
            return None
        now, then = recent.time[recent.rows.weight > 0], earlier.time[earlier.rows.weight > 0]
        if not then.max() < now.min():
            return None
        since = max(then.min(), then.max() - _WEEKS * WEEK)
        slots = Slots.hourly(since, min(now.max() + 1, now.min() + _WEEKS * WEEK), now.min())
        return Timing(slots, slots.edges[:-1] >= now.min())


def moves(
    groups: Sequence[tuple[Visits, int]],
    timing: Timing | None,
    least: float,
    max_length: int,
    limit: int,
    progress: Progress | None,
) -> Moves:
    """Each set comes with the count that is frequent in it. The strongest evidence is first."""
    totals = np.array([visits.total for visits, _ in groups], np.float64)
    if not totals.all():
        return Moves([], 0, max_length)
    merged = [(visits.merged(), frequent) for visits, frequent in groups]
    both = Visits.join([visits for visits, _ in merged])
    candidates = Candidates.frequent_in(merged, both.pages, max_length, progress)
    side = np.repeat(np.arange(2, dtype=np.int32), [len(own.rows.weight) for own, _ in merged])
    counts = candidates.counts(both.rows, side, 2, progress)

    # Every path is tested among all the visits, and each pair again among those to its first page.
    paths, first = len(counts), candidates.beginnings()
    (pairs,) = ((first >= 0) & (first[first] < 0)).nonzero()
    pairs = pairs[
        ratio_of(counts[pairs], counts[first[pairs]]).max(axis=1, initial=0) >= LEAST_RATE
    ]
    path, among = np.append(np.arange(paths), pairs), np.append(np.full(paths, -1), first[pairs])
    trials = np.vstack([counts, totals])[among]
    now, then = ratio_of(counts[path], trials).T
    needed = candidates.doubt(both.rows)[path]
    margin = np.where(abs(now - then) >= least * then, difference(counts[path], trials) - needed, 0)
    if timing and (margin > 0).any():
        doubted = np.argsort(-margin)[: min((margin > 0).sum(), _CELLS // len(timing.slots))]
        tests = path[doubted], among[doubted]
        evidence, moved = _like_for_like(
            candidates, [v for v, _ in groups], timing, *tests, progress
        )
        moved *= (abs(moved) >= least) & ((moved > 0) == (now > then)[doubted])
        left = np.minimum(margin[doubted], evidence - needed[doubted]) * (moved != 0)
        margin[:], margin[doubted] = 0, left
        of_support = doubted < paths
        _vouch_for_parts(candidates, doubted[of_support], moved[of_support], margin)

    way = np.sign(now - then) * (margin > 0)
    ranked = _unaccounted(candidates, counts, totals, np.flatnonzero(way[:paths]))
    chosen = candidates.unlike(ranked, both.rows, counts.sum(axis=1), limit)
    rates = paths + np.flatnonzero((way[paths:] != 0) & (way[paths:] != way[pairs]))
    chosen += _one_for_each_page(candidates, rates[np.argsort(-margin[rates])], path, way)
    chosen.sort(key=lambda test: -difference(counts[path[test]], trials[test]).round(6))
    found = [
        Move(
            candidates.path(path[test]),
            bool(way[test] > 0),
            counts[path[test]].astype(int).tolist(),
            trials[test].astype(int).tolist() if test >= paths else [],
            FALSE_ALARMS * np.exp(-margin[test]).item(),
        )
        for test in chosen[:limit]
    ]
    return Moves(found, paths, candidates.max_length)


def _like_for_like(
    candidates: Candidates,
    sets: Sequence[Visits],
    timing: Timing,
    path: Longs,
    among: Longs,
    progress: Progress | None,
) -> tuple[Reals, Reals]:
    """For each test, its evidence against the usual rate of the recent hours, and its change."""
    few, numbers = candidates.only(path)
    slots, is_recent = timing
    counts = np.zeros((len(numbers) + 1, len(slots)))  # the last row is for all the visits
    for visits in sets:
        assert visits.time is not None
        slot = slots.of(visits.time)
        rows, slot = visits.where(slot >= 0).rows, np.maximum(slot, 0)
        counts[:-1] += few.under(visits.pages).counts(rows, slot, len(slots), progress)
        counts[-1] += np.bincount(slot, rows.weight, len(slots))
    hits = counts[np.searchsorted(numbers, path)]
    trials = counts[np.where(among < 0, -1, np.searchsorted(numbers, among))]
    usual, evidence = compare(Series(hits, trials, trials), slots, is_recent, ~is_recent)
    return evidence, ratio_of(hits @ is_recent, usual @ is_recent) - 1


def _vouch_for_parts(candidates: Candidates, paths: Longs, moved: Reals, margin: Reals) -> None:
    """Wander caps the evidence of every path alike, so luck may pass a long one and not its part.

    If the part moved about as far, it passes too, and can then be the one that is reported.
    """
    by_labels = {
        candidates.labels(path): (path, own) for path, own in zip(paths, moved, strict=True)
    }
    for labels, (path, own) in by_labels.items():
        for part in parts(labels) & by_labels.keys() if margin[path] > 0 else ():
            number, its = by_labels[part]
            if its / own > 0.5 and margin[number] <= 0:
                margin[number] = margin[path]


def _one_for_each_page(
    candidates: Candidates, ranked: Longs, path: Longs, way: Reals
) -> Iterator[int]:
    """Of the rates that moved, the strongest from each page, unless it is all the second page's."""
    alone = {
        own[0]: n
        for n in np.flatnonzero(way[: len(candidates.table)]).tolist()
        if len(own := candidates.labels(n)) == 1
    }
    seen = set()
    for test in ranked.tolist():
        first, second = candidates.labels(path[test])
        if first not in seen and not (second in alone and way[alone[second]] == way[test]):
            seen.add(first)
            yield test


def _unaccounted(
    candidates: Candidates, counts: Reals, totals: Reals, passing: Any
) -> Iterator[int]:
    """The patterns whose change no stronger relative accounts for, the strongest first."""
    evidence = difference(counts, totals).round(6)
    paths = {number: candidates.labels(number) for number in passing.tolist()}

    def way(hits: Reals, trials: Reals) -> Any:
        return np.sign(hits[..., 0] * trials[..., 1] - hits[..., 1] * trials[..., 0])

    def moves(number: int, hits: Reals, trials: Reals) -> bool:
        """Whether the pattern still moves its way, in each of these groups of visits."""
        same_way = way(hits, trials) == way(counts[number], totals)
        return bool(np.all(same_way & (difference(hits, trials) > enough(len(passing)))))

    stronger: dict[tuple[int, ...], int] = {}
    around: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for number in sorted(paths, key=lambda n: (-evidence[n], -len(paths[n]))):
        labels, own = paths[number], counts[number]
        inner = counts[[stronger[part] for part in parts(labels) if part in stronger]]
        outer = counts[around[labels]]
        among_inner = moves(number, np.broadcast_to(own, inner.shape), inner)
        if among_inner and moves(number, own - outer, totals - outer):
            yield number
        stronger[labels] = number
        for part in parts(labels):
            around[part].append(number)
