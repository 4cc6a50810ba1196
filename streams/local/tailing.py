"""Follows the files that some patterns match, through every kind of rotation.

A log is known by how its content begins, and not by its name or inode. So it keeps its position
when it is renamed, copied or compressed, and a file that was truncated is a new log.
"""

import glob
import logging
import math
import os
import re
import secrets
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

import msgspec

from mining.times import DAY
from streams.errors import UserError
from streams.ingest.files.text import (
    COMPRESSED_NAME,
    MAX_LINE_LENGTH,
    as_chunks,
    compression_of,
    opened,
    unpacked,
)

HEAD_BYTES, HEAD_LINES = 16_384, 8  # of a log's beginning, by which it is known
READ_BYTES = 4 << 20
MAX_OPEN_LOGS = 64
USUAL_PACKING = 10  # how many times smaller a compressed log is
COMPRESSING_SECONDS = 10  # a compressed file that is younger may still be cut short
SETTLED_SECONDS = 60  # after which a rotated file's last line needs no newline
REMEMBER_SECONDS = 30 * DAY  # a log that no file holds
_ROTATED_NAME = re.compile(r"[._-]\d+$")

log = logging.getLogger(__name__)

TimeOf = Callable[[bytes, str], float | None]  # of the first line that has one, under a W3C header


class Position(msgspec.Struct):
    """The first `offset` bytes of a log's content have been taken."""

    fingerprint: list[bytes] = []  # a hash of each of its first lines
    offset: int = 0
    header: str = ""  # the last #Fields line in them
    packed_bytes: int = 0  # the size of a compressed file that was read to its end
    gone_at: float | None = None

    def fits(self, head: bytes) -> bool:
        """Either may have more lines, as a copy has fewer than a log that has grown since."""
        pairs = list(zip(self.fingerprint, _fingerprint(head), strict=False))
        return bool(pairs) and all(own == other for own, other in pairs)


class File(NamedTuple):
    path: str
    size: int
    changed_at: float
    inode: int
    mode: int


class Found(NamedTuple):
    file: File
    head: bytes
    is_packed: bool


class Lines(NamedTuple):
    head: bytes  # of their log
    header: str
    text: bytes


@dataclass
class Log:
    """One log, and what has been read of it but not taken."""

    position: Position
    found: Found | None = None
    read: bytes = b""  # whole lines, from `position.offset` on
    rest: bytes = b""  # and a line's beginning after those
    chunks: Iterator[bytes] | None = None  # while it has more
    drained: File | None = None  # as it was when it last had no more
    begins_at: float | None = None

    @property
    def is_behind(self) -> bool:
        if self.found is None or self.read:
            return bool(self.read)
        file = self.found.file
        read_bytes = self.position.packed_bytes if self.found.is_packed else self.position.offset
        return file != self.drained and file.size != read_bytes


