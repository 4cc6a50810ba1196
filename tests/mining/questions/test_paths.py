from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mining import flow, funnel, next_pages, previous_pages
from tests.mining.questions import naive


@given(naive.some_visits, naive.paths)
def test_funnels_equal_brute_force(visits, path):
    steps = funnel(naive.weighted(visits), path)
    reached = [naive.count(visits, path[: n + 1]) for n in range(len(path))]
    assert [(step.page, step.count) for step in steps] == list(zip(path, reached, strict=True))
    for n, step in enumerate(steps):
        assert step.dropped == reached[max(n - 1, 0)] - reached[n]
        assert step.share * reached[0] == pytest.approx(reached[n])


@pytest.mark.parametrize(
    ("ask", "truth"), [(next_pages, naive.following), (previous_pages, naive.preceding)]
)
@given(naive.some_visits, naive.paths, st.integers(1, 4))
def test_neighbours_equal_brute_force(ask, truth, visits, path, limit):
    found, expected = ask(naive.weighted(visits), path), truth(visits, path)
    assert {step.page: (step.count, step.times) for step in found.pages} == expected
    assert [step.count for step in found.pages] == sorted(n for n, _ in expected.values())[::-1]
    assert found.count == sum(bool(naive.runs(visit, path)) for visit in visits)
    assert found.times == sum(times for _, times in expected.values())
    assert sum(step.share for step in found.pages) == pytest.approx(1 if expected else 0)
    shorter = ask(visits, path, limit=limit)
    assert (shorter.pages, shorter.total) == (found.pages[:limit], len(expected))


@given(naive.some_visits, naive.paths, st.integers(1, 3))
def test_flows_equal_brute_force(visits, path, width):
    found = flow(naive.weighted(visits), path, before=2, after=3, width=width)
    names = [(node.step, node.page or node.kind) for node in found.nodes]
    nodes, links, pages = Counter(), Counter(), Counter()
    for visit in visits:
        for at in naive.runs(visit, path)[:1]:
            earlier = ["entry", *visit[:at]][-2:] if path else []
            later = [*visit[at + len(path) :], "exit"][:3]
            walk = list(enumerate([*earlier, "path", *later], -len(earlier)))
            pages.update(place for place in walk if len(place[1]) == 1)
            walk = [place if place in names else (place[0], "other") for place in walk]
            nodes.update(walk)
            links.update(pairwise(walk))
    assert dict(zip(names, (node.count for node in found.nodes), strict=True)) == nodes
    assert {(names[k.source], names[k.target]): k.count for k in found.links} == links
    for step in range(-2, 4):
        busiest = sorted((n for (s, _), n in pages.items() if s == step), reverse=True)[:width]
        assert [n.count for n in found.nodes if (n.step, n.kind) == (step, "page")] == busiest


def test_one_page_may_stand_for_a_path():
    assert next_pages([["/cart", "/pay"]], "/cart") == next_pages([["/cart", "/pay"]], ["/cart"])
    assert funnel([[7, 8]], 7)[0].count == 1
