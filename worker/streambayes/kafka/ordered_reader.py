"""Reading several partitions as one, in order of their records' timestamps."""

from collections import Counter, deque
from heapq import heapify, heappop, heapreplace
from typing import Any

from streambayes.kafka.reader import Batch, Reader, partition_of
from streambayes.kafka.topics import LATEST, Topics
from streambayes.offsets import Move, Offsets, Partition
from streambayes.records.times import now_ms

_BUFFER_BYTES = 32 << 20
_RECORD_BYTES = 200
"""What a record takes in memory besides its value."""


class OrderedReader:
    """As `Reader`. It looks up where the partitions end, hands out all up to there in order, and then looks again.

    So a backlog comes in the order in which its records would have come live.
    """

    def __init__(self, reader: Reader, topics: Topics) -> None:
        self._reader = reader
        self._topics = topics
        self.bounds: Offsets | None = None
        """Offsets that it does not go past."""
        self._start({})

    def seek(self, cursors: Offsets) -> None:
        self._reader.seek(cursors)
        self._start(cursors)

    def _start(self, cursors: Offsets) -> None:
        self.cursors = dict(cursors)
        self.read_until: int | None = None
        """A time by which all records that were there, within the bounds, have been handed out."""
        self._fetched = dict(cursors)
        self._queues: dict[Partition, deque[Any]] = {partition: deque() for partition in cursors}
        self._bytes: Counter[Partition] = Counter()
        self._ends: Offsets = {}
        self._looked = 0

    def read(self, most_bytes: int, wait: float) -> Batch:
        if not self._ends:
            self._looked, ends = now_ms(), self._topics.offsets(self.cursors, LATEST)
            self._ends = ends if self.bounds is None else {p: min(ends[p], self.bounds[p]) for p in ends}
        if self._lacking() or not self._unread():
            self._fetch(most_bytes, wait)
        messages = [] if self._lacking() else self._merge(most_bytes)
        moves = {}
        for partition, queue in self._queues.items():
            end = queue[0].offset() if queue else self._fetched[partition]
            if end > self.cursors[partition]:
                moves[partition], self.cursors[partition] = Move(self.cursors[partition], end), end
        if not self._unread():
            self.read_until, self._ends = self._looked, {}
        return Batch(messages, sum(map(_size, messages)), moves)

    def _unread(self) -> bool:
        return any(self.cursors[partition] < end for partition, end in self._ends.items())

    def _lacking(self) -> set[Partition]:
        """The partitions whose next record is not here yet, and might be the oldest."""
        return {p for p, end in self._ends.items() if not self._queues[p] and self._fetched[p] < end}

    def _fetch(self, most_bytes: int, wait: float) -> None:
        """Once the queues are long, only the short ones are filled."""
        reading = self._reader.cursors.keys()
        short = {
            p: at for p, at in self._fetched.items() if self._bytes[p] * len(self._fetched) < _BUFFER_BYTES
        }
        empty = {partition for partition, queue in self._queues.items() if not queue}
        if empty - reading or (self._bytes.total() > _BUFFER_BYTES and reading - short.keys()):
            self._reader.seek(short)
        for message in self._reader.read(most_bytes, wait).messages:
            partition = partition_of(message)
            self._queues[partition].append(message)
            self._bytes[partition] += _size(message)
        self._fetched |= self._reader.cursors

    def _merge(self, most_bytes: int) -> list[Any]:
        def head(partition: Partition) -> tuple[int, Partition] | None:
            queue = self._queues[partition]
            if not queue or queue[0].offset() >= self._ends[partition]:
                return None
            time = queue[0].timestamp()[1]
            return time if time <= latest else 0, partition  # a wrong clock must not hold its partition back

        latest, messages = now_ms(), []
        heads = list(filter(None, map(head, self._ends)))
        heapify(heads)
        while heads and most_bytes > 0:
            partition = heads[0][1]
            messages.append(message := self._queues[partition].popleft())
            self._bytes[partition] -= (size := _size(message))
            most_bytes -= size
            if following := head(partition):
                heapreplace(heads, following)
            elif not self._queues[partition] and self._fetched[partition] < self._ends[partition]:
                break
            else:
                heappop(heads)
        return messages


def _size(message: Any) -> int:
    return len(message) + _RECORD_BYTES
