"""How surely a count is more than chance. Evidence is minus the logarithm of a probability."""

from typing import Any

import numpy as np

FALSE_ALARMS = 0.05  # the share of runs in which chance alone may give a finding


def enough(tests: int) -> float:
    """The evidence that a second test needs, when so many paths have passed the first."""
    return float(np.log(max(tests, 1) / FALSE_ALARMS))


def surprise(hits: Any, trials: Any, rate: Any) -> Any:
    """Chance strays this far from `rate` with probability at most exp(-surprise) (Chernoff).

    The bound also holds if the trials have rates of their own, which average `rate` (Hoeffding).
    """
    tiny = 1e-300
    expected = trials * rate
    misses, expected_misses = trials - hits, np.maximum(trials - expected, 0)
    return hits * (np.log(hits + tiny) - np.log(expected + tiny)) + misses * (
        np.log(misses + tiny) - np.log(expected_misses + tiny)
    )
