"""An alert, as it is stored, published and listed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from mining.findings.finding import Finding

type Reason = Literal["recovered", "withdrawn", "lasted a week", "not watched", "site removed"]


@dataclass(frozen=True, kw_only=True)
class Alert(Finding):
    """A finding that a worker's own check came upon, with the figures that it had then.

    Once it has `ended`, `reason` says why, and if it `recovered`, `until` says from when on.
    """

    v: int = 1
    id: str  # the same when it begins and when it ends
    site: str
    state: Literal["began", "ended"]
    time: datetime  # the worker's clock when it took this state
    reason: Reason | None = None
