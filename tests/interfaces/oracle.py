"""The scope and each question by brute force, on visit records."""

from collections import Counter
from fnmatch import fnmatchcase
from itertools import combinations, pairwise

import numpy as np

from tests.mining.questions import naive


def passes(visit, conditions):
    for name in {condition.split("=")[0].rstrip("!") for condition in conditions}:
        value = visit["tags"].get(name, "(none)")
        allowed = [c for c in conditions if c.startswith(f"{name}=")]
        if f"{name}!={value}" in conditions or (allowed and f"{name}={value}" not in allowed):
            return False
    return True


def scoped(visits, scope, named=()):
    """`named` are the pages of a question that needs each `*` to be one page."""

    def has(visit, name):
        return any(fnmatchcase(page, name) for page in visit["pages"])

    def seen(page):
        wildcards = (
            [] if page in named else sorted((n for n in named if "*" in n), key=len, reverse=True)
        )
        names = [*scope.get("group", ()), *wildcards]
        return next((name for name in names if fnmatchcase(page, name)), page)

    is_regrouped = "group" in scope or "hide" in scope
    is_regrouped |= any(seen(page) != page for visit in visits for page in visit["pages"])
    for visit in visits:
        if not (
            scope.get("since", 0) <= visit["time"] < scope.get("until", np.inf)
            and passes(visit, scope.get("where", ()))
            and all(has(visit, name) for name in scope.get("with", ()))
            and not any(has(visit, name) for name in scope.get("without", ()))
        ):
            continue
        steps = []
        for page, time in zip(visit["pages"], visit.get("elapsed") or [np.nan] * 99, strict=False):
            is_hidden = any(fnmatchcase(page, name) for name in scope.get("hide", ()))
            if not is_hidden and not (is_regrouped and steps and steps[-1][0] == seen(page)):
                steps.append((seen(page), time))
        yield visit | {"pages": tuple(p for p, _ in steps), "elapsed": [t for _, t in steps]}


def chain(visit, path, within=None):
    """The times of the earliest places at which a visit takes a path in time, or None."""
    for places in combinations(range(len(visit["pages"])), len(path)):
        times = [visit["elapsed"][at] for at in places]
        fits = all(map(fnmatchcase, (visit["pages"][at] for at in places), path, strict=True))
        if fits and (within is None or len(path) < 2 or times[-1] - times[0] <= within):
            return times
    return None


def funnel(visits, path, within):
    """The count, the median and the 90th percentile of each step."""
    steps = []
    for size in range(1, len(path) + 1):
        chains = [c for visit in visits if (c := chain(visit, path[:size], within)) is not None]
        times = [c[-1] - c[-2] for c in chains if size > 1 and c[0] == c[0]]
        quantiles = np.quantile(times, [0.5, 0.9]).round(4).tolist() if times else [None, None]
        steps.append([len(chains), *quantiles])
    return steps


def patterns(visits, min_count, max_gap_seconds, max_gap):
    counts = Counter()
    for visit in visits:
        pages, times = visit["pages"], visit["elapsed"]
        counts.update(
            {
                tuple(pages[at] for at in places)
                for size in range(1, len(pages) + 1)
                for places in combinations(range(len(pages)), size)
                if all(max_gap is None or b - a - 1 <= max_gap for a, b in pairwise(places))
                and all(
                    max_gap_seconds is None or times[b] - times[a] <= max_gap_seconds
                    for a, b in pairwise(places)
                )
            }
        )
    return {pattern: count for pattern, count in counts.items() if count >= min_count}


def count(visits, pattern):
    return naive.count([visit["pages"] for visit in visits], pattern)
