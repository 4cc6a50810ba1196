"""The lines of several logs, merged by time, so that a stream sees them as they happened."""

import heapq
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from itertools import repeat
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mining.jit.kernels import Reals
from streams.config.clicks import Clicks
from streams.ingest.clicks.parsed import times_of
from streams.ingest.files.text import Block, blocks, opened, unpacked
from streams.ingest.formats.lines import Headers, LineParser, find_headers

READ_BYTES = 1 << 18  # small, as many files may be open at once
NEIGHBOURS = 2  # on each side, which outvote a line whose time is wrong

Timed = tuple[float, bytes | None, str]  # a time, a line, and the W3C header that it is under


def merged(
    paths: Sequence[str], encoding: str, settings: Clicks, warn: Callable[[str], None]
) -> Iterator[bytes]:
    """Each file's lines keep their order. A file is opened only when its time comes."""
    parser = LineParser(settings)

    def in_turn(path: str) -> Iterator[Timed]:
        if Path(path).is_file():  # a pipe can be read only once
            with closing(_timed(path, encoding, parser)) as lines:
                first = next(lines, (0.0, None, ""))[0]
            if first == -np.inf:
                warn(
                    f"Warning: {path}: its times cannot be read, so it is not merged by them; "
                    "give the worker's log_format, fields or time_format with --config."
                )
            yield first, None, ""
        yield from _timed(path, encoding, parser)

    in_force = ""
    for _, line, header in heapq.merge(*map(in_turn, paths), key=itemgetter(0)):
        if line is not None:
            if header and header != in_force and header.encode() not in line:
                yield header.encode()
            in_force = header or in_force
            yield line


def _timed(path: str, encoding: str, parser: LineParser) -> Generator[Timed]:
    header, before = "", -np.inf
    with opened(path) as file:
        for block in blocks(path, unpacked(file.readinto), encoding, size=READ_BYTES):
            headers = find_headers(block.cut, header)
            times = _smoothed(_times(block, headers, parser), before)
            lines, before = bytes(block.content).split(b"\n"), times[-1]
            for (start, header), (stop, _) in zip(headers, [*headers[1:], (None, "")], strict=True):
                yield from zip(times[start:stop].tolist(), lines[start:stop], repeat(header))


def first_time(text: bytes, header: str, parser: LineParser) -> float | None:
    """When the lines that begin `text` were logged, if that can be read."""
    block = Block("", 1, text)
    time = _smoothed(_times(block, find_headers(block.cut, header), parser), np.nan)[0]
    return None if np.isnan(time) else float(time)


def _times(block: Block, headers: Headers, parser: LineParser) -> Reals:
    times = np.full(block.spans.rows, np.nan)
    for requests in parser.parse(block.spans, headers).parts:
        times[requests.line] = times_of(requests)
    return times


def _smoothed(times: Reals, before: float) -> Reals:
    """A line with no time takes that of the next. Times that are in order stay as they are."""
    known = np.flatnonzero(~np.isnan(times))
    if not len(known):
        return np.full(len(times), before)
    windows = sliding_window_view(np.pad(times[known], NEIGHBOURS, "edge"), 2 * NEIGHBOURS + 1)
    middles: Reals = np.sort(windows)[:, NEIGHBOURS]
    return middles.take(np.searchsorted(known, np.arange(len(times))), mode="clip")
