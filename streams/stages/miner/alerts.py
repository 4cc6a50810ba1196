"""The alerts of a partition's sites. Each is told once when it begins and once when it ends.

What a check finds goes into the next checkpoint, as state and as records together. So a check that
a crash loses is only made again.
"""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from uuid import uuid4

import msgspec

from mining import packing
from mining.findings.watching import Check
from mining.times import WEEK
from streams.config.funnels import funnels_of
from streams.config.settings import Settings
from streams.stages.alert import Alert, Reason
from streams.stages.parts import under
from streams.stages.stage import Checkpoint, Output

STORED = "/alerts."  # and a site's name; no site's own parts begin so
MAX_LASTING, MAX_ENDED = 20, 50  # of a site
KEPT_SECONDS = 5 * WEEK  # of the site's time, so that an ended alert is no part of what is usual
_LIST = packing.Kind("alerts", 1, ("alerts",))

log = logging.getLogger(__name__)


class Alerts:
    def __init__(self, settings: Settings, stored: Mapping[str, bytes]) -> None:
        self._settings = settings
        self._alerts = {
            site: msgspec.json.decode(_LIST.unpack(value)["alerts"], type=list[Alert])
            for site, value in under(STORED, stored).items()
        }
        self._restored = list(self._alerts)
        self._news: list[Alert] = []
        self._changed: set[str] = set()

    @property
    def have_changed(self) -> bool:
        return bool(self._changed)

    def of(self, site: str, state: str) -> list[Alert]:
        return [alert for alert in self._alerts.get(site, ()) if alert.state == state]

    def update(self, site: str, found: Check, until: float, now: float) -> None:
        """Take in a check that was given the site's lasting alerts, as of the site's `until`."""
        lasting, ended = [], []
        for number, alert in enumerate(self.of(site, "began")):
            if number in found.ended:
                end = _time(found.ended[number])
                reason: Reason = "withdrawn" if end == alert.since else "recovered"
                ended.append(_ended(alert, now, reason, end))
            elif max(_age(alert, until), now - alert.time.timestamp()) > WEEK:
                ended.append(_ended(alert, now, "lasted a week"))
            else:
                lasting.append(alert)
        begun = [
            Alert(**vars(finding), id=uuid4().hex, site=site, state="began", time=_time(now))
            for finding in found.begun[: MAX_LASTING - len(lasting)]
        ]
        past = [own for own in self.of(site, "ended") if _age(own, until) < KEPT_SECONDS]
        self._keep(site, [*[*past, *ended][-MAX_ENDED:], *lasting, *begun])

    def end_unwatched(self, now: float) -> None:
        """End the stored alerts that today's settings no longer check."""
        while self._restored:
            site = self._restored.pop()
            funnels = funnels_of(site, self._settings.funnels).values()
            watched = {(), *(path[: size + 1] for path in funnels for size in range(len(path)))}
            watched = watched if self._settings.alert_seconds else set()
            self._keep(
                site,
                [
                    _ended(own, now, "not watched")
                    if own.state == "began" and own.path not in watched
                    else own
                    for own in self._alerts.get(site, ())
                ],
            )

    def remove(self, site: str, now: float) -> None:
        self._news += (_ended(own, now, "site removed") for own in self.of(site, "began"))
        self._keep(site, [])

    def add_to(self, checkpoint: Checkpoint) -> tuple[Alert, ...]:
        """Gives every alert that is kept, to be shown."""
        topic, encode = self._settings.topics.alerts, msgspec.json.encode
        checkpoint.outputs += (Output(topic, own.site.encode(), encode(own)) for own in self._news)
        for news in self._news:
            log.info("alert %s", news.state, extra={"site": news.site, "finding": news.sentence})
        for site in self._changed:
            own = self._alerts.get(site)
            checkpoint.writes[STORED + site] = _LIST.pack(alerts=encode(own)) if own else None
        self._news, self._changed = [], set()
        every = tuple(alert for own in self._alerts.values() for alert in own)
        checkpoint.conditions = {"alert": list(_labels(every))}
        return every

    def _keep(self, site: str, alerts: list[Alert]) -> None:
        before = self._alerts.pop(site, [])
        if alerts:
            self._alerts[site] = alerts
        if alerts != before:
            self._news += (own for own in alerts if own not in before)
            self._changed.add(site)


def _ended(alert: Alert, now: float, reason: Reason, until: datetime | None = None) -> Alert:
    return replace(alert, state="ended", time=_time(now), reason=reason, until=until)


def _age(alert: Alert, time: float) -> float:
    return time - alert.since.timestamp() if alert.since else 0


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def _labels(alerts: tuple[Alert, ...]) -> Iterator[dict[str, str]]:
    for own in alerts:
        if own.state == "began":
            named = {"funnel": own.funnel or "", "step": own.step or "", "segment": own.segment}
            yield {"site": own.site, "kind": own.kind, **named}
