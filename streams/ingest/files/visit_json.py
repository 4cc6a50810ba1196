"""Visit records as Arrow's columns and back, with no object for any visit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pyarrow
from pyarrow import compute

from mining import Visits
from mining.jit.kernels import Flags, Longs
from mining.rows import starts_of
from mining.tags import Tag
from streams.ingest.clicks.pieces import PIECE, in_threads
from streams.ingest.files.text import Block
from streams.ingest.files.visit_columns import (
    SCHEMA,
    Doubtful,
    as_arrow,
    as_seconds,
    expect,
    tables_of,
)
from streams.ingest.formats.clock import unix_seconds
from streams.ingest.jit.json_index import ESCAPED, LIST, NULL, OBJECT, VALID, Paths, index_values
from streams.ingest.jit.json_text import unescaped
from streams.ingest.jit.memo import SEED
from streams.ingest.jit.texts import NEWLINE, QUOTE, Texts
from streams.ingest.records import MAX_VISIT_BYTES

Array = Any  # pyarrow has no types

# The unquoted values that stand for the text that spells them.
_INTEGER = r"0|-?[1-9]\d{0,17}"
_INTEGER_OR_TRUTH = f"{_INTEGER}|true|false"
_PLACES = [*SCHEMA.names, "pages.", "elapsed.", "tags."]  # with a dot, what lies in the field


def from_lines(block: Block) -> list[tuple[str, Visits]] | None:
    """Each site's visits. None unless every line is plainly a visit, well within all limits."""
    try:
        expect(block.spans.lengths.max() <= MAX_VISIT_BYTES)
        if block.spans.data.max() >= 128:
            str(block.content, "utf-8")
        return tables_of(_Records(block.spans).batch())
    except Doubtful, UnicodeError, pyarrow.ArrowInvalid:
        return None


class _Records:
    """The values in lines of JSON, by their place in a visit record. Raises `Doubtful`."""

    def __init__(self, lines: Texts) -> None:
        self._lines = lines
        self._values, paths, verdicts = index_values(lines, SEED)
        expect((verdicts == VALID).all())
        self._keys = unescaped(Texts(lines.data, paths.key_start, paths.key_stop)).strings()
        expect("key" not in self._keys)  # the index takes {"key": "a", "value": 1} for {"a": 1}
        self._place = np.array(self._places(paths), np.int8).take(self._values.path)

    def batch(self) -> Any:
        """Of `SCHEMA`, but with times in seconds."""
        site, id, time, page, elapsed, tag = (
            self._at(place) for place in ("site", "id", "time", "pages.", "elapsed.", "tags.")
        )
        names = pyarrow.array(self._keys).take(self._values.path[tag])
        tags = self._texts(tag, _INTEGER_OR_TRUTH)
        columns = {
            "site": self._by_line(site, self._texts(site, unquoted=None)),
            "pages": self._lists("pages", page, self._texts(page, _INTEGER)),
            "time": self._by_line(time, self._seconds(time)),
            "elapsed": self._lists("elapsed", elapsed, self._numbers(elapsed)),
            "tags": pyarrow.MapArray.from_arrays(self._offsets(tag), names, tags),
            "id": self._by_line(id, self._texts(id, _INTEGER)),
        }
        self._given("tags", OBJECT)
        return pyarrow.record_batch(columns)

    def _places(self, paths: Paths) -> list[int]:
        names: list[str] = []
        for key, parent in zip(self._keys, paths.parent.tolist(), strict=True):
            if parent < 0:
                names.append("")
            elif paths.parent[parent] < 0:
                names.append(key if key in SCHEMA.names else "other")
            else:
                names.append(f"{names[parent]}.")
        return [_PLACES.index(name) if name in _PLACES else -1 for name in names]

    def _at(self, place: str) -> Longs:
        """The numbers of its values. No line may have a field twice."""
        at = np.flatnonzero(self._place == _PLACES.index(place))
        expect(place.endswith(".") or np.diff(self._values.line[at]).all())
        return at

    def _given(self, field: str, kind: int) -> Flags:
        """For each line, whether it has the field, which must be null or of this kind."""
        at = self._at(field)
        at = at[self._values.kind[at] != NULL]
        expect((self._values.kind[at] == kind).all())
        return np.bincount(self._values.line[at], minlength=self._lines.rows) > 0

    def _by_line(self, at: Longs, values: Array) -> Array:
        if len(at) == self._lines.rows:
            return values
        index = np.full(self._lines.rows, -1)
        index[self._values.line[at]] = np.arange(len(at))
        return values.take(pyarrow.array(index, mask=index < 0))

    def _lists(self, field: str, at: Longs, items: Array) -> Array:
        is_null = pyarrow.array(~self._given(field, LIST))
        return pyarrow.ListArray.from_arrays(self._offsets(at), items, mask=is_null)

    def _offsets(self, at: Longs) -> Array:
        lengths = np.bincount(self._values.line.take(at), minlength=self._lines.rows)
        return pyarrow.array(starts_of(lengths), pyarrow.int32())

    def _plain(self, at: Longs) -> tuple[Array, Flags]:
        """What the values say, as text or null, and which of them are in quotes."""
        _, _, start, stop, kind = self._values
        start, stop, kind = start.take(at), stop.take(at), kind.take(at)
        expect((kind < LIST).all())
        spans = Texts(self._lines.data, start, stop)
        texts = _strings(unescaped(spans) if (kind == ESCAPED).any() else spans, kind == NULL)
        return texts, spans.data.take(start - 1) == QUOTE

    def _texts(self, at: Longs, unquoted: str | None) -> Array:
        texts, is_quoted = self._plain(at)
        if not is_quoted.all() and len(words := texts.filter(~is_quoted).drop_null()):
            expect(unquoted)
            expect(compute.match_substring_regex(words, f"^({unquoted})$").false_count == 0)
        return texts

    def _numbers(self, at: Longs) -> Array:
        texts, is_quoted = self._plain(at)
        expect(not is_quoted.any())
        return texts.cast(pyarrow.float64())

    def _seconds(self, at: Longs) -> Array:
        """From RFC 3339 with a zone, or else from Unix time."""
        texts, is_quoted = self._plain(at)
        if is_quoted.any():
            seconds = as_seconds(texts.cast(SCHEMA.field("time").type))
        else:
            seconds = unix_seconds(np.asarray(texts.cast(pyarrow.float64())))
        expect(np.count_nonzero(np.isnan(seconds)) == texts.null_count)
        return pyarrow.array(seconds)


