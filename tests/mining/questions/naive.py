"""Each question by brute force."""

from collections import Counter
from itertools import combinations, pairwise

from hypothesis import strategies as st

from mining import Visits
from tests.mining.oracle import holds

pages = st.sampled_from("aaabbcde")
paths = st.lists(pages, max_size=3).map(tuple)
some_visits = st.lists(st.lists(pages, max_size=7).map(tuple), max_size=10).flatmap(
    lambda visits: st.integers(0, 4).map(lambda repeated: visits + visits[:repeated])
)


def weighted(visits):
    """Equal visits share a row, as they do in a window."""
    times = Counter(map(tuple, visits))
    distinct = Visits.of(times)
    distinct.rows.weight[:] = list(times.values())
    return distinct


def runs(visit, path):
    return [at for at in range(len(visit) - len(path) + 1) if visit[at : at + len(path)] == path]


def patterns(
    visits,
    min_count=1,
    only=None,
    starts=(),
    contains=(),
    ends=(),
    min_length=1,
    max_length=None,
    max_gap=None,
):
    """(pages, count) in reading order."""
    counts = Counter()
    for visit in visits:
        held = set()
        for length in range(1, min(len(visit), max_length or len(visit)) + 1):
            for places in combinations(range(len(visit)), length):
                if max_gap is None or all(b - a - 1 <= max_gap for a, b in pairwise(places)):
                    held.add(tuple(visit[at] for at in places))
        counts.update(held)
    frequent = {pattern: count for pattern, count in counts.items() if count >= min_count}
    lies_in = holds if max_gap is None else runs

    def is_absorbed(pattern):
        return only and any(
            len(other) > len(pattern)
            and (only == "maximal" or count == frequent[pattern])
            and lies_in(other, pattern)
            for other, count in frequent.items()
        )

    wanted = [
        (pattern, count)
        for pattern, count in frequent.items()
        if len(pattern) >= min_length
        and pattern[: len(starts)] == starts
        and pattern[::-1][: len(ends)] == ends[::-1]
        and set(contains) <= set(pattern)
        and not is_absorbed(pattern)
    ]
    return sorted(wanted, key=lambda item: (-item[1], len(item[0]), item[0]))


def count(visits, pattern):
    return sum(holds(visit, pattern) for visit in visits)


def following(visits, path):
    """{page or None: (visits, times)} straight after a path, or at the start if it is empty."""
    seen, times = Counter(), Counter()
    for visit in visits:
        places = runs(visit, path) if path else [0]
        steps = [(*visit, None)[at + len(path)] for at in places]
        seen.update(set(steps))
        times.update(steps)
    return {page: (seen[page], times[page]) for page in seen}


def preceding(visits, path):
    return following([visit[::-1] for visit in visits], path[::-1])
