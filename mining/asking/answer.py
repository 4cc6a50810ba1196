"""What every answer says, and its two other forms: a table for CSV, and a report for people."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any, NamedTuple


class Table(NamedTuple):
    """In a cell, a tuple is a path of pages."""

    heads: Sequence[str]
    rows: Iterable[Sequence[Any]]

    @staticmethod
    def of(kind: Any, records: Iterable[Any]) -> Table:
        """A column for each field of a dataclass."""
        heads = [field.name for field in fields(kind)]
        return Table(heads, ([getattr(record, head) for head in heads] for record in records))


class Remark(str):
    """A line of a report that is no part of the result, so a command prints it apart."""


class Command(Remark):
    """A remark with a command line to try, in which `FILE` stands for the visits' source."""


FILE = "FILE"
Report = Iterator[Table | str]


@dataclass(kw_only=True)
class Covered:
    """`visits` ended from `since` up to, but not at, `until`. Visits with no times have neither."""

    since: datetime | None
    until: datetime | None
    visits: int

    def in_words(self) -> str:
        span = f" from {moment(self.since)} until {moment(self.until)}" if self.since else ""
        return f"{counted(self.visits, 'visit')}{span}"


@dataclass(kw_only=True)
class Answer(Covered):
    """If `partial`, a part of the span that was asked for is left out, and `notes` say which."""

    site: str | None
    partial: bool
    notes: list[str]

    def table(self) -> Table:
        raise NotImplementedError

    def report(self) -> Report:
        yield self.table()


def covered(since: float | None, until: float | None, visits: int) -> dict[str, Any]:
    return {"since": as_datetime(since), "until": as_datetime(until), "visits": visits}


def as_datetime(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def moment(time: datetime | float | None) -> str:
    when = time if isinstance(time, datetime) else as_datetime(time)
    return f"{when:%Y-%m-%dT%H:%M:%SZ}" if when else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def bounded(count: int, max_count: int) -> str:
    return f"{count:,}" if count == max_count else f"{count:,}..{max_count:,}"


def percent(share: float) -> str:
    return f"{share:.1%}" if share == 0 or share >= 0.001 else f"{share:.3%}"
