"""Mining by brute force: the truth for every other miner."""

from collections import Counter
from itertools import combinations


def holds(visit, pattern):
    rest = iter(visit)
    return all(page in rest for page in pattern)


def brute_force(visits, min_count=1, max_length=None):
    counts = Counter()
    for visit in visits:
        lengths = range(1, min(len(visit), max_length or len(visit)) + 1)
        counts.update({pattern for length in lengths for pattern in combinations(visit, length)})
    return {pattern: count for pattern, count in counts.items() if count >= min_count}


def counts(patterns):
    found = {pattern.pages: pattern.count for pattern in patterns}
    assert len(found) == len(patterns)
    return found
