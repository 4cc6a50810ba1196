"""`wornpath mine` as a whole process, file to file, against the fastest peer; and its start-up."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.timing import best_of, heading, ms, row
from benchmarks.workloads import load
from mining.thresholds import threshold

WORNPATH = Path(sys.executable).with_name("wornpath")
TIMED_OUT = 124
# Supports at which the fastest peer needs about 2 s or more.
CASES = {
    "bms1": (0.0006,),
    "kosarak25k": (0.0012,),
    "nasa": (0.002, 0.001),
    "msnbc": (0.01,),
    "fifa": (0.2, 0.15),
    "shop": (0.00005,),
    "sentences": (0.005,),
    "dense": (0.05,),
}
EFFSPM = "import effspm, sys; effspm.{}(sys.argv[1], {}, out_file=sys.argv[2])"


def run(command, output=os.devnull, limit=600, **environment):
    """Returns the peak memory in MB, or None if the command was stopped at the limit."""
    # Linux starts a child's peak at its parent's size, so a small parent stands between.
    with tempfile.NamedTemporaryFile("r") as peak, Path(output).open("w") as out:
        measured = ["time", "--format=%M", f"--output={peak.name}", "timeout", str(limit), *command]
        result = subprocess.run(
            measured, stdout=out, stderr=subprocess.DEVNULL, env=os.environ | environment
        )
        if result.returncode == TIMED_OUT:
            return None
        result.check_returncode()
        return int(peak.read()) // 1024


def rivals(folder, visits, least):
    """The command of each peer that reads and writes files, and the reader of what it wrote."""
    source, negated, output = folder / "visits.txt", folder / "negated.txt", folder / "theirs"
    negated.write_text("".join(" ".join(str(-page) for page in v) + "\n" for v in visits))
    support, python = peers.spmf_support(least, visits), peers.install() / "bin" / "python"
    for peer in peers.SPMF:
        yield peer, peers.spmf_command(peer.split()[1], source, output, support), peers.read_spmf
    for algorithm in ("BTMiner", "PrefixProjection"):
        command = [python, "-c", EFFSPM.format(algorithm, support), negated, output]
        yield f"effspm {algorithm}", command, read_effspm


def read_effspm(path):
    lines = path.read_text().splitlines()
    patterns = (tuple(abs(int(item)) for item in line.split()) for line in lines[::2])
    return dict(zip(patterns, (int(line.split()[-1]) for line in lines[1::2]), strict=True))


def compare(folder, name, support):
    visits, source = load(name), folder / "visits.txt"
    peers.write_spmf(visits, source)
    command = [WORNPATH, "mine", source, "--support", str(support), "--spmf"]
    alone, _ = best_of(3, partial(run, [*command, "--threads", "1"]))
    ours, our_mb = best_of(3, partial(run, command, folder / "ours"))
    expected = {p: n for p, n in peers.read_spmf(folder / "ours").items() if len(p) > 1}

    best = (600,)
    for peer, command, read in rivals(folder, visits, threshold(support, len(visits))):
        (folder / "theirs").unlink(missing_ok=True)
        seconds, megabytes = best_of(1, partial(run, command, limit=best[0]))
        if megabytes:
            if {p: n for p, n in read(folder / "theirs").items() if len(p) > 1} != expected:
                raise AssertionError(f"{peer} wrote other patterns")
            best = min(best, (seconds, peer, megabytes))
    theirs, peer, their_mb = best
    ratios = f"{theirs / ours:.1f}", f"{theirs / alone:.1f}"
    row(name, f"{support * 100:g}%", peer, ms(theirs), ms(ours), *ratios, their_mb, our_mb)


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
        ratios = "Ratio", "Ratio, one thread"
        heading("Set", "Support", "Fastest peer", "Its ms", "Our ms", *ratios, "Its MB", "Our MB")
        for name, supports in CASES.items():
            for support in supports:
                compare(Path(folder), name, support)


if __name__ == "__main__":
    main()
