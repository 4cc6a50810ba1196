"""What broke, for whom, and since when?"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields
from math import inf
from typing import Annotated, Any, Unpack
from urllib.parse import parse_qsl

import numpy as np

from mining.asking.answer import FILE, Answer, Command, Remark, Report, Table, counted
from mining.asking.definition import Findings, Path, Refusal, begin, question
from mining.asking.page_names import as_path
from mining.asking.scope import (
    Askable,
    Conditions,
    Scope,
    Time,
    as_conditions,
    conditions_parameter,
    read_time,
    select,
    time_parameter,
)
from mining.asking.source import Source
from mining.findings.causes import Causes, Step, steps_of
from mining.findings.finding import Finding
from mining.findings.funnels import funnels_on
from mining.findings.period import Period, with_earlier
from mining.findings.wording import worded
from mining.plwap.walk import Progress
from mining.questions.routes import routes
from mining.rows import take
from mining.statistics.changes import FEWEST_HITS
from mining.visits import Visits

MAIN_ROUTES = 8
_ROUTE_SAMPLE = 20_000
_EMPTY = "There is nothing to examine: the scope holds no visits."


@dataclass(frozen=True)
class Examined:
    """A funnel that was looked at. A main route has no name."""

    name: str | None
    path: tuple[Any, ...]


@dataclass(kw_only=True)
class Explanation(Answer):
    """`findings` has losses before gains, those that last before those that ended, and otherwise
    the largest first. With `versus`, `after` is the segment and `before` is the rest.

    `unexamined` says what could not be examined. With any of that, no findings are no all-clear.
    """

    findings: list[Finding]
    funnels: list[Examined]
    versus: tuple[str, ...]
    segments: int  # that were tried
    unexamined: list[str]

    def table(self) -> Table:
        heads = [field.name for field in fields(Finding) if field.name != "clues"]
        rows = (vars(own) | {"where": own.segment} for own in self.findings)
        return Table(heads, ([row[head] for head in heads] for row in rows))

    def report(self) -> Report:
        for funnel in self.funnels:
            yield Remark(
                f"Looked at {funnel.name or 'the funnel'}: {' > '.join(map(str, funnel.path))}"
            )
        for finding in self.findings:
            yield finding.sentence
            yield from _next_steps(finding)
        yield from self.unexamined
        if not (self.findings or self.unexamined):
            what = "differs by more than chance" if self.versus else "changed by more than is usual"
            yield f"Nothing {what} ({counted(self.segments, 'segment')} tried)."


def _next_steps(finding: Finding) -> Report:
    flags, who = [f"--{name}={value}" for name, value in parse_qsl(finding.link[7:])], "them"
    if finding.kind == "rate" and finding.lost > 0:
        if not finding.clues:
            yield Remark("  No error or page stands out among those that stopped.")
        if finding.step not in finding.path[:-1]:
            flags, who = [*flags, f"--without={finding.step}"], "those that stopped"
    yield Command(f"  To see {who}: wornpath visits {FILE} {shlex.join(flags)}")


@question()
def explain(
    visits: Askable,
    steps: Path = (),
    *,
    split: Annotated[Time, time_parameter("When the change began, if you know.")] = None,
    versus: Annotated[
        Conditions, conditions_parameter("Say how this segment differs from the rest.")
    ] = None,
    limit: Findings = 10,
    progress: Progress | None = None,
    **scope: Unpack[Scope],
) -> Explanation:
    """Why a funnel changed: at which step, in which segment, and from which hour on.

    With no steps it looks at the site's named funnels, or else at its main routes. Each hour is
    compared with its like. Where nothing changed, at least 19 runs in 20 find nothing.

    >>> visits = [
    ...     {"pages": ["/pay", "/thanks"][: 1 + (os == "Linux" or n < 3_600)], "time": 120 * n,
    ...      "tags": {"os": os}} for n in range(4_320) for os in ("Linux", "iOS")]
    >>> (found,) = explain(visits, ["/pay", "/thanks"]).findings
    >>> found.kind, found.step, found.where, found.since.day, found.before, found.after
    ('rate', '/thanks', {'os': 'iOS'}, 6, 1.0, 0.0)
    """
    path, versus = as_path(steps), as_conditions(versus)
    if split is not None and versus:
        raise Refusal("compare in one way only: by split or by versus")
    named = {} if path or not isinstance(visits, Source) else visits.funnels
    selection = select(visits, scope, tested=path or [p for own in named.values() for p in own])
    begin(progress)
    if versus:
        period = Period.versus(selection, np.logical_and.reduce(list(selection.segment(versus))))
    elif len(selection.chosen.rows.weight):
        period = Period.in_time(selection, with_earlier(selection), read_time(split))
    else:
        return Explanation(
            **selection.about(), findings=[], funnels=[], versus=(), segments=0, unexamined=[_EMPTY]
        )

    funnels = [Examined(None, path)] if path else [Examined(*own) for own in named.items()]
    # Entering a funnel is a step too. Of the main routes, only the longest is surely a funnel.
    entered, are_given = len(funnels) or 1, bool(funnels)
    funnels = funnels or _main_routes(period)
    of_funnels = [
        steps_of(period, own.name, own.path, first=int(number >= entered))
        for number, own in enumerate(funnels)
    ]
    every = [step for own in of_funnels for step in own]
    tried = list({step.path: step for step in reversed(every)}.values())[::-1]

    compared = {condition.partition("=")[0].removesuffix("!") for condition in versus}
    causes = Causes(period, tried, tags=period.selection.chosen.tags.keys() - compared)
    found: list[Finding] = []
    if period.has_two_sides:
        for number, step in enumerate(tried, 1):
            found += causes.rates(step)
            if progress:
                progress(number / len(tried))
        found += [*causes.mixes(), *(() if versus else causes.volumes())]
        unexamined = [*filter(None, map(_too_few, of_funnels))] if are_given else []
    elif not selection.total:
        unexamined = [_EMPTY]
    elif split is None and not versus:
        unexamined = ["These visits span too little time to compare."]
    else:
        unexamined = ["There is nothing to compare: all the visits lie on one side."]
    found = _ranked([own for own in found if own.reaches(selection.span[0] or 0)], tried, period)
    return Explanation(
        **selection.about(),
        findings=[worded(own, selection.scope, versus) for own in _told_once(found)[:limit]],
        funnels=funnels,
        versus=versus,
        segments=len(causes.segments),
        unexamined=unexamined,
    )


def _too_few(steps: Sequence[Step]) -> str | None:
    """Of a funnel's first step that too few take for a change to show, as when it is mistyped."""
    for step in steps:
        if (taken := int(step.went_on.sum())) < FEWEST_HITS:
            *before, page = step.path
            who = f"only {counted(taken, 'visit')}" if taken else "no visit"
            way = f"went on from {before[-1]} to {page}" if before else f"reached {page}"
            name = f"The funnel {step.funnel}" if step.funnel else "The funnel"
            return f"{name} could not be examined from {page} on, as {who} {way}."
    return None


