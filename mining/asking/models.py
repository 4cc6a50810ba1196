"""What is learned from a live window, kept so that an answer need not wait for it."""

import math
import os
import sys
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock
from time import monotonic
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from mining.asking.definition import begin

MOST_KEPT = 4  # for one site
# An asker waits for a new model once this share of the window is new, or the old one is so old.
MOST_NEW, MOST_AGE_SECONDS = 0.25, 60
REST, MOST_REST_SECONDS = 10, 20  # between two learnings, in times what the first one took
NICENESS = 10


def _give_way() -> None:
    """Or an answer from the old model would wait for a core. Elsewhere, all threads would yield."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(NICENESS)


_background = ThreadPoolExecutor(1, "learning", _give_way)


class Totals(NamedTuple):
    """A site's visits, by which a model knows how far behind it is."""

    so_far: int
    in_window: int


@dataclass
class _Kept:
    model: Any
    at: Totals
    learned_at: float
    rest_seconds: float
    size: int  # in bytes
    asked_at: float
    is_claimed: bool = False  # by whoever learns it anew


class Room:
    """The memory that the models of many sites share."""

    def __init__(self, most_bytes: float = math.inf) -> None:
        self.lock = Lock()
        self.sites: WeakSet[Models] = WeakSet()
        self._most_bytes = most_bytes

    def clear_for(self, new: _Kept) -> None:
        """Drop those that were asked for longest ago. The new one stays, whatever its size."""
        others = [(*item, site) for site in self.sites for item in site.kept.items()]
        used = new.size
        for key, kept, site in sorted(others, key=lambda other: -other[1].asked_at):
            if kept is not new and (used := used + kept.size) > self._most_bytes:
                del site.kept[key]


class Models:
    """One site's models, by what they were asked for.

    When the window has moved on, an asker gets the old model and starts a new one in the
    background. So a site that nobody asks about costs nothing.
    """

    def __init__(self, room: Room | None = None) -> None:
        self.kept: dict[Hashable, _Kept] = {}  # the last to be asked for comes last
        self._room = room or Room()
        with self._room.lock:
            self._room.sites.add(self)

    def get[Model](
        self,
        key: Hashable,
        now: Totals,
        learn: Callable[[], Model],
        progress: Callable[[float], None] | None,
    ) -> Model:
        if key not in self.kept:
            begin(progress)  # meanwhile another asker may learn it
        with self._room.lock:
            kept, is_far_behind, is_due = self.kept.pop(key, None), False, False
            if kept:
                self.kept[key], kept.asked_at = kept, monotonic()
            if kept and not kept.is_claimed and now != kept.at and now.so_far >= kept.at.so_far:
                new, age = now.so_far - kept.at.so_far, monotonic() - kept.learned_at
                is_far_behind = new > MOST_NEW * now.in_window or age > MOST_AGE_SECONDS
                is_due = kept.is_claimed = is_far_behind or age >= kept.rest_seconds
        if not kept or is_far_behind:
            return self._learn(key, now, learn, kept, progress)
        if is_due:
            _background.submit(self._learn, key, now, learn, kept, None)
        model: Model = kept.model
        return model

    def _learn[Model](
        self,
        key: Hashable,
        now: Totals,
        learn: Callable[[], Model],
        old: _Kept | None,
        progress: Callable[[float], None] | None,
    ) -> Model:
        try:
            begin(progress)
            started = monotonic()
            model = learn()
            rest = min(REST * (monotonic() - started), MOST_REST_SECONDS)
            new = _Kept(model, now, monotonic(), rest, _size_of((key, model)), monotonic())
            with self._room.lock:
                self.kept[key] = new
                for unused in list(self.kept)[:-MOST_KEPT]:
                    del self.kept[unused]
                self._room.clear_for(new)
            return model
        finally:
            if old:
                old.is_claimed = False


def _size_of(value: Any) -> int:
    """About how many bytes it takes, with all that it holds."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    own = sys.getsizeof(value)
    if isinstance(value, dict):
        return own + sum(map(_size_of, value)) + sum(map(_size_of, value.values()))
    if isinstance(value, list | tuple):
        return own + sum(map(_size_of, value))
    return own + (_size_of(vars(value)) if hasattr(value, "__dict__") else 0)
