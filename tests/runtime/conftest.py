import pytest

from tests.runtime.tally import PROGRAM


@pytest.fixture
def tally(kafka):
    """A deployment whose workers run the two tiny stages."""
    kafka.program = PROGRAM
    kafka.configure(takeover_seconds=3)
    return kafka
