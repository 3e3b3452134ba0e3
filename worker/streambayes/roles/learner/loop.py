"""The learner: samples from Kafka become commits to Redis."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress

from streambayes.errors import BadRecord, Cause, Conflict, Outage, StreambayesError
from streambayes.kafka.ordered_reader import OrderedReader
from streambayes.kafka.reader import Batch, Reader, partition_of
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.operations import Learn, Operation
from streambayes.learning.rules import Outcome
from streambayes.loop import Timer
from streambayes.model.classes import class_of
from streambayes.model.samples import Sample
from streambayes.offsets import Partition
from streambayes.records.batch import RecordBatch
from streambayes.records.types import Statement
from streambayes.roles.config import WorkerConfig
from streambayes.roles.learner.batch_size import BatchSize
from streambayes.roles.learner.committer import Committer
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
from streambayes.store.migration import migrate
from streambayes.store.mirror import Mirror
from streambayes.store.state import State
from streambayes.store.store import Full, NoRoom, Paused, Store
from streambayes.store.window import Trimmer

log = logging.getLogger(__name__)

_POSITION_ID = "kafka:"
_DROPPED = "the model was dropped, so this learner idles. `import` or `recover --start-over` makes a new one"


class LearnerLoop(RoleLoop[Statement]):
    """Redis's cursors are the truth. Whatever goes wrong, the batch is dropped and reading starts again there."""

    name = "learner"

    def __init__(
        self, config: WorkerConfig, store: Store, mirror: Mirror, metrics: Metrics, stop: threading.Event
    ) -> None:
        super().__init__("learner", config, metrics, stop)
        self._store = store
        self._continuity = Continuity(store, self.topics, self.inputs, config.overrides)
        self._live_accuracy = LiveAccuracy(mirror, config.running.audit_rate)
        self._drafter = Drafter(store)
        self._trimmer = Trimmer(store)
        self._ordered = OrderedReader(self.reader, self.topics)
        self._committer = Committer(store, metrics, self)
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
            self._advance()
        except Conflict as conflict:
            log.info("a commit was refused, so its batch is read again", extra={"changed": str(conflict)})
            self.metrics.conflicts.inc()
            if str(conflict) == "sample":  # or a long batch could lose an id to another's short ones for ever
                self._batch_size.shrink()
            self.abandon()
        except Full as full:
            if not (isinstance(full, NoRoom) and self._batch_size.shrink()):
                self._trimmer.make_room()
                raise
            self.abandon()

    def _advance(self) -> None:
        if self._inspection.due() or not self.positioned or self._state is None:
            self._committer.finish()
            self._state = self._align()
        if self._state.dropped:
            raise Outage(_DROPPED)
        if self._state.is_windowed and self._ordered.cursors and self._trim(self._state):
            return
        batch = self._source(self._state).read(self._batch_size.batch_bytes, wait=0.1)
        if batch.moves:
            self._continuity.compaction.check(batch)
            self._learn(self.admit(batch), self._state)
        else:
            self._committer.finish()
            if self._waiting or self._is_news(self._store.state()):
                self._inspection.ring()
        if self._check_in.due():
            self.check_in()

    def _learn(self, batch: Batch, state: State) -> None:
        operations = self._decode(batch, state)
        prepared = PreparedBatch(operations.records, state.settings.counting)
        guess = self._drafter.guess(prepared, batch.moves, state)
        self._committer.finish()  # all of the above overlapped the commit before

        self._batch_size.begin(batch)
        now = self._unchanged(state)
        if self._is_news(now):
            self._inspection.ring()
        draft = self._drafter.settle(prepared, batch.moves, now, guess)
        outcomes = operations.replace(draft.outcomes)
        unknown = [
            batch.messages[at] for at, bad in outcomes.rejects.items() if bad.cause is Cause.UNKNOWN_ID
        ]
        if not now.is_windowed and (stops := too_early(unknown, now, self.inputs.topics, self.topics)):
            self._waiting = True
            self._learn(self.reader.put_back(batch, stops), state)
            return
        if outcomes.rejects:
            self._reject(batch, outcomes.rejects, now)
        new = [
            operation.sample
            for operation, outcome in zip(operations.records, draft.outcomes, strict=True)
            if outcome is Outcome.LEARNED and isinstance(operation, Learn)
        ]
        verdicts = self._live_accuracy.score(new)
        self._committer.start(draft.commit, lambda: self._committed(batch, outcomes, new, verdicts))
        self._batch_size.adjust(len(draft.increments))

    def _source(self, state: State) -> Reader | OrderedReader:
        """What a window keeps depends on the order of all statements, so then one learner reads them all."""
        return self._ordered if state.is_windowed else self.reader

    def _trim(self, state: State) -> bool:
        """Remove a page of what the window has let go. False if there is none, so that learning can go on."""
        self._committer.finish()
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

    def _decode(self, batch: Batch, state: State) -> RecordBatch[Operation]:
        decoder = OperationDecoder(self.inputs, self._store.name, state.settings.counting, state.topic_ids)
        operations = decoder.decode(batch.messages)
        # The reader goes on in a topic that was created anew. A record with no id would even be counted twice.
        if self._id_check.due() or any(
            isinstance(each, Learn) and each.id.startswith(_POSITION_ID) for each in operations.records
        ):
            check_topic_ids(state, self.topics.ids(self.inputs.topics))
        return operations

    def _reject(self, batch: Batch, rejects: Mapping[int, BadRecord], state: State) -> None:
        """No cursor passes a reject that Kafka does not hold. A batch that is tried again does not repeat them."""
        after = self._store.state()
        if not (after and after.has_reached(state.cursors)) or any(
            state.cursors.get(partition) != move.start for partition, move in batch.moves.items()
        ):
            raise Conflict("cursor")  # an id may be unknown only because Redis has lost its tail
        sent = {origin for origin in self._rejected if origin[1] >= state.cursors.get(origin[0], 0)}
        for at, bad in rejects.items():
            topic_id = state.topic_ids[(message := batch.messages[at]).topic()]
            if (origin := (partition_of(message), message.offset(), topic_id)) not in sent:
                self.reject(message, bad, topic_id)
                sent.add(origin)
        self.writer.confirm()
        self._rejected = sent

    def _committed(
        self,
        batch: Batch,
        outcomes: RecordBatch[Outcome],
        new: list[Sample],
        verdicts: list[tuple[str, Verdict]],
    ) -> None:
        self._reached |= {partition: move.end for partition, move in batch.moves.items()}
        left_out = ["rejected"] * len(outcomes.rejects) + [Outcome.FILTERED] * outcomes.filtered
        self.metrics.samples([*outcomes.records, *left_out], [class_of(sample.spelling) for sample in new])
        self.metrics.audits(verdicts)
        self.metrics.latency("learner", batch.timestamps(), len(batch.messages))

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
        before = self._state
        return bool(now and before and (admin_fields(now), now.epoch) != (admin_fields(before), before.epoch))

    def abandon(self) -> None:
        with suppress(StreambayesError):
            self._committer.finish()
        super().abandon()

    def can_go_on(self) -> bool:
        with suppress(StreambayesError):
            if self._state and self._state.dropped and self._is_news(self._store.state()):
                self._state = None
                return True
        return False

    def close(self) -> None:
        with suppress(StreambayesError):
            self._committer.finish()
            if self._state and self.positioned:
                self._reporter.report(self._state, self._reached, surely=True)
        super().close()
