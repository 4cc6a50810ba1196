"""`StreamMiner` against one exact `mine` at its error, and against peers on each batch alone."""

from functools import partial

from benchmarks import peers
from benchmarks.timing import best_of, heading, ms, row
from benchmarks.workloads import GENERATED, REAL, load
from mining import StreamMiner, mine
from mining.thresholds import threshold

BATCH = 5_000
PEERS = ("effspm BTMiner", "effspm PrefixProjection", "SPMF PrefixSpan")


def follow(batches, support, ask_each_batch):
    stream = StreamMiner(support)
    for batch in batches:
        stream.add(batch)
        if ask_each_batch:
            stream.patterns()
    if not stream.patterns().complete:
        raise AssertionError("the answer was cut")
    return stream.patterns()


def compare(name, support, with_peers=True):
    visits, error = load(name), support / 2
    batches = [visits[first : first + BATCH] for first in range(0, len(visits), BATCH)]
    at_end, found = best_of(3, partial(follow, batches, support, False))
    live, _ = best_of(3, partial(follow, batches, support, True))
    exact, truth = best_of(3, partial(mine, visits, error, threads=1))
    frequent = {p.pages for p in truth if p.count >= threshold(support, len(visits))}
    if not frequent <= {p.pages for p in found}:
        raise AssertionError("a frequent pattern was missed")
    cells = [
        name,
        f"{support * 100:g}%",
        ms(at_end),
        f"{at_end / exact:.2f}",
        f"{live / exact:.2f}",
    ]
    if with_peers:
        # Only whole batches: at the error, a short last one would hold countless patterns.
        jobs = [(batch, threshold(error, BATCH)) for batch in batches if len(batch) == BATCH]
        peer = peers.fastest(jobs, partial(mine, jobs[-1][0], error), PEERS, limit=20 * live)
        cells += [peer.peer, f"{peer.seconds / live:.1f}"] if peer else ["", "over 20"]
    row(*cells)


def main():
    heading(
        "Set",
        "Support",
        "Our ms",
        "In exact mines",
        "The same, asked after each batch",
        "Fastest peer",
        "Ratio",
    )
    for name, (_, middle, _) in REAL.items():
        compare(name, middle)
    for name in ("quest10k", "quest80k"):
        for support in GENERATED[name]:
            compare(name, support)


if __name__ == "__main__":
    main()
