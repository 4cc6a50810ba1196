"""`wornpath mine` as a whole process, from a file to a file, against SPMF; and start-up times."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.timing import best_of, heading, ms, row
from benchmarks.workloads import GENERATED, REAL, load
from mining.thresholds import threshold

WORNPATH = Path(sys.executable).with_name("wornpath")
WORTH_COMPARING_SECONDS = 2


def run(command, output=os.devnull, **environment):
    """Returns the peak memory in MB."""
    # Linux starts a child's peak at its parent's size, so a small parent stands between.
    with tempfile.NamedTemporaryFile("r") as peak, Path(output).open("w") as out:
        measured = ["time", "--format=%M", f"--output={peak.name}", *command]
        quiet = subprocess.DEVNULL
        subprocess.run(measured, stdout=out, stderr=quiet, check=True, env=os.environ | environment)
        return int(peak.read()) // 1024


def against_spmf(folder, name, support):
    visits, source = load(name), folder / "visits.txt"
    peers.write_spmf(visits, source)
    least = peers.spmf_support(threshold(support, len(visits)), visits)
    command = peers.spmf_command("PrefixSpan", source, folder / "theirs", least)
    theirs, their_mb = best_of(1, partial(run, command))
    if theirs < WORTH_COMPARING_SECONDS:
        return
    command = [WORNPATH, "mine", source, "--support", str(support), "--spmf", "--threads", "1"]
    ours, our_mb = best_of(3, partial(run, command, folder / "ours"))
    if peers.read_spmf(folder / "ours") != peers.read_spmf(folder / "theirs"):
        raise AssertionError("the two files hold different patterns")
    row(name, f"{support * 100:g}%", ms(theirs), ms(ours), f"{theirs / ours:.1f}", their_mb, our_mb)


def start_up(folder):
    small = folder / "small.txt"
    small.write_text("a b c\na c\nb c\n" * 20)
    heading("Command", "ms")
    row("`wornpath --help`", ms(best_of(5, partial(run, [WORNPATH, "--help"]))[0]))
    mine = partial(run, [WORNPATH, "mine", small], NUMBA_CACHE_DIR=str(folder / "kernels"))
    first, _ = best_of(1, mine)
    row("`wornpath mine` on 60 visits", ms(best_of(5, mine)[0]))
    row("the same, the first time", ms(first))


def main():
    with tempfile.TemporaryDirectory() as folder:
        start_up(Path(folder))
        heading("Set", "Support", "SPMF ms", "Our ms", "Ratio", "SPMF MB", "Our MB")
        for name, supports in (REAL | GENERATED).items():
            for support in supports[1:]:
                against_spmf(Path(folder), name, support)


if __name__ == "__main__":
    main()
