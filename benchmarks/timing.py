"""How the mining benchmarks take a time and show it."""

import time


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def best_of(runs, work):
    return min((timed(work) for _ in range(runs)), key=lambda run: run[0])


def heading(*columns):
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def ms(seconds):
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f}"
