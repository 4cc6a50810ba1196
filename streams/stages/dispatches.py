"""What a click intake task sends to a stitcher task. A visitor is only a keyed hash here."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from streams.ingest.stitching import CLICK_SIZE, Trail
from streams.stages.stage import MAX_RECORD_BYTES


class Progress(msgspec.Struct, array_like=True):
    """How far one partition's clicks have got for one site."""

    reached: float | None  # a time that nearly all of its recent visitors have passed
    newest: list[tuple[float, int, float]]  # order, visitor and time of its last two visitors


class Dispatch(msgspec.Struct, array_like=True, tag="clicks-1"):
    partition: int
    partitions: int
    sent_at: float
    caught_up: bool  # nothing was left to read at `sent_at`
    trails: list[tuple[str, int, Trail]]  # site, visitor, clicks
    progress: list[tuple[str, Progress]]  # of every site that was heard, whoever got its clicks


class Forget(msgspec.Struct, array_like=True, tag="forget-1"):
    site: str


encode = msgspec.msgpack.encode
decode = msgspec.msgpack.Decoder(Dispatch | Forget).decode


def fitted(dispatch: Dispatch) -> Iterator[bytes]:
    """The dispatch in values that fit a record. No part speaks for clicks that are yet to come."""
    value = encode(dispatch)
    if len(value) <= MAX_RECORD_BYTES:
        yield value
        return
    trails, progress = dispatch.trails, dispatch.progress
    if len(trails) == 1:
        site, visitor, trail = trails[0]
        if middle := len(trail) // CLICK_SIZE // 2 * CLICK_SIZE:
            trails = [(site, visitor, trail[:middle]), (site, visitor, trail[middle:])]
    half = (len(trails) + 1) // 2
    told = 0 if trails else len(progress) // 2
    first = replace(dispatch, caught_up=False, trails=trails[:half], progress=progress[:told])
    yield from fitted(first)
    yield from fitted(replace(dispatch, trails=trails[half:], progress=progress[told:]))


def heartbeat_seconds(lateness_seconds: float) -> float:
    """How often an intake task reports when it has nothing else to send."""
    return min(max(lateness_seconds / 4, 0.25), 15)
