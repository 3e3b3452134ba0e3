"""The learner: samples from Kafka become commits to Redis."""

import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from streambayes.errors import BadRecord, Cause, Conflict, Outage, StreambayesError
from streambayes.kafka.ordered_reader import OrderedReader
from streambayes.kafka.reader import Batch, Reader
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.operations import Learn, Operation
from streambayes.learning.rules import Outcome
from streambayes.loop import Timer
from streambayes.model.classes import class_of
from streambayes.model.samples import Sample
from streambayes.offsets import Partition
from streambayes.records.types import Statement
from streambayes.roles.config import WorkerConfig
from streambayes.roles.learner.batch_size import BatchSize
from streambayes.roles.learner.continuity import Continuity
from streambayes.roles.learner.decoding import OperationDecoder
from streambayes.roles.learner.drafting import Drafter
from streambayes.roles.learner.early_relabels import too_early
from streambayes.roles.learner.group_offsets import OffsetReporter, group_offsets
from streambayes.roles.learner.live_accuracy import LiveAccuracy
from streambayes.roles.learner.losses import check_topic_ids
from streambayes.roles.learner.offset_metadata import admin_fields
from streambayes.roles.monitoring.metrics import Metrics, Verdict
from streambayes.roles.role_loop import RoleLoop
from streambayes.store.commit import Commit
from streambayes.store.migration import migrate
from streambayes.store.mirror import Mirror
from streambayes.store.state import State
from streambayes.store.store import Full, NoRoom, Paused, Store
from streambayes.store.window import Trimmer

log = logging.getLogger(__name__)

_POSITION_ID = "kafka:"
_DROPPED = "the model was dropped, so this learner idles. `import` or `recover --start-over` makes a new one"


@dataclass
class _Work:
    """A batch on its way to Redis."""

    batch: Batch
    operations: list[Operation] = field(default_factory=list)
    messages: list[Any] = field(default_factory=list)
    """The message of each claim."""
    bad: list[tuple[Any, BadRecord]] = field(default_factory=list)
    outcomes: list[str] = field(default_factory=list)
    new: list[Sample] = field(default_factory=list)
    verdicts: list[tuple[str, Verdict]] = field(default_factory=list)

    def record_outcomes(self, outcomes: list[Outcome | BadRecord]) -> None:
        """Take note of what became of each claim."""
        for operation, message, outcome in zip(self.operations, self.messages, outcomes, strict=True):
            if isinstance(outcome, BadRecord):
                self.bad.append((message, outcome))
                continue
            self.outcomes.append(outcome)
            if outcome is Outcome.LEARNED and isinstance(operation, Learn):
                self.new.append(operation.sample)
        self.outcomes += ["rejected"] * len(self.bad)

    def unknown(self) -> list[Any]:
        """The messages that relabel an id which the model does not hold."""
        return [message for message, bad in self.bad if bad.cause is Cause.UNKNOWN_ID]


