"""One site's visits as they were read, with their times."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining import Visits
from streams.ingest.records import Visit


class Traffic(NamedTuple):
    """Each row of `visits` is one visit, which ended at that row of `times`, in Unix seconds.

    A visit with no time has NaN. If none has a time, `times` is None.
    """

    visits: Visits
    times: NDArray[np.float64] | None = None

    @staticmethod
    def join(parts: Sequence["Traffic"]) -> "Traffic":
        visits = Visits.join([part.visits for part in parts])
        if all(part.times is None for part in parts):
            return Traffic(visits)
        times = [
            np.full(part.visits.total, np.nan) if part.times is None else part.times
            for part in parts
        ]
        return Traffic(visits, np.concatenate(times))

    def records(self, site: str) -> Iterator[Visit]:
        times = np.full(self.visits.total, np.nan) if self.times is None else self.times
        for pages, time in zip(self.visits, times.tolist(), strict=True):
            yield Visit(site, list(pages), None if time != time else time)


def by_site(visits: Iterable[Visit]) -> Iterator[tuple[str, Traffic]]:
    sites = defaultdict(list)
    for visit in visits:
        sites[visit.site].append(visit)
    for site, own in sites.items():
        times = np.array([visit.time for visit in own], np.float64)
        encoded = Visits.of(visit.pages for visit in own)
        yield site, Traffic(encoded, None if np.isnan(times).all() else times)
