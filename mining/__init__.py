"""Sequential pattern mining: exact, over an endless stream, and over a sliding window."""

from mining.exact import TooManyPatterns, mine
from mining.panes import Pane
from mining.patterns import Pattern, Patterns
from mining.questions.changes import trends
from mining.questions.finding import find
from mining.questions.flows import flow
from mining.questions.funnels import funnel
from mining.questions.goals import leads_to
from mining.questions.neighbours import next_pages, previous_pages
from mining.questions.shortlist import overview, routes
from mining.stream import StreamMiner
from mining.visits import Visits, from_frame
from mining.window import WindowMiner

__all__ = [
    "Pane",
    "Pattern",
    "Patterns",
    "StreamMiner",
    "TooManyPatterns",
    "Visits",
    "WindowMiner",
    "find",
    "flow",
    "from_frame",
    "funnel",
    "leads_to",
    "mine",
    "next_pages",
    "overview",
    "previous_pages",
    "routes",
    "trends",
]
