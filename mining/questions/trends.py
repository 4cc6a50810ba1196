"""What has changed?"""

from dataclasses import dataclass
from math import floor
from typing import Annotated, Any, NamedTuple, Unpack

import numpy as np

from mining.asking.answer import Answer, Covered, Remark, Report, Table, covered, percent
from mining.asking.definition import (
    Findings,
    MinCount,
    Parameter,
    PathLength,
    Refusal,
    Support,
    begin,
    question,
)
from mining.asking.scope import (
    Askable,
    Conditions,
    Scope,
    Selection,
    Time,
    as_conditions,
    conditions_parameter,
    read_time,
    select,
    time_parameter,
)
from mining.findings.causes import Causes
from mining.findings.finding import Finding
from mining.findings.period import Period, with_earlier
from mining.findings.wording import worded
from mining.jit.kernels import Flags, Reals
from mining.plwap.walk import Progress
from mining.statistics.evidence import WORTH_TELLING
from mining.statistics.moves import Move, Timing, moves
from mining.thresholds import threshold
from mining.visits import Visits

RECENT_SHARE = 1 / 7  # of the visits, for callers who name no time: the last day of a steady week
VOLUME_RISK = 0.02  # of a false alarm; the patterns' cautious test leaves room for it


@dataclass(frozen=True)
class Trend:
    """A pattern's count and support among the recent visits, and among the earlier ones.

    If it has a `rate`, that is what rose or fell: the share of the visits to its first page that
    go on to its second. Its support may then have held still.
    """

    pattern: tuple[Any, ...]
    rising: bool
    count: int
    support: float
    earlier_count: int
    earlier_support: float
    p_value: float  # corrected for all the other patterns that were tried
    rate: float | None = None
    earlier_rate: float | None = None


@dataclass(kw_only=True)
class Trends(Answer):
    """`trends` has the strongest evidence first. With `versus`, `recent` is the segment and
    `earlier` is the rest. `volume` has the times in the span that had far fewer visits than is
    usual, or far more.
    """

    recent: Covered
    earlier: Covered
    versus: tuple[str, ...]
    trends: list[Trend]
    volume: list[Finding]
    tested: int
    max_length: int  # lower than was asked, if the longer patterns were too many

    def table(self) -> Table:
        return Table.of(Trend, self.trends)

    def report(self) -> Report:
        now, then = ("segment", "others") if self.versus else ("recent", "earlier")
        up, down = ("more", "fewer") if self.versus else ("rising", "falling")
        yield Remark(f"{now.title()}: {self.recent.in_words()}.")
        yield Remark(f"{then.title()}: {self.earlier.in_words()}.")
        yield from (finding.sentence for finding in self.volume)
        if not (self.recent.visits and self.earlier.visits):
            yield "There is nothing to compare, as one of the two parts has no visits."
            return
        if not self.trends:
            usual = "chance would" if self.versus else "is usual"
            yield f"No pattern differs by more than {usual} ({self.tested:,} tried)."
            return
        for heads, is_rate in ((["visits", "pattern"], False), (["went on", "step"], True)):
            rows = [
                [up if trend.rising else down, *_shares(trend), f"{trend.count:,}", trend.pattern]
                for trend in self.trends
                if (trend.rate is not None) == is_rate
            ]
            if rows and is_rate:
                yield "Of the visits that reach a page, the share that goes on to another:"
            if rows:
                yield Table(["", then, now, *heads], rows)


def _shares(trend: Trend) -> tuple[str, str]:
    if trend.rate is None or trend.earlier_rate is None:
        return percent(trend.earlier_support), percent(trend.support)
    return percent(trend.earlier_rate), percent(trend.rate)


