"""What many lines, events or rows say, as a column for each role."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.jit.kernels import Ints, Reals
from streams.ingest.formats.clock import Clock
from streams.ingest.formats.fields import Located
from streams.ingest.jit.cells import Cells
from streams.ingest.jit.memo import Words
from streams.ingest.jit.texts import Texts
from streams.ingest.records import SITE_NAME_RULE

MAX_LINE_LENGTH = 100_000
BLANK = frozenset(
    ["", "-", "NA", "N/A", "#N/A", "n/a", "NaN", "nan", "NULL", "null", "None", r"\N", "(not set)"]
)
UNREADABLE = {
    "unknown format": "this is no log line or event; for a custom format, set log_format",
    "not JSON": "the JSON is malformed, cut short or not UTF-8",
    "no page": "this JSON has no page and no log line; "
    "name the field, as in fields=page=url, or set log_format",
    "too large": f"a line is at most {MAX_LINE_LENGTH:,} bytes, and is not nested deeply",
    "no time": "there is no time; name its field, as in fields=time=ts",
    "bad time": "the time cannot be read; set time_format",
    "no visitor": "there is no visitor id or address; name its field, as in fields=visitor=uid",
    "bad site": SITE_NAME_RULE,
}
_BLANKS, _LONGEST_BLANK = Words(BLANK), max(map(len, BLANK))


@dataclass(frozen=True, eq=False)
class Layout:
    """What holds for all the requests of one format."""

    name: str
    located: Located
    clock: Clock
    encodes_twice: bool = False  # CloudFront encodes a path's percent signs once more
    logs_all_headers: bool = False


class Requests(NamedTuple):
    """A role that the format does not have is not in `cells`."""

    layout: Layout
    line: Ints  # from 0 in the batch
    cells: Cells
    seconds: Reals | None = None  # the times, if they did not come as text

    def take(self, rows: NDArray[np.integer]) -> Requests:
        if len(rows) == len(self.line):
            return self
        seconds = None if self.seconds is None else self.seconds.take(rows)
        return Requests(self.layout, self.line.take(rows), self.cells.take(rows), seconds)


@dataclass
class Batch:
    """The requests in some lines, a part for each format, and the lines that were not read."""

    parts: list[Requests] = field(default_factory=list)
    unread: list[tuple[str, Ints]] = field(default_factory=list)  # a reason, and its lines


def without_blanks(texts: Texts) -> Texts:
    lengths = texts.lengths
    if not len(short := np.flatnonzero((lengths > 0) & (lengths <= _LONGEST_BLANK))):
        return texts
    is_kept = np.ones(texts.rows, np.bool_)
    is_kept[short] = ~_BLANKS.hold(texts.take(short))
    return texts.only(is_kept)


def cells_of(located: Located, column: Callable[[str], Texts]) -> dict[str, Texts]:
    """For each role and row, the first of its fields that has a value."""
    cells = {}
    for role, (first, *others) in located.items():
        texts = column(first)
        for name in others:
            texts = without_blanks(texts)
            if texts.is_given.all():
                break
            texts = texts.otherwise(column(name))
        cells[role] = texts
    return cells
