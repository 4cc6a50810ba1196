"""Files as the lines of an input topic, and lines as records."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import msgspec

from streams.ingest.files.text import BLOCK_BYTES, GZIP, blocks, opened, unzipped
from streams.ingest.records import MAX_PAGE_LENGTH, MAX_VISIT_BYTES, Unreadable, Visit, parse_visit

RECORD_BYTES = 100_000  # a record closes once it passes this


class Lines(NamedTuple):
    """A record's value, and how many lines of the input it accounts for."""

    value: bytes
    lines: int


def visit_lines(visits: Iterable[Visit], refuse: Callable[[str], None]) -> Iterator[bytes]:
    """A line for each visit. One that the intake would reject is refused here, and left empty."""
    for line in map(msgspec.json.Encoder().encode, visits):
        try:
            if len(line) > MAX_PAGE_LENGTH:  # no shorter line can pass a limit
                parse_visit(line)
        except Unreadable as error:
            refuse(error.args[1])
            line = b""
        yield line


def click_lines(
    path: str, encoding: str, site: str | None, refuse: Callable[[str], None]
) -> Iterator[list[bytes]]:
    """The file's lines in runs, each as soon as it is there, so a pipe need not fill or end."""
    with opened(path) as file:
        is_gzip = file.peek(2).startswith(GZIP)
        as_they_come = iter(lambda: file.read1(BLOCK_BYTES), b"")
        chunks = unzipped(file, lambda _: None) if is_gzip else as_they_come
        for block in blocks(path, chunks, encoding, gather=0):
            lines = block.text.encode(errors="surrogateescape").split(b"\n")
            for index, line in enumerate(lines):
                if site and line:
                    message = line.decode(errors="backslashreplace")
                    lines[index] = msgspec.json.encode({"site": site, "message": message})
                if len(lines[index]) > MAX_VISIT_BYTES:
                    refuse(f"a line is at most {MAX_VISIT_BYTES:,} bytes")
                    lines[index] = b""
            yield lines


def records(lines: Iterable[bytes]) -> Iterator[Lines]:
    gathered, size = [], 0
    for line in lines:
        gathered.append(line)
        size += len(line) + 1
        if size >= RECORD_BYTES:
            yield Lines(b"\n".join(gathered), len(gathered))
            gathered, size = [], 0
    if gathered:
        yield Lines(b"\n".join(gathered), len(gathered))
