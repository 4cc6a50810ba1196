import random
import socket
import time
from contextlib import suppress

handed_out = set()


def eventually(check, seconds=120):
    """Call `check` until it neither fails an assertion nor returns False; give its result."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            assert result is not False, f"still false after {seconds} s"
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
        else:
            return result


def free_port():
    """A port below those that the system gives to clients, so it stays free over a restart."""
    while True:
        port = random.SystemRandom().randrange(15_000, 32_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in handed_out:
                handed_out.add(port)
                return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
