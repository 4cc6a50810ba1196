"""Visit records, read and written by column, are those that one record at a time gives."""

import json
import random
from datetime import UTC, datetime

import msgspec
import pytest

from mining import Visits
from streams.cli.reading import Files
from streams.config.clicks import Clicks
from streams.ingest.files import reader, visit_json
from streams.ingest.files.text import Block
from streams.ingest.records import records_of
from tests.ingest.test_visit_columns import GOOD, draw_visit

TEXTS = ["/", '/"é"\\', "/\n\x00\u2028😀", "7", "(none)", "null"]
ODD_VALUES = [
    *("null", "true", "7", "-7", "-0", "1.0", "1e3", "1e999", "9223372036854775808"),
    *('""', '"7"', '"a/b"', r'"\u00e9\/"', r'"\ud800"', '"\udcff"', f'"{"é" * 201}"'),
    *("[]", "{}", '{"": "a"}', '{"key": "a", "value": "b"}', '{"a": "b", "a": "c"}', "[["),
]
ODD_TIMES = [
    *("0", "1772409600596", "1772409600.1234567", "1e30", '"1772409600"', '"2026-03-04"'),
    *(f'"2026-03-04T10:00:{rest}"' for rest in ("00", "60Z", "00.1234567Z", "00+24:00", "00-0530")),
    *('"2026-02-30T10:00:00Z"', '"1969-12-31T23:59:59Z"', '"5000-01-01T00:00:00Z"'),
]
ODD_LINES = [
    *("", "[]", '["/"]', '[{"pages": ["/"]}]', "{}", '{"pages": ["/"]} x', '\ufeff{"pages": [1]}'),
    '{"pages": ["/a"], "pages": ["/b"]}',
    '{"pages": ["/"], "\\u0069d": 7}',
    '{"key": "pages", "value": ["/"]}',
    '{"pages": ["/"], "more": {"pages": ["/b"], "id": 7}, "pages.": 1}',
    json.dumps({"pages": ["/"], "more": "x" * 400_000}),
    *(f'{{"pages": ["/"], "time": {time}}}' for time in ODD_TIMES),
]
PLACES = [
    *(
        f'{{"pages": ["/"], "{field}": ?}}'
        for field in ("site", "time", "elapsed", "tags", "id", "x")
    ),
    '{"pages": ?}',
    '{"pages": ["/", ?]}',
    '{"pages": ["/", "/a"], "elapsed": [0, ?]}',
    '{"pages": ["/"], "tags": {"os": ?}}',
]


def draw_odd_visit(rng, number):
    visit = draw_visit(rng, number)
    visit["pages"][0] = rng.choice(TEXTS)
    if rng.random() < 0.3:
        visit |= {"tags": {rng.choice(TEXTS): rng.choice(TEXTS)}, "id": f"{TEXTS[2]}{number}"}
    return visit | ({"time": rng.choice([0, 1_772_409_600, 1e9 / 7])} if number % 5 == 4 else {})


@pytest.fixture
def read_both_ways(tmp_path, monkeypatch):
    def read(lines, by_column_bytes):
        monkeypatch.setattr(reader, "BY_COLUMN_BYTES", by_column_bytes)
        (path := tmp_path / "visits").write_text("\n".join(lines), errors="surrogateescape")
        files = reader.Reader(Clicks(), "visits", "utf-8")
        files.read(str(path), lambda _: None)
        visits = {site: list(own.records()) for site, own in files.sites().items()}
        return visits, files.stats.lines, files.stats.dropped, files.first_bad

    return lambda lines: (read(lines, 0), read(lines, 10**9))


@pytest.mark.parametrize("seed", range(12))
def test_ordinary_records_are_read_by_column(seed, read_both_ways):
    rng = random.Random(seed)
    visits = [draw_odd_visit(rng, number) for number in range(rng.choice([1, 3, 50]))]
    for number, visit in enumerate(visits):
        visit |= rng.choice([{}, {"site": "shop"}, {"site": None, "id": number, "more": [{}]}])
        visit |= rng.choice([{}, {}, {"tags": {"paid": True, "seats": 3, "os": None}}])
        if seed % 2 and "time" in visit:
            visit["time"] = datetime.fromtimestamp(visit["time"], UTC).isoformat()
    lines = [json.dumps(visit, ensure_ascii=seed % 3 == 0) for visit in visits]
    assert visit_json.from_lines(Block("-", 1, "\n".join(lines).encode()))
    by_column, by_record = read_both_ways(lines)
    assert by_column == by_record


@pytest.mark.parametrize("place", [*PLACES, None])
def test_an_odd_line_fares_the_same_either_way(place, read_both_ways):
    for line in [place.replace("?", value) for value in ODD_VALUES] if place else ODD_LINES:
        by_column, by_record = read_both_ways([json.dumps(GOOD), line, json.dumps(GOOD)])
        assert by_column == by_record, line


def one_by_one(site, visits):
    for visit in records_of(site, visits):
        visit.time = None if visit.time is None else datetime.fromtimestamp(visit.time, UTC)
        yield from [msgspec.json.encode(visit) + b"\n"] * bool(visit.pages)


@pytest.mark.parametrize("seed", range(12))
def test_the_lines_are_each_visits_own_json(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(visit_json, "PIECE", 7)
    rng = random.Random(seed)
    records = [draw_odd_visit(rng, number) for number in range(rng.choice([1, 3, 50]))]
    visits = Visits.of([*records, {"pages": []}])
    for own in (visits, visits.merged()):
        expected = list(one_by_one('"é"', own))
        assert b"".join(visit_json.as_lines('"é"', own)) == b"".join(expected)
        assert b"".join(visit_json.as_lines('"é"', own, slice(2, 20))) == b"".join(expected[2:20])
    (path := tmp_path / "visits").write_bytes(b"".join(visit_json.as_lines("shop", visits)))
    assert list(Files((str(path),)).read()["shop"]) == list(visits)[:-1]
