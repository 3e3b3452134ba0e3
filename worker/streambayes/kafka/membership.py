"""A place in a consumer group. It says which partitions are ours, and fetches none of them.

Fetching is `Reader`'s job, on a client of its own. So partitions move only inside `check_in`, never in the middle
of a batch, and no record can flow from an offset that the role has not chosen.
"""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from confluent_kafka import Consumer, KafkaException, TopicPartition

from streambayes.errors import Misconfigured
from streambayes.kafka.clients import Kafka
from streambayes.kafka.topics import checked
from streambayes.offsets import Offsets, Partition

_REFUSAL_SECONDS = 10
"""How long a refusal stands unless it is repeated. A member that is let in with no partitions may hear nothing."""


class Membership:
    def __init__(self, kafka: Kafka, group: str, topics: Sequence[str]) -> None:
        self._kafka = kafka
        self._group = group
        self._topics = list(topics)
        self._consumer: Consumer | None = None
        self.partitions: set[Partition] = set()
        self._moved = False
        self._refusal, self._refused_until = "", 0.0

    @property
    def joined(self) -> bool:
        return self._consumer is not None

    def check_in(self) -> bool:
        """Join, or stay in the group. True if partitions came or went, even if the same ones came back."""
        if self._consumer is None:
            self._consumer = self._kafka.consumer(self._group)
            self._consumer.subscribe(
                self._topics, on_assign=self._gain, on_revoke=self._lose, on_lost=self._lose
            )
        try:
            with self._kafka.errors():
                self._poll(self._consumer)
        except Misconfigured as refusal:
            self.close()  # a client says only once that it is kept out, so the next try needs a new one
            self._refusal, self._refused_until = str(refusal), time.monotonic() + _REFUSAL_SECONDS
        if time.monotonic() < self._refused_until:
            raise Misconfigured(self._refusal)
        moved, self._moved = self._moved, False
        return moved

    def commit(self, offsets: Offsets, metadata: Mapping[Partition, str], *, wait: bool) -> None:
        """Record offsets in the group. Without `wait`, a failure goes unnoticed."""
        if self._consumer is not None and offsets:
            with self._kafka.errors():
                if wait:
                    checked(
                        self._consumer.commit(offsets=with_metadata(offsets, metadata), asynchronous=False)
                    )
                else:
                    self._consumer.commit(offsets=with_metadata(offsets, metadata), asynchronous=True)

    def group_metadata(self) -> Any:
        """What a transaction needs in order to be refused once our partitions have moved."""
        assert self._consumer is not None
        return self._consumer.consumer_group_metadata()

    def close(self) -> None:
        if self._consumer is not None:
            with suppress(KafkaException):
                self._consumer.close()
        self._consumer, self.partitions, self._moved = None, set(), True

    def _poll(self, consumer: Consumer) -> None:
        """After a fatal error a client polls on in silence, outside the group, so it has to be replaced."""
        try:
            message = consumer.poll(0)
        except KafkaException, SystemError:  # only fatal errors are raised
            self.close()
            raise
        if message is not None:
            if (error := message.error()) is not None and error.fatal():
                self.close()
            raise KafkaException(error)

    def _gain(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.partitions |= {Partition(p.topic, p.partition) for p in partitions}
        self._moved, self._refused_until = True, 0.0
        with suppress(KafkaException):  # nothing may escape a callback
            (consumer.incremental_assign if self._kafka.incremental else consumer.assign)([])

    def _lose(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.partitions -= {Partition(p.topic, p.partition) for p in partitions}
        self._moved = True
        if self._kafka.incremental:
            with suppress(KafkaException):
                consumer.incremental_unassign([])


def with_metadata(offsets: Offsets, metadata: Mapping[Partition, str]) -> list[TopicPartition]:
    return [TopicPartition(*partition, offset, metadata[partition]) for partition, offset in offsets.items()]
