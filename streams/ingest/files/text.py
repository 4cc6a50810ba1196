"""A file or standard input, gzipped or not, as blocks of lines."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast

import webencodings

from streams.errors import UserError

GZIP = b"\x1f\x8b"  # how it starts
BLOCK_BYTES = 1 << 20
MAX_LINE_LENGTH = 16 << 20


class Block(NamedTuple):
    """Whole lines. A byte that could not be decoded is a lone surrogate."""

    file: str
    first_line: int
    text: str

    def lines(self) -> list[str]:
        return self.text.split("\n")

    def place(self, index: int) -> str:
        return f"{self.file}:{self.first_line + index}"

    def decoded(self) -> "Block":
        """Refuse undecoded bytes, for the formats whose pages are used as they are given."""
        try:
            self.text.encode()
        except UnicodeEncodeError as error:
            place = self.place(self.text.count("\n", 0, error.start))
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
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(f"{path}: the gzip data is damaged or cut short; copy it again") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror or error}") from None


def unzipped(file: io.BufferedReader, advance: Callable[[int], None]) -> Iterator[bytes]:
    """The content in chunks. `advance` hears how many of the file's own bytes each took."""

    def counted() -> Iterator[bytes]:
        while chunk := file.read(BLOCK_BYTES):
            advance(len(chunk))
            yield chunk

    chunks = counted()
    first = next(chunks, b"")
    if not first.startswith(GZIP):
        return chain([first], chunks)
    content = gzip.GzipFile(fileobj=io.BufferedReader(_Chunks(chain([first], chunks))))
    return iter(lambda: content.read(BLOCK_BYTES), b"")


class _Chunks(io.RawIOBase):
    """Chunks as a file again, since a pipe cannot be rewound after a look at its start."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks, self.current = chunks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if size := self.current.readinto(buffer):
            return size
        self.current = io.BytesIO(next(self.chunks, b""))
        return self.current.readinto(buffer)


def blocks(
    file: str, chunks: Iterator[bytes], encoding: str, gather: int = BLOCK_BYTES // 4
) -> Iterator[Block]:
    """A byte-order mark overrules `encoding`, and any line ending becomes a newline.

    A block waits for `gather` characters, so that the first is enough to tell the format by.
    """
    if webencodings.lookup(encoding) is None:
        raise UserError(f"there is no encoding {encoding!r}; try windows-1252 or utf-16")
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line, rest = 1, ""
    try:
        for text in webencodings.iter_decode(chunks, encoding, "surrogateescape")[0]:
            rest += newlines.decode(text)
            if len(rest) >= gather and "\n" in rest:
                whole, _, rest = rest.rpartition("\n")
                yield Block(file, line, whole)
                line += whole.count("\n") + 1
            if len(rest) > MAX_LINE_LENGTH:
                raise UserError(f"{file}:{line}: a line is longer than {MAX_LINE_LENGTH >> 20} MB")
    except UnicodeDecodeError as error:
        raise UserError(f"{file}: the text is not valid {error.encoding}") from None
    if rest:
        yield Block(file, line, rest)
