"""One line of JSON for each thing that an operator should know."""

import faulthandler
import logging

from pythonjsonlogger.msgspec import MsgspecFormatter

# These report every retry as an error. What matters of it, the runtime says once.
CHATTY = ("aiokafka", "faust", "mode", "librdkafka", "streams.runtime.hooks")
NEVER = logging.CRITICAL + 1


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
