"""Logs repeat themselves, so most of what is worked out for a line is only looked up."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

ENTRY_CHARACTERS = 200  # what an entry is reckoned to cost beyond its key


class Memo(dict[Key, Value]):
    """`memo[key]` is `work_out(key)`. Quicker than `lru_cache`, and bounded by size, not count."""

    def __init__(self, work_out: Callable[[Key], Value], max_characters: int = 16 << 20) -> None:
        self._work_out, self._max_characters, self._size = work_out, max_characters, 0

    def __missing__(self, key: Key) -> Value:
        self._size += len(str(key)) + ENTRY_CHARACTERS
        if self._size > self._max_characters:
            self.clear()
            self._size = 0
        value = self[key] = self._work_out(key)
        return value
