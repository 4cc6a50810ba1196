"""What kind of text file this is, by its first lines."""

import re

from streams.config.clicks import Clicks
from streams.errors import UserError
from streams.ingest.files import sequences
from streams.ingest.files.text import COMPRESSED_NAME, Block
from streams.ingest.formats.fields import Naming
from streams.ingest.jit.texts import Texts
from streams.ingest.records import Unreadable, parse_visit

LINES_JUDGED = 200
_LOGGED = re.compile(r"\d\d:\d\d:\d\d|\b(?:GET|POST|HEAD)\W+(?:/|http)")


def guess_format(first: Block, settings: Clicks) -> str:
    """A log or table that we cannot read must fail as one, not pass as pages split by spaces."""
    lines = list(filter(None, map(str.strip, first.head(LINES_JUDGED))))
    lines = lines or first.text.split(maxsplit=1)[:1]
    if bytes(first.content[:200]).lstrip(b"\0").count(0) > 1:
        raise UserError(
            f"{first.file}: this is not text, Parquet, gzip, bzip2, xz or zstd; "
            "unpack it, save it as CSV, or name its --encoding"
        )
    if all(re.fullmatch(r"[-\d\s]+", line) for line in lines):
        return sequences.guess_format(lines)
    if any(map(_is_visit, lines)):
        return "visits"

    from streams.ingest.files.headers import find_header

    def most(pattern: str | re.Pattern[str]) -> bool:
        return 2 * sum(bool(re.search(pattern, line[:2_000])) for line in lines) > len(lines)

    if most(r"^\{") or lines[0] == "{":
        return "visits" if most(r'"pages"\s*:') else "log"
    if settings.log_format or any(line.startswith("#Fields:") for line in lines):
        return "log"
    if not most(r'\] "') and find_header(lines, Naming(settings)):
        return "table"
    from streams.ingest.formats.lines import LineParser

    some = Texts.of(line.encode(errors="replace") for line in lines[:10])
    if LineParser(settings).parse(some, [(0, "")]).parts:
        return "log"
    if COMPRESSED_NAME.sub("", first.file.lower()).endswith((".csv", ".tsv")):
        return "table"
    if most(r"^[^ ,;]*[,;](?! )"):
        return "table"
    if most(_LOGGED) or any(re.search(r'"[A-Z]++ [/h]', line) for line in lines):
        return "log"
    return "visits" if most(r"^\[") or lines[0] == "[" else sequences.guess_format(lines)


def _is_visit(line: str) -> bool:
    try:
        return line[0] in "[{" and bool(parse_visit(line))
    except Unreadable:
        return False
