"""Visits that are stored unmined, until their site's turn comes or a fault is mended."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from mining import Visits
from mining.times import HOUR

MAX_BYTES = 256 * 10**6  # of a site, and at most its share of memory
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 10, HOUR


class Batch(NamedTuple):
    visits: int
    packed: bytes


class Held:
    """One site's batches, each stored as `held.NUMBER-VISITS`. A restart tries them at once."""

    def __init__(self, stored: Mapping[str, bytes]) -> None:
        self.batches = {
            name: Batch(int(name.partition("-")[2]), stored[name])
            for name in sorted(stored, key=_number)
        }
        self.retry_at = -math.inf
        self.failures_in_a_row = 0  # of anything that the site was given
        self._wait_seconds = FIRST_WAIT_SECONDS

    @property
    def visits(self) -> int:
        return sum(batch.visits for batch in self.batches.values())

    @property
    def has_failed(self) -> bool:
        return self.retry_at > -math.inf

    @property
    def nbytes(self) -> int:
        return sum(len(batch.packed) for batch in self.batches.values())

    def add(self, visits: Visits, room_bytes: int) -> dict[str, bytes]:
        """The write that stores them, or nothing if there is no room."""
        batch = Batch(visits.total, visits.to_bytes())
        if self.nbytes + len(batch.packed) > min(MAX_BYTES, room_bytes):
            return {}
        name = f"held.{_number(next(reversed(self.batches), 'held.0-0')) + 1}-{batch.visits}"
        self.batches[name] = batch
        return {name: batch.packed}

    def oldest(self, most_visits: int) -> dict[str, Visits]:
        """At least one batch, if there is any."""
        chosen = {}
        for name, batch in self.batches.items():
            chosen[name] = Visits.from_bytes(batch.packed)
            if (most_visits := most_visits - batch.visits) <= 0:
                break
        return chosen

    def failed(self, now: float) -> None:
        self.failures_in_a_row += 1
        if now >= self.retry_at:
            self.retry_at = now + self._wait_seconds
            self._wait_seconds = min(2 * self._wait_seconds, LONGEST_WAIT_SECONDS)

    def is_hopeless(self, now: float) -> bool:
        """Whether to hold new visits untried. Each failure costs a reload of the whole site."""
        return self.failures_in_a_row > 2 and now < self.retry_at


def _number(name: str) -> int:
    return int(name.removeprefix("held.").partition("-")[0])
