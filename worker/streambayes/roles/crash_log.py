"""Naming the records that a role is working on, in case one of them kills it."""

import logging
import re
from typing import Any, NamedTuple

from streambayes.errors import Misconfigured
from streambayes.kafka.reader import Batch, partition_of
from streambayes.kafka.topics import LATEST, Topics
from streambayes.loop import Timer
from streambayes.offsets import Offsets, Partition

log = logging.getLogger(__name__)

_RANGE = re.compile(r"([\w.-]+):(\d+)@(\d+)(?:-(\d+))?", re.ASCII)
_LOGGED_SECONDS = 3
"""Longer than a role works without recording its progress."""


class Range(NamedTuple):
    """Offsets of one partition, both ends included."""

    partition: Partition
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.partition}@{self.first}" + f"-{self.last}" * (self.last > self.first)

    @classmethod
    def parse(cls, text: str) -> Range:
        found = _RANGE.fullmatch(text)
        if not found or (first := int(found[3])) > (last := int(found[4] or first)):
            raise Misconfigured(
                f"--set-aside must be TOPIC:PARTITION@OFFSET or TOPIC:PARTITION@FIRST-LAST, not {text!r}"
            )
        return cls(Partition(found[1], int(found[2])), first, last)

    def holds(self, message: Any) -> bool:
        """`replay` cannot send a tombstone back, so one counts only if it is named alone."""
        return (
            partition_of(message) == self.partition
            and self.first <= message.offset() <= self.last
            and (message.value() is not None or self.first == self.last)
        )


class CrashLog:
    """A process that is killed can log nothing, but whoever gains its partitions soon meets the same records.

    So the first seconds of work on a backlog are logged in advance, and the last such line names the killer's batch.
    """

    def __init__(self, role: str, topics: Topics, always: bool) -> None:
        self._role, self._topics, self._always = role, topics, always
        self._latest: list[Range] = []
        self._before: list[Range] = []
        self.restart()

    def restart(self) -> None:
        """Partitions have moved."""
        self._backlog_ends: Offsets = {}
        self._second, self._seconds = Timer(1), 0  # a slow batch counts as one second

    def begin(self, batch: Batch) -> None:
        self._before = self._latest
        self._latest = [
            Range(p, start or 0, end - 1) for p, (start, end) in batch.moves.items() if start != end
        ]
        if self._always or self._is_early():
            log.info("working on records", extra={"part": self._role, **self.records()})

    def records(self) -> dict[str, list[str]]:
        """The batch before may still be on its way to Redis or Kafka."""
        return {"records": list(map(str, self._latest)), "records_before": list(map(str, self._before))}

    def _is_early(self) -> bool:
        if self._seconds > _LOGGED_SECONDS:
            return False
        self._seconds += self._second.due()
        unasked = [each.partition for each in self._latest if each.partition not in self._backlog_ends]
        self._backlog_ends = {**self._backlog_ends, **self._topics.offsets(unasked, LATEST)}
        return any(each.first < self._backlog_ends[each.partition] for each in self._latest)
