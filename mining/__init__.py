"""Sequential pattern mining: exact, over an endless stream, and over a sliding window."""

from mining.exact import TooManyPatterns, mine
from mining.patterns import Pattern, Patterns
from mining.stream import StreamMiner
from mining.visits import Visits

__all__ = ["Pattern", "Patterns", "StreamMiner", "TooManyPatterns", "Visits", "mine"]
