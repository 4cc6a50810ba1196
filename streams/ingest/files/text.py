"""A file or standard input, compressed or not, as blocks of lines in UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import webencodings

from streams.errors import UserError
from streams.ingest.jit.line_ends import Lines, lines_of
from streams.ingest.jit.texts import PADDING, Bytes, Texts, padded, room

BLOCK_BYTES = 4 << 20
_LONG_LINE_BYTES = 80  # each block takes Python a millisecond, so one of such lines is doubled
MAX_LINE_LENGTH = 16 << 20
_MARK_BYTES = 10  # of a file's start, which tell its compression, format or encoding
_PIECE_BYTES = 1 << 18

# As `readinto`: puts a stream's next bytes into a buffer, and says how many. So a plain file's
# bytes are never copied.
Fill = Callable[[memoryview], int]


_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {  # by how a file starts
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9](?:1AY&SY|\x17rE8P)": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\\(\xb5/\xfd|P\\*M\x18": zstd.open,
}
COMPRESSED_NAME = re.compile(r"(?i)\.(?:gz|bz2|xz|zstd?)$")


class Block:
    """Whole lines, with no newline after the last."""

    def __init__(
        self, file: str, first_line: int, *parts: bytes | memoryview, cut: Lines | None = None
    ) -> None:
        self.file, self.first_line = file, first_line
        self.cut = cut or lines_of(padded(*parts))
        self.spans = self.cut.texts

    @property
    def content(self) -> memoryview:
        return self.spans.data.data[: -len(PADDING)]

    @cached_property
    def text(self) -> str:
        """A byte that could not be decoded is a lone surrogate."""
        return str(self.content, "utf-8", "surrogateescape")

    def head(self, lines: int) -> list[str]:
        return Texts(self.spans.data, self.spans.start[:lines], self.spans.stop[:lines]).strings()

    def lines(self) -> list[str]:
        return self.text.split("\n")

    def place(self, index: int) -> str:
        return f"{self.file}:{self.first_line + index}"

    def decoded(self) -> Block:
        """Refuse undecoded bytes, for the formats whose pages are used as they are given."""
        try:
            if self.spans.data.max() >= 128:
                str(self.content, "utf-8")
        except UnicodeDecodeError as error:
            place = self.place(bytes(self.content[: error.start]).count(b"\n"))
            raise UserError(
                f"{place}: the text is not UTF-8; "
                "save it as UTF-8, or name its encoding, as in --encoding windows-1252"
            ) from None
        return self


@contextmanager
def opened(path: str) -> Iterator[io.BufferedReader]:
    """The file's bytes. Whatever fails in reading them becomes a `UserError`."""
    try:
        if path == "-":
            yield cast(io.BufferedReader, sys.stdin.buffer)
        else:
            with Path(path).open("rb") as file:
                yield file
    except _Damaged:
        raise UserError(
            f"{path}: the compressed data is damaged or cut short; copy it again"
        ) from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror or error}") from None


class _Damaged(Exception):
    pass


def unpacked(fill: Fill, advance: Callable[[int], None] = lambda _: None) -> Fill:
    """The content. `advance` hears how many of the file's own bytes each part took."""

    def counted(buffer: memoryview) -> int:
        advance(size := fill(buffer))
        return size

    head, whole = peeked(counted)
    if open_content := compression_of(head):
        return partial(_decompress, open_content(io.BufferedReader(_File(whole), _PIECE_BYTES)))
    return whole


def compression_of(head: bytes) -> Callable[[IO[bytes]], Any] | None:
    """What opens the content of a file that starts so, if it is compressed."""
    return next((own for start, own in _COMPRESSIONS.items() if re.match(start, head)), None)


def _decompress(content: io.BufferedIOBase, buffer: memoryview) -> int:
    try:
        return content.readinto(buffer)
    except OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError:
        raise _Damaged from None


class _File(io.RawIOBase):
    def __init__(self, fill: Fill) -> None:
        self._fill = fill

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return self._fill(buffer)


def peeked(fill: Fill, skipped: bytes = b"") -> tuple[bytes, Fill]:
    """A stream's start, and the stream again but for a `skipped` mark. Pipes cannot rewind."""
    head = b""
    while len(head) < _MARK_BYTES and b"\n" not in head:
        if not (more := _File(fill).read(_MARK_BYTES - len(head))):
            break
        head += more
    again = io.BytesIO(head.removeprefix(skipped))
    return head, lambda buffer: again.readinto(buffer) or fill(buffer)


def as_chunks(fill: Fill, size: int = _PIECE_BYTES) -> Iterator[bytes]:
    return iter(partial(_File(fill).read, size), b"")


def from_chunks(chunks: Iterable[bytes]) -> Fill:
    waiting, current = filter(None, chunks), io.BytesIO()

    def fill(buffer: memoryview) -> int:
        nonlocal current
        if size := current.readinto(buffer):
            return size
        current = io.BytesIO(next(waiting, b""))
        return current.readinto(buffer)

    return fill


def blocks(
    file: str, fill: Fill, encoding: str, gather: int = BLOCK_BYTES // 16, size: int | None = None
) -> Iterator[Block]:
    """A byte-order mark overrules `encoding`, and any line ending becomes a newline.

    A block waits for `gather` bytes, so that the first is enough to tell the format by.
    """
    fill, growth = _as_utf8(file, fill, encoding), 1
    line, rest, follows_return, has_more = 1, b"", False, True
    while has_more:
        data, has_more = _read_after(rest, fill, gather, max(size or growth * BLOCK_BYTES, gather))
        cut = lines_of(data)
        if cut.has_return or follows_return:
            text = bytes(data[: -len(PADDING)]).removeprefix(b"\n" * follows_return)
            cut = lines_of(padded(text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")))
            follows_return = text.endswith(b"\r")
        data, start, stop = cut.texts
        if stop[0] > MAX_LINE_LENGTH:
            raise UserError(f"{file}:{line}: a line is longer than {MAX_LINE_LENGTH >> 20} MB")
        rest = bytes(data[start[-1] : stop[-1]])
        if rows := len(stop) - (has_more or not rest):
            whole = Texts(data[: stop[rows - 1] + len(PADDING)], start[:rows], stop[:rows])
            yield Block(file, line, cut=cut._replace(texts=whole))
            line += rows
            growth = 2 if len(data) > rows * _LONG_LINE_BYTES else 1


def _read_after(rest: bytes, fill: Fill, least: int, most: int) -> tuple[Bytes, bool]:
    """A padded buffer that goes on from `rest`, and whether the stream has more."""
    buffer, end = room(len(rest) + most).data, len(rest)
    buffer[:end] = rest
    while size := fill(buffer[end : -len(PADDING)]):
        if (end := end + size) >= least:
            break
    buffer[end : end + len(PADDING)] = PADDING
    return np.frombuffer(buffer.toreadonly(), np.uint8, end + len(PADDING)), size > 0


def _as_utf8(file: str, fill: Fill, encoding: str) -> Fill:
    if webencodings.lookup(encoding) is None:
        raise UserError(f"there is no encoding {encoding!r}; try windows-1252 or utf-16")
    head, fill = peeked(fill, skipped=codecs.BOM_UTF8)
    if webencodings.decode(head[:3], encoding)[1].name == "utf-8":
        return fill
    return from_chunks(_recoded(file, as_chunks(fill), encoding))


def _recoded(file: str, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        texts, _ = webencodings.iter_decode(chunks, encoding, "surrogateescape")
        yield from (text.encode(errors="surrogateescape") for text in texts)
    except UnicodeDecodeError as error:
        raise UserError(f"{file}: the text is not valid {error.encoding}") from None
