"""One budget of memory for all of a worker's sites, whichever tasks have them."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from weakref import WeakValueDictionary

import numpy as np

from mining.asking.models import Room
from streams.config.settings import Mining

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
EMPTY_WORKER_BYTES = 400 * 10**6
LEAST_BUDGET_BYTES = 50 * 10**6
LEAST_SHARE_BYTES = 250_000  # with less for each, there is no room for more sites


def budget_bytes(settings: Mining) -> int:
    """By default half of what is left: the other half is for walks, questions and open visits."""
    if settings.memory_megabytes:
        return settings.memory_megabytes * 10**6
    return max(LEAST_BUDGET_BYTES, (available_bytes() - EMPTY_WORKER_BYTES) // 2)


def available_bytes() -> int:
    """The machine's memory, or the tightest limit on this process's container or systemd unit."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for group in {Path(line.split(":", 2)[2].lstrip("/")) for line in lines}:
        for level in (group, *group.parents):
            for file in (level / "memory.max", "memory" / level / "memory.limit_in_bytes"):
                with suppress(OSError, ValueError):  # "max" is no limit
                    limits.append(int((CGROUPS / file).read_text()))
    return min(limits)


class Budget:
    """A site may grow into whatever is free, and always up to a fair share, at the largest's cost.

    The fair share is the size to which the largest sites would be cut to make room for one more.
    """

    def __init__(self, total: int) -> None:
        self.total = total
        self._accounts: WeakValueDictionary[int, Account] = WeakValueDictionary()
        self._lock = Lock()
        self._share, self._share_at = 0, math.inf  # and how much was free when it was worked out

    def open(self, partition: int) -> Account:
        """It counts until it is dropped, or until its partition's next miner opens another."""
        with self._lock:
            account = self._accounts[partition] = Account(self)
        return account

    @property
    def free(self) -> int:
        with self._lock:
            return self.total - sum(account.used for account in self._accounts.values())

    @property
    def fair_share(self) -> int:
        if abs((free := self.free) - self._share_at) > self.total / 100:
            with self._lock:
                sizes = [n for own in self._accounts.values() for n in list(own.sizes.values())]
            whole = np.cumsum([0, *sorted(sizes)])  # if the first so many keep their size
            shares = (self.total - whole) // np.arange(len(whole), 0, -1)
            self._share, self._share_at = int(shares.max()), free
        return self._share


class Account:
    """What one miner's sites take. Only that miner's thread changes it."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.sizes: dict[str, int] = {}
        self.used = 0
        self._granted: dict[str, int] = {}

    def grant(self, site: str) -> int:
        """The most that the site may take now."""
        self._granted[site] = self._allowance(site)
        return self._granted[site]

    def note(self, site: str, size: int) -> None:
        self.used += size - self.sizes.get(site, 0)
        self.sizes[site] = size

    def remove(self, site: str) -> None:
        self.used -= self.sizes.pop(site, 0)
        self._granted.pop(site, None)

    @property
    def is_full(self) -> bool:
        return self.budget.fair_share < LEAST_SHARE_BYTES

    def overdrawn(self) -> list[str]:
        """The sites that should shrink, less those that were told so and could not."""
        if self.budget.free >= -self.budget.total / 50:
            return []
        share = self.budget.fair_share
        large = [site for site, size in self.sizes.items() if size > share]
        return [site for site in large if self._allowance(site) < 0.95 * self._granted[site]]

    def _allowance(self, site: str) -> int:
        return max(self.budget.fair_share, self.sizes.get(site, 0) + self.budget.free)


@cache
def room_for_models(settings: Mining) -> Room:
    """It lies beside the budget, so that a question never makes a window shrink."""
    return Room(budget_bytes(settings) // 4)


shared_budget = cache(Budget)  # stages are made apart, so they meet here
