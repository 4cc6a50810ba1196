"""Sequence files: one visit to a line, as mining tools and papers write them."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from mining import Visits
from mining.jit.kernels import Flags, Longs
from mining.rows import Rows, starts_of
from streams.errors import UserError
from streams.ingest.files.text import Block
from streams.ingest.files.words import words_of

SPMF_REMARKS = ("#", "%", "@")
_ARROWS = frozenset([">", "->", "→"])


def guess_format(lines: list[str]) -> str:
    """Tell the three formats apart by a file's first lines, none of them blank."""
    rows = [line.split() for line in lines if not line.startswith(SPMF_REMARKS)]
    if lines[0].startswith(("@CONVERTED_FROM", "@ITEM=")):
        return "spmf"
    if any(row[-1] == "-2" or "-1" in row for row in rows):
        return "spmf"
    counted = [row[0] for row in rows if len(row) > 1 and row[1] == str(len(row) - 2)]
    if len(set(counted)) > max(1, 0.8 * len(rows)):
        return "papers"
    return "plain"


def read_sequences(blocks: Iterable[Block], format: str) -> Visits:
    names: dict[str, str] = {}
    parts = []
    for block in map(Block.decoded, blocks):
        if format == "spmf":
            names.update(re.findall(r"@ITEM=(\d+)=(.*\S)", block.text))
        words = words_of(block.text)
        pages = _PAGES[format](_Lines.of(block, words))
        parts.append(Visits(words.pages, pages).take(np.diff(pages.start) > 0))
    visits = Visits.join(parts)
    if names:  # two numbers may share a name, so encode again
        return Visits.of([names.get(page, page) for page in visit] for visit in visits)
    return visits


class _Lines(NamedTuple):
    """Some lines of a block, none blank. Line i has `length[i]` words, from `first[i]` on."""

    block: Block
    words: Visits
    index: Longs  # type: ignore[assignment]  # hides tuple.index
    first: Longs
    length: Longs

    @staticmethod
    def of(block: Block, words: Visits) -> _Lines:
        length = np.diff(words.rows.start)
        index = np.flatnonzero(length)
        return _Lines(block, words, index, words.rows.start[index], length[index])

    def where(self, test: Callable[[str], bool]) -> Flags:
        """For each distinct word, whether it passes."""
        return np.fromiter(map(test, self.words.pages), np.bool_)

    def without_remarks(self, begins_one: Callable[[str], bool]) -> _Lines:
        kept = ~self.where(begins_one)[self.words.rows.label[self.first]]
        return _Lines(self.block, self.words, self.index[kept], self.first[kept], self.length[kept])

    def pick(self, skip: int, stride: Longs | int) -> Rows:
        """`line[skip::stride]` of each line."""
        count: Longs = np.floor_divide(self.length - skip + stride - 1, stride)
        start = starts_of(count)
        at = np.repeat(self.first + skip - stride * start[:-1], count)
        at += np.arange(len(at)) * (stride if isinstance(stride, int) else stride.repeat(count))
        return Rows(self.words.rows.label.take(at), start, np.ones(len(count), np.int64))

    def refuse(self, is_bad: Flags, reason: str) -> None:
        if is_bad.any():
            raise UserError(f"{self.block.place(int(self.index[is_bad][0]))}: {reason}")


def _holding(rows: Rows, is_sought: Flags) -> Flags:
    """For each row, whether it has a label that is sought."""
    holds = np.zeros(len(rows.weight), np.bool_)
    found = np.flatnonzero(is_sought.take(rows.label))
    holds[np.searchsorted(rows.start, found, side="right") - 1] = True
    return holds


def _plain_pages(lines: _Lines) -> Rows:
    lines = lines.without_remarks("#".__eq__)
    is_arrow = lines.where(_ARROWS.__contains__)
    if not is_arrow.any():
        return lines.pick(0, 1)
    return lines.pick(0, np.where(_holding(lines.pick(1, 2), ~is_arrow), 1, 2))


def _papers_pages(lines: _Lines) -> Rows:
    lines = lines.without_remarks(lambda word: word.startswith("#"))
    second = lines.words.rows.label.take(lines.first + 1, mode="clip").tolist()
    said = np.array([lines.words.pages[word] for word in second], object)
    lines.refuse(
        (lines.length < 2) | (said != (lines.length - 2).astype(str)),
        "the second number is not the count of the pages after it; "
        "if every item is a page, use --format plain",
    )
    return lines.pick(2, 1)


def _spmf_pages(lines: _Lines) -> Rows:
    lines = lines.without_remarks(lambda word: word.startswith(SPMF_REMARKS))
    ends_step, ends_visit = lines.where("-1".__eq__), lines.where("-2".__eq__)
    last = lines.words.rows.label[lines.first + lines.length - 1]
    lines = lines._replace(length=lines.length - ends_visit[last])
    pages = lines.pick(0, 2)
    lines.refuse(
        _holding(pages, ends_step | ends_visit) | _holding(lines.pick(1, 2), ~ends_step),
        "a step is not one page followed by -1; "
        "a visit has one page at a time, so sets of items cannot be mined",
    )
    return pages


_PAGES = {"plain": _plain_pages, "papers": _papers_pages, "spmf": _spmf_pages}
