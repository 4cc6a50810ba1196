import gzip
import json
import re
import signal
import subprocess
from contextlib import contextmanager

import pytest

from streams.runtime.follower import Follower
from tests.kafka.deployment import WORNPATH, environment
from tests.kafka.waiting import eventually
from tests.needs import ROOT

LINE = '203.0.113.7 - - [04/Mar/2026:10:00:0{} +0000] "GET / HTTP/1.1" 200 5'


@pytest.fixture
def kafka(kafka):
    kafka.create_topics()
    return kafka


@contextmanager
def started(kafka, *arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [*WORNPATH, *map(str, arguments)]
    with subprocess.Popen(command, env=environment(kafka.given), cwd=ROOT, text=True, **pipes) as p:
        try:
            yield p
        finally:
            p.kill()


def lines(kafka, topic):
    """In the order of sending. Each run of `send` keeps to one partition."""
    records = sorted(kafka.read(topic), key=lambda record: (record.timestamp(), record.offset()))
    return [line.decode() for record in records for line in record.value().split(b"\n") if line]


def test_sent_visits_come_out_of_watch(kafka, tmp_path):
    worker = kafka.worker()
    (tmp_path / "visits.txt").write_text("/ /cart\n" * 5 + "/ " + "x" * 2001 + "\n")
    sent = kafka.run("send", tmp_path / "visits.txt", "--site", "shop")
    assert (sent.returncode, sent.stdout) == (0, "")
    assert sent.stderr.startswith("Left out 1: ")
    assert sent.stderr.endswith(f"Sent 5 visits to {kafka.topics.visits}\n")
    worker.wait_for_visits({"shop": 5})

    with started(kafka, "watch", "--view", "all") as watch:
        assert [watch.stdout.readline().split() for _ in range(3)] == [
            ["=", "shop", "all", "100.00%", "5", *path]
            for path in (["/"], ["/", ">", "/cart"], ["/cart"])
        ]
        kafka.run("send", "-", input='{"site": "shop", "pages": ["\\u001b[2J"]}\n' * 600)
        news = sorted(watch.stdout.readline().split() for _ in range(4))
        assert news[0] == ["+", "shop", "all", "99.17%", "600", "\\x1b[2J"]
        assert news[1] == ["-", "shop", "all", "/"]
        watch.send_signal(signal.SIGINT)
        assert (watch.wait(60), watch.stderr.read()) == (0, "")

    now = kafka.run("watch", "--once", "--json", "--site", "shop").stdout.splitlines()
    assert [(r["view"], r["count"]) for r in map(json.loads, now)] == [
        ("all", 600),
        ("window", 600),
    ]

    visit = json.dumps({"site": "shop", "pages": ["\x1b[2J", "/new"]})
    kafka.produce(kafka.topics.visits, ["\n".join([visit] * 600)])  # so that they are one batch
    worker.wait_for_visits({"shop": 1205})
    assert {r["change"] for r in kafka.fold(kafka.topics.patterns)} == {"entered", "changed"}
    assert {line[0] for line in kafka.run("watch", "--once").stdout.splitlines()} == {"="}

    assert kafka.run("watch", "--once", "--site", "shpo").stderr.endswith(" Did you mean shop?\n")
    mistyped = kafka.run("forget", "shpo")
    assert (mistyped.returncode, mistyped.stdout) == (1, "")
    assert mistyped.stderr.startswith("Error: no site 'shpo' has been mined. Did you mean shop?")
    assert kafka.run("forget", "shop").stdout == "Asked the workers to forget shop.\n"
    worker.wait_for_visits({})


def test_an_interrupted_send_says_how_to_go_on(kafka, tmp_path):
    visits = [[f"/{n}", "/" + "x" * 200] for n in range(100_000)]
    file = tmp_path / "visits.txt"
    file.write_text("".join(" ".join(visit) + "\n" for visit in visits))
    with started(kafka, "send", file) as send:
        with Follower(kafka.settings, kafka.topics.visits) as topic:
            next(filter(None, topic.changes()))
            send.send_signal(signal.SIGINT)
        assert send.wait(60) == 1
        skip = re.fullmatch(r"Error: interrupted; .* --skip (\d+)\n", send.stderr.read())[1]
    assert kafka.run("send", file, "--skip", skip).returncode == 0
    assert [json.loads(line)["pages"] for line in lines(kafka, kafka.topics.visits)] == visits


def test_clicks_are_forwarded_as_they_come(kafka):
    with started(kafka, "send", "--clicks", "--skip", 1, "-") as send:
        send.stdin.write(f"{LINE.format(0)}\n{LINE.format(1)}\n{LINE.format(2)[:20]}")
        send.stdin.flush()
        eventually(lambda: lines(kafka, kafka.topics.clicks) == [LINE.format(1)])
        send.terminate()
        assert send.wait(60) == 1
        assert send.stderr.read().endswith("--skip 2\n")


def test_clicks_get_their_site_however_the_file_was_saved(kafka, tmp_path):
    text = f"{LINE.format(0)}\r\n{'x' * 500_000}\r\n{LINE.format(1)}"
    (tmp_path / "log.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    sent = kafka.run("send", "--clicks", "--site", "shop", tmp_path / "log.gz")
    assert sent.stderr.startswith("Left out 1: a line is at most 400,000 bytes\nSent 2 lines")
    assert "31 minutes" in sent.stderr and "`send` without --clicks" in sent.stderr
    expected = [{"site": "shop", "message": LINE.format(n)} for n in (0, 1)]
    assert list(map(json.loads, lines(kafka, kafka.topics.clicks))) == expected


@pytest.mark.parametrize("command", [("send", "-"), ("watch",)])
def test_a_missing_topic_is_one_clear_line(kafka, command):
    failed = kafka.run(*command, "--name", "never-started", input="a b\n")
    assert failed.returncode == 1
    assert re.fullmatch(r"Error: there is no topic never-started\..*worker.*\n", failed.stderr)


@pytest.mark.parametrize(
    ("file", "flags", "advice"),
    [("a.log", ["--group-sections"], "to the worker"), ("a.csv", [], "without --clicks")],
)
def test_clicks_that_would_not_be_read_as_meant_are_refused(kafka, tmp_path, file, flags, advice):
    (tmp_path / file).write_text(LINE.format(0))
    refused = kafka.run("send", "--clicks", tmp_path / file, *flags)
    assert refused.returncode == 1 and advice in refused.stderr
