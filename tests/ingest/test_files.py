"""Sequence files, visit records, and what all files share."""

import gzip
import lzma
import subprocess
import sys
from functools import partial

import pyarrow
import pytest

from streams.errors import UserError
from streams.ingest.files import text
from streams.ingest.records import MAX_PAGE_LENGTH, MAX_PAGES, Visit, parse_visits
from tests.ingest.logs import line, run_visits, visits_in


@pytest.mark.parametrize("block_bytes", [64, text.BLOCK_BYTES])
@pytest.mark.parametrize(
    "content",
    [
        "1 2 1 \n\n3\n",
        "1 > 2 → 1\n3",
        "# a remark\n1\t2\t1\r3",
        "1 -1 2 -1 1 -1 -2\n3 -1 -2",
        "% a remark\n 1\t-1  2 -1\xa01 -2 \n-2\n3 -1",
        "@CONVERTED_FROM_TEXT\n@ITEM=8=1\n@ITEM=-1=|\n8 -1 2 -1 8 -1 -2\n3 -1 -2\n",
        "[\n [1, 2,\n  1],\n [3]\n]",
        "100 3 1 2 1\n200 1 3\n",
        '[1, "2", 1]\n{"pages": [3], "note": {}}\n',
    ],
)
def test_sequence_formats(content, block_bytes, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    expected = [["1", "2", "1"], ["3"]]
    assert visits_in(content) == visits_in(gzip.compress(content.encode("utf-16"))) == expected


def test_lines_and_characters_survive_the_edges_of_blocks(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 7)
    monkeypatch.setattr(text, "blocks", partial(text.blocks, gather=0))
    assert visits_in("é é語 x\r\n" * 50, "--format", "plain") == [["é", "é語", "x"]] * 50
    with pytest.raises(UserError, match="-:51: a step is not one page"):
        visits_in("1 -1 -2\r\n" * 50 + "1 2 -1 -2", "--format", "spmf")


def test_sites_come_by_name_whichever_is_read_first():
    visits = "".join(f'{{"site": "{site}", "pages": ["/"]}}\n' for site in "bcab")
    assert [record["site"] for record in run_visits("-", input=visits)[0]] == list("abbc")


def test_format_settles_doubt():
    records, report = run_visits("-", input="1 2 3 4\n5 1 6")
    assert [record["pages"] for record in records] == [["3", "4"], ["6"]]
    assert "--format plain" in report
    assert visits_in("1 2 3 4\n5 1 6", "--format", "plain") == [list("1234"), list("516")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"1 2\n" * 999)[:-12], "damaged or cut short"),
        (lzma.compress(b"1 2\n" * 999)[:-12], "damaged or cut short"),
        (pyarrow.compress(b"1 2\n" * 999, "zstd", asbytes=True)[:-4], "damaged or cut short"),
        (b"PK\x03\x04\x14\0\0\0", "not text"),
        (b"1 " * text.MAX_LINE_LENGTH, "longer than 16 MB"),
        (b'[{"pages": [3]},', "truncated"),
        (b'{\n"pages": [3]\n}', "-:1: not JSON"),
        (b'{"pages": 3}', "-:1: not a visit"),
        (b"1 -1 -2\n\n1 -1 -2 2 -1 -2", "-:3: a step is not one page"),
        (b"".join(b"%d 1 7\n" % n for n in range(9)) + b"9 2 7", "-:10: the second number"),
    ],
    ids=range(10),
)
def test_a_file_that_cannot_be_read_says_why(content, message):
    with pytest.raises(UserError, match=message):
        visits_in(content)


def test_site_chooses_or_names():
    def sites(content, name):
        return [(r["site"], *r["pages"]) for r in run_visits("-", "--site", name, input=content)[0]]

    one, two = '{"site": "a", "pages": [1]}\n', '{"site": "b", "pages": [2]}\n'
    assert sites("7", "shop") == [("shop", "7")]
    assert sites(one, "shop") == [("shop", "1")]
    assert sites(one + two, "b") == [("b", "2")]
    with pytest.raises(UserError, match="no site 'shop'; they hold a, b"):
        sites(one + two, "shop")


def test_a_sequence_file_imports_nothing_that_only_logs_need():
    script = (
        "import sys; from streams.cli.reading import Files; Files(('-',)).read(); "
        "print({'re2', 'crawlerdetect', 'pyarrow', 'pandas'} & sys.modules.keys())"
    )
    result = subprocess.run([sys.executable, "-c", script], input=b"/a /b", capture_output=True)
    assert result.stdout.strip() == b"set()"


def test_a_record_holds_visits_on_lines():
    value = b'[7, "7"]\r\n\n{"site": "s", "pages": ["/"], "time": "1970-01-01T01:00:05+01:00"}'
    assert parse_visits(value) == ([Visit("default", ["7", "7"]), Visit("s", ["/"], 5)], [])
    assert parse_visits(b'{\n "pages": [1]\n}') == ([Visit("default", ["1"])], [])


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"secret", "not JSON"),
        (b'["secret\xff"]', "not JSON"),
        (b'{"secret": 1}', "not a visit"),
        (b'["secret", null]', "not a visit"),
        (b'["secret", 1.5]', "not a visit"),
        (b"[]", "not a visit"),
        (b'["%s"]' % (b"secret" * MAX_PAGE_LENGTH), "not a visit"),
        (b"[%s1]" % (b"1," * MAX_PAGES), "not a visit"),
        (b'{"pages": [1], "site": "secret/x"}', "bad site"),
        (b'{"pages": [1], "time": "secret"}', "bad time"),
        (b'{"pages": [1], "time": -1}', "bad time"),
        (b'{"pages": [1], "x": %s}' % (b"[" * 390_000), "too large"),
        (b'{"pages": [1], "x": "%s"}' % (b"secret" * 100_000), "too large"),
    ],
    ids=range(13),
)
def test_a_bad_line_has_a_reason_that_does_not_copy_it(bad, reason):
    visits, (report,) = parse_visits(b"[1]\n%s\n[2]" % bad)
    assert [visit.pages for visit in visits] == [["1"], ["2"]]
    assert (report.line, report.reason) == (2, reason)
    assert "secret" not in report.detail


def test_a_flag_that_changes_nothing_says_so():
    assert "used as given" in run_visits("-", "--exclude-pages", "a", input="a b")[1]
    assert "used as given" in run_visits("-", "--visit-idle-minutes", "5", input="a b")[1]
    for pages, advice in (
        ("/cart,/b", "For several pages, repeat the flag."),
        ("/crat", "Did you mean /cart?"),
    ):
        report = run_visits("-", "--exclude-pages", pages, input=line("/cart"))[1]
        assert f"matched nothing. {advice}" in report


@pytest.mark.parametrize("content", ["home,search,cart\nhome,cart", "home,cart\nhome,faq,cart"])
def test_pages_split_by_commas_are_told_how_to_be_split(content):
    with pytest.raises(UserError, match="put spaces between its pages"):
        visits_in(content)
    assert "only spaces split pages" in run_visits("-", "--format", "plain", input=content)[1]


def test_an_error_log_is_no_access_log():
    with pytest.raises(UserError, match="unknown format"):
        visits_in(f"2026/03/04 10:00:01 [error] 12#12: {'and so on ' * 9}")
