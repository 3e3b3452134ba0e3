"""Lag, measured from outside the roles, so that it stays true when one is stuck, waiting or has no replica."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from streambayes.errors import Misconfigured, StreambayesError
from streambayes.kafka.clients import Kafka
from streambayes.kafka.topics import EARLIEST, LATEST, Topics
from streambayes.loop import Loop
from streambayes.offsets import Offsets, Partition
from streambayes.records.types import Article, Statement
from streambayes.roles.classifier import offset_metadata as bookmarks
from streambayes.roles.config import WorkerConfig
from streambayes.roles.inputs import Inputs
from streambayes.roles.monitoring.metrics import Backlog, Metrics
from streambayes.settings import Role
from streambayes.store.store import Store

log = logging.getLogger(__name__)

_AFTER_REFUSAL = 60.0


class Lag(Loop):
    """Every worker measures both roles, over all partitions. Failing to measure is never trouble for the worker."""

    name = "lag"

    def __init__(
        self, config: WorkerConfig, store: Store | None, metrics: Metrics, stop: threading.Event
    ) -> None:
        super().__init__(stop, config.running.check_interval)
        self._metrics = metrics
        self._queues = list(_queues(config, store))

    def step(self) -> None:
        for queue in self._queues:
            self.beat()
            self._metrics.backlog(queue.role, queue.measure())
        self.stop.wait(self.interval)

    def close(self) -> None:
        for queue in self._queues:
            queue.topics.close()


def backlogs(config: WorkerConfig, store: Store) -> dict[Role, int]:
    """The records that wait for each role now. Raises `Outage` or `Misconfigured` if Kafka cannot say."""
    counts: dict[Role, int] = {}
    for queue in _queues(config, store):
        with closing(queue.topics):
            counts[queue.role] = queue.count().waiting
    return counts


def _queues(config: WorkerConfig, store: Store | None) -> Iterator[_Queue]:
    """A model that has no store has no learners."""
    if store:
        yield _Samples(config, store)
    yield _Queue("classifier", Article, config)


class _Queue:
    """The records that wait for one role."""

    def __init__(self, role: Role, kind: type[Any], config: WorkerConfig) -> None:
        self.role: Role = role
        self._inputs: Inputs[Any] = Inputs(kind, config.services, config.outside, config.mappings)
        self.topics = Topics(Kafka(config.services), config.services.group(role))
        self._refused_until = 0.0

    def measure(self) -> Backlog | None:
        """None while Kafka cannot say, or will not: a worker may have rights to its own role's topics alone."""
        if time.monotonic() < self._refused_until:
            return None
        try:
            return self.count()
        except StreambayesError as error:
            log.debug("cannot measure lag", extra={"role": self.role, "reason": str(error)})
            if isinstance(error, Misconfigured):
                self._refused_until = time.monotonic() + _AFTER_REFUSAL
            return None

    def count(self) -> Backlog:
        topics = self.topics
        partitions = topics.partitions(filter(topics.exists, self._inputs.topics))
        starts, ends = topics.offsets(partitions, EARLIEST), topics.offsets(partitions, LATEST)
        cursors = self._cursors(partitions)
        cursors = {
            **self._inputs.first_offsets(topics, [p for p in partitions if p not in cursors]),
            **cursors,
        }
        waiting = sum(max(ends[p] - max(cursors[p], starts[p]), 0) for p in partitions)
        return Backlog(waiting, sum(cursors[p] for p in partitions))

    def _cursors(self, partitions: list[Partition]) -> Offsets:
        committed = self.topics.committed(partitions)
        counts = bookmarks.first_counts(partitions, committed)
        firsts = bookmarks.starts(set(partitions) - committed.keys(), counts, self._inputs, self.topics)
        return firsts | {partition: offset for partition, (offset, _) in committed.items()}


class _Samples(_Queue):
    def __init__(self, config: WorkerConfig, store: Store) -> None:
        super().__init__("learner", Statement, config)
        self._store = store

    def _cursors(self, partitions: list[Partition]) -> Offsets:
        """Redis's cursors are the truth. The group's trail them by seconds, and stand in when Redis has none."""
        with suppress(StreambayesError):
            if (state := self._store.state()) and not state.dropped:
                return state.cursors
        return super()._cursors(partitions)
