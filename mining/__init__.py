"""Sequential pattern mining: exact, over an endless stream, and over a sliding window."""

from mining.exact import TooManyPatterns, mine
from mining.panes import Pane
from mining.patterns import Pattern, Patterns
from mining.stream import StreamMiner
from mining.visits import Visits
from mining.window import WindowMiner

__all__ = [
    "Pane",
    "Pattern",
    "Patterns",
    "StreamMiner",
    "TooManyPatterns",
    "Visits",
    "WindowMiner",
    "mine",
]
