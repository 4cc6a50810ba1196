"""Sequential pattern mining: exact, over an endless stream, and over a sliding window."""

import ast
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mining.asking.definition import Refusal
    from mining.exact import mine
    from mining.limits import TooManyPatterns
    from mining.patterns import Pattern, Patterns
    from mining.prediction.predictor import Predictor
    from mining.questions.explain import explain
    from mining.questions.flow import flow
    from mining.questions.funnel import funnel
    from mining.questions.history import history
    from mining.questions.leads_to import leads_to
    from mining.questions.next import next_pages
    from mining.questions.pages import list_pages
    from mining.questions.patterns import list_patterns
    from mining.questions.predict import predict
    from mining.questions.prefetch import prefetch
    from mining.questions.previous import previous_pages
    from mining.questions.routes import routes
    from mining.questions.tags import list_tags
    from mining.questions.trends import trends
    from mining.questions.visits import list_visits
    from mining.repl4up.miner import WindowMiner
    from mining.repl4up.panes import Pane
    from mining.search.finding import find
    from mining.search.overview import overview
    from mining.ssm.miner import StreamMiner
    from mining.visits import Visit, Visits, from_frame
else:

    def __getattr__(name):
        """Makes each of those imports at its first use, so that a command loads only its own."""
        for node in ast.walk(ast.parse(Path(__file__).read_bytes())) if name in __all__ else ():
            if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
                globals()[name] = getattr(import_module(node.module), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = [
    "Pane",
    "Pattern",
    "Patterns",
    "Predictor",
    "Refusal",
    "StreamMiner",
    "TooManyPatterns",
    "Visit",
    "Visits",
    "WindowMiner",
    "explain",
    "find",
    "flow",
    "from_frame",
    "funnel",
    "history",
    "leads_to",
    "list_pages",
    "list_patterns",
    "list_tags",
    "list_visits",
    "mine",
    "next_pages",
    "overview",
    "predict",
    "prefetch",
    "previous_pages",
    "routes",
    "trends",
]
