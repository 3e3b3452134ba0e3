"""Noticing that compaction may have removed a tombstone before it was learned, so that its sample stays.

Kafka keeps a tombstone for at least `delete.retention.ms`. A partition whose unread records may be older is
*overdue*, and there any offset without a record may have been a tombstone.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from streambayes.errors import Loss
from streambayes.kafka.range_reader import read_range
from streambayes.kafka.reader import Batch, partition_of
from streambayes.kafka.topics import LATEST, Topics
from streambayes.loop import Timer
from streambayes.offsets import Partition
from streambayes.records.times import now_ms
from streambayes.store.state import State


class Compaction:
    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._retentions: dict[tuple[str, str], int | None] = {}
        self._refresh = Timer(60)
        self._goals: dict[tuple[Partition, str], tuple[int, int]] = {}
        """An end offset that the cursor has yet to reach, and when it was the end."""
        self._overdue: dict[Partition, tuple[int, int]] = {}
        """As of the last inspection, each with the stretch of offsets that is in doubt."""

    def inspect(self, state: State, partitions: Iterable[Partition]) -> dict[Partition, int]:
        """Gives the times in `State.learned_until` that can move on."""
        if self._refresh.due():
            self._retentions.clear()
        retentions = {
            p: kept
            for p in partitions
            if p in state.cursors and (kept := self._retention(state, p.topic)) is not None
        }
        now, times, self._overdue = now_ms(), {}, {}
        for partition, end in self._topics.offsets(retentions, LATEST).items():
            cursor, known = state.cursors[partition], state.learned_until.get(partition, 0)
            key = partition, state.topic_ids[partition.topic]
            untouched = cursor == state.starts.get(partition) and not state.imported
            goal, then = (cursor, now) if cursor >= end or untouched else self._goals.get(key, (end, now))
            self._goals[key] = (end, now) if cursor >= goal else (goal, then)
            if cursor >= goal and then > known:
                known = times[partition] = then
            limit = max(now - retentions[partition], 0)
            # With no time on record, a recent record before the cursor shows that the unread ones are recent too.
            if known < limit and (known or self._topics.offsets([partition], limit)[partition] >= cursor):
                self._overdue[partition] = max(cursor, state.excused.get(partition, 0)), end
        return times

    def check(self, batch: Batch) -> None:
        """Raises `Loss` if a tombstone may be missing from it."""
        if gaps := self._gaps(
            {p: (move.start or 0, move.end) for p, move in batch.moves.items()}, batch.messages
        ):
            raise missed_tombstones(gaps[0])

    def backlog_gaps(self, state: State, partitions: Iterable[Partition]) -> list[Partition]:
        """Where a learner would find that tombstones may be missing. Reads the backlog of overdue partitions."""
        self.inspect(state, partitions)
        starts, ends = ({p: stretch[side] for p, stretch in self._overdue.items()} for side in (0, 1))
        return self._gaps(self._overdue, read_range(self._topics, starts, ends))

    def _gaps(
        self, stretches: Mapping[Partition, tuple[int, int]], messages: Iterable[Any]
    ) -> list[Partition]:
        """The overdue partitions in whose stretch of offsets these messages leave a gap."""
        doubted = {
            p: range(max(a, self._overdue[p][0]), b) for p, (a, b) in stretches.items() if p in self._overdue
        }
        if not doubted:
            return []
        found = Counter(p for each in messages if each.offset() in doubted.get(p := partition_of(each), ()))
        return [partition for partition, offsets in doubted.items() if found[partition] < len(offsets)]

    def _retention(self, state: State, topic: str) -> int | None:
        """How long tombstones are kept. None if the topic is not known to be compacted."""
        if (key := (topic, state.topic_ids[topic])) not in self._retentions:
            kept = (
                self._topics.setting(topic, "delete.retention.ms")
                if self._topics.is_compacted(topic)
                else None
            )
            self._retentions[key] = int(kept) if kept else None
        return self._retentions[key]


def missed_tombstones(partition: Partition) -> Loss:
    return Loss(
        f"compaction may have removed tombstones of {partition} before they were learned: it went unread for longer "
        "than its delete.retention.ms. Run `streambayes recover --start-over` to learn what the topics hold now, "
        "or `streambayes recover` to go on and accept that deleted samples may stay"
    )
