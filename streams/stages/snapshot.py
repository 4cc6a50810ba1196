"""What the miner shows of a site after a checkpoint. Nothing in it ever changes."""

from collections.abc import Mapping
from dataclasses import dataclass

from mining import Visits
from mining.asking.source import Live, Source
from mining.limits import Limits
from mining.thresholds import share
from streams.config.funnels import funnels_of
from streams.config.settings import Settings
from streams.stages.alert import Alert


@dataclass(frozen=True)
class SiteSnapshot(Live):
    site: str
    visits: Visits  # those of the window

    def source(self, settings: Settings) -> Source:
        return source_of(self.visits, self.site, settings, self)


def source_of(visits: Visits, site: str, settings: Settings, live: Live | None = None) -> Source:
    limits = Limits(
        share(settings.support), settings.min_count, settings.max_length, settings.max_patterns
    )
    funnels = funnels_of(site, settings.funnels)
    return Source(visits, site, limits, live, funnels=funnels, never_fetched=settings.made_pages)


type Sites = Mapping[str, SiteSnapshot | None]  # None until it has been mined


class Mined(dict[str, SiteSnapshot | None]):
    """A miner's sites, their alerts, and the visits that are in none of their answers."""

    def __init__(
        self, sites: Sites, dropped: Mapping[str, int], held: int, alerts: tuple[Alert, ...]
    ) -> None:
        super().__init__(sites)
        self.dropped = dropped  # so far, by reason
        self.held = held
        self.alerts = alerts
