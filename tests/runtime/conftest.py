import pytest

from tests.runtime.tally import PROGRAM


@pytest.fixture
def kafka(kafka):
    """These tests start many workers, so they fork them."""
    kafka.program = "streams.cli.main:main"
    return kafka


@pytest.fixture
def tally(kafka):
    """A deployment whose workers run the two tiny stages."""
    kafka.program = PROGRAM
    kafka.configure(takeover_seconds=3)
    return kafka
