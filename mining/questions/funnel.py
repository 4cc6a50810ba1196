"""Where do visitors drop out?"""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, Unpack

import numpy as np

from mining.asking.answer import Answer, Report, Table, percent
from mining.asking.definition import Parameter, Path, question
from mining.asking.page_names import as_path
from mining.asking.reach import Reach, Within, reach
from mining.asking.scope import Askable, Scope, select
from mining.jit.kernels import Longs, Reals, kernel
from mining.rows import weigh_by
from mining.statistics.evidence import DIFFERS, interval, stands_out
from mining.tags import Codes, Tag

_QUANTILES = np.array([0.5, 0.9])
_TIME_BITS = 44  # of a sort key, below its group's code


@dataclass(frozen=True)
class FunnelStep:
    """`count` visits reach this step. `dropped` reached the one before, but not this one.

    `rate` is the share that came on from the step before, and its 95% interval is `low` to `high`.
    The seconds are those from the step before. In a group, `differs` says if the rate is higher or
    lower than in all the other groups by more than chance.
    """

    page: Any
    count: int
    dropped: int
    share: float  # of the visits that reach the first step
    rate: float | None = None
    low: float | None = None
    high: float | None = None
    median_seconds: float | None = None
    p90_seconds: float | None = None
    differs: Literal["higher", "lower"] | None = None


@dataclass(frozen=True)
class FunnelGroup:
    """The visits that have one value of a tag. It `differs` if any of its steps does."""

    value: str
    visits: int
    steps: list[FunnelStep]
    differs: bool


@dataclass(kw_only=True)
class Funnel(Answer, list[FunnelStep]):
    """`groups` has the largest first. In Python this is also the list of its steps."""

    steps: list[FunnelStep]
    groups: list[FunnelGroup]

    def __post_init__(self) -> None:
        self[:] = self.steps

    __eq__, __repr__ = list.__eq__, list.__repr__

    def table(self) -> Table:
        if not self.groups:
            return Table.of(FunnelStep, self.steps)
        heads = ["value", *(field.name for field in fields(FunnelStep))]
        return Table(heads, ([g.value, *vars(s).values()] for g in self.groups for s in g.steps))

    def report(self) -> Report:
        yield _in_words(self.steps)
        for group in self.groups:
            yield ""
            yield f"{group.value}: {group.visits:,} visits"
            yield _in_words(group.steps)


@question()
def funnel(
    visits: Askable,
    steps: Path,
    *,
    within: Within = None,
    by: Annotated[str | None, Parameter("Also count each value of this tag.", form="TAG")] = None,
    **scope: Unpack[Scope],
) -> Funnel:
    """The visits that reach each step in order, with any pages between.

    >>> steps = funnel([["/p/1", "/cart", "/pay"], ["/p/2", "/cart"], ["/cart"]], ["/p/*", "/pay"])
    >>> [(step.page, step.count, step.dropped) for step in steps]
    [('/p/*', 2, 0), ('/pay', 1, 1)]
    """
    path = as_path(steps)
    selection = select(
        visits, scope, tested=path, columns=["elapsed", f"tags.{by}"], skips_others=True
    )
    if not path:
        return Funnel(**selection.about(), steps=[], groups=[])
    weight, found = selection.chosen.rows.weight, reach(selection, path, within, timed=True)
    tag = Tag.absent(len(weight)) if by is None else selection.chosen.tag(by)
    stopped = _stopped(found, weight, tag.code, len(tag.values))
    counts = stopped[:, ::-1].cumsum(axis=1)[:, ::-1]  # by group and step

    whole = _steps(path, counts.sum(axis=0), _seconds(found, None)[0], np.zeros(len(path), int))
    groups = []
    if by is not None:
        selection.note_tag(by)
        sizes = weigh_by(tag.code, weight, len(tag.values))
        (codes,) = sizes.nonzero()
        counts, seconds = counts[codes], _seconds(found, tag)[codes]
        ways = np.pad(stands_out(counts[:, 1:], counts[:, :-1]), ((0, 0), (1, 0)))
        for code, own, times, way in zip(codes.tolist(), counts, seconds, ways, strict=True):
            own_steps = _steps(path, own, times, way)
            groups.append(
                FunnelGroup(tag.values[code], int(sizes[code]), own_steps, bool(way.any()))
            )
    groups.sort(key=lambda group: (-group.visits, group.value))
    return Funnel(**selection.about(), steps=whole, groups=groups)


@kernel
def _stopped(found: Reach, weight: Longs, group: Codes, groups: int) -> Longs:
    """By group, the visits that stopped after the first step, after the second, and so on."""
    stopped = np.zeros((groups, len(found.timed)), np.int64)
    for i, row in enumerate(found.rows):
        stopped[group[row], found.steps[i] - 1] += weight[row]
    return stopped


def _seconds(found: Reach, tag: Tag | None) -> Reals:
    """By group and step, the quantiles of the time from the step before, or NaN."""
    groups = len(tag.values) if tag else 1
    seconds = np.full((groups, len(found.timed), len(_QUANTILES)), np.nan)
    for step in np.flatnonzero(found.timed):
        keys = found.milliseconds[step, : found.timed[step]]
        if tag:
            code = tag.code.take(found.row[step, : found.timed[step]])
            keys = keys | code.astype(np.int64) << _TIME_BITS
        keys = np.sort(keys)
        bounds = np.searchsorted(keys, np.arange(groups + 1) << _TIME_BITS)
        (timed,) = np.diff(bounds).nonzero()
        place = bounds[timed, None] + (np.diff(bounds)[timed, None] - 1) * _QUANTILES
        below, above = (keys[at(place).astype(int)] % 2**_TIME_BITS for at in (np.floor, np.ceil))
        seconds[timed, step] = ((below + (above - below) * (place % 1)) / 1000).round(4)
    return seconds


def _steps(path: tuple[Any, ...], counts: Longs, seconds: Reals, ways: Any) -> list[FunnelStep]:
    reached, steps = counts.tolist(), []
    for number, (page, count) in enumerate(zip(path, reached, strict=True)):
        before = reached[max(number - 1, 0)]
        more: list[Any] = []
        if number and before:
            times = [None if time != time else time for time in seconds[number].tolist()]
            differs = DIFFERS[ways[number]]
            more = [count / before, *interval(count, before), *times, differs]
        steps.append(FunnelStep(page, count, before - count, count / max(reached[0], 1), *more))
    return steps


def _in_words(steps: list[FunnelStep]) -> Table:
    columns = {
        "visits": [f"{step.count:,}" for step in steps],
        "share": [percent(step.share) for step in steps],
        "dropped": [f"{step.dropped:,}" for step in steps],
    }
    if any(step.median_seconds is not None for step in steps):
        columns["median"] = [_duration(step.median_seconds) for step in steps]
        columns["p90"] = [_duration(step.p90_seconds) for step in steps]
    columns["step"] = [
        f"{step.page} ({percent(step.rate or 0)} of the step before, {step.differs} than others)"
        if step.differs
        else step.page
        for step in steps
    ]
    return Table(list(columns), zip(*columns.values(), strict=True))


def _duration(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:,.{1 if seconds < 10 else 0}f} s"
