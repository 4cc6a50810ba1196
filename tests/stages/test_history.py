"""The visits that have left the window."""

import random
from unittest.mock import Mock

import numpy as np
import pytest

from benchmarks.workloads import described
from mining import Visits, funnel, history, list_tags, list_visits
from mining.asking.source import Source
from mining.ids import ids_of
from mining.row_groups import Outdated, encode
from streams.ingest.clicks.visit_ids import Key, spelled
from streams.stages.miner import history as stored_history
from streams.stages.miner import id_index
from streams.stages.stage import ArchiveError
from tests.stages.timeline import HOUR, NOON, Timeline

DAY = 24 * HOUR


def source(t):
    return Source(t.site.visits, live=t.site)


def held(t, **scope):
    records = list_visits(source(t), **{"since": 0} | scope).records
    return sorted((record.time.timestamp(), record.id) for record in records)


def visit(time, id=None, pages="ab"):
    return {"pages": pages, "time": time, "id": id or str(time)}


@pytest.mark.parametrize("seed", range(4))
def test_any_span_equals_a_recount_however_late_the_visits_came(seed, monkeypatch):
    monkeypatch.setattr(stored_history, "ARCHIVED_BYTES", 97)
    monkeypatch.setattr(stored_history, "MAX_GROUP_BYTES", 3_000)
    rng = random.Random(seed)
    t, sent = Timeline(window_visits=rng.choice([20, 10_000])), []
    for step in range(70):
        now = NOON + step * 9 * HOUR
        times = [now - rng.choice([0, 0, 3 * DAY, 40 * DAY]) * rng.random() for _ in range(12)]
        new = [
            visit(round(time, rng.choice([0, 3])), f"{step}-{n}") for n, time in enumerate(times)
        ]
        again = rng.sample(sent, min(len(sent), 4))
        t.send(new + again[:2] + [old | {"time": now} for old in again[2:]])
        sent += new
        if rng.random() < 0.1:
            t.restart()
        since, until = sorted(int(rng.choice(sent)["time"]) for _ in range(2))
        inside = [(v["time"], v["id"]) for v in sent if since <= v["time"] < until]
        assert held(t, since=since, until=until) == sorted(inside)
    assert len(held(t)) == t.site.all.patterns.visits == len(sent)
    assert 10 < len(t.site.history) < 70 * 3
    assert sum(map(len, t.archive.values())) == t.checkpoint().levels["history_bytes"]


@pytest.mark.parametrize("seed", range(3))
def test_questions_that_skip_steps_answer_as_on_the_whole_visits(seed):
    rng = random.Random(seed)
    visits = [
        {
            "pages": (pages := rng.choices("abcdefg", k=rng.randint(1, 5))),
            "time": NOON - rng.randrange(40 * DAY),
            "elapsed": sorted(rng.sample(range(99), len(pages))),
            "tags": {"os": rng.choice("xyz"), "plan": rng.choice(["", "paid"])},
        }
        for _ in range(600)
    ]
    t = Timeline()
    t.send(visits)
    since = NOON - rng.randrange(20 * DAY, 40 * DAY)
    for scope in {}, {"where": "plan=paid"}, {"without": "c", "where": "os!=x"}, {"with_": "c"}:
        for by, path, within in (None, "ab", None), ("os", "ab", 30), ("os", "a*a", None):
            found, whole = (
                funnel(own, list(path), by=by, within=within, since=since, **scope)
                for own in (source(t), visits)
            )
            assert (found.visits, found.steps, found.groups) == (
                whole.visits,
                whole.steps,
                whole.groups,
            )
        found, whole = (list_tags(own, since=since, **scope) for own in (source(t), visits))
        assert (found.visits, found.tags) == (whole.visits, whole.tags)


def test_the_index_of_ids_tells_apart_those_that_it_confuses_in_memory():
    ids = ids_of(range(400_000))
    hashes = id_index.hashes_of(ids)
    data = b"before" + id_index.encode(ids[::2])
    read = Mock(side_effect=lambda start, stop: data[start:stop])
    index = id_index.IdIndex(6, len(data), read)
    assert not index.holds(hashes[1::2]).any() and read.call_count > 1
    assert index.holds(hashes).tolist() == [True, False] * 200_000


