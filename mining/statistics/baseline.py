"""What is usual at these hours, and whether a stretch of them departs from it.

A rate is modelled as a level, times a factor for the time of day, times one for the day of the
week, times what each day and each hour wander by. Every factor is shrunk toward 1 as far as its
data are thin (empirical Bayes), and what stays unknown of it widens the test. So a first Sunday
needs a large change to be a finding, and a fourth Sunday is compared with the other three.
"""

from typing import Any, NamedTuple

import numpy as np

from mining.jit.kernels import Flags, Longs, Reals
from mining.statistics.evidence import contrast, ratio_of
from mining.statistics.slots import Slots
from mining.times import DAY

# Standard deviations, as shares of a rate, that are assumed until the data say otherwise.
QUARTER_OF_DAY, HOUR_OF_DAY, HOUR_OF_WEEK, WEEKEND = 0.15, 0.08, 0.04, 0.1
WEEKDAYS = np.array([0.04] * 5 + [0.08] * 2)
# In another time zone the weekend begins and ends up to so many hours early, or late.
_ZONE_EDGES = np.array([0, 8, 110, 120, 128, 158])
ZONES = np.array([0.06, 0, 0.06, 0.06, 0, 0.06])
DAILY_WANDER, HOURLY_WANDER = 0.04, 0.02
ASSUMED_DAYS = 4  # the assumed wander weighs as much as so many days of data
TAIL_DAYS = 12  # and gives Student's distribution so many degrees of freedom
_LONGEST_LAG_DAYS = 28


class Series(NamedTuple):
    """Rates over time, as arrays by series and slot.

    `exposure` is the trials, less or more by the changes that are already accounted for.
    `swing` is how much stronger than a conversion rate's the rhythms may be.
    """

    hits: Any
    trials: Any
    exposure: Any
    swing: float = 1

    def only(self, number: int) -> Series:
        one = (own[number : number + 1].astype(np.float64) for own in self[:3])
        return Series(*one, self.swing)  # type: ignore[call-arg]


class Comparison(NamedTuple):
    usual: Reals  # by series and slot: the hits to expect
    evidence: Reals  # by series


def compare(series: Series, slots: Slots, inside: Flags, outside: Flags) -> Comparison:
    """The evidence that the slots `inside` depart from what those `outside` make usual.

    Rhythm and wander may shift the expected rate, at a price in evidence. The result is the least
    that any shift leaves (a profile likelihood), so no number of visits makes a usual day unusual.

    >>> slots = Slots.hourly(0, 14 * 86_400)
    >>> trials = np.full((2, len(slots)), 1_000.0)
    >>> is_night, last_night = slots.hour_of_week % 24 < 6, slots.between(13 * 24, 13 * 24 + 6)
    >>> hits = trials * np.where([is_night, last_night], 0.3, 0.6)
    >>> found = compare(Series(hits, trials, trials), slots, last_night, ~last_night)
    >>> (found.evidence > 20).tolist()
    [False, True]
    """
    fit = _Fit(series, slots, outside)
    hits, trials, usual = (own @ inside for own in (series.hits, series.trials, fit.usual))
    other_hits, other_trials = series.hits @ outside, series.trials @ outside
    other_rate = ratio_of(other_hits + 0.5, other_trials)
    ratio = ratio_of(ratio_of(usual, trials), other_rate)

    variance, freedom = fit.uncertainty(inside)
    shift = np.linspace(0, 1, 33)[:, None] * np.log((hits + 0.5) / (usual + 0.5))
    left = contrast(hits, trials, other_hits, other_trials, ratio * np.exp(shift))
    price = (freedom + 1) / 2 * np.log1p(shift**2 / variance / freedom)
    return Comparison(fit.usual, (left + price).min(axis=0) * (ratio > 0))


def rhythm(series: Series, slots: Slots) -> Reals:
    """By slot, the first series' usual hits for each trial, with little of any one week in it."""
    first = series.only(0)
    usual = _Fit(first, slots, np.ones(len(slots), np.bool_), is_wary=True).usual
    found: Reals = ratio_of(usual, first.exposure)[0]
    return np.where(found > 0, found, ratio_of(usual.sum(), first.exposure.sum()))


