"""`WindowMiner` against mining the whole window again, from visits that are already encoded."""

from collections import deque
from functools import partial

import numpy as np

from benchmarks.timing import best_of, heading, ms, row, timed
from benchmarks.workloads import load, quest
from mining import Visits, WindowMiner, mine

SUPPORT = 0.01


def update(window, panes, batch, leaving):
    panes.append(window.add(batch))
    for _ in range(leaving):
        window.remove(panes.popleft())
    return window.patterns()


def updates(first, later, leaving, support):
    """Fill a window with the `first` batches. Then the time and answer for each later one."""
    window = WindowMiner(support)
    panes = deque(map(window.add, first))
    window.patterns()
    for batch in later:
        yield timed(partial(update, window, panes, batch, leaving))


def run(name, first, later, leaving=1, support=SUPPORT):
    """Updates are timed in a row, as in use, and again cold: each straight after a re-mine."""
    later = list(later)
    in_a_row = [seconds for seconds, _ in updates(first, later, leaving, support)]
    cold, mining = [], []
    for done, (seconds, found) in enumerate(updates(first, later, leaving, support), 1):
        held = Visits.join((first + later[:done])[done * leaving :])
        again, expected = best_of(2, partial(mine, held, support, threads=1))
        if list(found) != list(expected):
            raise AssertionError("the window differs from mining it again")
        cold.append(seconds)
        mining.append(again)
    ratios = (f"{sum(mining) / sum(times):.1f}" for times in (in_a_row, cold))
    worst = (np.maximum(in_a_row, cold) / mining).max()
    row(
        name, f"{held.total:,}", ms(np.mean(mining)), ms(np.mean(in_a_row)), *ratios, f"{worst:.2f}"
    )


def cut_up(visits, size, order=None):
    order = np.arange(visits.total) if order is None else order
    return [visits.take(order[at : at + size]) for at in range(0, len(order) - size + 1, size)]


def redesigned(batch):
    return Visits([-page for page in batch.pages], batch.rows)


def with_campaign(batch):
    """Every third visit begins with the same three new pages."""
    return Visits.of([-1, -2, -3, *visit] if i % 3 == 0 else visit for i, visit in enumerate(batch))


def without_first_pages(batch):
    """The ten pages that come first in the set are retired."""
    return Visits.of([page for page in visit if page > 10] for visit in batch)


DRIFTS = {
    "the site is redesigned": redesigned,
    "a campaign starts": with_campaign,
    "ten pages are retired": without_first_pages,
}


def main():
    rng = np.random.default_rng(0)
    warm = cut_up(Visits.of(load("nasa")[:9_000]), 100)
    window = WindowMiner(SUPPORT)
    for batch in warm:  # loads every kernel
        update(window, deque(), batch, 0)

    ratios = "Ratio", "Ratio, cold", "Worst update, in re-mines"
    heading("Update", "Window", "Mining again, ms", "Update, ms", *ratios)
    paper = Visits.of(quest(2_750_000, 30, mean_length=10, pattern_length=5))
    parts = cut_up(paper, 20_000, np.arange(220_000))
    run("Quest, 10% insert", parts[:10], parts[10:], leaving=0)
    parts = cut_up(paper, 250_000)
    run("Quest, 10% insert", parts[:10], parts[10:], leaving=0)
    parts = cut_up(paper, 10_000, np.arange(1_200_000))
    run("Quest, 1% slide", parts[:100], parts[100:])

    for name in ("nasa", "kosarak25k", "bms1"):
        visits = Visits.of(load(name))
        parts = cut_up(visits, 10_000, rng.integers(visits.total, size=1_200_000))
        run(f"drawn from {name}, 1% slide", parts[:100], parts[100:])
        for drift, change in DRIFTS.items() if name == "nasa" else ():
            run(f"the same, as {drift}", parts[:100], map(change, parts[:110]))
    for name in ("nasa", "kosarak25k", "bms1", "msnbc"):
        visits = Visits.of(load(name))
        parts = cut_up(visits, visits.total // 125)
        run(f"{name} itself, 1% slide", parts[:100], parts[100:])
    parts = cut_up(Visits.of(load("fifa")), len(load("fifa")) // 125)
    run("fifa itself at 15%, 1% slide", parts[:100], parts[100:], support=0.15)


if __name__ == "__main__":
    main()
