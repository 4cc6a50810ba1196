from collections.abc import Sequence
from typing import NamedTuple

from streams.stages.stage import Record


class Fetch(NamedTuple):
    """All the records of one partition from offset `start` up to `end`.

    Transaction markers leave gaps between records, but never between fetches.
    """

    topic: str
    partition: int
    start: int
    end: int
    records: Sequence[Record]
    highwater: int  # where the partition ended
    heard_at: float  # when the broker said so, in Unix seconds
