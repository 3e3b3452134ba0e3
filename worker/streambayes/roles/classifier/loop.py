"""The classifier: articles from Kafka become results, with no call to Redis."""

import logging
import threading
from contextlib import suppress
from typing import Any

from streambayes.errors import BadRecord, StreambayesError
from streambayes.kafka.membership import with_metadata
from streambayes.loop import Timer
from streambayes.offsets import Partition
from streambayes.records.types import Article
from streambayes.roles.classifier.answerer import Answerer
from streambayes.roles.classifier.model_source import ModelSource
from streambayes.roles.classifier.positions import Positions
from streambayes.roles.config import WorkerConfig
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
        super().__init__("classifier", config, metrics, stop)
        self._mirror = mirror
        self._answerer = Answerer(config, self.inputs, self.writer, metrics, self._reject)
        self._positions = Positions(self.topics, self.inputs, metrics)
        self._unconfirmed: dict[Partition, int] = {}
        self._group: Any = None
        self._waiting_for: str | None = None
        self._checkpoint, self._inspection = (
            Timer(0.1 if self.writer.transactional else 1),
            Timer(self.interval),
        )

    def step(self) -> None:
        if self._inspection.due():
            self.prepare_topics()
            if self._positions.refresh():
                self.abandon()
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
        self.reject(message, bad, self._positions.topic_ids[message.topic()])
        self.metrics.articles("rejected", 1)

    def _confirm(self) -> None:
        """Wait until Kafka holds the results so far, and then move the group's offsets."""
        if not self._unconfirmed:
            return
        self.writer.confirm()
        metadata = self._positions.metadata(self._unconfirmed)
        if self.writer.transactional:
            self.writer.commit_transaction(with_metadata(self._unconfirmed, metadata), self._group)
        else:
            self.membership.commit(self._unconfirmed, metadata, wait=True)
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

    def _position(self) -> None:
        self._group, owned = self.membership.group_metadata(), self.membership.partitions
        committed = self.topics.committed(owned)
        cursors = self._positions.cursors(owned, committed)
        self.reader.seek(cursors)
        self._unconfirmed = {
            p: at for p, at in cursors.items() if p not in committed or committed[p].offset != at
        }
        self.positioned = True

    def abandon(self) -> None:
        self._unconfirmed = {}
        self._inspection.ring()
        super().abandon()

    def close(self) -> None:
        with suppress(StreambayesError):
            self._confirm()
        super().close()