def _strings(spans: Texts, is_null: Flags | None = None) -> Array:
    """Spans that follow each other are every second string of their buffer, between the gaps."""
    ends = np.append(np.column_stack([spans.start, spans.stop]), spans.stop[-1:])
    buffers = map(pyarrow.py_buffer, (ends, spans.data))
    with_gaps = pyarrow.StringArray.from_buffers(2 * spans.rows, *buffers)
    return with_gaps.take(pyarrow.array(np.arange(0, 2 * spans.rows, 2), mask=is_null))


def as_lines(site: str, visits: Visits, chosen: slice = slice(None)) -> Iterator[bytes]:
    """A record for each visit that has pages, or for a slice of those, many lines at a time."""
    _, start, weight = visits.rows
    rows = np.repeat(np.arange(len(weight)), weight * (np.diff(start) > 0))[chosen]
    pieces = (rows[first : first + PIECE] for first in range(0, len(rows), PIECE))
    return in_threads(lambda piece: _lines(site, visits.take(piece)), pieces)


def _lines(site: str, visits: Visits) -> bytes:
    """Each name is spelled as JSON once, and Arrow puts the spellings together."""
    tags = {_json(n): Tag([*map(_json, tag.values)], tag.code) for n, tag in visits.tags.items()}
    spelled = replace(visits, pages=[*map(_json, visits.pages)], tags=tags)
    [batch] = as_arrow(site, spelled).to_batches()
    fields = [_joined(f'{{"site":{_json(site)},"pages":[', _listed(batch["pages"]), "]")]
    if visits.time is not None:
        time = batch["time"].cast(pyarrow.timestamp("us")).cast(pyarrow.string())
        time = compute.replace_substring(compute.replace_substring(time, " ", "T"), ".000000", "")
        fields.append(_joined(',"time":"', time, 'Z"'))
    if visits.elapsed is not None:
        seconds = batch["elapsed"].values.dictionary_encode()
        numbers = _each_as_json(np.asarray(seconds.dictionary).tolist()).take(seconds.indices)
        fields.append(_joined(',"elapsed":[', _listed(batch["elapsed"], numbers), "]"))
    if visits.tags:
        pairs = _listed(batch["tags"], _joined(batch["tags"].keys, ":", batch["tags"].items))
        pairs = compute.if_else(compute.equal(pairs, ""), None, pairs)
        fields.append(_joined(',"tags":{', pairs, "}"))
    if visits.ids is not None:
        fields.append(_joined(',"id":', _each_as_json(visits.ids.tolist(), visits.ids == "")))
    lines = _joined(*fields, "}\n", null_handling="skip")
    return bytes(lines.buffers()[2][: compute.sum(compute.binary_length(lines)).as_py()])


def _json(text: str) -> str:
    return msgspec.json.encode(text).decode()


def _each_as_json(values: Sequence[object], is_null: Flags | None = None) -> Array:
    data = np.frombuffer(msgspec.json.Encoder().encode_lines(values), np.uint8)
    stop = np.flatnonzero(data == NEWLINE).astype(np.int32)
    return _strings(Texts(data, np.insert(stop[:-1] + 1, 0, 0), stop), is_null)


def _joined(*parts: Array | str, null_handling: str = "emit_null") -> Array:
    return compute.binary_join_element_wise(*parts, "", null_handling=null_handling)


def _listed(lists: Array, items: Array = None) -> Array:
    """Each list with commas. `items` take the place of its own."""
    if items is not None:
        lists = pyarrow.ListArray.from_arrays(lists.offsets, items, mask=lists.is_null())
    return compute.binary_join(lists, ",")
