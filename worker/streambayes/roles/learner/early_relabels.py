"""Kafka keeps no order between topics, so under a backlog a relabel can overtake its sample."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from typing import Any

from streambayes.kafka.reader import partition_of
from streambayes.kafka.topics import Topics
from streambayes.offsets import Partition
from streambayes.store.state import State


def too_early(
    relabels: Sequence[Any], state: State, read: Collection[str], topics: Topics
) -> dict[Partition, int]:
    """Where partitions must wait: at a relabel of an unknown id, while another topic has older records to learn.

    A record waits only for older ones, so no two wait for each other.
    """
    stops: dict[Partition, int] = {}
    for topic in {message.topic() for message in relabels}:
        others = [p for p in state.cursors if p.topic != topic and p.topic in read]
        by_time = sorted((message for message in relabels if message.topic() == topic), key=_time)

        def waits(message: Any, others: list[Partition] = others) -> bool:
            return not state.has_reached(topics.offsets(others, _time(message)))

        for message in by_time[bisect_left(by_time, True, key=waits) :]:
            partition = partition_of(message)
            stops[partition] = min(message.offset(), stops.get(partition, message.offset()))
    return stops


def _time(message: Any) -> int:
    return max(int(message.timestamp()[1]), 0)
