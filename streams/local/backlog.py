"""A large backlog is taken in by a second process, since two threads would share Python's lock.

That process stores nothing. It starts from what is committed, and sends round after round until
it has caught up. So it may die at any time, and it ends by itself if the server does.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import suppress
from queue import Queue
from threading import Thread
from typing import BinaryIO

from streams.local.intake import Intake, Start
from streams.local.rounds import Round
from streams.runtime import allocator
from streams.runtime.logs import logging_compiling, start_logging

ROUNDS_AHEAD = 3  # so that it works while the server loads its web view, or waits for the disk
NICENESS = 5  # the server has more to do, and cannot share it among threads


class Backlog:
    def __init__(self, start: Start) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=1 << 20,  # the most that Linux gives anyone
            process_group=0,  # so that Ctrl-C stops only the server, which then stops this
        )
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            pickle.dump(start, pipe)

    def round(self) -> Round | None:
        """None if the process has died."""
        assert self._process.stdout
        try:
            round: Round = pickle.load(self._process.stdout)
        except EOFError, pickle.UnpicklingError:
            return None
        return round

    def close(self) -> None:
        with self._process:
            self._process.kill()


def _send_rounds() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    allocator.keep_lean()
    pipe, sys.stdout = os.fdopen(os.dup(1), "wb"), sys.stderr
    start: Start = pickle.load(sys.stdin.buffer)
    start_logging(start.settings.log_level)
    os.nice(NICENESS)
    unsent: Queue[bytes] = Queue(ROUNDS_AHEAD)
    Thread(target=_send, args=(unsent, pipe), daemon=True).start()
    with logging_compiling():
        intake, is_full = Intake(start), True
        while is_full:
            round = intake.round(time.time())
            unsent.put(pickle.dumps(round))
            is_full = round.is_full
    unsent.join()


def _send(unsent: Queue[bytes], pipe: BinaryIO) -> None:
    while True:
        pipe.write(unsent.get())
        pipe.flush()
        unsent.task_done()


if __name__ == "__main__":
    _send_rounds()
