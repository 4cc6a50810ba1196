"""A second process takes in a large backlog, and nothing is lost whichever of the two dies."""

import gzip
import subprocess
import sys

import psutil
import pytest

from streams.local import pipeline
from streams.local.backlog import Backlog
from streams.local.store import order_to_forget
from tests.ingest.logs import line, random_log
from tests.kafka.waiting import eventually
from tests.local.test_rotation import Server, in_the_files


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    asset = line(f"/{'x' * 200}.png")
    lines = random_log(0, visitors=100, days=3, disorder_seconds=0)
    padding = f"\n{asset}" * (30_000_000 // len(asset) // len(lines))
    text = [f"{own}{padding}\n".encode() for own in lines]
    (folder / "access.log.1.gz").write_bytes(gzip.compress(b"".join(text[:200]), 1))
    (folder / "access.log").write_bytes(b"".join(text[200:]))
    return folder, in_the_files(folder), sum(own.count(b"\n") for own in text)


@pytest.fixture
def server(logs, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "LARGE_BACKLOG_BYTES", 1_000_000)
    (tmp_path / "logs").symlink_to(logs[0])
    server = Server(tmp_path)
    assert server.round() and isinstance(server.pipeline._intake, Backlog)
    yield server
    server.stop()


@pytest.mark.parametrize("death", [None, "reader", "before the write", "after the write"])
def test_it_ends_with_the_visits_of_the_files_and_one_process(server, logs, death, caplog):
    reader = server.pipeline._intake._process
    if death == "reader":
        reader.kill()
        reader.stdout.read()  # so that it has not got to the end, however quick it was
    elif death:
        server.round(death)
    server.run_out()
    _, visits, lines = logs
    assert server.visits() == visits
    assert server.pipeline.shown["click-intake"].stats.lines == lines
    assert reader.poll() is not None and not isinstance(server.pipeline._intake, Backlog)
    assert ("reads it itself" in caplog.text) == (death == "reader")


def test_a_site_can_be_forgotten_in_the_midst_of_it(server, logs):
    order_to_forget("a.example", server.settings)
    server.run_out()
    assert {site for site, *_ in logs[1] - server.visits()} == {"a.example"}
    assert not list(server.settings.data_dir.rglob("*.site"))


ORPHANED = """
import os, sys
from pathlib import Path
from streams.config.settings import Settings
from streams.local.backlog import Backlog
from streams.local.intake import Start
from streams.stages.catalog import STAGES

settings = Settings(data_dir=Path(sys.argv[1]), visitor_key="key")
backlog = Backlog(Start(settings, STAGES[:2], sys.argv[2:], None, {"files": {}}))
print(backlog._process.pid, backlog.round().is_full, flush=True)
os._exit(0)
"""


def test_the_reader_of_a_killed_server_ends_without_a_word(logs, tmp_path):
    command = [sys.executable, "-c", ORPHANED, tmp_path, logs[0] / "*"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)  # both hold stderr
    pid, was_busy = done.stdout.split()
    assert was_busy == "True" and "Traceback" not in done.stderr
    eventually(
        lambda: not psutil.pid_exists(int(pid)) or psutil.Process(int(pid)).status() == "zombie"
    )
