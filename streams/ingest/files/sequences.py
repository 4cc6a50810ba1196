"""Sequence files: one visit to a line, as mining tools and papers write them."""

import re
from collections.abc import Iterable, Iterator

from mining import Visits
from streams.errors import UserError
from streams.ingest.files.text import Block

SPMF_REMARKS = ("#", "%", "@")
_ARROWS = frozenset([">", "->", "→"])


def guess_format(lines: list[str]) -> str:
    """Tell the three formats apart by a file's first lines, none of them blank."""
    rows = [line.split() for line in lines if not line.startswith(SPMF_REMARKS)]
    if lines[0].startswith(("@CONVERTED_FROM", "@ITEM=")):
        return "spmf"
    if any(row[-1] == "-2" or "-1" in row for row in rows):
        return "spmf"
    counted = [row[0] for row in rows if _is_counted(row)]
    if len(set(counted)) > max(1, 0.8 * len(rows)):
        return "papers"
    return "plain"


def read_sequences(blocks: Iterable[Block], format: str) -> Visits:
    names: dict[str, str] = {}
    parts = []
    for block in map(Block.decoded, blocks):
        if format == "spmf":
            names.update(re.findall(r"@ITEM=(\d+)=(.*\S)", block.text))
        parts.append(Visits.of(filter(None, _ROWS[format](block))))
    visits = Visits.join(parts)
    if names:  # two numbers may share a name, so encode again
        return Visits.of([names.get(page, page) for page in visit] for visit in visits)
    return visits


def _plain_rows(block: Block) -> Iterator[list[str]]:
    rows = (line.split() for line in block.lines() if not line.startswith("# "))
    if any(f" {arrow} " in block.text for arrow in _ARROWS):
        return (row[::2] if _ARROWS.issuperset(row[1::2]) else row for row in rows)
    return rows


def _papers_rows(block: Block) -> Iterator[list[str]]:
    for index, row in enumerate(map(str.split, block.lines())):
        if row and not row[0].startswith("#"):
            if not _is_counted(row):
                raise UserError(
                    f"{block.place(index)}: the second number is not the count of the pages "
                    "after it; if every item is a page, use --format plain"
                )
            yield row[2:]


def _is_counted(row: list[str]) -> bool:
    return len(row) > 1 and row[1] == str(len(row) - 2)


def _spmf_rows(block: Block) -> Iterator[list[str]]:
    for index, row in enumerate(map(str.split, block.lines())):
        if row and not row[0].startswith(SPMF_REMARKS):
            if row[-1] == "-2":
                row.pop()
            pages = row[::2]
            if row[1::2].count("-1") != len(row) // 2 or "-1" in pages or "-2" in pages:
                raise UserError(
                    f"{block.place(index)}: a step is not one page followed by -1; "
                    "a visit has one page at a time, so sets of items cannot be mined"
                )
            yield pages


_ROWS = {"plain": _plain_rows, "papers": _papers_rows, "spmf": _spmf_rows}
