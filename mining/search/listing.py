"""One question about patterns, asked at any threshold, by either of two means."""

from dataclasses import dataclass

from mining.exact import mine
from mining.limits import TooManyPatterns
from mining.patterns import Patterns
from mining.plwap.walk import Progress
from mining.search.condensing import Only, condense
from mining.search.depth_first import search
from mining.search.filters import Filters
from mining.search.gaps import Gap
from mining.visits import Visits


@dataclass(frozen=True)
class Listing:
    """Each method gives None if it meets more than `limit` patterns, wanted or not."""

    visits: Visits
    filters: Filters
    only: Only | None
    max_length: int | None
    gap: Gap
    threads: int | None
    progress: Progress | None

    @property
    def prunes(self) -> bool:
        """Whether `by_search` can succeed where `by_mining` meets too many."""
        return self.only is not None and not self.gap.is_limited

    def by_mining(self, threshold: int, limit: int | None) -> Patterns | None:
        """List every frequent pattern, and then sift them. This is the faster way."""
        if not self.gap.is_limited:
            try:
                frequent = mine(
                    self.visits,
                    min_count=threshold,
                    max_length=self.max_length,
                    max_patterns=limit,
                    threads=self.threads,
                    progress=self.progress,
                )
            except TooManyPatterns:
                if limit is None:
                    raise
                return None
        else:
            assert limit
            frequent = self._search(threshold, limit + 1, None, 1)
            if len(frequent) > limit:
                return None
        if self.only:
            frequent = condense(frequent, self.only, self.gap.is_limited)
        return self.filters.apply(frequent)

    def by_search(self, threshold: int, limit: int) -> Patterns | None:
        found = self._search(threshold, limit + 1, self.only, self.filters.min_length)
        return None if len(found) > limit else self.filters.apply(found)

    def some(self, threshold: int, limit: int) -> Patterns:
        """Whichever wanted patterns are among the first `limit` that a search meets."""
        if self.only and not self.prunes:
            limit = 0  # only the whole list tells what is closed under a gap limit
        found = self._search(threshold, limit, self.only, self.filters.min_length)
        return self.filters.apply(found)

    def _search(self, threshold: int, limit: int, only: Only | None, min_length: int) -> Patterns:
        return search(
            self.visits,
            threshold,
            min_length=min_length,
            max_length=self.max_length,
            gap=self.gap,
            only=only,
            limit=limit,
            progress=self.progress,
        )
