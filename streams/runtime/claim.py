"""The sole right to commit for one task."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer, TopicPartition

from streams.errors import UserError
from streams.runtime.clients import client_config
from streams.runtime.ledger import CLAIM, Change
from streams.settings import Kafka
from streams.stages.stage import Output

TIMEOUT_SECONDS = 30
OUR_OFFSET = "wornpath"  # tells the offsets that steps commit from those that a person sets
FOR_AN_ADMINISTRATOR = {
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
}


class Setback(Exception):
    """The task cannot go on from its memory. A new assignment starts it from what is committed."""


@contextmanager
def kafka_failures(doing: str) -> Iterator[None]:
    """Sorts failures into those that another try may mend and those that need a person."""
    try:
        yield
    except (KafkaException, KafkaError) as error:  # type: ignore[misc]
        # A fenced producer's `poll` raises a bare KafkaError, which is not even a BaseException.
        cause = error.args[0] if isinstance(error, KafkaException) else error
        if cause.code() in FOR_AN_ADMINISTRATOR:
            raise UserError(f"cannot {doing}: {cause.str()}; see `wornpath topics`") from None
        raise Setback(f"could not {doing}: {cause.str()}") from None
    except SystemError as error:  # how a delivery callback may report that it was fenced
        raise Setback(f"could not {doing}: {error.__cause__}") from error


def producer_config(settings: Kafka) -> dict[str, Any]:
    return client_config(settings) | {
        "enable.idempotence": True,
        "compression.type": "lz4",
        "partitioner": "murmur2_random",
        "linger.ms": 5,
        "retry.backoff.ms": 10,
        "reconnect.backoff.max.ms": 1000,
        "queue.buffering.max.kbytes": 32_000,
    }


class Claim:
    """Making one fences the task's last owner and settles its open transaction."""

    def __init__(self, settings: Kafka, changelog: str, partition: int) -> None:
        self.changelog = changelog
        self.partition = partition
        self.token = secrets.token_hex(8).encode()
        self.offset = -1  # of the last record that this claim put in the changelog
        self._failure: KafkaError | None = None
        identity = {"transactional.id": f"{changelog}-{partition}"}
        with kafka_failures(f"claim {changelog}"):
            self._producer = Producer(producer_config(settings) | identity)
            self._producer.list_topics(changelog, timeout=TIMEOUT_SECONDS)
            self._producer.init_transactions(TIMEOUT_SECONDS)

    def mark(self, plain: Producer) -> None:
        """Write the token outside any transaction. Recovery is done once it has read this far."""
        with kafka_failures(f"write to {self.changelog}"):
            plain.produce(self.changelog, self.token, CLAIM, self.partition, self._delivered)
            while self.offset < 0 and not self._failure:
                plain.poll(0.01)
            if self._failure:
                raise KafkaException(self._failure)

    def commit(
        self,
        outputs: Sequence[Output],
        changes: Sequence[Change],
        offset: TopicPartition | None,
        group: Any,
    ) -> None:
        """Publish the outputs, the changes and the group's offset, all or none."""
        producer = self._producer
        with kafka_failures(f"commit to {self.changelog}"):
            producer.begin_transaction()
            for topic, key, value, partition in outputs:
                self._produce(topic, key, value, -1 if partition is None else partition)
            for key, value in changes[:-1]:
                self._produce(self.changelog, key, value, self.partition)
            self._produce(self.changelog, *changes[-1], self.partition, self._delivered)
            if offset:
                producer.send_offsets_to_transaction([offset], group, TIMEOUT_SECONDS)
            producer.commit_transaction(TIMEOUT_SECONDS)

    def _produce(
        self,
        topic: str,
        key: bytes | None,
        value: bytes | None,
        partition: int,
        delivered: Callable[[KafkaError | None, Message], None] | None = None,
    ) -> None:
        while True:
            try:
                return self._producer.produce(topic, value, key, partition, delivered)
            except BufferError:
                self._producer.poll(0.05)

    def _delivered(self, error: KafkaError | None, record: Message) -> None:
        self._failure = error
        self.offset = max(self.offset, -1 if error else record.offset() or 0)
