"""SSM's stream: an FSP-tree of the visits folded so far, and an open pane of the rest."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from math import floor
from sys import getsizeof
from typing import Any, Self

from mining import packing
from mining.limits import Limits
from mining.patterns import Patterns
from mining.ssm.summary import Remedy, Summary
from mining.thresholds import Share, share
from mining.visits import AnyVisits, Visits

# A fold tracks whatever its visits hold more than error x visits times. Where that is only a
# few times, chance alone brings a blow-up, so the open pane gathers visits until it is this many.
FOLD_COUNT = 64
# A fold that would have to cut waits for a pane twice as large, until it has so many clicks.
MAX_PANE_CLICKS = 2_000_000
_MERGE_AT_ONCE = 8
_STORED_MINER = packing.Kind("StreamMiner", 1, ("settings", "parts"))


class StreamSnapshot:
    """A stream at one moment. Later batches do not change it, and any thread may read it."""

    def __init__(self, miner: StreamMiner) -> None:
        self.visits = miner.visits
        self._limits, self._error = miner.limits, miner.error
        self._query = partial(miner._summary.query, tuple(miner._pane), error=miner.error)
        self._usual: Patterns | None = None
        self.remedy = miner._remedy

    def patterns(self, support: Share | None = None) -> Patterns:
        """The patterns at the miner's support, or at any other above its error."""
        if support is None or share(support) == self._limits.support:
            if self._usual is None:
                self._usual, self.remedy = self._query(self._limits, remedy=self.remedy)
            return self._usual
        if share(support) <= self._error:
            raise ValueError(
                f"all-time counts are kept for supports above the error, {float(self._error):g}"
            )
        return self._query(
            replace(self._limits, support=share(support), swarm_patterns=None), remedy=Remedy()
        )[0]


class StreamMiner:
    """Mines all the visits so far, in memory that does not grow with them (SSM).

    No frequent pattern is missed, and none under `support - error` is reported. The true count
    lies between `count` and `max_count`, which differ by at most `error` x visits. If keeping
    this would take more than `max_patterns`, the answer names the branches where it was cut,
    until enough other visits have come.

    >>> stream = StreamMiner(support=0.75)
    >>> stream.add([["/", "/cart"], ["/", "/faq", "/cart"]])
    >>> stream.add([["/", "/cart", "/pay"], ["/"]])
    >>> [(p.pages, p.count, p.max_count) for p in stream.patterns()]
    [(('/',), 4, 4), (('/cart',), 3, 3), (('/', '/cart'), 3, 3)]
    """

    def __init__(
        self,
        support: Share = 0.01,
        error: Share | None = None,
        min_count: int = 1,
        max_length: int | None = None,
        max_patterns: int = 500_000,
    ) -> None:
        self.limits = Limits(share(support), min_count, max_length, max_patterns)
        self.error = self.limits.support / 2 if error is None else share(error)
        if self.error >= self.limits.support:
            raise ValueError(f"error must be less than support, and {error} is not")
        self.visits = 0
        self._summary = Summary()
        self._pane: list[Visits] = []
        self._fold_count = FOLD_COUNT
        self._remedy = Remedy()  # of the last answer; the next starts from it
        self._relent_at = 0  # until there are this many visits
        self._heal_at = 0  # after a fold that could not heal, none tries before this many
        self._snapshot: StreamSnapshot | None = None

    def add(self, batch: AnyVisits) -> None:
        batch = Visits.of(batch).pages_only()
        if not batch.total:
            return
        if self._snapshot:
            self._remedy, self._snapshot = self._snapshot.remedy, None
        self.visits += batch.total
        if self.visits >= self._relent_at:
            self._remedy, self._relent_at = Remedy(), self.visits + self.visits // 4
        self._pane.append(batch)
        rate = self.error / 2 if self._heals else self.error
        if rate * (self.visits - self._summary.visits) >= self._fold_count:
            clicks = sum(len(batch.rows.label) for batch in self._pane)
            self.fold(may_cut=clicks >= MAX_PANE_CLICKS)
        # Merging batches of like size keeps them few, and rewrites each only a few times.
        while len(last := self._pane[-_MERGE_AT_ONCE:]) == _MERGE_AT_ONCE:
            if 2 * last[0].total > sum(part.total for part in last):
                break
            self._pane[-_MERGE_AT_ONCE:] = [Visits.join(last)]

    def patterns(self, support: Share | None = None) -> Patterns:
        """The patterns at the miner's support, or at any other above its error."""
        return self.snapshot().patterns(support)

    def snapshot(self) -> StreamSnapshot:
        self._snapshot = self._snapshot or StreamSnapshot(self)
        return self._snapshot

    def fold(self, may_cut: bool = True) -> None:
        """Fold the open pane in, which frees it. Unless it may cut, a blow-up postpones that."""
        fold = partial(self._summary.folded, self._pane, self.limits, error=self.error)
        summary = fold(rate=self.error / 2, may_cut=False) if self._heals else None
        if self._heals and not summary:
            self._heal_at = self.visits + self.visits // 8
        if summary := summary or fold(rate=self.error, may_cut=may_cut):
            self._summary, self._pane, self._snapshot = summary, [], None
            self._fold_count, self._remedy = FOLD_COUNT, Remedy()
        else:
            self._fold_count = 2 * floor(self.error * (self.visits - self._summary.visits))

    def limit_to(self, max_patterns: int, swarm_patterns: int | None = None) -> None:
        """Change the budget, as when memory has become scarce. `Limits` explains the second."""
        before = self.limits
        self.limits = replace(before, max_patterns=max_patterns, swarm_patterns=swarm_patterns)
        if self.limits.needs_a_new_answer(before):
            self._remedy, self._snapshot = Remedy(), None

    @property
    def tree_bytes(self) -> int:
        return self._summary.tree.nbytes + sum(map(getsizeof, self._summary.pages))

    @property
    def pane_bytes(self) -> int:
        arrays = sum(array.nbytes for batch in self._pane for array in batch.rows)
        return arrays + sum(sum(map(getsizeof, batch.pages)) for batch in self._pane)

    def parts(self) -> dict[str, Callable[[], bytes]]:
        """The state in pieces. A name always means the same bytes, so store only new names."""
        first = self._summary.visits
        parts = {f"tree-{first}": self._summary.to_bytes}
        for batch in self._pane:
            parts[f"batch-{first}-{batch.total}"] = batch.to_bytes
            first += batch.total
        return parts

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], **settings: Any) -> Self:
        """The settings may differ from those that the parts were stored under."""
        miner = cls(**settings)
        for name in sorted(parts, key=lambda name: int(name.split("-")[1])):
            if name.startswith("tree"):
                miner._summary = Summary.from_bytes(parts[name])
            else:
                miner._pane.append(Visits.from_bytes(parts[name]))
        miner.visits = miner._summary.visits + sum(batch.total for batch in miner._pane)
        return miner

    def to_bytes(self) -> bytes:
        return _STORED_MINER.pack(
            settings={**self.limits.as_settings(), "error": str(self.error)},
            parts={name: read() for name, read in self.parts().items()},
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = _STORED_MINER.unpack(data)
        return cls.from_parts(stored["parts"], **stored["settings"])

    @property
    def _heals(self) -> bool:
        return self._summary.must_heal and self.visits >= self._heal_at
