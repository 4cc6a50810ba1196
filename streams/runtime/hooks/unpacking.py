"""aiokafka's reading of a response, made to take whole batches and only as much as fits.

aiokafka copies each record into an object of its own, a fifth of a worker's time. And it inflates
a batch to any size, so that one megabyte from one producer could take all the memory.
"""

import mmap
from collections.abc import Iterator
from typing import Any

import cramjam
from aiokafka.codec import snappy_decode
from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from aiokafka.record.memory_records import _MemoryRecordsPy

from streams.runtime.fetch import MAX_BATCH_BYTES, MAX_BATCH_RECORDS, RecordBatch

FETCH_BYTES = 2 * 2**20  # a fetch ends with the batch that passes this
COUNT_AT, BODY_AT = 57, 61  # in a batch
LOG_APPEND_TIME = 1
CODECS = (None, cramjam.gzip, cramjam.snappy, cramjam.lz4, cramjam.zstd)  # by Kafka's numbers


class TooLarge(Exception):
    pass


class Inflater:
    """Only the consumer's thread uses it."""

    def __init__(self) -> None:
        self._room = mmap.mmap(-1, MAX_BATCH_BYTES, access=mmap.ACCESS_COPY)  # free until used

    def __call__(self, codec: Any, packed: memoryview) -> bytes:
        if codec is cramjam.snappy:  # whose format cannot inflate by more than 22 times
            inflated = bytes(snappy_decode(packed))
        else:
            try:
                inflated = self._room[: codec.decompress_into(packed, self._room)]
            except cramjam.DecompressionError as error:  # the broker has checked all else
                raise TooLarge from error
        # A line costs a stage as much as a record. Workers' own batches are never so large.
        if len(inflated) > FETCH_BYTES and inflated.count(b"\n") > MAX_BATCH_RECORDS:
            raise TooLarge
        return inflated


inflate = Inflater()


class RawBatches(_MemoryRecordsPy):  # type: ignore[misc]
    def __iter__(self) -> Iterator[tuple[Any, memoryview]]:
        """Each batch, and its bytes."""
        while (raw := self._next_slice) is not None:
            yield self.next_batch(), raw


class Batches(fetcher.PartitionRecords):  # type: ignore[misc]
    next_fetch_offset: int

    def _unpack_records(self) -> Iterator[RecordBatch]:
        for batch, raw in self._records:
            if self._check_crcs and not batch.validate_crc():
                raise CorruptRecordException(f"a batch of {self._tp} has a wrong checksum")
            start, self.next_fetch_offset = self.next_fetch_offset, batch.next_offset
            if self._is_committed_data(batch):
                yield _unpack(batch, raw, start)

    def _is_committed_data(self, batch: Any) -> bool:
        if batch.producer_id is None:
            return True
        self._consume_aborted_up_to(batch.base_offset)
        if not batch.is_control_batch:
            return not (batch.is_transactional and batch.producer_id in self._aborted_producers)
        self._aborted_producers.discard(batch.producer_id)  # a marker ends its transaction
        return False


def _unpack(batch: Any, raw: memoryview, start: int) -> RecordBatch:
    end = batch.next_offset
    if batch.producer_id is None:
        base, raw = _in_second_format(list(batch))
        batch = DefaultRecordBatch(raw)
    else:
        base = batch.base_offset
    start, records = max(start, base), int.from_bytes(raw[COUNT_AT:BODY_AT])
    try:
        if end - start > MAX_BATCH_RECORDS:
            raise TooLarge
        codec, packed = CODECS[batch.compression_type], raw[BODY_AT:]
        body = inflate(codec, packed) if codec else packed
    except TooLarge:
        return RecordBatch(start, skipped=end - start)
    is_stamped = batch.timestamp_type == LOG_APPEND_TIME
    timestamp = batch.max_timestamp if is_stamped else batch.first_timestamp
    return RecordBatch(start, body, records, base, timestamp, is_stamped)


def _in_second_format(records: list[Any]) -> tuple[int, memoryview]:
    """The first offset, and the batch. A topic may still hold the format from before Kafka 0.11."""
    base, builder = records[0].offset, DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**30)
    for record in records:
        builder.append(record.offset - base, record.timestamp, record.key, record.value, [])
    return base, memoryview(builder.build())


class Response(fetcher.FetchResult):  # type: ignore[misc]
    _partition_records: Batches | None

    def getall(self, max_records: object = None) -> list[RecordBatch]:
        batches, size = [], 0
        if self.check_assignment(self._topic_partition) and self._partition_records:
            while size < FETCH_BYTES and (batch := next(self._partition_records, None)):
                batches.append(batch)
                size += batch.size
            self._update_position()
            if size < FETCH_BYTES:
                self._partition_records = None
        return batches


def install() -> None:
    """aiokafka offers no way to pass these in, so they replace its own in this process."""
    fetcher.MemoryRecords = RawBatches
    fetcher.PartitionRecords, fetcher.FetchResult = Batches, Response