class Tail:
    """Gives each line once, the oldest first, provided that `writes` is stored with its effects."""

    def __init__(
        self, patterns: Sequence[str], stored: Mapping[str, bytes], time_of: TimeOf
    ) -> None:
        self._patterns, self._time_of = patterns, time_of
        self._stored = dict(stored)
        self._logs = {
            name: Log(msgspec.msgpack.decode(value, type=Position))
            for name, value in stored.items()
        }
        self._found: dict[str, Found] = {}  # by path
        self._log_of: dict[Found, Log] = {}
        self._complaints: dict[str, str] = {}

    def unread_bytes(self, packing: int = 1) -> int:
        """Roughly, since a compressed file counts by its own size, times `packing`."""
        behind = [(log.found, log.position) for log in self._logs.values() if log.is_behind]
        sizes = (
            f.file.size * packing if f.is_packed else f.file.size - p.offset for f, p in behind if f
        )
        return sum(max(size, 1) for size in sizes)

    def backlog_bytes(self, now: float) -> int:
        """About how much text is waiting, by a new look at the files."""
        self._scan(now)
        return self.unread_bytes(USUAL_PACKING)

    @property
    def paths(self) -> list[str]:
        return list(self._found)

    def take(self, now: float) -> list[Lines]:
        """Some more lines. No log has an earlier one left, so that visits stay whole."""
        self._scan(now)
        behind = [log for log in self._logs.values() if log.is_behind]
        if len(behind) > 1:
            behind.sort(
                key=lambda log: (self._begins_at(log), log.found and log.found.file.changed_at)
            )
        horizon, last_to_reach_it = math.inf, 0
        open_logs: list[Log] = []
        for log in behind[:MAX_OPEN_LOGS]:
            if open_logs and self._begins_at(log) >= horizon:
                break
            self._fill(log, now)
            end = self._time_at(log, len(log.read) - 1) if log.read and len(behind) > 1 else None
            if end is not None and end < horizon:
                horizon, last_to_reach_it = end, len(open_logs)
            open_logs.append(log)
        # The later logs stop just short of it, so that the lines of one second keep their order.
        just_before = horizon - 1e-6
        taken = (
            self._take(log, horizon if number <= last_to_reach_it else just_before)
            for number, log in enumerate(open_logs)
        )
        return list(filter(None, taken))

    def writes(self) -> dict[str, bytes | None]:
        before, encode = self._stored, msgspec.msgpack.encode
        self._stored = {
            n: encode(log.position) for n, log in self._logs.items() if log.position.offset
        }
        changed = {name: value for name, value in self._stored.items() if before.get(name) != value}
        return dict.fromkeys(before.keys() - self._stored.keys()) | changed

    def _scan(self, now: float) -> None:
        """Find the file that holds the most of each log."""
        paths = {path for pattern in self._patterns for path in _matching(pattern)}
        self._found = {path: found for path in sorted(paths) if (found := self._look_at(path, now))}
        self._log_of = {
            found: self._log_of.get(found) or self._recognise(found)
            for found in self._found.values()
            if found in self._log_of or _fingerprint(found.head)
        }
        best = {
            id(log): found
            for found, log in sorted(self._log_of.items(), key=lambda pair: _worth(pair[0]))
        }
        for name, log in list(self._logs.items()):
            found, position = best.get(id(log)), log.position
            if not (found and log.found and found.file.inode == log.found.file.inode):
                log.read, log.rest, log.chunks = b"", b"", None
            log.found, position.gone_at = found, None if found else position.gone_at or now
            if position.gone_at and now - position.gone_at > REMEMBER_SECONDS:
                del self._logs[name]

    def _look_at(self, path: str, now: float) -> Found | None:
        try:
            status = Path(path).stat()
            file = File(path, status.st_size, status.st_mtime, status.st_ino, status.st_mode)
            if (known := self._found.get(path)) and known.file == file:
                return known
            if not Path(path).is_file():
                return None
            with opened(path) as content:
                if content.peek(HEAD_BYTES).startswith(b"PAR1"):
                    raise UserError(f"{path} is Parquet; make visit records with `wornpath visits`")
                is_packed = compression_of(content.peek(HEAD_BYTES)) is not None
                return Found(file, _head(content), is_packed)
        except FileNotFoundError:  # it is being rotated
            return None
        except OSError as error:
            self._complain(path, error)
        except UserError as error:
            if not COMPRESSED_NAME.search(path) or now - file.changed_at > COMPRESSING_SECONDS:
                self._complain(path, error)
        return None

    def _recognise(self, found: Found) -> Log:
        fitting = [log for log in self._logs.values() if log.position.fits(found.head)]
        log = max(fitting, key=lambda log: len(log.position.fingerprint), default=None)
        if log is None:
            log = self._logs[secrets.token_hex(8)] = Log(Position())
        log.position.fingerprint = max(log.position.fingerprint, _fingerprint(found.head), key=len)
        return log

    def _begins_at(self, log: Log) -> float:
        """The time of the first line that is not yet taken, or else an earlier one."""
        if log.read:
            return self._time_of(log.read[:HEAD_BYTES], log.position.header) or -math.inf
        if log.begins_at is None and log.found:
            log.begins_at = self._time_of(log.found.head, "")
        return log.begins_at or -math.inf

    def _time_at(self, log: Log, at: int) -> float | None:
        start = log.read.rfind(b"\n", 0, at) + 1
        return self._time_of(log.read[start : start + HEAD_BYTES], log.position.header)

    def _fill(self, log: Log, now: float) -> None:
        found = log.found
        if found is None or log.read:
            return
        try:
            if log.chunks is None:
                log.chunks, log.rest = _content(found, log.position), b""
            while not log.read and (chunk := next(log.chunks, b"")):
                end = chunk.rfind(b"\n") + 1
                if end or len(log.rest) > MAX_LINE_LENGTH:
                    log.read, log.rest = log.rest + memoryview(chunk)[:end], b""
                log.rest += chunk[end:]
        except (OSError, UserError) as error:
            self._complain(found.file.path, error)
            log.chunks, log.drained = None, found.file
            return
        self._complaints.pop(found.file.path, None)
        if not log.read:
            self._drain(log, found, now)

    def _drain(self, log: Log, found: Found, now: float) -> None:
        """A last line with no newline is still being written, unless the file has been rotated."""
        file, log.chunks = found.file, None
        is_rotated = _ROTATED_NAME.search(file.path) and now - file.changed_at > SETTLED_SECONDS
        if log.rest and (found.is_packed or is_rotated):
            log.read, log.rest = log.rest, b""
        elif found.is_packed:
            log.position.packed_bytes = file.size
        elif not (log.rest and _ROTATED_NAME.search(file.path)):
            log.drained = file

    def _take(self, log: Log, horizon: float) -> Lines | None:
        read, position = log.read, log.position
        end = len(read)
        if read and horizon < math.inf and (self._time_at(log, end - 1) or 0) > horizon:
            at = bisect_right(range(end), horizon, key=lambda at: self._time_at(log, at) or 0)
            end = read.rfind(b"\n", 0, at) + 1
        if not end or not log.found:
            return None
        lines = Lines(log.found.head, position.header, read[:end])
        log.read, position.offset = read[end:], position.offset + end
        # A search for one byte is many times as fast.
        if b"#" in lines.text and (start := lines.text.rfind(b"#Fields:")) >= 0:
            position.header = lines.text[start:].partition(b"\n")[0].decode(errors="replace")
        return lines

    def _complain(self, path: str, error: Exception) -> None:
        cause = f"{path}: {error.strerror}" if isinstance(error, OSError) else str(error)
        if self._complaints.get(path) != cause:
            log.warning("cannot read a file; it is tried again", extra={"cause": cause})
        self._complaints[path] = cause


