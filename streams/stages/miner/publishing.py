"""The records of the `patterns` and `status` topics."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from msgspec.json import encode

from streams.settings import Topics
from streams.stages.miner.published import News, Pages
from streams.stages.snapshot import View
from streams.stages.stage import Output

VERSION = 1
CUTS_SHOWN = 20


def status_of(view: View) -> dict[str, Any]:
    patterns = view.patterns
    cut = [] if patterns.complete else patterns.cut[:CUTS_SHOWN]
    return {
        "visits": patterns.visits,
        "since": rfc3339(view.since),
        "until": rfc3339(view.until),
        "patterns": len(patterns),
        "complete": patterns.complete,
        "cut": [list(pattern.pages) for pattern in cut],
    }


def rfc3339(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Publisher:
    """Writes the records of one view of one site."""

    def __init__(self, topics: Topics, site: str, view: str, now: float) -> None:
        self._topics = topics
        self._key = {"site": site, "view": view}
        self._time = rfc3339(now)

    def news(self, news: News, visits: int) -> list[Output]:
        outputs = self.tombstones(news.left)
        for change, patterns in (("entered", news.entered), ("changed", news.changed)):
            for pages, count, max_count in patterns:
                key = {**self._key, "pattern": pages}
                value = {
                    "v": VERSION,
                    **key,
                    "change": change,
                    "count": count,
                    "max_count": max_count,
                    "support": count / visits,
                    "visits": visits,
                    "time": self._time,
                }
                outputs.append(Output(self._topics.patterns, encode(key), encode(value)))
        return outputs

    def tombstones(self, patterns: Iterable[Pages]) -> list[Output]:
        keys = (encode({**self._key, "pattern": pages}) for pages in patterns)
        return [Output(self._topics.patterns, key, None) for key in keys]

    def status(self, status: dict[str, Any] | None) -> Output:
        value = status and encode({"v": VERSION, **self._key, **status, "time": self._time})
        return Output(self._topics.status, encode(self._key), value or None)
