"""State as named parts. A name always means the same bytes, so only new names are stored."""

from collections.abc import Callable, Mapping, Sequence
from math import inf

type Parts = Mapping[str, Callable[[], bytes]]


def prefixed[Value](prefix: str, parts: Mapping[str, Value]) -> dict[str, Value]:
    return {prefix + name: value for name, value in parts.items()}


def under[Value](prefix: str, parts: Mapping[str, Value]) -> dict[str, Value]:
    """The inverse of `prefixed`."""
    return {name[len(prefix) :]: value for name, value in parts.items() if name.startswith(prefix)}


def changes(old: Parts, new: Parts) -> dict[str, bytes | None]:
    """The writes that turn one stored state into the other."""
    return dict.fromkeys(old.keys() - new.keys()) | {n: new[n]() for n in new.keys() - old.keys()}


def last_to_merge(sizes: Sequence[int], most: float = inf, however_unlike: bool = False) -> int:
    """How many parts at the end of a log should become one.

    A part waits until those after it reach half its size. So the parts stay few, and each entry
    is written again only a logarithmic number of times.

    >>> last_to_merge([1000, 40, 20, 10]), last_to_merge([1000, 40, 10])
    (3, 1)
    """
    total = 0
    for merged, size in enumerate(reversed(sizes)):
        if merged and (total + size > most or (size > 2 * total and not however_unlike)):
            return merged
        total += size
    return len(sizes)