def _matching(pattern: str) -> list[str]:
    pattern = os.path.expanduser(pattern)  # noqa: PTH111  # `Path.glob` takes no absolute pattern
    return [pattern] if os.path.lexists(pattern) else glob.glob(pattern)  # noqa: PTH207


def _fingerprint(head: bytes) -> list[bytes]:
    lines = head.split(b"\n", HEAD_LINES)[:-1] or [head] * (len(head) == HEAD_BYTES)
    return [sha256(line).digest()[:8] for line in lines]


def _worth(found: Found) -> tuple[bool, int]:
    """While a log is being copied or compressed, the original has all of it."""
    return not found.is_packed, found.file.size


def _head(file: BufferedReader) -> bytes:
    head, chunks = b"", as_chunks(unpacked(file.readinto), HEAD_BYTES)
    while len(head) < HEAD_BYTES and (chunk := next(chunks, b"")):
        head += chunk
    return head[:HEAD_BYTES]


def _content(found: Found, position: Position) -> Iterator[bytes]:
    """The log from its position on, for as long as the file still holds that log."""
    skip = position.offset
    with opened(found.file.path) as file:
        if os.fstat(file.fileno()).st_ino != found.file.inode:
            return
        if found.is_packed:
            for chunk in as_chunks(unpacked(file.readinto), READ_BYTES):
                if rest := chunk[skip:]:
                    yield rest
                skip = max(0, skip - len(chunk))
            return
        while chunk := os.pread(file.fileno(), READ_BYTES, skip):
            if not position.fits(os.pread(file.fileno(), HEAD_BYTES, 0)):
                return
            yield chunk
            skip += len(chunk)
