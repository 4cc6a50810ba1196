"""Which patterns are there?

A live site answers from the lists that its miners keep where those are enough.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from mining.asking.answer import Answer, Remark, Report, Table, bounded, covered, percent
from mining.asking.definition import Limit, Offset, Parameter, Refusal, begin, question
from mining.asking.page_names import as_path
from mining.asking.scope import Askable, Scope, Selection, select, take_scope
from mining.asking.source import Live
from mining.patterns import Patterns
from mining.plwap.walk import Progress
from mining.search.condensing import condense
from mining.search.filters import Filters
from mining.search.finding import find, named_pages
from mining.search.top import first
from mining.thresholds import share, threshold

CUTS_SHOWN = 100
CUT = "The site has too many patterns to list, so some longer ones may be missing."
NEED_THE_VISITS = (*Scope.__annotations__, "max_gap", "max_gap_seconds", "min_count", "max_length")

ViewName = Literal["window", "all"]


@dataclass(frozen=True)
class ListedPattern:
    """Between `count` and `max_count` visits hold the pattern. A whole window has them equal."""

    pattern: tuple[Any, ...]
    count: int
    max_count: int
    support: float


@dataclass(kw_only=True)
class PatternList(Answer):
    """`total` patterns answer the question, of which `patterns` is the part asked for.

    If the answer is not `complete`, longer patterns that begin with those of `cut` may be missing.
    """

    view: ViewName
    support: float
    complete: bool
    cut: list[tuple[Any, ...]]
    total: int
    patterns: list[ListedPattern]

    def table(self) -> Table:
        return Table.of(ListedPattern, self.patterns)

    def report(self) -> Report:
        yield Remark(f"These are {len(self.patterns):,} of {self.total:,} patterns.")
        if not self.complete:
            yield Remark(CUT)
        rows = (
            [bounded(p.count, p.max_count), percent(p.support), p.pattern] for p in self.patterns
        )
        yield Table(["visits", "support", "pattern"], rows)


@question(find)
def list_patterns(
    visits: Askable,
    *,
    view: Annotated[ViewName, Parameter("all is every visit so far.", ViewName)] = "window",
    limit: Limit = None,
    offset: Offset = 0,
    whole: Annotated[bool, Parameter("Give every pattern, whatever the limit.", bool)] = False,
    progress: Progress | None = None,
    **options: Any,
) -> PatternList:
    """A part of the list of frequent patterns, the most frequent first.

    What is frequent defaults to the site's settings. But `top` without a `support` looks as far
    down as `min_count`.

    >>> list_patterns(["ab", "a"], min_count=1, limit=1).patterns
    [ListedPattern(pattern=('a',), count=2, max_count=2, support=1.0)]
    """
    given = {name: value for name, value in options.items() if value not in (None, (), [])}
    selection = select(
        visits, take_scope(dict(given)), grouped=named_pages(given), columns=["elapsed"]
    )
    limits, live = selection.source.limits, selection.source.live
    is_open = "top" in given and given.get("only") != "maximal"
    asked = {"support": None if is_open else limits.support, "min_count": limits.min_count}
    asked |= {"max_length": limits.max_length} | given
    if view == "all" and live:
        found = _of_all_time(selection, live, asked, given, progress)
        about = selection.about() | covered(live.all.since, live.all.until, found.visits)
        about["notes"] = []
    else:
        found, about = _in_window(selection, asked, progress), selection.about()
    if whole:
        begin(progress)
    part = first(found, len(found) if whole or limit is None else offset + limit)[offset:]
    return PatternList(
        **about,
        view=view,
        support=float(share(asked["support"])) if asked["support"] else 0.0,
        complete=found.complete,
        cut=[pattern.pages for pattern in first(found.cut, CUTS_SHOWN)],
        total=len(found),
        patterns=[ListedPattern(*p, support=p.count / found.visits) for p in part],
    )


def kept_patterns(selection: Selection, least: int) -> Patterns | None:
    """The patterns that so many of the selected visits hold, if the window's list has them all."""
    live = selection.source.live
    if not live or not selection.is_whole:
        return None
    kept = live.window.patterns
    return (
        _reaching(kept, least) if least >= selection.source.limits.threshold(kept.visits) else None
    )


def _in_window(selection: Selection, asked: dict[str, Any], progress: Progress | None) -> Patterns:
    limits, total = selection.source.limits, selection.total
    least = threshold(asked["support"], total, asked["min_count"])
    kept = kept_patterns(selection, max(least, limits.threshold(total)))
    if (
        kept is not None
        and asked["max_length"] == limits.max_length
        and not asked.keys() & {"max_gap", "max_gap_seconds"}
        and (kept.complete or not asked.keys() & {"only", "top"})
    ):
        found = _sift(kept, asked)
        is_filled = asked.get("only") != "maximal" and len(found) == asked.get("top")
        if least >= limits.threshold(total) or is_filled:
            return found
    budget: dict[str, Any] = {"max_patterns": limits.max_patterns}
    if selection.source.live:  # the other cores are for mining
        budget["threads"] = 1
    return find(selection, **budget | asked, progress=progress)


def _of_all_time(
    selection: Selection,
    live: Live,
    asked: dict[str, Any],
    given: dict[str, Any],
    progress: Progress | None,
) -> Patterns:
    needy = [name.rstrip("_") for name in NEED_THE_VISITS if name in given]
    if needy or selection.regrouping.changes:
        raise Refusal(f"{[*needy, '*'][0]} needs the visits, which only view=window keeps")
    limits, kept = selection.source.limits, live.all.patterns
    support = share(asked["support"] or limits.support)
    if support < limits.support:
        begin(progress)
        try:
            kept = live.stream.patterns(support)
        except ValueError as error:
            raise Refusal(f"{error}; view=window answers any support") from None
    least = threshold(support, kept.visits, limits.min_count)
    kept = _reaching(kept, least)
    if asked.keys() & {"only", "top"} and not (kept.complete and all(kept.max_count == kept.count)):
        needs = f"only={asked['only']}" if "only" in asked else "top"
        raise Refusal(
            f"{needs} needs a whole list of exact counts, and all time has none; ask view=window"
        )
    found = _sift(kept, asked)
    if asked["support"] is None and len(found) != asked["top"] and least > limits.min_count:
        raise Refusal(
            f"all time keeps only {len(found):,} such patterns; lower top, or ask view=window"
        )
    return found


def _reaching(kept: Patterns, least: int) -> Patterns:
    is_frequent = kept.max_count >= least
    return kept if is_frequent.all() else kept.select(is_frequent)


def _sift(patterns: Patterns, asked: dict[str, Any]) -> Patterns:
    if "only" in asked:
        patterns = condense(patterns, asked["only"])
    starts, contains, ends = (as_path(asked.get(name)) for name in ("starts", "contains", "ends"))
    patterns = Filters(starts, contains, ends, asked.get("min_length", 1)).apply(patterns)
    return first(patterns, asked["top"]) if "top" in asked else patterns
