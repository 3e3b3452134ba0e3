"""What the classifiers' group remembers, and so where it starts on a partition that it has never read."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from streambayes.kafka.topics import EARLIEST, Committed, Topics
from streambayes.offsets import Partition
from streambayes.roles.inputs import Inputs


class ClassifierOffsetMetadata(NamedTuple):
    """The note on each offset that a classifier commits."""

    topic_id: str
    partitions: int
    """How many the topic had when the group began to read it."""

    def __str__(self) -> str:
        return f"{self.topic_id} {self.partitions}"

    @classmethod
    def read(cls, note: str) -> ClassifierOffsetMetadata | None:
        """None if an operator's tool set the offset."""
        topic_id, _, partitions = note.rpartition(" ")
        return cls(topic_id, int(partitions)) if topic_id and partitions.isdecimal() else None


def first_counts(
    partitions: Collection[Partition], committed: Mapping[Partition, Committed]
) -> dict[str, int]:
    """Topic → its `ClassifierOffsetMetadata.partitions`. Give all the partitions of each topic, whoever reads them."""
    counts = dict(Counter(partition.topic for partition in partitions))
    for (topic, _), (_, note) in committed.items():
        if metadata := ClassifierOffsetMetadata.read(note):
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
