"""A server is killed at every point of a round, while its logs are written and rotated."""

import gzip
import os
import random
from collections import Counter
from contextlib import ExitStack
from itertools import count

import pytest

from mining import list_visits
from mining.asking.source import Source
from mining.times import seconds
from streams.config.settings import Settings
from streams.local import intake, pipeline, tailing
from streams.local.store import open_store
from streams.stages.catalog import STAGES
from tests.ingest.logs import START, address, line, random_log, run_visits

POINTS = [*(f"after {kind.name}" for kind in STAGES), "before the write", "after the write"]


class Killed(BaseException):
    pass


class Server:
    """Runs in this process, on a clock that the test moves."""

    def __init__(self, folder, **settings):
        self.settings = Settings(data_dir=folder / "data", **settings)
        self.pattern, self.now = f"{folder}/logs/*", START + 10**6
        self.trap, self.kills, self.running = None, Counter(), ExitStack()
        self.pipeline = None

    def round(self, trap=None):
        self.trap, self.now = trap, self.now + 1
        try:
            self.pipeline = self.pipeline or self._start()
            return self.pipeline.round(self.now)
        except Killed:
            self.kills[trap] += 1
            return self.stop()

    def stop(self):
        self.pipeline = None
        self.running.close()

    def run_out(self):
        for _ in range(12):
            while self.round():
                pass
            self.now += 600

    def visits(self):
        sources = {n: Source(s.visits, live=s) for n, s in self.pipeline.shown["miner"].items()}
        return Counter(
            (site, record.pages, record.time.timestamp(), tuple(record.elapsed))
            for site, source in sources.items()
            for record in list_visits(source, since=0).records
        )

    def _start(self):
        store = self.running.enter_context(open_store(self.settings))
        made = pipeline.Pipeline(self.settings, STAGES, [self.pattern], None, store)
        self.running.callback(made.close)
        intakes = made._intake.stages._stages if isinstance(made._intake, intake.Intake) else {}
        for name, stage in (intakes | made._stages._stages).items():
            stage.checkpoint = self._trapped(stage.checkpoint, None, f"after {name}")
        store.commit = self._trapped(store.commit, "before the write", "after the write")
        return made

    def _trapped(self, function, before, after):
        def trapped(*arguments):
            if before and self.trap == before:
                raise Killed
            result = function(*arguments)
            if self.trap == after:
                raise Killed
            return result

        return trapped


