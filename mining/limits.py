"""The settings that both incremental miners take."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from mining.fsp_tree import NEVER
from mining.thresholds import at_least_one, threshold


class TooManyPatterns(ValueError):
    """The whole answer would not fit, and `mine` gives no other."""


@dataclass(frozen=True)
class Limits:
    support: Fraction
    min_count: int
    max_length: int | None
    max_patterns: int
    swarm_patterns: int | None = None  # a swarm that holds more is set aside even if it would fit

    def __post_init__(self) -> None:
        at_least_one(
            min_count=self.min_count, max_length=self.max_length, max_patterns=self.max_patterns
        )

    @property
    def longest(self) -> int:
        return self.max_length or NEVER

    def threshold(self, visits: int) -> int:
        return threshold(self.support, visits, self.min_count)

    def as_settings(self) -> dict[str, Any]:
        names = ("min_count", "max_length", "max_patterns")
        return {"support": str(self.support)} | {name: getattr(self, name) for name in names}

    def needs_a_new_answer(self, before: Limits) -> bool:
        """Whether the budget has changed, or a swarm that was set aside may now be mined."""
        is_less_wary = bool(before.swarm_patterns and not self.swarm_patterns)
        return self.max_patterns != before.max_patterns or is_less_wary
