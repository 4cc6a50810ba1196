"""Sequential pattern mining: exact, over an endless stream, and over a sliding window."""

from mining.patterns import Pattern, Patterns
from mining.visits import Visits

__all__ = ["Pattern", "Patterns", "Visits"]
