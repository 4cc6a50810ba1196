"""Reads the answer out of an FSP-tree."""

from collections.abc import Sequence
from typing import Any

from mining.compiled import Ints, Longs
from mining.fsp import CUT, Nodes, reaching, spell
from mining.patterns import Patterns
from mining.rows import Rows


def answer(
    tree: Nodes, pages: Sequence[Any], visits: int, threshold: int, new_label: Ints | None = None
) -> Patterns:
    """The patterns that may have `threshold` visits, and those of them that were cut."""

    def read(nodes: Longs, max_count: Longs, cut_at: Patterns | None = None) -> Patterns:
        rows = spell(tree, nodes)
        if new_label is not None:
            rows = Rows(new_label.take(rows.label), rows.start, rows.weight)
        return Patterns(pages, rows, max_count, visits, cut_at)

    frequent, max_count, state = reaching(tree, threshold)
    (cut,) = (state == CUT).nonzero()
    return read(frequent, max_count, read(frequent[cut], max_count[cut]) if len(cut) else None)
