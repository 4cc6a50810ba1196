"""The arguments that questions share."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from mining.compiled import Ints

Pages: TypeAlias = "Iterable[Hashable] | Hashable"  # one page may stand alone
Progress: TypeAlias = Callable[[float], None] | None


def as_path(pages: Pages) -> tuple[Any, ...]:
    if isinstance(pages, str | bytes) or not isinstance(pages, Iterable):
        return (pages,)
    return tuple(pages)


def labels_of(path: Sequence[Any], pages: Sequence[Any]) -> Ints:
    """Each page's label, or -1, which no click has, for a page that is not among `pages`."""
    wanted = set(path)
    label = {page: number for number, page in enumerate(pages) if page in wanted}
    return np.array([label.get(page, -1) for page in path], np.int32)
