"""The scope of a question: which visits it is about, and which pages it sees."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property, partial, reduce
from math import floor, inf
from operator import iand
from time import time as now
from typing import Annotated, Any, TypedDict

import numpy as np

from mining import row_groups
from mining.asking.answer import covered, moment
from mining.asking.definition import Parameter, Refusal, pages
from mining.asking.page_names import (
    Pages,
    as_path,
    is_known,
    matches,
    matches_any,
    note_on_unknown,
    suggestion,
)
from mining.asking.regrouping import Regrouping
from mining.asking.source import Live, Source
from mining.jit.kernels import Flags, Longs
from mining.matching import keep_rows
from mining.rows import look_up
from mining.tags import NONE
from mining.times import DAY, HOUR, WEEK, seconds
from mining.visits import AnyVisits, Visits

type Time = str | float | datetime | None
type Conditions = str | Iterable[str] | Mapping[str, str] | None
type Askable = AnyVisits | Source | Selection

MAX_NOTED_PAGES = 3
VISIT_BYTES, STEP_BYTES = 60, 16  # about what a question over history takes for each
_SECONDS_IN = {"s": 1, "m": 60, "h": HOUR, "d": DAY, "w": WEEK}


def read_time(time: Time) -> float | None:
    """A time, or a length of time before now, such as 90m or 14d."""
    if isinstance(time, str) and (ago := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])", time)):
        return floor(max(now() - float(ago[1]) * _SECONDS_IN[ago[2]], 0))
    try:
        return None if time is None else seconds(time)
    except ValueError:
        forms = "2026-03-04T10:00:00Z, Unix time, or how long ago, as 90m, 24h, 14d or 2w"
        raise Refusal(f"{time!r} is not a time; write {forms}") from None


def as_conditions(conditions: Conditions) -> tuple[str, ...]:
    if isinstance(conditions, Mapping):
        return tuple(f"{name}={value}" for name, value in conditions.items())
    return as_path(conditions)


def time_parameter(help: str) -> Parameter:
    forms = "RFC 3339, Unix time, or how long ago, as 24h or 14d."
    return Parameter(f"{help} {forms}", form="TIME", check=read_time)


def conditions_parameter(help: str) -> Parameter:
    return Parameter(help, form="TAG=VALUE", many=True)


class Scope(TypedDict, total=False):
    """Every question takes these. `with_` and `without` see pages before `group` and `hide`."""

    since: Annotated[Time, time_parameter("Keep the visits that ended from this time on.")]
    until: Annotated[Time, time_parameter("Keep the visits that ended before this time.")]
    where: Annotated[Conditions, conditions_parameter("Keep visits by tag=value or tag!=value.")]
    with_: Annotated[Pages, pages("Keep the visits that have this page.", "with")]
    without: Annotated[Pages, pages("Keep the visits that lack this page.")]
    group: Annotated[Pages, pages("Make the pages that match one page, as in /product/*.")]
    hide: Annotated[Pages, pages("The pages that match are no steps.")]


def take_scope(options: dict[str, Any]) -> Any:
    """Move the scope out of a question's options."""
    return {name: options.pop(name) for name in options.keys() & Scope.__annotations__}


def select(
    visits: Askable,
    scope: Scope,
    *,
    tested: Pages = (),
    grouped: Pages = (),
    columns: Collection[str] = ("time", "elapsed", "tags"),
    skips_others: bool = False,
) -> Selection:
    """Apply a scope, for a question that names some pages.

    It tests steps against those of `tested`. For each of `grouped` it needs one page, so all the
    pages that a `*` matches there become one. Of history, it reads the pages and `columns`.
    If it `skips_others` than the pages that are named, their steps may be left out.
    """
    if unknown := scope.keys() - Scope.__annotations__.keys():
        raise TypeError(f"there is no parameter {min(unknown)!r}")
    if isinstance(visits, Selection):
        return visits
    source = visits if isinstance(visits, Source) else Source(Visits.of(visits))
    return Selection(source, scope, as_path(tested), as_path(grouped), columns, skips_others)


