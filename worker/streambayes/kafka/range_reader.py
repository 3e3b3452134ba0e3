"""Reading what topics already hold, outside any group: a stretch of records, or the rejects of one model."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from streambayes.errors import Outage
from streambayes.kafka.clients import Kafka
from streambayes.kafka.reader import Reader
from streambayes.kafka.rejects import Reject
from streambayes.kafka.topics import EARLIEST, LATEST, Topics
from streambayes.offsets import Offsets, Partition

_BATCH_BYTES = 4 << 20
_PATIENCE = 30.0


class RangeReader:
    """Commits no offset, so it disturbs no worker."""

    def __init__(self, kafka: Kafka, topics: Topics) -> None:
        self._kafka = kafka
        self._topics = topics

    def offsets(self, topic: str, time: int) -> dict[Partition, int]:
        """As `Topics.offsets`, for a whole topic. Empty if there is no such topic."""
        exists = self._topics.exists(topic)
        return self._topics.offsets(self._topics.partitions([topic]), time) if exists else {}

    def read(self, starts: Offsets, ends: Offsets) -> Iterator[Any]:
        """The messages from `starts` up to `ends`, in order within each partition."""
        wanted = {partition: start for partition, start in starts.items() if start < ends[partition]}
        if not wanted:
            return
        with closing(Reader(self._kafka, self._topics.group)) as reader:
            reader.seek(wanted)
            deadline = time.monotonic() + _PATIENCE
            while any(cursor < ends[partition] for partition, cursor in reader.cursors.items()):
                batch = reader.read(_BATCH_BYTES, wait=0.1)
                for message in batch.messages:
                    if message.offset() < ends[Partition(message.topic(), message.partition())]:
                        yield message
                if batch.moves:
                    deadline = time.monotonic() + _PATIENCE
                elif time.monotonic() > deadline:
                    raise Outage(f"Kafka has delivered nothing of {next(iter(wanted)).topic!r}; try again")

    def rejects(self, since: Offsets | None = None) -> Iterator[Reject]:
        """This model's rejects up to now, each origin once. Those that were cut short are fetched whole."""
        services = self._kafka.services
        topic = services.topic("rejects")
        starts = {
            p: max(first, (since or {}).get(p, 0)) for p, first in self.offsets(topic, EARLIEST).items()
        }
        seen: set[tuple[str, str, Partition, int]] = set()
        for message in self.read(starts, self._topics.offsets(starts, LATEST)):
            if (reject := Reject.read(message, services.model)) is None:
                continue
            if (origin := (reject.role, reject.topic_id, reject.partition, reject.offset)) not in seen:
                seen.add(origin)
                yield reject if reject.whole else self._fetched(reject)

    def _fetched(self, reject: Reject) -> Reject:
        topic, partition, offset = reject.partition.topic, reject.partition, reject.offset
        if (
            self.offsets(topic, EARLIEST).get(partition, offset + 1) <= offset
            and self._topics.ids([topic])[topic] == reject.topic_id
            and offset < self._topics.offsets([partition], LATEST)[partition]
        ):
            for message in list(self.read({partition: offset}, {partition: offset + 1})):
                return replace(reject, message=message, whole=True)
        return reject
