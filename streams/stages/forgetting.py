"""The records that delete a site.

They go to the topics between stages, so whoever may publish visits still cannot erase any.
"""

from streams.settings import Kafka
from streams.stages.parcels import forgetting
from streams.stages.stage import Output


def forget(site: str, settings: Kafka, internal_partitions: int) -> list[Output]:
    return [forgetting(site, settings.topics.by_site, internal_partitions)]