class LearnerLoop(RoleLoop[Statement]):
    """Redis's cursors are the truth. Whatever goes wrong, the batch is dropped and reading starts again there."""

    name = "learner"

    def __init__(
        self, config: WorkerConfig, store: Store, mirror: Mirror, metrics: Metrics, stop: threading.Event
    ) -> None:
        super().__init__("learner", config, metrics, stop)
        self._store = store
        self._continuity = Continuity(store, self.topics, self.inputs, config.given)
        self._live_accuracy = LiveAccuracy(mirror, config.running.audit_rate)
        self._drafter = Drafter(store)
        self._trimmer = Trimmer(store)
        self._ordered = OrderedReader(self.reader, self.topics)
        self._committer = ThreadPoolExecutor(1, "commit")
        self._in_flight: Future[None] | None = None
        self._state: State | None = None
        self._reached: dict[Partition, int] = {}
        self._waiting = False
        """Whether a partition was put back until the next alignment."""
        self._reporter = OffsetReporter(self.topics, self.membership)
        self._rejected: set[tuple[Partition, int, str]] = set()
        """The origins of the rejects that are sent, and that no cursor has passed yet."""
        self._batch_size = BatchSize(config.running.commit_counters)
        self._check_in, self._id_check, self._inspection = Timer(0.25), Timer(0.25), Timer(self.interval)

    def step(self) -> None:
        try:
            if self._inspection.due() or not self.positioned or self._state is None:
                self._land()
                self._state = self._align()
            if self._state.dropped:
                raise Outage(_DROPPED)
            if self._state.is_windowed and self._ordered.cursors and self._trim(self._state):
                return
            batch = self._source(self._state).read(self._batch_size.batch_bytes, wait=0.1)
            if batch.moves:
                self._continuity.check_batch(batch)
                self._learn(self.admit(batch), self._state)
            else:
                self._land()
                if self._waiting or self._is_news(self._store.state()):
                    self._inspection.ring()
            if self._check_in.due():
                self.check_in()
        except Conflict as conflict:
            log.info("a commit was refused, so its batch is read again", extra={"changed": str(conflict)})
            self.metrics.conflicts.inc()
            if str(conflict) == "sample":  # or a long batch could lose an id to another's short ones for ever
                self._batch_size.shrink()
            self.abandon()
        except Full as full:
            if not (isinstance(full, NoRoom) and self._batch_size.shrink()):
                if (
                    self._state and self._state.is_windowed
                ):  # the backlog cannot wait for its window any longer
                    self._trimmer.apply(self._store.live_state().window)
                raise
            self.abandon()

    def _source(self, state: State) -> Reader | OrderedReader:
        """What a window keeps depends on the order of all statements, so then one learner reads them all."""
        return self._ordered if state.is_windowed else self.reader

    def _trim(self, state: State) -> bool:
        """Remove a page of what the window has let go. False if there is none, so that learning can go on."""
        self._land()
        now, until = self._unchanged(state), self._ordered.read_until
        try:
            return self._trimmer.step(now, until, ending=until is not None)[0]
        except Paused:
            self.stop.wait(0.1)
            return True

    def _unchanged(self, state: State) -> State:
        """The present state, if it has the rules of this one."""
        now = self._store.state()
        if now is None or (now.generation, now.epoch) != (state.generation, state.epoch):
            raise Conflict("model")
        return now

    def _learn(self, batch: Batch, state: State) -> None:
        work = self._decode(batch, state)
        prepared = PreparedBatch(work.operations, state.settings.counting)
        guess = self._drafter.guess(prepared, batch.moves, state)
        self._land()  # all of the above overlapped the commit before

        self._batch_size.begin(batch)
        now = self._unchanged(state)
        if self._is_news(now):
            self._inspection.ring()
        draft = self._drafter.settle(prepared, batch.moves, now, guess)
        work.record_outcomes(draft.outcomes)
        if not now.is_windowed and (stops := too_early(work.unknown(), now, self.inputs.topics, self.topics)):
            self._waiting = True
            self._learn(self.reader.put_back(batch, stops), state)
            return
        self._reject(work, now)
        work.verdicts = self._live_accuracy.score(work.new)
        self._in_flight = self._committer.submit(self._commit, draft.commit, work)
        self._batch_size.adjust(len(draft.increments))

    def _decode(self, batch: Batch, state: State) -> _Work:
        decoder = OperationDecoder(self.inputs, self._store.name, state.settings.counting, state.topic_ids)
        decoded = decoder.decode(batch.messages)
        bad = [(batch.messages[at], reason) for at, reason in decoded.rejects.items()]
        messages = list(decoded.pick(batch.messages))
        work = _Work(batch, decoded.records, messages, bad, [Outcome.FILTERED] * decoded.filtered)
        # The reader goes on in a topic that was created anew. A record with no id would even be counted twice.
        if self._id_check.due() or any(
            isinstance(operation, Learn) and operation.id.startswith(_POSITION_ID)
            for operation in work.operations
        ):
            check_topic_ids(state, self.topics.ids(self.inputs.topics))
        return work

    def _reject(self, work: _Work, state: State) -> None:
        """No cursor passes a reject that Kafka does not hold. A batch that is tried again does not repeat them."""
        if not work.bad:
            return
        after = self._store.state()
        if not (after and after.has_reached(state.cursors)) or any(
            state.cursors.get(partition) != move.start for partition, move in work.batch.moves.items()
        ):
            raise Conflict("cursor")  # an id may be unknown only because Redis has lost its tail
        sent = {origin for origin in self._rejected if origin[1] >= state.cursors.get(origin[0], 0)}
        for message, bad in work.bad:
            topic_id = state.topic_ids[message.topic()]
            origin = Partition(message.topic(), message.partition()), message.offset(), topic_id
            if origin not in sent:
                self.reject(message, bad, topic_id)
                sent.add(origin)
        self.writer.confirm()
        self._rejected = sent

    def _commit(self, commit: Commit, work: _Work) -> None:
        """Runs in the background."""
        while not self._send(commit):
            while self._store.is_paused():
                if self.stop.wait(0.1):
                    raise Paused("stopped while commits were paused")
        self._reached |= {partition: move.end for partition, move in work.batch.moves.items()}
        self.metrics.samples(work.outcomes, [class_of(sample.spelling) for sample in work.new])
        self.metrics.audits(work.verdicts)
        self.metrics.latency("learner", work.batch.timestamps(), len(work.batch.messages))

    def _send(self, commit: Commit) -> bool:
        """False if `verify` or `export` holds commits back. That is no outage, and the same commit will do later."""
        with suppress(Paused), self.metrics.commit_seconds.time():
            self._store.send(commit)
            return True
        return False

    def _land(self) -> None:
        """Wait for the commit in flight, and raise what it raised."""
        in_flight, self._in_flight = self._in_flight, None
        if in_flight:
            while not wait([in_flight], timeout=1).done:
                self.last_beat = time.monotonic()
                self.idle()
            in_flight.result()

    def _align(self) -> State:
        """Compare with Redis and the topics, and read on from Redis's cursors. Idle partitions need this too."""
        self.prepare_topics()
        memory = self._store.check_policy()
        self.metrics.redis_memory(memory.used, memory.limit or memory.machine)
        if self.membership.joined:
            self.check_in()
        migrate(self._store, self.beat)
        owned = self.membership.partitions
        state = self._continuity.inspect(owned, self._reached)
        self._reporter.report(state, group_offsets(state, owned, self.topics))
        if not state.dropped:
            self._store.check_whole(state)
        cursors = {p: cursor for p, cursor in state.cursors.items() if self._reads(p, state)}
        ending, source = state.ending_window, self._source(state)
        if (
            not self.positioned
            or cursors != source.cursors
            or not self._state
            or state.epoch != self._state.epoch
        ):
            self._ordered.bounds = {p: ending.offsets.get(str(p), 0) for p in cursors} if ending else None
            source.seek(cursors)
        self._reached, self._waiting, self.positioned = dict(cursors), False, True
        return state

    def _reads(self, partition: Partition, state: State) -> bool:
        if not state.is_windowed:
            return partition in self.membership.partitions
        return (self.inputs.own, 0) in self.membership.partitions and partition in self._continuity.partitions

    def _is_news(self, now: State | None) -> bool:
        """Whether a command has changed the model since the last alignment. It waits for our report of that."""
        return bool(
            now
            and self._state
            and (admin_fields(now), now.epoch) != (admin_fields(self._state), self._state.epoch)
        )

    def abandon(self) -> None:
        with suppress(StreambayesError):
            self._land()
        super().abandon()

    def can_go_on(self) -> bool:
        with suppress(StreambayesError):
            if self._state and self._state.dropped and self._is_news(self._store.state()):
                self._state = None
                return True
        return False

    def close(self) -> None:
        with suppress(StreambayesError):
            self._land()
            if self._state and self.positioned:
                self._reporter.report(self._state, self._reached, surely=True)
        self._committer.shutdown()
        super().close()
