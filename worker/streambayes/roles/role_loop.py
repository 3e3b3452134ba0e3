"""What the learner and the classifier share: a group, a reader, a writer and the rejects topic."""

import logging
import threading
from contextlib import suppress
from dataclasses import replace
from typing import Any

from streambayes.errors import BadRecord, Cause, StreambayesError
from streambayes.kafka.membership import Membership
from streambayes.kafka.reader import Batch, Reader
from streambayes.kafka.rejects import send_reject
from streambayes.kafka.topics import Topics
from streambayes.kafka.writer import Writer
from streambayes.loop import Loop, Timer
from streambayes.records.types import Article, Statement
from streambayes.roles.config import WorkerConfig
from streambayes.roles.crash_log import CrashLog, Range
from streambayes.roles.inputs import Inputs
from streambayes.roles.kafka_rights import transaction_prefix
from streambayes.roles.monitoring.metrics import Metrics
from streambayes.settings import Role

log = logging.getLogger(__name__)

_SET_ASIDE = BadRecord(Cause.SET_ASIDE, "an operator set the record aside with --set-aside")


class RoleLoop[Record: (Article, Statement)](Loop):
    def __init__(self, role: Role, config: WorkerConfig, metrics: Metrics, stop: threading.Event) -> None:
        super().__init__(stop, config.running.check_interval)
        self.role: Role = role
        self.metrics = metrics
        self.inputs: Inputs[Record] = config.inputs(role)
        self._set_aside = list(map(Range.parse, config.running.set_aside))
        self.topics = topics = Topics(config.services, role)
        self._crash_log = CrashLog(role, topics, always=config.running.one_by_one)
        self.membership = Membership(topics.kafka, topics.group, self.inputs.topics)
        self.reader = Reader(topics.kafka, topics.group, one_by_one=config.running.one_by_one)
        prefix = transaction_prefix(config.services, config.running) if role == "classifier" else None
        self.writer = Writer(topics.kafka, prefix)
        self._reject_warning = Timer(1)
        self.positioned = False
        """Whether the reader is where the last confirmed work ended."""
        self._largest_record: int | None = None

    def prepare_topics(self) -> None:
        """Make sure of the model's own topics, and learn what those that are written to take."""
        services = self.topics.services
        results, rejects = services.topic("results"), services.topic("rejects")
        written: list[str] = [rejects] if self.inputs.learns else [results, rejects]
        if self._largest_record is None:
            self.topics.ensure(services.own_topics if services.create_topics else [self.inputs.own, *written])
        if self._largest_record is None or self.trouble:  # a setting that was changed may be the trouble
            self.writer.compacted |= set(filter(self.topics.is_compacted, written))
            # Unless this is news, the writer may know better from a refusal.
            if (largest := self.topics.largest_record(written)) != self._largest_record:
                self._largest_record = self.writer.most_bytes = largest

    def admit(self, batch: Batch) -> Batch:
        """Call it before looking into a batch. Gives it without the records that `--set-aside` names."""
        self._crash_log.begin(batch)
        if not (ranges := [each for each in self._set_aside if each.partition in batch.moves]):
            return batch
        kept: list[Any] = []
        aside: list[Any] = []
        for message in batch.messages:
            (aside if any(each.holds(message) for each in ranges) else kept).append(message)
        if aside:
            ids = self.topics.ids(self.inputs.topics)
            for message in aside:
                self.reject(message, _SET_ASIDE, ids[message.topic()])
            self.writer.confirm()
        return replace(batch, messages=kept)

    def reject(self, message: Any, bad: BadRecord, topic_id: str) -> None:
        """It is not sure to have arrived until the writer confirms it."""
        send_reject(self.writer, self.topics.services, self.role, message, bad, topic_id)
        self.metrics.reject(self.role, bad.cause)
        origin = {"topic": message.topic(), "partition": message.partition(), "offset": message.offset()}
        level = logging.WARNING if self._reject_warning.due() else logging.DEBUG
        log.log(level, "rejected a record", extra={"cause": bad.cause, **origin})

    def in_hand(self) -> dict[str, list[str]]:
        return self._crash_log.records()

    def check_in(self) -> None:
        """Stay in the group. Call it with no work in hand: partitions may move."""
        try:
            if self.membership.check_in():
                self.positioned = False
                self._crash_log.restart()
        finally:
            self.metrics.partitions(self.name, len(self.membership.partitions))

    def abandon(self) -> None:
        self.positioned = False
        self.writer.abandon()
        with suppress(StreambayesError):
            self.reader.seek({})

    def idle(self) -> None:
        if self.membership.joined:
            with suppress(StreambayesError):
                self.check_in()

    def close(self) -> None:
        self.writer.abandon()
        self.membership.close()
        self.reader.close()
        self.topics.close()
