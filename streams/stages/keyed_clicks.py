"""Clicks as they travel to a stitcher and wait there: in columns, with the visitor keyed.

They outlive any `Vocabulary`, so their sites, pages and tags are columns of texts.
"""

import sys
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mining import packing
from mining.jit.kernels import Ints
from streams.ingest.clicks.click_table import ClickTable, Vocabulary
from streams.ingest.clicks.tags import ARRIVAL, DIRECT
from streams.ingest.formats.fields import TAG
from streams.ingest.jit.memo import Dictionary
from streams.ingest.jit.texts import mixed
from streams.ingest.records import DEFAULT_SITE

type Objects = NDArray[np.object_]

_TEXTS = ("site", "page", "tags")
NUMBERS: dict[str, type[np.generic]] = {
    **dict.fromkeys(("visitor", "id"), np.int64),
    **dict.fromkeys(("time", "rank"), np.float64),
    **dict.fromkeys(("detail", "referrer"), np.int32),
    "kind": np.uint8,
    "arrived_at": np.float64,  # this and the next are added by the stitcher
    "is_late": np.bool_,
}
_KIND = packing.Kind("clicks", 1, (*_TEXTS, *NUMBERS))
# A click's tags are one text: these values, and then name=value for any others, between tabs.
_UNNAMED_TAGS = (ARRIVAL, "device", "browser", "os", "source", "medium", "campaign", "country")


def spelled_out(clicks: ClickTable, vocabulary: Vocabulary, own: Collection[str]) -> ClickTable:
    """The clicks with texts for their codes. `own` are the domains that are no referrers."""
    sites = [sys.intern(name or DEFAULT_SITE) for name in vocabulary.sites.names]
    return ClickTable(
        {name: clicks[name].astype(dtype) for name, dtype in NUMBERS.items() if name in clicks},
        site=_looked_up(sites, clicks.column("site")),
        page=_looked_up(vocabulary.pages.names, clicks["page"]),
        tags=_tag_texts(clicks, vocabulary, own),
    )


def coded(clicks: ClickTable, vocabulary: Vocabulary) -> ClickTable:
    """The inverse of `spelled_out`."""
    table = ClickTable({name: clicks[name] for name in NUMBERS})
    for name, names in ("site", vocabulary.sites), ("page", vocabulary.pages):
        texts, which = distinct(clicks[name])
        table[name] = names.codes(texts)[which]
    texts, which = distinct(clicks["tags"])
    codes: dict[str, Any] = {}
    for at, text in enumerate(texts):
        values = text.split("\t")
        named = (value.partition("=")[::2] for value in values[len(_UNNAMED_TAGS) :])
        for name, value in chain(zip(_UNNAMED_TAGS, values, strict=False), named):
            if value:
                if name not in codes:
                    codes[name] = np.zeros(len(texts), np.uint16)
                codes[name][at] = vocabulary.tag_code(name, value)
    table.update({TAG + name: column[which] for name, column in codes.items()})
    return table


def distinct(texts: Objects) -> tuple[list[str], Ints]:
    """The texts that there are, and which of them each row has.

    They are told apart by address, which is far quicker. Only interned ones are sure to come once.
    """
    which, firsts = Dictionary().add(mixed(np.frombuffer(texts.tobytes(), np.int64), 0))
    return texts.take(firsts).tolist(), which


def joined(parts: Sequence[ClickTable]) -> ClickTable:
    return ClickTable({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def pack(clicks: ClickTable) -> bytes:
    if not clicks.rows:
        return b""
    numbers = {name: clicks[name] for name in NUMBERS if name in clicks and clicks[name].any()}
    return _KIND.pack(**numbers, **{name: distinct(clicks[name]) for name in _TEXTS})


def unpack(packed: bytes) -> ClickTable:
    """With every column, unless there are no clicks."""
    if not packed:
        return ClickTable()
    fields, clicks = _KIND.unpack(packed), ClickTable()
    for name in _TEXTS:
        texts, which = fields[name]
        clicks[name] = np.array(list(map(sys.intern, texts)), object)[which]
    for name, dtype in NUMBERS.items():
        clicks[name] = fields.get(name, np.zeros(len(which))).astype(dtype)
    return clicks


def _looked_up(names: Sequence[str], codes: NDArray[np.integer]) -> Objects:
    which, firsts = Dictionary().add(mixed(codes.astype(np.int64), 0))
    return np.array([names[code] for code in codes[firsts].tolist()], object)[which]


def _tag_texts(clicks: ClickTable, vocabulary: Vocabulary, own: Collection[str]) -> Objects:
    columns = {name.removeprefix(TAG): clicks[name] for name in clicks if name.startswith(TAG)}
    combined = np.ones(clicks.rows, np.int64)
    for codes in columns.values():
        combined = mixed(combined, codes.astype(np.int64))
    which, firsts = Dictionary().add(combined)
    texts = []
    for row in firsts.tolist():
        tags = {name: vocabulary.tags[name].names[codes[row]] for name, codes in columns.items()}
        if tags.get(ARRIVAL) in own:
            tags[ARRIVAL] = DIRECT
        unnamed = [tags.pop(name, "") for name in _UNNAMED_TAGS]
        named = (f"{name}={value}" for name, value in tags.items() if value)
        texts.append("\t".join([*unnamed, *named]).rstrip("\t"))
    return np.array(texts, object)[which]
