"""How `mine` grows with ten times the input, and shrinks with a second thread."""

from functools import partial

from benchmarks.timing import best_of, heading, ms, row
from benchmarks.workloads import load, quest, shop, zipf
from mining import StreamMiner, WindowMiner, mine


def follow(make, visits, support):
    miner = make(support)
    for first in range(0, len(visits), 10_000):
        miner.add(visits[first : first + 10_000])
        miner.patterns()


def tenfold(name, small, large, support):
    miners = partial(mine, threads=1), partial(follow, StreamMiner), partial(follow, WindowMiner)
    times = [[best_of(2, partial(run, v, support))[0] for v in (small, large)] for run in miners]
    row(name, *(f"{after / before:.1f}" for before, after in times))


def main():
    heading("Set", "Support", "One thread, ms", "Two threads, ms", "Ratio")
    for name, support in [
        ("fifa", 0.09),
        ("msnbc", 0.003),
        ("nasa", 0.0005),
        ("kosarak25k", 0.0012),
        ("sentences", 0.001),
        ("dense", 0.02),
    ]:
        one, two = (best_of(2, partial(mine, load(name), support, threads=n))[0] for n in (1, 2))
        row(name, f"{support * 100:g}%", ms(one), ms(two), f"{one / two:.2f}")

    heading("Ten times the", "`mine`", "`StreamMiner`", "`WindowMiner`")
    visits = shop(1_000_000, 20_000)
    tenfold("shop visits, to a million", visits[:100_000], visits, 0.002)
    visits = quest(1_000_000, 30, mean_length=10, pattern_length=5)
    tenfold("Quest visits, to a million", visits[:100_000], visits, 0.01)
    few, many = (zipf(200_000, pages, mean_length=8, exponent=1.0) for pages in (50_000, 500_000))
    tenfold("pages, to 500,000", few, many, 0.01)


if __name__ == "__main__":
    main()
