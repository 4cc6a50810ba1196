"""Finds the mildest cut at which a walk stays within `max_patterns`."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache

from mining.fsp import Cutting, Nodes

# From no cut to single pages only. The first cuts spare all but what a crawler's repeated visit
# brings; the next take ever more of the long patterns in crowded branches; the last, of any.
CUTTINGS = (
    Cutting(),
    Cutting(16, 0.25),
    Cutting(8, 0.25),
    Cutting(8, 0.5),
    Cutting(8, 1.0),
    *(Cutting(8, 1.0, per_page) for per_page in (0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 8.0, 16.0)),
    *(Cutting(8, 1.0, 16.0, longest) for longest in (32, 16, 12, 8, 6, 5, 4, 3, 2, 1)),
)


def within_budget(walk: Callable[[Cutting], Nodes | None], guess: int) -> tuple[Nodes, int]:
    """The tree and its severity, an index of `CUTTINGS`. A right guess saves walks."""
    attempt = cache(lambda severity: walk(CUTTINGS[severity]))

    def fits(severity: int) -> bool:
        return attempt(severity) is not None

    severities = range(len(CUTTINGS))
    if not fits(guess):
        guess = bisect_left(severities, True, guess + 1, len(CUTTINGS) - 1, key=fits)
    elif guess and fits(guess - 1):
        guess = bisect_left(severities, True, 0, guess - 1, key=fits)
    tree = attempt(guess)
    assert tree is not None  # single pages always fit
    return tree, guess
