"""Fetching batches from chosen offsets."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from math import inf
from typing import Any

from confluent_kafka import Consumer, Message, TopicPartition

from streambayes.kafka.clients import Kafka
from streambayes.kafka.fetch_size import FetchSize
from streambayes.offsets import Move, Offsets, Partition

_RECORD_BYTES = 8
"""What a record counts for besides its value, so that a run of tombstones can be cut too."""


def partition_of(message: Any) -> Partition:
    return Partition(message.topic(), message.partition())


@dataclass(frozen=True)
class Batch:
    messages: list[Any]
    size: int
    """About the records' bytes."""
    moves: dict[Partition, Move]
    """A cursor can move without a message: offsets have gaps."""

    def timestamps(self, most: int = 8) -> Iterator[int]:
        """Those of a few evenly spaced records."""
        for message in self.messages[:: len(self.messages) // most + 1]:
            yield message.timestamp()[1]


class Reader:
    """Hands out every record from the cursors on, once and in order, until the next `seek`."""

    def __init__(self, kafka: Kafka, group: str, *, one_by_one: bool = False) -> None:
        self._kafka, self._group, self._one_by_one = kafka, group, one_by_one
        self._fetch_size = FetchSize()
        self._consumer = self._connect()
        self._held: list[Any] = []
        self._wanted = 500
        self.cursors: dict[Partition, int] = {}
        """The next offset to hand out, for each partition that is being read."""

    def seek(self, cursors: Offsets) -> None:
        """Read just these partitions, from these offsets. With none, rest."""
        # Assigning anew is the one way of moving that also resets `position` and clears an out-of-range error.
        with self._kafka.errors():
            self._consumer.unassign()
            self.cursors, self._held = {}, []
            if cursors:
                self._consumer.assign(
                    [TopicPartition(*partition, offset) for partition, offset in cursors.items()]
                )
        self.cursors = dict(cursors)

    def read(self, most_bytes: int, wait: float, most_records: int = 20_000) -> Batch:
        """Whatever is there, up to about `most_bytes`. Blocks up to `wait` for the first record, and not for more."""
        most_bytes = 1 if self._one_by_one else most_bytes
        with self._kafka.errors():
            messages = self._held or self._fetch(self._wanted, wait)  # or what is held could pile up
            positions = self._consumer.position([TopicPartition(*partition) for partition in self.cursors])
        size = sum(map(len, messages)) + _RECORD_BYTES * len(messages)
        drained = not self._held and len(messages) < self._wanted and size <= most_bytes
        self._held = []
        if size > most_bytes:
            sizes = list(accumulate(len(message) + _RECORD_BYTES for message in messages))
            cut = max(bisect_right(sizes, most_bytes), 1)
            messages, self._held, size = messages[:cut], messages[cut:], sizes[cut - 1]
        if messages:
            self._wanted = min(max(len(messages) * most_bytes * 9 // (10 * size + 1), 1), most_records)

        ends = {Partition(p.topic, p.partition): p.offset for p in positions}
        for message in reversed(self._held):
            ends[partition_of(message)] = message.offset()
        moves = {p: Move(self.cursors[p], end) for p, end in ends.items() if end > self.cursors[p]}
        self.cursors |= {partition: move.end for partition, move in moves.items()}
        if self._fetch_size.adjust(size, drained, self._is_behind):  # a client's settings are fixed
            old, self._consumer = self._consumer, self._connect()
            old.close()
            self.seek(self.cursors)
        return Batch(messages, size, moves)

    def put_back(self, batch: Batch, stops: Offsets) -> Batch:
        """The last batch up to these offsets. Their partitions are read no further until the next `seek`."""
        self.seek({partition: offset for partition, offset in self.cursors.items() if partition not in stops})
        messages = [each for each in batch.messages if each.offset() < stops.get(partition_of(each), inf)]
        moves = {p: Move(move.start, stops.get(p, move.end)) for p, move in batch.moves.items()}
        return Batch(messages, batch.size, moves)

    def close(self) -> None:
        self._consumer.close()

    def _connect(self) -> Consumer:
        size = self._kafka.properties.get("fetch.max.bytes", self._fetch_size.bytes)
        # The client wants the second no larger than the first, though only producers use it.
        return self._kafka.consumer(self._group, **{"fetch.max.bytes": size, "message.max.bytes": 1_000})

    def _is_behind(self) -> bool:
        """By what the last fetches said. It asks no broker."""
        with self._kafka.errors():
            return any(
                cursor < self._consumer.get_watermark_offsets(TopicPartition(*partition), cached=True)[1]
                for partition, cursor in self.cursors.items()
            )

    def _fetch(self, most: int, wait: float) -> list[Any]:
        messages = self._consumer.consume(most, 0)
        if not messages and (first := self._consumer.poll(wait)) is not None:  # `consume` would wait for all
            messages = [first, *(self._consumer.consume(most - 1, 0) if most > 1 else ())]
        for error in map(Message.error, messages):
            if error is not None:
                raise self._kafka.sorted(error)
        return messages