class Selection:
    """The visits in a scope. Making one copies no steps: the other rows only lose their weight.

    >>> visits = [{"pages": ["/p/1", "/p/2", "/ad"], "tags": {"os": "iOS"}}, {"pages": ["/"]}]
    >>> list(select(visits, {"where": "os=iOS", "group": "/p/*", "hide": "/ad"}).paths)
    [('/p/*',)]
    """

    def __init__(
        self,
        source: Source,
        scope: Scope,
        tested: Sequence[Any],
        grouped: Sequence[Any],
        columns: Collection[str],
        skips_others: bool,
    ) -> None:
        self.source, self.scope = source, scope
        self.notes: list[str] = []
        self._since, self._until = read_time(scope.get("since")), read_time(scope.get("until"))
        self._with, self._without = as_path(scope.get("with_")), as_path(scope.get("without"))
        groups, hidden = as_path(scope.get("group")), as_path(scope.get("hide"))
        self._named = [*tested, *grouped]
        self._named_as_stored = [*self._with, *self._without, *groups, *hidden]
        if self._since is not None and self._until is not None and self._since > self._until:
            raise Refusal("since is after until")

        tags = (f"tags.{name}" for name in _by_tag(scope.get("where")))
        needs_every_step = not skips_others or groups or hidden or grouped
        sought = None if needs_every_step else [*tested, *self._with, *self._without]
        self.held = self._held([*columns, *tags], sought)  # of which the scope chooses
        self._regroup = partial(Regrouping.of, self.held.pages, groups, hidden, grouped)
        self._is_kept = self._by_pages([*self._in_span(), *self.segment(scope.get("where"))])

    @cached_property
    def regrouping(self) -> Regrouping:
        return self._regroup()

    @cached_property
    def chosen(self) -> Visits:
        """The visits in the scope, with their pages as they are stored."""
        return self.held if self._is_kept is None else self.held.where(self._is_kept)

    @cached_property
    def weight(self) -> Flags | Longs:
        """Of the rows of `held`. Where a source's own table has tags, each row is one visit."""
        if self._is_kept is None or not self.held.tags or self.held is not self.source.visits:
            return self.chosen.rows.weight
        return (self.held.rows.weight > 0) & self._is_kept

    @cached_property
    def total(self) -> int:
        is_flags = self.weight.dtype == np.bool_
        return int(np.count_nonzero(self.weight)) if is_flags else self.chosen.total

    @cached_property
    def paths(self) -> Visits:
        """The chosen visits as nothing but pages, after `group` and `hide`."""
        return self.regrouping.apply(self.chosen.pages_only())

    @property
    def is_whole(self) -> bool:
        """Whether the scope changed nothing, so that what a miner keeps can answer."""
        is_window = self.held is self.source.visits and self.total == self.held.total
        return is_window and not self.regrouping.changes

    @cached_property
    def span(self) -> tuple[float | None, float | None]:
        """The part of the time that was asked for which the source holds."""
        time, live = self.held.time, self.source.live
        if live:
            start, end = live.window.since, live.window.until
            since = start if self._since is None else min(max(self._since, live.held_since), end)
            return since, end if self._until is None else max(min(self._until, end), since)
        if time is None or not len(time):
            return None, None
        first, last = floor(np.fmin.reduce(time)), floor(np.fmax.reduce(time)) + 1
        since = min(first, self._until or first) if self._since is None else self._since
        return since, max(last, since) if self._until is None else self._until

    def about(self) -> dict[str, Any]:
        """The fields that every `Answer` has."""
        gap = self._note_on_gap()
        notes = [*filter(None, [gap]), *self.notes, *self._notes_on_pages()]
        facts = {"site": self.source.site, "partial": bool(gap), "notes": notes}
        return covered(*self.span, self.total) | facts

    def segment(self, conditions: Conditions) -> Iterator[Flags]:
        """For each tag that the conditions name, the rows that pass them."""
        for name, (wanted, unwanted) in _by_tag(conditions).items():
            tag = self.held.tag(name)
            self.note_tag(name, [*wanted, *unwanted])
            passes = [(not wanted or v in wanted) and v not in unwanted for v in tag.values]
            yield look_up(np.array(passes), tag.code)

    def note_tag(self, name: str, values: Sequence[str] = ()) -> None:
        """Say so if no visit has the tag, or one of these values of it."""
        tags = self.held.tags
        if name not in tags:
            self.notes.append(f"No visit has the tag {name}.{suggestion(name, tags)}")
            return
        for value in [value for value in values if value not in tags[name].values][:1]:
            self.notes.append(f"No visit has {name}={value}.{suggestion(value, tags[name].values)}")

    def note_untimed(self, parameter: str, untimed: int) -> None:
        """Say so if any visits lack the times that a parameter needs."""
        if untimed:
            self.notes.append(
                f"{untimed:,} visits have no times for their steps, "
                f"so under {parameter} they count only for one step."
            )

    def _held(self, columns: Collection[str], sought: Sequence[Any] | None) -> Visits:
        """The source's table or, if `since` reaches into history, one of just the span."""
        source, until = self.source, inf if self._until is None else self._until
        if not source.live or self._since is None:
            return source.visits
        since = self._since
        groups = [own for own in source.live.history if since < own.until and own.since < until]
        if not groups:
            return source.visits
        source.before_reading(sum(VISIT_BYTES * g.visits + STEP_BYTES * g.steps for g in groups))
        test = None if sought is None else partial(matches_any, sought)
        return row_groups.gather(groups, source.visits, since, until, columns, test)

    def _in_span(self) -> Iterator[Flags]:
        if (self._since is None and self._until is None) or self.held is not self.source.visits:
            return
        visits = self.held
        if visits.time is None:
            if visits.total:
                raise Refusal("these visits have no times, so since and until cannot choose any")
            return
        if not self.source.live and (untimed := np.count_nonzero(np.isnan(visits.time))):
            self.notes.append(f"{untimed:,} visits have no time, and are left out.")
        if self._since is not None:
            yield visits.time >= self._since
        if self._until is not None:
            yield visits.time < self._until

    def _by_pages(self, masks: list[Flags]) -> Flags | None:
        """The rows that pass the masks, `with` and `without`. None if there are no such tests."""
        rows, pages = self.held.rows, self.held.pages
        if not (masks or self._with or self._without):
            return None
        is_kept: Flags = reduce(iand, masks or [np.ones(len(rows.weight), np.bool_)])
        for name in self._with:
            keep_rows(rows, matches(name, pages), True, is_kept)
        if self._without:
            keep_rows(rows, matches_any(self._without, pages), False, is_kept)
        return is_kept

    def _note_on_gap(self) -> str | None:
        live = self.source.live
        if not live or (self._since is None and self._until is None):
            return None
        whole_since = max(live.whole_since, live.held_since)
        if self._since is None:
            return _note_on_window(live, self._until or 0)
        if self._since >= whole_since:
            return None
        if not live.whole_since:
            return f"The site's visits begin {moment(whole_since)}, and none has been let go."
        return f"Part of this span is not held: the visits are whole from {moment(whole_since)} on."

    def _notes_on_pages(self) -> list[str]:
        if not self.total and self._note_on_gap():
            return []
        stored = self.held.pages
        unknown = [name for name in self._named_as_stored if not is_known(name, stored)]
        unknown += [name for name in self._named if not self.regrouping.matches(name).any()]
        return [
            f"The scope groups or hides the page {name}."
            if matches(name, stored).any()
            else self.source.why_dropped(name) or note_on_unknown(name, stored)
            for name in list(dict.fromkeys(unknown))[:MAX_NOTED_PAGES]
        ]


def _note_on_window(live: Live, until: float) -> str | None:
    """For an `until` with no `since`, which reads as if it took in all that came before."""
    note = f"With no since, this covers only the window, which begins {moment(live.window.since)}."
    if any(group.since < until for group in live.history):
        return f"{note} To add the older visits, set since to {moment(live.held_since)}."
    return f"{note} No visit before until is held." if until <= live.window.since else None


def _by_tag(conditions: Conditions) -> dict[str, tuple[list[str], list[str]]]:
    """The values that each tag may have, if only some, and those that it may not have."""
    by_tag: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for condition in as_conditions(conditions):
        if not (found := re.fullmatch(r"([^=]+?)(!?)=(.*)", condition, re.DOTALL)):
            raise Refusal(f"{condition!r} is no condition; write tag=value or tag!=value")
        by_tag[found[1]][bool(found[2])].append(found[3] or NONE)
    return by_tag