@question()
def trends(
    recent: Askable,
    earlier: Annotated[
        Any,
        Parameter(
            "Earlier visits to compare all these with.", Visits, name="against", is_served=False
        ),
    ] = None,
    *,
    split: Annotated[Time, time_parameter("When the recent visits begin.")] = None,
    versus: Annotated[
        Conditions, conditions_parameter("Compare this segment with the rest, as for an A/B test.")
    ] = None,
    support: Support = None,
    min_count: MinCount = None,
    max_length: PathLength = 4,
    limit: Findings = 20,
    progress: Progress | None = None,
    **scope: Unpack[Scope],
) -> Trends:
    """The patterns whose support differs between two sets of visits, and is frequent in either.

    By default the last seventh of the visits is compared with the rest, and a span that `since`
    begins with the weeks before it. Each hour is compared with its like. On ordinary traffic, at
    least 19 runs in 20 find nothing. A pattern is left out if it only moved along with a stronger
    one that it lies in, that lies in it, or that has the same visits.

    >>> found = trends(["ab"] * 70 + ["axy"] * 30, ["ab"] * 100, max_length=3)
    >>> [(t.pattern, t.earlier_support, t.support) for t in found.trends]
    [(('a', 'x', 'y'), 0.0, 0.3), (('a', 'b'), 1.0, 0.7)]
    """
    versus = as_conditions(versus)
    if (earlier is not None) + (split is not None) + bool(versus) > 1:
        raise Refusal("compare in one way only: by split, by versus, or against other visits")
    selection = select(recent, scope)
    support, min_count = selection.source.frequent(support, min_count)
    begin(progress)
    wider = selection if versus or earlier is not None else with_earlier(selection)
    if earlier is not None:
        parts = [_Part.of(own, own.span) for own in (selection, select(earlier, scope))]
    elif versus:
        is_in = np.logical_and.reduce(list(selection.segment(versus)))
        parts = [_Part.of(selection, selection.span, own) for own in (is_in, ~is_in)]
    else:
        parts = _divided_in_time(selection, wider, read_time(split))
    now, then = (Covered(**covered(*part.span, part.visits.total)) for part in parts)

    groups = [(part.visits, threshold(support, part.visits.total, min_count)) for part in parts]
    timing = None if versus else Timing.of(parts[0].visits, parts[1].visits)
    found = moves(groups, timing, WORTH_TELLING if timing else 0, max_length, limit, progress)
    volume = [] if versus else _volume(selection, wider)
    return Trends(
        **selection.about(),
        recent=now,
        earlier=then,
        versus=versus,
        trends=[_trend(move, now.visits, then.visits) for move in found.moves],
        volume=volume,
        tested=found.tested,
        max_length=found.max_length,
    )


def _trend(move: Move, visits: int, earlier_visits: int) -> Trend:
    (count, earlier), among = move.counts, move.among
    rates = (count / among[0], earlier / among[1]) if among else ()
    supports = count, count / visits, earlier, earlier / earlier_visits
    return Trend(move.path, move.rising, *supports, move.p_value, *rates)


def _volume(selection: Selection, wider: Selection) -> list[Finding]:
    if selection.span[0] is None:
        return []
    period = Period.in_time(selection, wider)
    found = Causes(period, [], tags=(), risk=VOLUME_RISK).volumes() if period.has_two_sides else ()
    return [worded(own, selection.scope) for own in found if own.reaches(selection.span[0])]


class _Part(NamedTuple):
    visits: Visits  # their pages and times
    span: tuple[float | None, float | None]

    @staticmethod
    def of(selection: Selection, span: Any, is_kept: Flags | None = None) -> _Part:
        visits = Visits(selection.paths.pages, selection.paths.rows, selection.chosen.time)
        return _Part(visits if is_kept is None else visits.where(is_kept), span)


def _divided_in_time(selection: Selection, wider: Selection, split: float | None) -> list[_Part]:
    """Without times, by the order of the visits."""
    (since, until), chosen = selection.span, selection.chosen
    times = np.empty(0) if chosen.time is None else chosen.time[chosen.rows.weight > 0]
    is_timed = len(times) == chosen.total and not np.isnan(times).any()
    if split is not None and not is_timed:
        raise Refusal("split: it needs a time for every visit")
    older = wider.total - chosen.total
    if split is None and is_timed:
        is_recent_whole = selection.scope.get("since") is not None and older > RECENT_SHARE * len(
            times
        )
        split = since if is_recent_whole else _last_seventh(times)
    if split is None or since is None or until is None:
        is_recent = chosen.rows.weight.cumsum() > int(chosen.total * (1 - RECENT_SHARE))
        return [_Part.of(selection, selection.span, own) for own in (is_recent, ~is_recent)]

    # With `since` and a later `split`, both parts were asked for.
    is_bounded = selection.scope.get("since") is not None and split > since
    whole = selection if is_bounded or not older else wider
    time, split = whole.chosen.time, min(max(split, since), until)
    assert time is not None
    first = since if whole is selection else floor(time[whole.chosen.rows.weight > 0].min())
    return [
        _Part.of(whole, (split, until), time >= split),
        _Part.of(whole, (first, split), time < split),
    ]


def _last_seventh(times: Reals) -> float | None:
    """The second in which it begins, unless all the visits share one."""
    if not len(times):
        return None
    earlier = int(len(times) * (1 - RECENT_SHARE))
    second = max(np.partition(times, earlier)[earlier] // 1, times.min() // 1 + 1)
    later = times[times >= second]
    return floor(later.min()) if len(later) else None
