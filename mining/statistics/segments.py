"""The segments that are put to a test, and the correction for trying them all."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mining.jit.kernels import Flags, Ints, Longs, Reals, kernel
from mining.tags import Tags

MAX_VALUES_OF_A_TAG = 60
MAX_VALUES = 255
MAX_PAIRED_TAGS = 9  # those with the fewest values
LEAST_SHARE = 0.001
NEARLY_ALL = 0.98  # a segment that is so much of a wider one is not tried beside it
RISK_BY_TAGS = np.array([0.5, 0.3, 0.2])  # the parts of the risk for no tag, one tag and two
_SAMPLE = 60_000


@dataclass(frozen=True)
class Segments:
    """Segment 0 is every visit. Then come those of one tag's value, and then those of two.

    >>> from mining.tags import Tag
    >>> tags = {"os": Tag.of(list("aabb")), "plan": Tag.of(list("1211"))}
    >>> segments = Segments.of(tags, np.arange(4), most=100)
    >>> [segments.where(n) for n in (0, 1, len(segments) - 1)]
    [{}, {'plan': '1'}, {'os': 'a', 'plan': '1'}]
    """

    names: list[tuple[str, str]]  # by value, from 1: its tag and its text
    value: NDArray[np.uint8]  # by tag and row; 0 for one that is too rare to try
    tag_of: Longs  # by value
    parts: Longs  # by segment: its two values, or 0 for each that it lacks
    pair: Ints  # by two values: their segment, or one past the last
    paired_tags: int
    rarity: Reals  # by segment: minus the log of its part of the risk of a false alarm

    @staticmethod
    def of(tags: Tags, rows: Longs, most: int) -> Segments:
        """The commonest segments among some rows: every single value, and pairs up to `most`.

        Of two that hold the same visits, that of the earlier tag comes first, and is reported.
        """
        sample = rows[:: len(rows) // _SAMPLE + 1].copy()  # or its kernel is compiled twice
        least, size = max(LEAST_SHARE * len(sample), 1), len(sample)
        found = []
        for name, tag in tags.items():
            count = np.bincount(tag.code[sample])
            codes = np.argsort(-count, kind="stable")[:MAX_VALUES_OF_A_TAG].tolist()
            found += [(-count[c], name, c) for c in codes if least <= count[c] < size]
        place = list(tags).index
        found.sort(key=lambda own: (own[0], place(own[1]), tags[own[1]].values[own[2]]))
        found = found[:MAX_VALUES]
        owners = [name for _, name, _ in found]
        in_order = sorted(set(owners), key=lambda name: (owners.count(name), name))
        value = np.empty((len(in_order), rows.max(initial=-1) + 1), np.uint8)
        for own, name in zip(value, in_order, strict=True):
            table = np.zeros(len(tags[name].values), np.uint8)
            for number, (_, owner, code) in enumerate(found, 1):
                if owner == name:
                    table[code] = number
            table.take(tags[name].code[: len(own)], out=own, mode="clip")

        single = np.array([size, *(-count for count, _, _ in found)])
        paired = min(len(in_order), MAX_PAIRED_TAGS)
        both = _together(value[:paired], sample, len(single))
        first, second = np.nonzero(
            (both >= least) & (both < NEARLY_ALL * np.minimum.outer(*[single] * 2))
        )
        kept = np.argsort(-both[first, second], kind="stable")[: max(most - len(single), 0)]
        first, second = first[kept], second[kept]
        singles = np.arange(len(single))
        parts = np.column_stack([[*singles, *first], [*0 * singles, *second]])
        pair = np.full(both.shape, len(parts), np.int32)
        pair[first, second] = len(single) + np.arange(len(first))

        # Tags divide their part of the risk equally, and a tag's values by their visits.
        tags_in = (parts > 0).sum(axis=1)
        ways = np.array([1, len(in_order), paired * (paired - 1) // 2])[tags_in]
        risk = RISK_BY_TAGS[tags_in] / RISK_BY_TAGS[: tags_in.max() + 1].sum()
        share = np.append(single, both[first, second]) / max(size, 1)
        return Segments(
            [("", ""), *((name, tags[name].values[code]) for _, name, code in found)],
            value,
            np.array([-1, *map(in_order.index, owners)]),
            parts,
            pair,
            paired,
            np.log(ways / risk / (share + 1e-9)),
        )

    def __len__(self) -> int:
        return len(self.parts)

    def where(self, segment: int) -> dict[str, str]:
        return dict(sorted(self.names[value] for value in self.parts[segment] if value))

    def number(self, where: Mapping[str, str]) -> int | None:
        return next((n for n in range(len(self)) if self.where(n) == where), None)

    def holds(self, segment: int, rows: Longs) -> Flags:
        held = np.ones(len(rows), np.bool_)
        for value in filter(None, self.parts[segment]):
            held &= self.value[self.tag_of[value]].take(rows) == value
        return held

    def within(self, segment: int) -> Flags:
        """The segments that narrow this one by further tags."""
        own = self.parts[segment]
        is_narrower: Flags = (self.parts > 0).sum(axis=1) > (own > 0).sum()
        return is_narrower & (self.parts == own[0]).any(axis=1) if segment else is_narrower

    def count(self, rows: Longs, column: Ints, columns: int, pairs: bool = True) -> Any:
        """By segment and column, the rows. Each of `rows` comes with its `column`."""
        size = len(self) if pairs else len(self.names)
        counts = np.zeros((size + 1, columns), np.float32)
        _count(self.value, self.pair, self.paired_tags * pairs, rows, column, counts)
        counts[0] = np.bincount(column, minlength=columns)
        return counts[:size]


@kernel
def _together(value: Any, rows: Longs, values: int) -> Longs:
    both = np.zeros((values, values), np.int64)
    for tag in range(len(value)):
        for other in range(tag):
            for row in rows:
                both[value[other, row], value[tag, row]] += 1
    both[0, :] = both[:, 0] = 0
    return both


@kernel
def _count(value: Any, pair: Ints, paired: int, rows: Longs, column: Ints, counts: Any) -> None:
    own = np.empty(len(value), np.int64)
    for at, row in enumerate(rows):
        for tag in range(len(value)):
            own[tag] = value[tag, row]
            counts[own[tag], column[at]] += 1
        for tag in range(paired):
            for other in range(tag):
                counts[pair[own[other], own[tag]], column[at]] += 1
