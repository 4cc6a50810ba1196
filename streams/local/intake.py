"""The first half of a round: the files' new lines, through the stages that read the input."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from streams.config.settings import Settings
from streams.ingest.files.merging import first_time
from streams.ingest.formats.lines import LineParser
from streams.ingest.outgoing import sendable
from streams.ingest.records import Unreadable, parse_visit
from streams.local.rounds import Round, Stages
from streams.local.store import orders_to_forget
from streams.local.tailing import Lines, Tail
from streams.stages.messages import forget
from streams.stages.stage import Output, StageKind

ROUND_BYTES = 64 << 20
FILES = "files"  # an owner of state, as the stages are


class Start(NamedTuple):
    """All that an `Intake` is made from."""

    settings: Settings
    kinds: Sequence[StageKind]
    patterns: Sequence[str]
    site: str | None
    stored: dict[str, dict[str, bytes]]  # by owner, as of the last commit


class Intake:
    def __init__(self, start: Start) -> None:
        self._settings, self._site = start.settings, start.site
        self._parser = LineParser(start.settings)
        self.tail = Tail(start.patterns, start.stored[FILES], self._time_of)
        self.stages = Stages(start.settings, start.kinds, start.stored)
        self._round_bytes = ROUND_BYTES // 16  # so that the later stages soon have work

    def round(self, now: float) -> Round:
        round, size = Round(orders_to_forget(self._settings)), 0
        for site in round.orders.values():
            round.deliver(forget(site, self._settings, 1), now)
        while round.caught_up and (taken := self.tail.take(now)):
            round.deliver(chain.from_iterable(map(self._as_input, taken)), now)
            size += sum(len(lines.text) for lines in taken)
            round.is_full = size >= self._round_bytes
        self._round_bytes = min(2 * self._round_bytes, ROUND_BYTES)
        round.positions, round.unread_bytes = self.tail.writes(), self.tail.unread_bytes()
        round.files = len(self.tail.paths)
        self.stages.run(round, now)
        return round

    def _as_input(self, lines: Lines) -> Iterator[Output]:
        topics, text = self._settings.topics, lines.text.removeprefix(b"\xef\xbb\xbf")
        if _holds_visits(lines.head):
            yield Output(topics.visits, None, text)
            return
        if lines.header:
            text = f"{lines.header}\n".encode() + text
        if self._site:
            text = b"\n".join(sendable(text.splitlines(), self._site, lambda why: None))
        yield Output(topics.clicks, None, text)

    def _time_of(self, text: bytes, header: str) -> float | None:
        try:
            return parse_visit(text.partition(b"\n")[0]).time
        except Unreadable:
            return first_time(text, header, self._parser)


def _holds_visits(head: bytes) -> bool:
    return b'"pages"' in head.partition(b"\n")[0] and head.lstrip(b"\xef\xbb\xbf").startswith(b"{")
