"""The records that delete a site.

They go to the topics between stages, so whoever may publish visits still cannot erase any.
"""

from streams.settings import Kafka
from streams.stages import dispatches
from streams.stages.parcels import forgetting
from streams.stages.stage import Output


def forget(site: str, settings: Kafka, internal_partitions: int) -> list[Output]:
    topics, order = settings.topics, dispatches.encode(dispatches.Forget(site))
    stitchers = [Output(topics.by_visitor, None, order, n) for n in range(internal_partitions)]
    return [*stitchers, forgetting(site, topics.by_site, internal_partitions)]
