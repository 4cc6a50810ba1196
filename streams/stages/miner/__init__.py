"""The stage that keeps and publishes both views of each site."""

from streams.stages.miner.stage import Miner

__all__ = ["Miner"]
