"""`mine` against the fastest peer. Arguments name the data sets, and may name the peers."""

import sys
from functools import partial
from statistics import geometric_mean

from benchmarks import peers
from benchmarks.timing import best_of, heading, ms, row
from benchmarks.workloads import GENERATED, REAL, load
from mining import Visits, mine
from mining.thresholds import threshold


def compare(name, support, rivals):
    visits = load(name)
    ours, found = best_of(3, partial(mine, visits, support, threads=1))
    kernel, _ = best_of(3, partial(mine, Visits.of(visits), support, threads=1))
    peer = peers.fastest(
        [(visits, threshold(support, len(visits)))], lambda: found, rivals, limit=300 * ours
    )
    ratios = f"{peer.seconds / ours:.1f}", f"{peer.seconds / kernel:.1f}"
    row(
        name,
        f"{support * 100:g}%",
        f"{len(found):,}",
        peer.peer,
        ms(peer.seconds),
        ms(ours),
        *ratios,
    )
    # The next case tries this winner first, and no longer the two that are far the slowest.
    rivals[:] = dict.fromkeys([peer.peer, *(p for p in rivals if p not in peers.ALL[-2:])])
    return peer.seconds / ours


def main(names):
    named = [peer for peer in peers.ALL if peer in names]
    for sets in (REAL, GENERATED):
        cases = [(name, s) for name in sets if name in names for s in sets[name]]
        if cases:
            heading(
                "Set",
                "Support",
                "Patterns",
                "Fastest peer",
                "Its ms",
                "Our ms",
                "Ratio",
                "Ratio, encoded",
            )
            rivals = {name: list(named or peers.ALL) for name in sets}
            ratios = [compare(name, support, rivals[name]) for name, support in cases]
            print(f"\nLeast {min(ratios):.1f}, geometric mean {geometric_mean(ratios):.1f}.")


if __name__ == "__main__":
    main(sys.argv[1:] or [*REAL, *GENERATED])
