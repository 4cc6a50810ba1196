"""One line of JSON for each thing that an operator should know."""

import faulthandler
import logging
from contextlib import AbstractContextManager

from pythonjsonlogger.msgspec import MsgspecFormatter

# These report every retry as an error. What matters of it, the runtime says once.
CHATTY = ("aiokafka", "faust", "mode", "librdkafka", "streams.runtime.hooks")
NEVER = logging.CRITICAL + 1

log = logging.getLogger(__name__)


def start_logging(level: str) -> None:
    faulthandler.enable(file=2)  # a crash in compiled code would otherwise leave no trace
    handler = logging.StreamHandler()
    names = {"levelname": "level"}
    formatter = MsgspecFormatter("%(levelname)s %(message)s", rename_fields=names, timestamp="time")
    handler.setFormatter(formatter)
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("streams").setLevel(level.upper())
    for name in CHATTY:  # never below INFO, where aiokafka would print SASL exchanges
        logging.getLogger(name).setLevel(logging.INFO if level == "debug" else NEVER)


def logging_compiling() -> AbstractContextManager[None]:
    from mining.jit.notices import when_compiling

    note = "Each part of Wornpath is compiled once, at its first use here. It can take a minute."
    return when_compiling(lambda: log.info("compiling", extra={"note": note}))
