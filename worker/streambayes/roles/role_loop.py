"""What the learner and the classifier share: a group, a reader, a writer and the rejects topic."""

import threading
from contextlib import suppress
from dataclasses import replace
from typing import Any

from streambayes.errors import BadRecord, Cause, StreambayesError
from streambayes.kafka.clients import Kafka
from streambayes.kafka.membership import Membership
from streambayes.kafka.reader import Batch, Reader
from streambayes.kafka.topics import Topics
from streambayes.kafka.writer import Writer
from streambayes.loop import Loop
from streambayes.records.types import Article, Statement
from streambayes.roles.config import WorkerConfig
from streambayes.roles.crash_log import CrashLog, Range
from streambayes.roles.inputs import Inputs
from streambayes.roles.monitoring.metrics import Metrics
from streambayes.roles.reject_writer import Rejects
from streambayes.settings import Role

_SET_ASIDE = BadRecord(Cause.SET_ASIDE, "an operator set the record aside with --set-aside")


class RoleLoop[Record: (Article, Statement)](Loop):
    def __init__(
        self,
        role: Role,
        kind: type[Record],
        config: WorkerConfig,
        metrics: Metrics,
        stop: threading.Event,
        transactions: str | None = None,
    ) -> None:
        super().__init__(stop, config.running.check_interval)
        services, kafka = config.services, Kafka(config.services)
        group = services.group(role)
        self.config = config
        self.metrics = metrics
        self.inputs: Inputs[Record] = Inputs(kind, services, config.outside, config.mappings)
        self._set_aside = list(map(Range.parse, config.running.set_aside))
        self.topics = Topics(kafka, group)
        self._crash_log = CrashLog(role, self.topics, always=config.running.one_by_one)
        self.membership = Membership(kafka, group, self.inputs.topics)
        self.reader = Reader(kafka, group, one_by_one=config.running.one_by_one)
        self.writer = Writer(kafka, transactions)
        self.rejects = Rejects(self.writer, services.topic("rejects"), services.model, role, metrics)
        self.positioned = False
        """Whether the reader is where the last confirmed work ended."""
        self._largest_record: int | None = None

    def prepare_topics(self, *written: str) -> None:
        """Make sure of the model's own topics, and learn what they take."""
        if self._largest_record is None:
            services = self.config.services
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
                self.rejects.send(message, _SET_ASIDE, ids[message.topic()])
            self.writer.confirm()
        return replace(batch, messages=kept, values=[message.value() for message in kept])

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
