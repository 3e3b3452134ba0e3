"""Where a classifier reads on when it gains partitions, and what its group remembers to that end."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from streambayes.kafka.topics import EARLIEST, Committed, Topics
from streambayes.offsets import Partition
from streambayes.records.types import Article
from streambayes.roles.inputs import Inputs
from streambayes.roles.monitoring.metrics import Metrics

log = logging.getLogger(__name__)


class ClassifierOffsetMetadata(NamedTuple):
    """The metadata of each offset that a classifier commits."""

    topic_id: str
    partitions: int
    """How many the topic had when the group began to read it."""

    def __str__(self) -> str:
        return f"{self.topic_id} {self.partitions}"

    @classmethod
    def read(cls, text: str) -> ClassifierOffsetMetadata | None:
        """None if an operator's tool set the offset."""
        topic_id, _, partitions = text.rpartition(" ")
        return cls(topic_id, int(partitions)) if topic_id and partitions.isdecimal() else None


def first_counts(
    partitions: Collection[Partition], committed: Mapping[Partition, Committed]
) -> dict[str, int]:
    """Topic → its `ClassifierOffsetMetadata.partitions`. Give all the partitions of each topic, whoever reads them."""
    counts = dict(Counter(partition.topic for partition in partitions))
    for (topic, _), (_, text) in committed.items():
        if metadata := ClassifierOffsetMetadata.read(text):
            counts[topic] = min(counts[topic], metadata.partitions)
    return counts


def starts(
    unread: Collection[Partition], counts: Mapping[str, int], inputs: Inputs[Any], topics: Topics
) -> dict[Partition, int]:
    """A partition that was added after the group began is read whole. The others are read from `--start`."""
    added = [partition for partition in unread if partition.number >= counts[partition.topic]]
    return topics.offsets(added, EARLIEST) | inputs.first_offsets(
        topics, [p for p in unread if p not in added]
    )


class Positions:
    def __init__(self, topics: Topics, inputs: Inputs[Article], metrics: Metrics) -> None:
        self._topics, self._inputs, self._metrics = topics, inputs, metrics
        self.topic_ids: dict[str, str] = {}
        self._first_counts: dict[str, int] = {}

    def refresh(self) -> bool:
        """True at first, and if a topic was created anew. All of such a topic is later than `--start`."""
        before, self.topic_ids = self.topic_ids, self._topics.ids(self._inputs.topics)
        self._first_counts |= {topic: 0 for topic, id_ in before.items() if id_ != self.topic_ids[topic]}
        return self.topic_ids != before

    def metadata(self, partitions: Iterable[Partition]) -> dict[Partition, str]:
        return {
            p: str(ClassifierOffsetMetadata(self.topic_ids[p.topic], self._first_counts[p.topic]))
            for p in partitions
        }

    def cursors(
        self, owned: Collection[Partition], committed: Mapping[Partition, Committed]
    ) -> dict[Partition, int]:
        """From the group's offsets. Unlike samples, lost articles harm no later answer, so work goes on."""
        earliest, latest = self._topics.limits(owned)
        # An operator's tool can set an offset inside an open transaction.
        if any(offset > latest[p] for p, (offset, _) in committed.items()):
            latest = self._topics.ends(owned)
        cursors = self._starts(set(owned) - committed.keys(), committed)
        for partition, (offset, text) in committed.items():
            metadata, where = ClassifierOffsetMetadata.read(text), {"partition": str(partition)}
            cursors[partition] = max(offset, earliest[partition])
            if offset > latest[partition] or (
                metadata and metadata.topic_id != self.topic_ids[partition.topic]
            ):
                log.error("the topic was created anew; reading it from its start", extra=where)
                cursors[partition] = earliest[partition]
            elif lost := cursors[partition] - offset:
                log.error(
                    "retention removed unclassified articles; send them again, and add replicas or retention",
                    extra={**where, "first": offset, "articles": lost},
                )
                self._metrics.lost_articles.inc(lost)
        return cursors

    def _starts(self, unread: set[Partition], ours: Mapping[Partition, Committed]) -> dict[Partition, int]:
        partitions = {*self._topics.partitions(self._inputs.topics), *unread, *ours}
        # Asking about others' partitions waits for their open transactions, so do it only if it matters.
        committed = self._topics.committed(partitions) if unread else ours
        for topic, count in first_counts(partitions, committed).items():
            self._first_counts[topic] = min(count, self._first_counts.get(topic, count))
        return starts(unread, self._first_counts, self._inputs, self._topics)
