"""What a click intake task sends to a stitcher task. A visitor is only a keyed hash here."""

from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec.structs import replace

from streams.ingest.clicks.stitching import CLICK_SIZE, Trail
from streams.ingest.clicks.tally import Tally
from streams.stages.stage import MAX_RECORD_BYTES

PIECE_CLICKS = HINT_PAGES = 50  # few enough to fit a record, whatever their pages


class Piece(msgspec.Struct, array_like=True, gc=False):
    """Some of a visitor's clicks. They stay packed until their visit ends, which saves memory."""

    site: str
    visitor: int
    earliest: float
    clicks: int
    packed: bytes  # a trail in MessagePack


class Progress(msgspec.Struct, array_like=True):
    """How far one partition's clicks have got for one site."""

    reached: float | None  # a time that nearly all of its recent visitors have passed
    newest: list[tuple[float, int, float]]  # order, visitor and time of its last two visitors


class Dispatch(msgspec.Struct, array_like=True, tag="clicks-1"):
    partition: int
    partitions: int
    sent_at: float
    caught_up: bool  # nothing was left to read at `sent_at`
    pieces: list[Piece]
    progress: list[tuple[str, Progress]]  # of every site that was heard, whoever got its clicks


class Hints(msgspec.Struct, array_like=True, tag="hints-1"):
    """Dropped pages for the health report. A stitcher keeps them, as no intake hears `Forget`."""

    posts: dict[str, int] = {}
    redirects: dict[str, int] = {}


class Forget(msgspec.Struct, array_like=True, tag="forget-1"):
    site: str


encode = msgspec.msgpack.encode
decode = msgspec.msgpack.Decoder(Dispatch | Hints | Forget).decode


def pieces_of(site: str, visitor: int, trail: Trail) -> Iterator[Piece]:
    for start in range(0, len(trail), PIECE_CLICKS * CLICK_SIZE):
        part = trail[start : start + PIECE_CLICKS * CLICK_SIZE]
        times = part[::CLICK_SIZE]
        yield Piece(site, visitor, min(times), len(times), encode(part))


def take_hints(tally: Tally) -> Iterator[bytes]:
    """Move the dropped pages out of a tally, into values that fit a record."""
    tally.trim()
    for name in Hints.__struct_fields__:
        pages = iter(getattr(tally, name).items())
        while part := dict(islice(pages, HINT_PAGES)):
            yield encode(Hints(**{name: part}))
        getattr(tally, name).clear()


def fitted(dispatch: Dispatch) -> Iterator[bytes]:
    """The dispatch in values that fit a record. No part speaks for clicks that are yet to come."""
    value = encode(dispatch)
    if len(value) <= MAX_RECORD_BYTES:
        yield value
        return
    pieces, progress = dispatch.pieces, dispatch.progress
    half = (len(pieces) + 1) // 2
    told = 0 if pieces else len(progress) // 2
    first = replace(dispatch, caught_up=False, pieces=pieces[:half], progress=progress[:told])
    yield from fitted(first)
    yield from fitted(replace(dispatch, pieces=pieces[half:], progress=progress[told:]))


def heartbeat_seconds(lateness_seconds: float) -> float:
    """How often an intake task reports when it has nothing else to send."""
    return min(max(lateness_seconds / 4, 0.25), 15)
