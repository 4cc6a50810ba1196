"""Who a click is from, which site it is for, and what is said when that cannot be told."""

import random
from ipaddress import ip_address

import pytest

from streams.ingest.jit.addresses import Networks, find_clients
from streams.ingest.jit.texts import Texts
from tests.ingest.logs import FIREFOX, START, address, line, report_on, run_visits, visits_in

BLURRED = "Visitors cannot be told apart"


def table(header, *rows):
    return [f"{header},time,page", *(f"{row},{START + at},/{at}" for at, row in enumerate(rows))]


def test_addresses_are_read_as_the_standard_library_reads_them():
    rng, texts, expected = random.Random(0), [], []
    for _ in range(2_000):
        groups = [rng.choice([0, 0, 1, rng.randrange(65_536)]) for _ in range(4)]
        six = ip_address(
            ":".join(f"{group:x}" for group in [0x2001, *groups[:3], 1, 0, 0, groups[3]])
        )
        four = ip_address(rng.randrange(2**32))
        texts += [str(six), six.exploded.upper(), f"[{six}]:443", f"{four}:80", f"::ffff:{four}"]
        expected += [int(six) >> 64] * 3 + [int(four)] * 2
    found, _ = find_clients(Texts.of(texts), Texts.empty(len(texts)), Networks.of({}))
    assert found.tolist() == expected


@pytest.mark.parametrize(
    "peer",
    ["104.16.0.1", "2606:4700::1", "151.101.1.1", "130.176.0.9", "23.32.0.1", "100.64.0.1"],
)
def test_a_cdn_or_a_shared_range_is_a_proxy(peer):
    lines = [line("/a"), line("/b", 1, peer, more=' "203.0.113.7"')]
    assert visits_in(lines) == [["/a", "/b"]]


@pytest.mark.parametrize("nobody", ["0", "-1", "undefined", "Anonymous", "(not set)", "admin"])
def test_a_placeholder_is_no_id(nobody):
    rows = table("user_id,ip", f"{nobody},{address(1)}", f"{nobody},{address(2)}")
    assert visits_in(rows) == [["/0"], ["/1"]]


def test_zero_is_an_id_if_nothing_else_tells_who():
    assert visits_in(table("user_id", "0", "1", "0")) == [["/0", "/2"], ["/1"]]


def test_an_id_with_far_more_clients_than_others_is_shared():
    rows = [f"{user},{address(n)}" for n in range(30) for user in (f"u{n}", "kiosk")]
    assert len(visits_in(table("user_id,ip", *rows))) == 30


def test_an_id_stays_one_visitor_on_a_few_addresses():
    rows = [f"{user},{address(at % 3)}" for at in range(6) for user in "ab"]
    assert len(visits_in(table("user_id,ip", *rows))) == 2


def test_signing_in_keeps_the_visit_unless_two_people_share_the_client():
    assert visits_in(table("session_id,user_id", "s,", "s,ann")) == [["/0", "/1"]]
    rows = table("ip,user_id", "1.1.1.1,", "1.1.1.1,ann", "1.1.1.1,bob")
    assert visits_in(rows) == [["/0"], ["/1"], ["/2"]]


def crowd(peer, more=lambda visitor: ""):
    return [
        line(page, 5 * visitor + at, peer(visitor, at), more=more(visitor), agent=agent)
        for visitor in range(100)
        for agent in [FIREFOX.replace("128", str(120 + visitor % 3))]
        for at, page in enumerate(["/", "/a", "/b"])
    ]


@pytest.mark.parametrize(
    ("lines", "cure"),
    [
        (crowd(lambda visitor, at: f"172.70.{visitor}.{at}"), "log X-Forwarded-For"),
        (crowd(lambda *_: "10.0.0.1"), "log X-Forwarded-For"),
        (crowd(lambda *_: "203.0.113.1"), "log X-Forwarded-For"),
        (crowd(lambda v, at: f"203.0.{v}.{at}", lambda v: f' "{address(v)}"'), "trusted_proxies"),
    ],
    ids=["a CDN", "a private balancer", "a public balancer", "an unknown proxy"],
)
def test_visitors_that_cannot_be_told_apart_get_a_warning(lines, cure):
    assert cure in report_on(lines).partition(BLURRED)[2]


def test_visitors_that_can_be_told_apart_get_none():
    assert BLURRED not in report_on(crowd(lambda visitor, _: address(visitor)))
    assert BLURRED not in report_on(crowd(lambda visitor, _: f"10.0.0.{visitor}"))
    assert BLURRED not in report_on(crowd(lambda *_: "172.70.0.1", lambda v: f' "{address(v)}"'))


def sites_of(hosts, *flags):
    lines = [f"{host} {line('/', at, address(at))}" for at, host in enumerate(hosts)]
    return [record["site"] for record in run_visits("-", *flags, input="\n".join(lines))[0]]


def test_parts_of_a_site_join_their_domain():
    assert set(sites_of(["a.test", "m.a.test", "www.secure.a.test", "account.a.test"])) == {
        "a.test"
    }
    apart = ["blog.a.test", "pay.example", "checkout.co.uk"]
    assert sites_of(apart) == sorted(apart)


def test_join_hosts_joins_any_others():
    hosts = ["blog.a.test", "pay.b.test", "c.test"]
    assert sites_of(hosts, "--join-hosts", "a.test,b.test") == ["a.test", "a.test", "c.test"]
    assert sites_of(hosts, "--join-hosts", "*.b.test=c.test") == ["blog.a.test", "c.test", "c.test"]


def test_the_report_names_hosts_that_visitors_cross():
    lines = [f"a.test {line('/')}", f"store.a.test {line('/cart', 5)}"]
    assert "--join-hosts store.a.test=a.test" in report_on(lines)
    assert visits_in(lines, "--join-hosts", "store.a.test=a.test") == [["/", "/cart"]]


def test_the_host_of_a_whole_url_can_be_named_or_turned_off():
    rows = f"user,time,page,link\nu,{START},https://a.test/x,https://b.test/y"
    for fields, site in (("host=link", "b.test"), ("host=page", "a.test"), ("host=", "default")):
        assert run_visits("-", "--fields", fields, input=rows)[0][0]["site"] == site
