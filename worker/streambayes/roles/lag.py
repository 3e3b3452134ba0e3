"""Lag, measured from outside the roles, so that it stays true when one is stuck, waiting or has no replica."""

import logging
import threading
import time
from contextlib import closing, suppress
from typing import Any

from streambayes.errors import Misconfigured, StreambayesError
from streambayes.kafka.topics import Topics
from streambayes.loop import Loop
from streambayes.offsets import Offsets, Partition
from streambayes.roles.classifier.positions import first_counts, starts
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
        self._store, self._metrics = store, metrics
        roles: list[Role] = ["learner", "classifier"] if store else ["classifier"]
        self._sources = {role: (config.inputs(role), Topics(config.services, role)) for role in roles}
        self._refused_until = dict.fromkeys(roles, 0.0)

    def step(self) -> None:
        for role in self._sources:
            self.beat()
            self._metrics.backlog(role, self._measure(role))
        self.stop.wait(self.interval)

    def close(self) -> None:
        for _, topics in self._sources.values():
            topics.close()

    def _measure(self, role: Role) -> Backlog | None:
        """None while Kafka cannot say, or will not: a worker may have rights to its own role's topics alone."""
        if time.monotonic() < self._refused_until[role]:
            return None
        try:
            return _backlog(*self._sources[role], self._store)
        except StreambayesError as error:
            log.debug("cannot measure lag", extra={"role": role, "reason": str(error)})
            if isinstance(error, Misconfigured):
                self._refused_until[role] = time.monotonic() + _AFTER_REFUSAL
            return None


def backlogs(config: WorkerConfig, store: Store) -> dict[Role, int]:
    """The records that wait for each role now. Raises `Outage` or `Misconfigured` if Kafka cannot say."""
    counts: dict[Role, int] = {}
    for role in "learner", "classifier":
        with closing(Topics(config.services, role)) as topics:
            counts[role] = _backlog(config.inputs(role), topics, store).waiting
    return counts


def _backlog(inputs: Inputs[Any], topics: Topics, store: Store | None) -> Backlog:
    partitions = topics.partitions(filter(topics.exists, inputs.topics))
    firsts, ends = topics.limits(partitions)
    known = _cursors(partitions, inputs, topics, store)
    cursors = {**inputs.first_offsets(topics, [p for p in partitions if p not in known]), **known}
    waiting = sum(max(ends[p] - max(cursors[p], firsts[p]), 0) for p in partitions)
    return Backlog(waiting, sum(cursors[p] for p in partitions))


def _cursors(
    partitions: list[Partition], inputs: Inputs[Any], topics: Topics, store: Store | None
) -> Offsets:
    """For learners, Redis's are the truth. The group's trail them by seconds, and stand in when Redis has none."""
    with suppress(StreambayesError):
        if store and inputs.learns and (state := store.state()) and not state.dropped:
            return state.cursors
    committed = topics.committed(partitions)
    firsts = starts(set(partitions) - committed.keys(), first_counts(partitions, committed), inputs, topics)
    return firsts | {partition: offset for partition, (offset, _) in committed.items()}
