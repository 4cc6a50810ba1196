"""librdkafka's mock cluster: a broker inside this process, which speaks Kafka on loopback.

It has no disk, compaction or fencing, and keeps only the last `KEPT_BYTES` of a partition.
"""

import ctypes
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from confluent_kafka import cimpl

KEPT_BYTES = 5_000_000
_PRODUCER = 0


@contextmanager
def mock_cluster(partitions_by_topic: Mapping[str, int]) -> Iterator[str]:
    """Run a broker that has these topics, and give its address."""
    # confluent-kafka does not wrap this API, but its extension links the library that has it.
    library = ctypes.CDLL(cimpl.__file__)

    def call(name: str, returns: Any, *arguments: Any) -> Any:
        function = getattr(library, f"rd_kafka_{name}")
        function.restype = returns
        return function(*arguments)

    no_message = (None, c_size_t(0))
    config = c_void_p(call("conf_new", c_void_p))
    call("conf_set", c_int, config, b"log_level", b"0", *no_message)
    client = c_void_p(call("new", c_void_p, _PRODUCER, config, *no_message))
    cluster = c_void_p(call("mock_cluster_new", c_void_p, client, 1))
    try:
        call("mock_group_initial_rebalance_delay_ms", None, cluster, 0)
        for topic, partitions in partitions_by_topic.items():
            call("mock_topic_create", c_int, cluster, topic.encode(), partitions, 1)
        yield call("mock_cluster_bootstraps", c_char_p, cluster).decode()
    finally:
        call("mock_cluster_destroy", None, cluster)
        call("destroy", None, client)
