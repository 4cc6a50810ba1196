import signal

import pytest

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def brokers():
    """The address of the real broker that all tests share."""
    from tests.kafka.broker import running_broker

    with running_broker() as address:
        yield address


@pytest.fixture
def kafka(brokers, tmp_path):
    """A deployment with its own name, whose workers end with the test."""
    from tests.kafka.deployment import Deployment

    with Deployment(brokers, tmp_path) as deployment:
        yield deployment
