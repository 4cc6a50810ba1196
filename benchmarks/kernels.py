"""What each device of `mining/jit` gains: the same work, on kernels that are compiled without it.

The first run compiles the kernels once for each device, which takes a few minutes. Arguments
choose the rows whose names have them.
"""

import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import islice

import mining
from benchmarks.timing import heading, ms, row
from benchmarks.workloads import KEPT, crossed, described, load, quest
from mining.jit import indexing, intrinsics
from mining.jit.kernels import inlined

FOLDER = KEPT / "kernels"
ROUNDS = 7
MILLION = 1_000_000


def without_the_indexing_pass():
    indexing._rewrite = lambda statement, _scope: [statement]


def without_huge_pages():
    intrinsics._HUGE_PAGE_BYTES = 1 << 60


def without_prefetching():
    real, nothing = intrinsics.prefetch, inlined(lambda _values, _at: None)
    for name, module in list(sys.modules.items()):
        if name.startswith("mining.") and getattr(module, "prefetch", None) is real:
            module.prefetch = nothing


VARIANTS = {
    "As it is": None,
    "Without the indexing pass": without_the_indexing_pass,
    "Without huge pages": without_huge_pages,
    "Without prefetching": without_prefetching,
}
INPUTS = {
    "fifa": partial(load, "fifa"),
    "nasa": partial(load, "nasa"),
    "quest": partial(quest, MILLION, 30, mean_length=10, pattern_length=5),
    "crossed": lambda: described(islice(crossed(0), MILLION)),
}
MINE = partial(mining.mine, threads=1)
WORK = {
    "`mine`, fifa at 15%": ("fifa", partial(MINE, support=0.15)),
    "`mine`, nasa at 0.5%": ("nasa", partial(MINE, support=0.005)),
    "`mine`, a million nasa-like visits at 1%": ("crossed", partial(MINE, support=0.01)),
    "`mine`, a million Quest visits at 5%": ("quest", partial(MINE, support=0.05)),
    "`funnel`, a million visits": ("crossed", partial(mining.funnel, steps=[2, 3, 4])),
    "`routes` with `hide`, the same": ("crossed", partial(mining.routes, support=0.05, hide=[2])),
    "`Predictor`, the same": ("crossed", partial(mining.Predictor, threads=1)),
}


@cache
def visits_of(name):
    return mining.Visits.from_bytes((FOLDER / name).read_bytes())


def cpu_seconds(work):
    name, ask = WORK[work]
    visits, started = visits_of(name), time.process_time()
    ask(visits)
    return time.process_time() - started


def process_for(variant):
    """It has a cache of its own, since its kernels have the same sources as the others'."""
    os.environ["NUMBA_CACHE_DIR"] = str(FOLDER / variant)
    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), VARIANTS[variant])
    process.submit(int)  # starts it while the variable is its own
    return process


def main(words):
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, make in INPUTS.items():
        if not (FOLDER / name).exists():
            (FOLDER / name).write_bytes(mining.Visits.of(make()).to_bytes())
    processes = list(map(process_for, VARIANTS))
    heading("Work", "CPU ms", *list(VARIANTS)[1:])
    for work in (name for name in WORK if any(word in name for word in words)):
        rounds = [[p.submit(cpu_seconds, work).result() for p in processes] for _ in range(ROUNDS)]
        whole, *others = map(min, zip(*rounds, strict=True))
        row(work, ms(whole), *(f"{seconds / whole:.2f}" for seconds in others))
    for process in processes:
        process.shutdown()


if __name__ == "__main__":
    main(sys.argv[1:] or WORK)
