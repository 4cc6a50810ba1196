"""Tags: text values that describe whole visits, as a column of codes for each name."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.jit.kernels import Ints
from mining.labels import Labels

NONE = "(none)"  # the value of a visit that lacks the tag
OTHER = "(other)"  # stands for the values, and for the tags, that pass a limit
MAX_TAGS = 32
MAX_VALUES = 10_000  # of one tag
MAX_CHARACTERS = 200  # of a name or a value
USUAL = ("device", "browser", "os", "source", "medium", "campaign", "country", "error")

Codes = NDArray[np.uint16]
type Value = str | int | float | bool | None


class Tag(NamedTuple):
    """Row i has the value `values[code[i]]`. Code 0 is always `NONE`.

    >>> Tag.of(["mobile", None, "mobile"])
    Tag(values=['(none)', 'mobile'], code=array([1, 0, 1], dtype=uint16))
    """

    values: Sequence[str]
    code: Codes

    @staticmethod
    def of(values: Sequence[Value], index: Ints | None = None) -> Tag:
        """From each row's value, or from some values and each row's index into them."""
        if index is None:
            distinct = Labels()
            index, values = distinct.of(values), list(distinct)
        known = _Values()
        code = known.codes(list(map(_text, values))).take(index)
        return Tag(known.listed(), code)

    @staticmethod
    def absent(rows: int) -> Tag:
        return Tag([NONE], np.zeros(rows, np.uint16))

    def compacted(self) -> Tag:
        """Without the values that no row has."""
        is_used = np.bincount(self.code, minlength=len(self.values)) > 0
        is_used[0] = True
        if is_used.all():
            return self
        values = [self.values[code] for code in np.flatnonzero(is_used).tolist()]
        return Tag(values, (np.cumsum(is_used) - 1).astype(np.uint16).take(self.code))


type Tags = Mapping[str, Tag]


class TagDictionary:
    """Gives the tags of several tables the same codes. The first names and values get the room."""

    def __init__(self) -> None:
        self._values: dict[str, _Values] = defaultdict(_Values)

    def recode(self, tags: Tags) -> dict[str, Codes]:
        codes: dict[str, Codes] = {}
        for name, tag in tags.items():
            has_room = name in self._values or len(self._values) < MAX_TAGS
            if name != OTHER and has_room and len(name) <= MAX_CHARACTERS:
                codes[name] = self._values[name].codes(tag.values).take(tag.code)
            else:
                other = self._values[OTHER].codes([NONE, OTHER]).take(tag.code > 0)
                codes[OTHER] = np.maximum(other, codes.get(OTHER, other))
        return codes

    def tags(self, codes: Mapping[str, Codes]) -> dict[str, Tag]:
        return {name: Tag(self._values[name].listed(), code) for name, code in codes.items()}


def join_tags(parts: Sequence[Tags], rows: Sequence[int]) -> dict[str, Tag]:
    """The tags of tables with so many rows each, end to end."""
    dictionary = TagDictionary()
    codes: dict[str, Codes] = defaultdict(lambda: np.zeros(sum(rows), np.uint16))
    first = 0
    for tags, size in zip(parts, rows, strict=True):
        for name, code in dictionary.recode(tags).items():
            codes[name][first : first + size] = code
        first += size
    return dictionary.tags(codes)


def tags_of(by_visit: Sequence[Mapping[str, Value] | None]) -> dict[str, Tag]:
    """Columns from each visit's own tags."""
    rows: list[Any] = [tags or {} for tags in by_visit] if any(by_visit) else []
    names = dict.fromkeys(chain.from_iterable(rows))
    kept = [name for name in names if len(name) <= MAX_CHARACTERS][:MAX_TAGS]
    tags = {name: Tag.of(list(map(dict.get, rows, repeat(name)))) for name in kept}
    if len(kept) < len(names):
        tags[OTHER] = Tag.of([OTHER if row.keys() - kept or OTHER in row else None for row in rows])
    return tags


class _Values:
    """The code of each value of one tag."""

    def __init__(self) -> None:
        self._code = {NONE: 0}

    def codes(self, values: Sequence[str]) -> Codes:
        return np.fromiter(map(self._code_of, values), np.uint16, len(values))

    def _code_of(self, value: str) -> int:
        if value not in self._code and (
            len(self._code) > MAX_VALUES or len(value) > MAX_CHARACTERS
        ):
            value = OTHER
        return self._code.setdefault(value, len(self._code))

    def listed(self) -> list[str]:
        return list(self._code)


def _text(value: Value) -> str:
    if value is None or value == "" or value != value:
        return NONE
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