class _Fit:
    """The model, fitted to the `known` slots one factor after another."""

    def __init__(self, series: Series, slots: Slots, known: Flags, is_wary: bool = False) -> None:
        self._slots, self._known, self._is_wary = slots, known, is_wary
        self._hits = series.hits * known
        hits = self._hits.sum(axis=1, keepdims=True) + 0.5
        self._noise = np.clip(1 - ratio_of(hits, series.trials @ known[:, None]), 0.02, 1)
        self.usual: Reals = series.exposure * ratio_of(hits, series.exposure @ known[:, None])
        self._unknown: list[tuple[Longs, Reals]] = []  # each factor's groups, and their variances

        swing, hour, day = series.swing, slots.hour_of_week, slots.day
        wander = DAILY_WANDER * swing**0.5
        self._learn(hour % 24 // 6, QUARTER_OF_DAY * swing)
        self._learn(hour % 24, HOUR_OF_DAY * swing)
        free = 1 - self._learn(hour // 120, WEEKEND * swing, wander)
        free = free * (1 - self._learn(hour // 24, WEEKDAYS * swing, wander))
        self._learn(np.digitize(hour, _ZONE_EDGES) - 1, ZONES * swing, wander)

        daily = self._wander(day, self.usual, wander, free)
        self._daily, self._days, self._persistence = daily
        on_its_day = ratio_of(_sums(self._hits, day) + 1, _sums(self.usual * known, day) + 1)[
            :, day
        ]
        days = max(known.sum() / 24, 2)
        each = np.arange(len(slots))
        hourly = self._wander(each, self.usual * on_its_day, HOURLY_WANDER * swing, 1 - 1 / days)
        self._unknown.append((each, hourly[0]))
        self._learn(hour, HOUR_OF_WEEK * swing, given=on_its_day)

    def _learn(self, group: Longs, spread: Any, wander: float = 0, given: Any = 1) -> Any:
        """Give each group of slots its factor. Gives each slot's day's leverage on that."""
        day, known = self._slots.day, self._known
        if wander:  # a few hours do not speak for their day
            known = known & (np.bincount(day, known * self._slots.seconds) > DAY / 2)[day]
        expected = _sums(self.usual * given * known, group)
        size = expected.shape[1]
        spread = spread[:size] if np.ndim(spread) else spread
        seen = np.unique((day * size + group)[known]) % size
        days = np.maximum(np.bincount(seen, minlength=size), 1)
        signal = spread**2 * expected
        trust = signal / (signal + self._noise + wander**2 / days * expected)
        if self._is_wary:
            trust = np.minimum(trust, days / (days + 1))
        factor = 1 + trust * (ratio_of(_sums(self._hits * known, group), expected) - 1)
        self.usual = self.usual * factor[:, group]
        self._unknown.append((group, spread**2 * (1 - trust) / np.clip(factor, 0.05, 1)))
        return (trust / days)[:, group] if wander else 0

    def _wander(self, group: Longs, usual: Reals, assumed: float, free: Any) -> tuple[Any, ...]:
        """How far groups stray beyond chance, as a variance; how many groups' worth of data says
        so; and how much of one group's straying lasts into the next.
        """
        expected = _sums(usual * self._known, group)
        free = np.maximum(ratio_of(_sums(usual * self._known * free, group), expected), 0.1)
        strayed = ratio_of(_sums(self._hits, group) - expected, expected) / np.sqrt(free)
        chance = self._noise / np.maximum(expected, 1e-9)
        variance = np.full((len(usual), 1), assumed**2)
        for _ in range(3):
            # An incident among the known days must not pass for the site's habit.
            most = 3.5 * np.sqrt(variance + chance)
            ordinary, weight = np.clip(strayed, -most, most), variance / (variance + chance)
            groups = (weight**2).sum(axis=1, keepdims=True)
            excess = (weight**2 * (ordinary**2 - chance)).sum(axis=1, keepdims=True)
            variance = (ASSUMED_DAYS * assumed**2 + excess) / (ASSUMED_DAYS + groups)
            variance = np.maximum(variance, assumed**2 / 4)
        weighted = weight * ordinary
        lasting = (weighted[:, 1:] * weighted[:, :-1]).sum(axis=1, keepdims=True)
        return variance, groups, np.clip(lasting / variance / (groups + ASSUMED_DAYS), 0, 0.9)

    def uncertainty(self, inside: Flags) -> tuple[Reals, Reals]:
        """The variance of the log of the hits expected `inside`, and its degrees of freedom."""
        lean = sum(
            sign * ratio_of(self.usual * part, self.usual @ part[:, None])
            for sign, part in ((1, inside), (-1, self._known))
        )
        rhythms = sum((_sums(lean, group) ** 2 * own).sum(axis=1) for group, own in self._unknown)
        by_day, persistence = _sums(lean, self._slots.day), self._persistence[:, 0]
        spread = (by_day**2).sum(axis=1)
        for lag in range(1, min(by_day.shape[1], _LONGEST_LAG_DAYS)):
            spread += 2 * persistence**lag * (by_day[:, lag:] * by_day[:, :-lag]).sum(axis=1)
        wander = np.maximum(self._daily[:, 0] * spread, 1e-9)
        freedom = TAIL_DAYS + self._days[:, 0] * (1 - persistence)
        return rhythms + wander, freedom * np.minimum(1 + rhythms / wander, 10) ** 2


def _sums(values: Any, group: Longs) -> Any:
    """By series and group."""
    series, size = len(values), int(group.max()) + 1
    cells = np.arange(series)[:, None] * size + group
    return np.bincount(cells.ravel(), values.ravel(), series * size).reshape(series, size)
