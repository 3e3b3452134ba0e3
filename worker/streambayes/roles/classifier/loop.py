"""The classifier: articles from Kafka become results, with no call to Redis."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from streambayes.errors import BadRecord, StreambayesError
from streambayes.kafka.membership import with_metadata
from streambayes.kafka.topics import EARLIEST, LATEST, Committed
from streambayes.loop import Timer
from streambayes.offsets import Partition
from streambayes.records.types import Article
from streambayes.roles.classifier.answerer import Answerer
from streambayes.roles.classifier.model_source import ModelSource
from streambayes.roles.classifier.offset_metadata import ClassifierOffsetMetadata, first_counts, starts
from streambayes.roles.config import WorkerConfig
from streambayes.roles.kafka_rights import transaction_prefix
from streambayes.roles.monitoring.metrics import Metrics
from streambayes.roles.role_loop import RoleLoop

log = logging.getLogger(__name__)

_BATCH_BYTES, _BATCH_RECORDS = 4 << 20, 1_500
"""More records at once would outgrow the processor's cache."""


class ClassifierLoop(RoleLoop[Article]):
    """The group's offsets move only past articles whose results Kafka has confirmed."""

    name = "classifier"

    def __init__(
        self, config: WorkerConfig, mirror: ModelSource, metrics: Metrics, stop: threading.Event
    ) -> None:
        running, services = config.running, config.services
        super().__init__("classifier", Article, config, metrics, stop, transaction_prefix(services, running))
        self._mirror = mirror
        self._results = services.topic("results")
        self._answerer = Answerer(config, self.inputs, self.writer, metrics, self._reject)
        self._topic_ids: dict[str, str] = {}
        self._first_counts: dict[str, int] = {}
        self._unconfirmed: dict[Partition, int] = {}
        self._group: Any = None
        self._waiting_for: str | None = None
        self._checkpoint, self._inspection = Timer(0.1 if running.exactly_once else 1), Timer(self.interval)

    def step(self) -> None:
        if self._inspection.due() or not self._topic_ids:
            self._inspect()
        if self._must_wait():
            return
        if self._checkpoint.due() or not self.positioned:
            self._confirm()
            self.check_in()
            if not self.positioned:
                self._position()
        batch = self.reader.read(_BATCH_BYTES, wait=0.05, most_records=_BATCH_RECORDS)
        if batch.moves:
            batch = self.admit(batch)
        if batch.messages:
            with self._mirror.model() as model:
                if model is None:  # it went between the check and now
                    self.positioned = False
                    return
                self._answerer.answer(batch, model)
            self.metrics.latency("classifier", batch.timestamps(), len(batch.messages))
        self._unconfirmed |= {partition: move.end for partition, move in batch.moves.items()}
        if self.trouble:  # it is not over until Kafka takes the results
            self._confirm()

    def _reject(self, message: Any, bad: BadRecord) -> None:
        self.rejects.send(message, bad, self._topic_ids[message.topic()])
        self.metrics.articles("rejected", 1)

    def _confirm(self) -> None:
        """Wait until Kafka holds the results so far, and then move the group's offsets."""
        if not self._unconfirmed:
            return
        self.writer.confirm()
        notes = {
            p: str(ClassifierOffsetMetadata(self._topic_ids[p.topic], self._first_counts[p.topic]))
            for p in self._unconfirmed
        }
        if self.writer.transactional:
            self.writer.commit_transaction(with_metadata(self._unconfirmed, notes), self._group)
        else:
            self.membership.commit(self._unconfirmed, notes, wait=True)
        self._unconfirmed = {}

    def _must_wait(self) -> bool:
        """With no model, take no article. Nor join the group, and so take partitions from replicas that have one."""
        waiting_for = self._mirror.waiting_for
        if waiting_for != self._waiting_for:
            log.info(f"articles wait for {waiting_for}" if waiting_for else "classifying")
            self._waiting_for = waiting_for
        if waiting_for:
            self._confirm()
            self.idle()
            self.stop.wait(0.05)
        return bool(waiting_for)

    def _inspect(self) -> None:
        self.prepare_topics(self._results, self.config.services.topic("rejects"))
        ids = self.topics.ids(self.inputs.topics)
        if ids != self._topic_ids:
            self.abandon()
            # All of a topic that was created anew is later than `--start`.
            self._first_counts |= {topic: 0 for topic, id_ in self._topic_ids.items() if id_ != ids[topic]}
            self._topic_ids = ids

    def _position(self) -> None:
        """Read on from the group's offsets. Unlike samples, lost articles harm no later answer, so work goes on."""
        self._group = self.membership.metadata()
        owned = list(self.membership.partitions)
        committed = self.topics.committed(owned)
        earliest, latest = self.topics.offsets(owned, EARLIEST), self.topics.offsets(owned, LATEST)
        if any(offset > latest[p] for p, (offset, _) in committed.items()):
            latest = self.topics.ends(
                owned
            )  # an operator's tool can set an offset inside an open transaction
        cursors = self._starts(set(owned) - committed.keys(), committed)
        for partition, (offset, note) in committed.items():
            metadata = ClassifierOffsetMetadata.read(note)
            cursors[partition] = max(offset, earliest[partition])
            if offset > latest[partition] or (
                metadata and metadata.topic_id != self._topic_ids[partition.topic]
            ):
                log.error(
                    "the topic was created anew; reading it from its start",
                    extra={"partition": str(partition)},
                )
                cursors[partition] = earliest[partition]
            elif lost := cursors[partition] - offset:
                log.error(
                    "retention removed unclassified articles; send them again, and add replicas or retention",
                    extra={"partition": str(partition), "first": offset, "articles": lost},
                )
                self.metrics.lost_articles.inc(lost)
        self.reader.seek(cursors)
        self._unconfirmed = {
            p: offset for p, offset in cursors.items() if p not in committed or committed[p].offset != offset
        }
        self.positioned = True

    def _starts(self, unread: set[Partition], ours: Mapping[Partition, Committed]) -> dict[Partition, int]:
        partitions = {*self.topics.partitions(self.inputs.topics), *unread, *ours}
        # Asking about others' partitions waits for their open transactions, so do it only if it matters.
        committed = self.topics.committed(partitions) if unread else ours
        for topic, count in first_counts(partitions, committed).items():
            self._first_counts[topic] = min(count, self._first_counts.get(topic, count))
        return starts(unread, self._first_counts, self.inputs, self.topics)

    def abandon(self) -> None:
        self._unconfirmed = {}
        self._inspection.ring()
        super().abandon()

    def close(self) -> None:
        with suppress(StreambayesError):
            self._confirm()
        super().close()
