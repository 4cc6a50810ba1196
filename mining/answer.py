"""Reads the answer out of an FSP-tree."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mining.compiled import Ints, Longs
from mining.fsp import CUT, Nodes, spell
from mining.patterns import Patterns


def answer(
    tree: Nodes, pages: Sequence[Any], visits: int, threshold: int, new_label: Ints | None = None
) -> Patterns:
    """The patterns that may have `threshold` visits, and those of them that were cut."""

    def read(nodes: Longs, cut_at: Patterns | None = None) -> Patterns:
        rows = spell(tree, nodes)
        if new_label is not None:
            rows = rows._replace(label=new_label[rows.label])
        return Patterns(pages, rows, rows.weight + tree["missed"][nodes], visits, cut_at)

    frequent = np.flatnonzero(tree["count"] + tree["missed"] >= threshold)
    cut = frequent[tree["state"][frequent] == CUT]
    return read(frequent, read(cut) if len(cut) else None)
