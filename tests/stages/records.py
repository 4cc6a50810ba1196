from typing import NamedTuple


class Fetched(NamedTuple):
    """A record as the runtime hands it to a stage."""

    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