class RotatedLog:
    """Each method yields wherever a server might look at the folder in the midst of it."""

    def __init__(self, path, rng):
        self.path, self.rng, self.numbers = path, rng, count(1)
        self.clock = count(START)
        path.parent.mkdir(exist_ok=True)

    def write(self, lines):
        text = "".join(f"{line}\n" for line in lines).encode()
        half = self.rng.randrange(len(text))
        for part in text[:half], text[half:]:
            self._append(self.path, part)
            yield

    def rename(self):
        self.path.rename(self._next())
        yield
        self.path.touch()

    def copy_and_truncate(self):
        yield from self._copy(self.path.read_bytes(), self._next())
        os.truncate(self.path, 0)

    def compress(self):
        for plain in self.path.parent.glob(f"{self.path.name}.*[0-9]"):
            yield from self._copy(
                gzip.compress(plain.read_bytes()), plain.with_name(f"{plain.name}.gz")
            )
            plain.unlink()

    def _copy(self, data, to):
        cut = self.rng.choice([0, 200, len(data) // 2])
        for part in data[:cut], data[cut:]:
            self._append(to, part)
            yield

    def _append(self, path, data):
        with path.open("ab") as file:
            file.write(data)
        os.utime(path, (next(self.clock),) * 2)

    def _next(self):
        return self.path.with_name(f"{self.path.name}.{next(self.numbers)}")


def in_the_files(folder):
    records, _ = run_visits(*sorted(folder.iterdir()))
    return Counter(
        (r["site"], tuple(r["pages"]), seconds(r["time"]), tuple(r["elapsed"])) for r in records
    )


@pytest.mark.parametrize("seed", range(4))
def test_it_ends_with_the_visits_of_all_the_files(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(tailing, "READ_BYTES", 3_000)
    monkeypatch.setattr(intake, "ROUND_BYTES", 6_000)
    rng, server = random.Random(seed), Server(tmp_path, window_hours=6)
    logs = [RotatedLog(tmp_path / "logs" / f"web{n}.log", rng) for n in range(1 + seed % 2)]
    lines, down_for = random_log(seed, visitors=50, days=1, disorder_seconds=0), 0

    def changes():
        while lines:
            some = [lines.pop(0) for _ in range(min(len(lines), rng.choice([2, 10, 40])))]
            for number, log in enumerate(logs):
                # No server's log lags behind another's by more than the lateness allows.
                own = some[number :: len(logs)]
                halves = log.write(own) if own else ()
                yield from (None for _ in halves if len(logs) == 1)
            yield
            log = rng.choice(logs)
            if rng.random() < 0.6:
                yield from rng.choice([log.rename, log.copy_and_truncate, log.compress])()

    for _ in changes():
        if down_for := max(0, down_for - 1) or 12 * (rng.random() < 0.04):
            server.stop()
        else:
            server.round(rng.choice([None] * 6 + POINTS[1:]))
    server.run_out()
    assert server.visits() == in_the_files(tmp_path / "logs")
    assert server.pipeline.shown["click-intake"].stats.lines == sum(
        (gzip.decompress if f.suffix == ".gz" else bytes)(f.read_bytes()).count(b"\n")
        for f in (tmp_path / "logs").iterdir()
    )
    assert server.kills.keys() == set(POINTS[1:])
    server.stop()


def test_half_a_line_waits_until_its_file_has_been_rotated(tmp_path):
    server, log = Server(tmp_path), tmp_path / "logs" / "access.log"
    log.parent.mkdir()
    log.write_text(f"{line('/a')}\n{line('/b', 5)}")
    os.utime(log, (START, START))
    server.round()
    assert server.pipeline.shown["click-intake"].stats.lines == 1
    log.rename(log.with_suffix(".log.1"))
    server.run_out()
    assert [pages for _, pages, _, _ in server.visits()] == [("/a", "/b")]
    server.stop()


def test_logs_that_begin_with_the_same_header_are_told_apart(tmp_path):
    server, folder = Server(tmp_path), tmp_path / "logs"
    folder.mkdir()
    for day, fields in enumerate(["c-ip cs-uri-stem", "cs-uri-stem c-ip"], 1):
        (folder / f"u_ex{day}.log").write_text("#Software: IIS\n#Version: 1.0\n")
        server.round()
        with (folder / f"u_ex{day}.log").open("a") as log:
            log.write(f"#Fields: date time {fields}\n")
    for at, page in enumerate(["/a", "/b"]):
        for day, values in enumerate([[address(1), page], [page, address(2)]], 1):
            with (folder / f"u_ex{day}.log").open("a") as log:
                log.write(f"2026-03-04 10:00:0{at} {' '.join(values)}\n")
            server.round()
            server.stop()
    server.run_out()
    assert [(pages, n) for (_, pages, _, _), n in server.visits().items()] == [(("/a", "/b"), 2)]
    server.stop()


@pytest.mark.parametrize("round_bytes", [10**9, 1])
def test_a_backlog_is_counted_as_soon_as_it_is_read(round_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "ROUND_BYTES", round_bytes)
    server, log = Server(tmp_path), tmp_path / "logs" / "access.log"
    log.parent.mkdir()
    log.write_text("".join(f"{line('/', 600 * n, address(n))}\n" for n in range(1_000)))
    while server.round():
        pass
    assert 975 < server.visits().total() < 1_000
    server.stop()
