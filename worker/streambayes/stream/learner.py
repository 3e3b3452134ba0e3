"""The learner: samples from Kafka become commits to Redis."""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from streambayes.errors import BadRecord, Conflict, Outage, StreambayesError
from streambayes.features.records import Statement
from streambayes.loop import Timer
from streambayes.models.claims import Claim, Learn
from streambayes.models.classes import class_of
from streambayes.models.lesson import Lesson, Outcome
from streambayes.monitoring.metrics import Metrics
from streambayes.store.commit import Commit
from streambayes.store.mirror import Mirror
from streambayes.store.state import Offsets, Partition, State
from streambayes.store.store import Store
from streambayes.stream.audit import Audit
from streambayes.stream.claims import RecordClaims
from streambayes.stream.continuity import Continuity, note_for
from streambayes.stream.reader import Batch
from streambayes.stream.role import Plan, RoleLoop

log = logging.getLogger(__name__)

_FIRST_BYTES, _MOST_BYTES = 256 << 10, 8 << 20


@dataclass
class _Work:
    """A batch on its way to Redis."""

    batch: Batch
    claims: list[Claim] = field(default_factory=list)
    messages: list[Any] = field(default_factory=list)
    """The message of each claim."""
    bad: list[tuple[Any, BadRecord]] = field(default_factory=list)
    outcomes: list[str] = field(default_factory=list)
    new_classes: list[str] = field(default_factory=list)


class Learner(RoleLoop[Statement]):
    """Redis's cursors are the truth. Whatever goes wrong, the batch is dropped and reading starts again there."""

    name = "learner"

    def __init__(
        self, plan: Plan, store: Store, mirror: Mirror, metrics: Metrics, stop: threading.Event
    ) -> None:
        super().__init__("learner", Statement, plan, metrics, stop)
        self._store = store
        self._continuity = Continuity(store, self.topics, self.inputs, plan.given)
        self._audit = Audit(mirror, metrics, plan.running.audit_rate)
        self._committer = ThreadPoolExecutor(1, "commit")
        self._in_flight: Future[None] | None = None
        self._state: State | None = None
        self._reached: dict[Partition, int] = {}
        self._batch_bytes = _FIRST_BYTES
        self._check_in, self._inspection = Timer(0.25), Timer(3)

    def step(self) -> None:
        try:
            if self._inspection.due() or not self.positioned or self._state is None:
                self._land()
                self._state = self._align()
            if self._state.dropped:
                raise Outage(
                    "the model was dropped, so this learner idles. `import` or `recover --start-over` makes a new one"
                )
            batch = self.reader.read(self._batch_bytes, wait=0.1)
            if batch.moves:
                self._learn(batch, self._state)
            else:
                self._land()
            if self._check_in.due():
                self.check_in()
        except Conflict as conflict:
            log.info("a commit was refused, so its batch is read again", extra={"changed": str(conflict)})
            self.metrics.conflicts.inc()
            self.abandon()

    def _learn(self, batch: Batch, state: State) -> None:
        work = self._decode(batch, state)
        lesson = Lesson(work.claims, state.settings.counting)
        self._land()  # all of the above overlapped the commit before

        now = self._store.state()
        if now is None or (now.generation, now.settings) != (state.generation, state.settings):
            raise Conflict("model")
        change, outcomes = lesson.settle(self._store.entries(lesson.ids), self._store.standing(now))
        self._account(work, outcomes)
        for message, bad in work.bad:
            self.rejects.send(message, bad, state.topic_ids[message.topic()])
        self.writer.confirm()  # no cursor passes a reject that Kafka does not hold
        self._in_flight = self._committer.submit(
            self._commit, self._store.pack(now, change, batch.moves), work
        )
        self._pace(batch, len(change.increments))

    def _decode(self, batch: Batch, state: State) -> _Work:
        work = _Work(batch)
        claims = RecordClaims(self.inputs, self._store.name, state.settings.counting, state.topic_ids)
        for message, value in zip(batch.messages, batch.values, strict=True):
            try:
                claim = claims.of(message, value)
            except BadRecord as bad:
                work.bad.append((message, bad))
                continue
            if claim is None:
                work.outcomes.append(Outcome.FILTERED)
            else:
                work.claims.append(claim)
                work.messages.append(message)
        return work

    def _account(self, work: _Work, outcomes: list[Outcome | BadRecord]) -> None:
        new = []
        for claim, message, outcome in zip(work.claims, work.messages, outcomes, strict=True):
            if isinstance(outcome, BadRecord):
                work.bad.append((message, outcome))
                continue
            work.outcomes.append(outcome)
            if outcome is Outcome.LEARNED and isinstance(claim, Learn):
                new.append(claim.sample)
        work.outcomes += ["rejected"] * len(work.bad)
        work.new_classes = [class_of(sample.spelling) for sample in new]
        self._audit.score(new)

    def _commit(self, commit: Commit, work: _Work) -> None:
        """Runs in the background."""
        with self.metrics.commit_seconds.time():
            self._store.send(commit)
        self._reached |= {partition: move.end for partition, move in work.batch.moves.items()}
        self.metrics.samples(work.outcomes, work.new_classes)
        self.metrics.latency("learner", work.batch.timestamps())

    def _land(self) -> None:
        """Wait for the commit in flight, and raise what it raised."""
        in_flight, self._in_flight = self._in_flight, None
        if in_flight:
            in_flight.result()

    def _pace(self, batch: Batch, counters: int) -> None:
        """Size the next batch so that its commit holds Redis about as long as the settings ask."""
        fitting = batch.size * self.plan.running.commit_counters // max(counters, 1)
        if fitting < batch.size or batch.size > self._batch_bytes // 2:
            self._batch_bytes = max(min(fitting, 2 * self._batch_bytes, _MOST_BYTES), 1)

    def _align(self) -> State:
        """Compare with Redis and the topics, and read on from Redis's cursors. Idle partitions need this too."""
        self.prepare_topics(self.plan.services.topic("rejects"))
        self.metrics.redis_memory(*self._store.check_policy()[:2])
        if self.membership.joined:
            self.check_in()
        state = self._continuity.inspect(self.membership.partitions, self._reached)
        cursors = {p: state.cursors[p] for p in self.membership.partitions if p in state.cursors}
        if not state.dropped:
            self._store.check_whole(state)
            self._report(state, cursors)
        if not self.positioned or cursors != self.reader.cursors:
            self.reader.seek(cursors)
        self._reached, self.positioned = dict(cursors), True
        return state

    def _report(self, state: State, cursors: Offsets) -> None:
        """The group's offsets are for lag monitors, and for telling a wiped Redis from a new one."""
        self.membership.commit(
            cursors, {partition: note_for(state, partition) for partition in cursors}, wait=False
        )
        self.metrics.lag("learner", self.topics.lag(cursors))

    def abandon(self) -> None:
        with suppress(StreambayesError):
            self._land()
        super().abandon()

    def close(self) -> None:
        with suppress(StreambayesError):
            self._land()
            if self._state and self.positioned:
                self._report(self._state, self._reached)
        self._committer.shutdown()
        super().close()