def _main_routes(period: Period) -> list[Examined]:
    chosen, rows = period.selection.chosen, period.rows
    sample = Visits(chosen.pages, take(chosen.rows, rows[:: len(rows) // _ROUTE_SAMPLE + 1]))
    sample = period.selection.regrouping.apply(sample)
    found = funnels_on((route.pages for route in routes(sample, MAIN_ROUTES)), sample)
    return [Examined(None, path) for path in found]


def _ranked(found: list[Finding], steps: Sequence[Step], period: Period) -> list[Finding]:
    """A finding's size is the part of all its step's conversions, or of all visits, that it is."""
    whole = {step.path: int(step.went_on.sum()) for step in steps} | {(): len(period.rows)}

    def rank(own: Finding) -> tuple[bool, bool, float]:
        size = abs(own.lost) / max(whole[own.path] + max(own.lost, 0), 1)
        return own.lost < 0, own.until is not None, -size

    return sorted(found, key=rank)


def _told_once(ranked: list[Finding]) -> list[Finding]:
    return [own for own in ranked if not any(_restates(own, other) for other in ranked)]


def _restates(own: Finding, other: Finding) -> bool:
    """Visits that came or went change the mix, and several funnels may end in the same step."""
    (start, end), (other_start, other_end) = _span(own), _span(other)
    if max(start, other_start) >= min(end, other_end):
        return False
    match own.kind, other.kind:
        case "mix", "volume":
            return other.lost > 0 and own.where.keys() == other.where.keys()
        case "volume", "mix":
            return own.lost < 0 and own.where == other.where
        case "rate", "rate":
            is_same = (own.step, own.where, own.lost > 0) == (
                other.step,
                other.where,
                other.lost > 0,
            )
            is_weaker = (own.p_value, str(own.path)) > (other.p_value, str(other.path))
            return is_same and own.path != other.path and is_weaker
    return False


def _span(finding: Finding) -> tuple[float, float]:
    since, until = finding.since, finding.until
    return since.timestamp() if since else -inf, until.timestamp() if until else inf
