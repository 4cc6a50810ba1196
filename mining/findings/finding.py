"""One change, with its figures."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

type Kind = Literal["rate", "mix", "volume"]


@dataclass(frozen=True)
class Clue:
    """What `share` of the visits that stopped had met, against `earlier_share` before."""

    kind: Literal["error", "page"]
    name: Any
    share: float
    earlier_share: float


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What changed for the visits of `where`, from `since` on, and up to `until` if it has ended.

    A `rate` is the share that reaches `step` from the step before it in `path`. A `mix` is the
    segment's share of the visits at that step before. A `volume` is visits an hour.

    `before` and `after` are plain counts: `earlier_count` of `earlier_visits`, and `count` of
    `visits`. But a volume's `before` is `usual`, which is what such hours and days would have
    given. `lost` is how many fewer than usual came, and is negative for a gain.
    """

    kind: Kind
    step: Any = None
    where: dict[str, str]
    since: datetime | None
    until: datetime | None
    before: float
    after: float
    usual: float
    lost: int
    sentence: str = ""
    path: tuple[Any, ...] = ()
    funnel: str | None = None  # its name, if it has one
    visits: int
    count: int
    earlier_visits: int
    earlier_count: int
    segment_rate: float | None = None  # of a mix: how the segment converts, and how the rest does
    other_rate: float | None = None
    clues: list[Clue] = field(default_factory=list)
    p_value: float  # corrected for all else that was tried
    link: str = ""  # to its `visits`, relative to the site's other routes

    @property
    def segment(self) -> str:
        return " ".join(f"{tag}={value}" for tag, value in self.where.items())

    def reaches(self, time: float) -> bool:
        """Whether it had not ended by then."""
        return self.until is None or self.until.timestamp() > time