def test_the_stored_hash_of_an_id_never_changes():
    assert (
        id_index.encode(ids_of(["order-1", "an id that is longer than a word"])).hex()
        == "ddc29c407e20363877fbe2aab8480074"
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_same_visits_under_two_keys_count_once_in_any_order(seed):
    rng = random.Random(seed)
    visits = [
        {
            "pages": rng.choice(["a", "ab"]),
            "time": NOON - rng.randrange(30) * DAY + 0.125,
            "tags": {"device": rng.choice(["mobile", "desktop"])},
        }
        for _ in range(200)
    ]
    numbers = np.arange(len(visits))
    stitched, exported = (
        [visit | {"id": id} for visit, id in zip(visits, ids.tolist(), strict=True)]
        for ids in (spelled(numbers, Key(key).prefix) for key in ("new", "old"))
    )
    exported = [visit for visit in exported if seed % 2 or visit["tags"]["device"] == "mobile"]
    own_ids = [visits[0] | {"id": id} for id in ("order-1", "order-2", None)]
    sent = [*stitched, *exported, *exported[:20], *own_ids]
    rng.shuffle(sent)
    t = Timeline()
    for at in range(0, len(sent), 25):
        t.send(sent[at : at + 25])
        if rng.random() < 0.2:
            t.restart()
    assert t.site.all.patterns.visits == len(visits) + len(own_ids)
    mobile = sum(visit["tags"]["device"] == "mobile" for visit in visits + own_ids)
    assert funnel(source(t), "a", since=0, where="device=mobile").visits == mobile


def test_with_no_since_a_question_covers_the_window():
    t = Timeline()
    t.send([visit(NOON - 30 * DAY), visit(NOON)])
    assert funnel(source(t), "a").visits == 1
    quarter = funnel(source(t), "a", since=NOON - 30 * DAY)
    assert (quarter.visits, quarter.partial) == (2, False)
    assert funnel(source(t), "a", since=NOON - 31 * DAY).partial


def test_history_ends_after_its_days_and_says_so():
    t = Timeline(history_days=30)
    t.now = NOON + 60 * DAY
    for day in range(60):
        t.send([visit(NOON + day * DAY)])
    assert 30 <= len(held(t)) <= 37
    t.send([visit(NOON, "too late")])
    assert "too late" not in dict(held(t)).values()
    assert funnel(source(t), "a", since=NOON + 20 * DAY).partial
    assert not funnel(source(t), "a", since=NOON + 30 * DAY).partial
    t.restart(history_days=0)
    assert (len(held(t)), t.archive) == (7, {})


def test_past_its_megabytes_the_oldest_visits_go():
    t = Timeline(history_megabytes=1, min_count=100)
    t.now = NOON + 60 * DAY
    for day in range(60):
        t.send([visit(NOON + day * DAY + n, pages=[f"{day}-{n}".ljust(999)]) for n in range(50)])
    assert 500_000 < sum(map(len, t.archive.values())) <= 10**6
    whole_since = t.site.whole_since
    kept = [time for time, _ in held(t, since=whole_since)]
    every = (NOON + day * DAY + n for day in range(60) for n in range(50))
    assert kept == [time for time in every if time >= whole_since] and len(kept) < 1_500


def test_forgetting_clears_it_and_an_old_snapshot_knows():
    t = Timeline()
    t.send([visit(NOON - 30 * DAY), visit(NOON)])
    old = source(t)
    t.restart()
    t.forget()
    t.checkpoint()
    assert t.archive == t.stored == {}
    with pytest.raises(Outdated):
        funnel(old, "a", since=0)


def test_an_archive_that_cannot_be_read_is_no_fault_of_the_site():
    class Unreadable(dict):
        def get(self, name):
            raise ArchiveError

    t = Timeline()
    t.send([visit(NOON - 30 * DAY), visit(NOON)])
    t.archive = Unreadable()
    with pytest.raises(ArchiveError):
        t.send([visit(NOON - 30 * DAY, "another")])


def test_a_visit_of_five_steps_and_seven_tags_takes_under_60_bytes():
    rng = random.Random(0)
    paths = (
        [f"/product/{int(rng.paretovariate(0.3)) % 3_000}" for _ in range(5)] for _ in range(20_000)
    )
    more = (
        {"time": NOON + 30 * n + rng.randrange(1_000) / 1_000, "id": f"{n:015}"}
        for n in range(20_000)
    )
    visits = Visits.of([record | own for record, own in zip(described(paths), more, strict=True)])
    assert len(encode(visits) + id_index.encode(visits.ids)) < 60 * visits.total


@pytest.mark.parametrize(
    ("days", "zone", "first_end", "hours"),
    [
        (2, "Asia/Kolkata", "2026-03-04T12:15", {0.25}),
        (7, "Asia/Kolkata", "2026-03-04T12:30", {1}),
        (60, "America/New_York", "2026-03-05T05:00", {24, 23}),
        (300, None, "2026-03-09T00:00", {168}),
    ],
)
def test_a_charts_step_suits_the_span_in_the_askers_zone(days, zone, first_end, hours):
    visits = [{"pages": "a", "time": NOON + days * DAY * n / 1_000} for n in range(1_000)]
    first, *slots, _ = history(visits, since=NOON, zone=zone).slots
    assert f"{first.until:%Y-%m-%dT%H:%M}" == first_end
    assert {(slot.until - slot.since).total_seconds() / HOUR for slot in slots} == hours
    for slot in slots:
        assert slot.visits == sum(
            slot.since.timestamp() <= v["time"] < slot.until.timestamp() for v in visits
        )
