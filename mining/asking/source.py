"""What a question is put to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from mining.asking.models import Models, Totals
from mining.limits import Limits
from mining.patterns import Patterns
from mining.row_groups import RowGroup
from mining.thresholds import Share
from mining.visits import Visits

if TYPE_CHECKING:  # a question on a file may need no miner
    from mining.ssm.miner import StreamSnapshot

USUAL_LIMITS = Limits(Fraction(1, 100), min_count=5, max_length=8, max_patterns=10_000_000)


class View(NamedTuple):
    """The patterns that a miner keeps current, and the span of the visits behind them."""

    patterns: Patterns
    since: int
    until: int


@dataclass(frozen=True)
class Live:
    """What a live site has besides its window's visits. Times are Unix seconds."""

    all: View
    window: View
    stream: StreamSnapshot  # answers `all` at other supports
    history: tuple[RowGroup, ...]  # the visits that have left the window, by week
    whole_since: int  # the two hold every visit that ended from then on
    slot_seconds: int
    models: Models  # the same in each snapshot of a site

    @property
    def held_since(self) -> int:
        return min([self.window.since, *(group.since for group in self.history)])


@dataclass(frozen=True)
class Source:
    """One site's visits, from files or from a worker."""

    visits: Visits
    site: str | None = None
    limits: Limits = USUAL_LIMITS  # for the parameters that a question was not given
    live: Live | None = None
    why_dropped: Callable[[Any], str | None] = lambda page: None  # of a page that no visit has
    funnels: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # their steps, by name
    never_fetched: tuple[str, ...] = ()  # steps that look like pages, but are none to fetch
    before_reading: Callable[[int], None] = lambda size: None  # hears history's bytes; may refuse

    def frequent(self, support: Share | None, min_count: int | None) -> tuple[Share, int]:
        """What was asked for, or else the site's own."""
        return (
            self.limits.support if support is None else support,
            min_count or self.limits.min_count,
        )


def learned[Model](
    visits: object,
    asked: object,
    learn: Callable[[], Model],
    progress: Callable[[float], None] | None,
) -> Model:
    """What `learn` gives. A live site keeps it for the next who asks the same."""
    if not (isinstance(visits, Source) and visits.live):
        return learn()
    now = Totals(visits.live.all.patterns.visits, visits.visits.total)
    return visits.live.models.get(repr(asked), now, learn, progress)
