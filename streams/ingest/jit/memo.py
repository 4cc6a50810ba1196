"""Logs repeat themselves, so a rule runs once for each distinct text, and is then looked up."""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import count, filterfalse
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mining.jit.intrinsics import prefetch
from mining.jit.kernels import Flags, Ints, Longs, kernel
from streams.ingest.jit.texts import Texts

MAX_REMEMBERED = 1 << 20
_KEYS_AT_ONCE = 1 << 15  # the table keeps room for so many new ones
_AHEAD = 16
# Texts are told apart by their hashes alone, so nobody outside may know which ones collide.
SEED = int.from_bytes(os.urandom(7))


class Dictionary:
    """Numbers hashes in the order in which they are first seen.

    >>> Dictionary().add(np.array([70, 50, 70]))
    (array([0, 1, 0], dtype=int32), array([0, 1], dtype=int32))
    """

    def __init__(self) -> None:
        self.size = 0
        self._keys = np.empty(0, np.int64)  # by code
        self._slots = np.zeros(1, np.int32)  # a hash table: see `_look_up`

    @property
    def keys(self) -> Longs:
        """By code."""
        return self._keys[: self.size]

    def add(self, keys: Longs) -> tuple[Ints, Ints]:
        """The code of each row, and the row at which each new code first stands."""
        codes, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
        before = self.size
        for at in range(0, len(keys), _KEYS_AT_ONCE):
            some, new = keys[at : at + _KEYS_AT_ONCE], firsts[self.size - before :]
            self._make_room(self.size + len(some))
            added = _look_up(self._slots, self._keys, self.size, some, codes[at:], new)
            new[:added] += at
            self.size += added
        return codes, firsts[: self.size - before]

    def holds(self, keys: Longs) -> Flags:
        codes = np.empty(len(keys), np.int32)
        _look_up(self._slots, self._keys, self.size, keys, codes, codes[:0])
        return codes >= 0

    def _make_room(self, keys: int) -> None:
        if keys > len(self._keys):
            old, room = self.keys, 2 << keys.bit_length()
            self._keys, self._slots = np.empty(room, np.int64), np.zeros(2 * room, np.int32)
            _look_up(self._slots, self._keys, 0, old, *np.empty((2, len(old)), np.int32))


class Words:
    """A fixed set of texts."""

    def __init__(self, words: Iterable[str]) -> None:
        self._texts = Texts.of(words)
        self._longest = int(self._texts.lengths.max(initial=0))
        self._dictionary: Dictionary | None = None  # made when needed, as that loads kernels

    def hold(self, texts: Texts) -> Flags:
        is_short = texts.lengths <= self._longest
        return self.hold_hashes(texts.only(is_short).hashes()) & is_short

    def hold_hashes(self, hashes: Longs) -> Flags:
        if self._dictionary is None:
            dictionary = Dictionary()
            dictionary.add(self._texts.hashes())
            self._dictionary = dictionary
        return self._dictionary.holds(hashes)


class Memo:
    """`memo(texts)` is `rule` of each row: a number, or `width` numbers. Threads may share it.

    >>> Memo(len)(Texts.of(["ab", "c", "ab"])).tolist()
    [2, 1, 2]
    """

    def __init__(
        self, rule: Callable[[str], Any], dtype: DTypeLike = np.int32, width: int | None = None
    ) -> None:
        self._rule, self._lock = rule, Lock()
        self._dictionary = Dictionary()
        self._results = np.empty((0,) if width is None else (0, width), dtype)

    def __call__(self, texts: Texts) -> NDArray[Any]:
        """With a width, the result unpacks into that many columns."""
        keys = texts.hashes(SEED)
        with self._lock:
            if self._dictionary.size > MAX_REMEMBERED:
                self._dictionary, self._results = Dictionary(), self._results[:0]
            codes, firsts = self._dictionary.add(keys)
            if len(firsts):
                new = list(map(self._rule, texts.take(firsts).strings()))
                self._results = np.concatenate([self._results, np.array(new, self._results.dtype)])
            results = self._results
        return results.take(codes, axis=0).T


class Names:
    """Numbers the texts that rules give, from 1. The empty text is 0. Threads may share it."""

    def __init__(self) -> None:
        self.names, self._codes, self._lock = [""], {"": 0}, Lock()
        self.characters = 0

    def __contains__(self, name: str) -> bool:
        return name in self._codes

    def code(self, name: str) -> int:
        with self._lock:
            code = self._codes.setdefault(name, len(self.names))
            if code == len(self.names):
                self.names.append(name)
                self.characters += len(name)
        return code

    def codes(self, names: Sequence[str]) -> Ints:
        with self._lock:
            new = list(filterfalse(self._codes.__contains__, dict.fromkeys(names)))
            self._codes.update(zip(new, count(len(self.names))))
            self.names += new
            self.characters += sum(map(len, new))
        return np.fromiter(map(self._codes.__getitem__, names), np.int32, len(names))


@kernel
def _look_up(slots: Ints, known: Longs, size: int, keys: Longs, codes: Ints, firsts: Ints) -> int:
    """New keys are added while `firsts` has room for them, and then get the code -1.

    A slot holds a code, counted from 1. Its spare bits hold some of the key's, which saves a look
    into `known` for nearly every other key that lands there.
    """
    mask, added = len(slots) - 1, 0
    for row in range(len(keys)):
        if row + _AHEAD < len(keys):
            prefetch(slots, (keys[row + _AHEAD] >> 24) & mask)
        key = keys[row]
        slot, hint = (key >> 24) & mask, key * len(slots) & 0x7FFF_FFFF
        while slots[slot] and (slots[slot] ^ hint > mask or known[(slots[slot] & mask) - 1] != key):
            slot = (slot + 1) & mask
        if not slots[slot] and added < len(firsts):
            firsts[added], known[size + added] = row, key
            added += 1
            slots[slot] = hint | size + added
        codes[row] = (slots[slot] & mask) - 1
    return added
