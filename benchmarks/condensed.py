"""Closed, maximal and top-k against SPMF's fastest for each. Arguments name the data sets."""

import sys
from functools import partial

from benchmarks import peers
from benchmarks.timing import best_of, heading, ms, row
from benchmarks.workloads import GENERATED, REAL, load
from mining import find
from mining.thresholds import threshold

# Roughly from fast to slow, since one is stopped once it is slower than an earlier one.
ALGORITHMS = {
    "closed": ("BIDE+", "CM-ClaSP", "CloSpan", "ClaSP", "CloFast"),
    "maximal": ("VMSP", "MaxSP"),
    "top": ("TKS", "TSP_nonClosed"),
}
K = 500
LIMIT_SECONDS = 10


def fastest(kind, visits, argument, agrees):
    """The fastest, right or not, and the names of those that finished with another answer."""
    best, wrong = None, []
    for algorithm in ALGORITHMS[kind]:
        limit = best.seconds if best else LIMIT_SECONDS
        result = peers.run_spmf(algorithm, visits, argument, limit=limit)
        if result and not agrees(result.patterns):
            wrong.append(algorithm)
        if result and result.seconds < limit:
            best = result
    return best, wrong


def compare(name, kind, support):
    visits = load(name)
    least = threshold(support, len(visits))
    question = {"top": K} if kind == "top" else {"min_count": least, "only": kind}
    ours, found = best_of(3, partial(find, visits, **question, threads=1))
    expected = {pattern.pages: pattern.count for pattern in found}

    def agrees(theirs):
        if kind != "top":
            return theirs == expected
        last = min(expected.values())  # ties for the last place may be settled either way
        above = [{p: n for p, n in side.items() if n > last} for side in (theirs, expected)]
        return above[0] == above[1] and len(theirs) >= K

    argument = K if kind == "top" else peers.spmf_support(least, visits)
    peer, wrong = fastest(kind, visits, argument, agrees)
    seconds, bound = (peer.seconds, "") if peer else (LIMIT_SECONDS, "over ")
    asked = f"top {K}" if kind == "top" else f"{kind} at {support * 100:g}%"
    times = bound + ms(seconds), ms(ours), f"{bound}{seconds / ours:.1f}"
    row(name, asked, f"{len(found):,}", peer.peer if peer else "", *times, ", ".join(wrong))


def main(names):
    heading("Set", "Question", "Patterns", "Fastest peer", "Its ms", "Our ms", "Ratio", "Disagree")
    for name in names:
        for kind in ALGORITHMS:
            compare(name, kind, (REAL | GENERATED)[name][1])


if __name__ == "__main__":
    main(sys.argv[1:] or REAL)
