"""What the learner and the classifier share: a group, a reader, a writer and the rejects topic."""

import threading
from contextlib import suppress
from dataclasses import dataclass

from streambayes.errors import StreambayesError
from streambayes.features.records import Article, Statement
from streambayes.loop import Loop
from streambayes.models.settings import Given
from streambayes.monitoring.metrics import Metrics
from streambayes.settings import Answering, Mappings, Outside, Role, Running, Services
from streambayes.stream.clients import Kafka
from streambayes.stream.inputs import Inputs
from streambayes.stream.membership import Membership
from streambayes.stream.reader import Reader
from streambayes.stream.rejects import Rejects
from streambayes.stream.topics import Topics
from streambayes.stream.writer import Writer


@dataclass(frozen=True)
class Plan:
    """All of a worker's settings."""

    services: Services
    running: Running
    given: Given
    outside: Outside
    mappings: Mappings
    answering: Answering


class RoleLoop[Record: (Article, Statement)](Loop):
    def __init__(
        self,
        role: Role,
        kind: type[Record],
        plan: Plan,
        metrics: Metrics,
        stop: threading.Event,
        transactions: str | None = None,
    ) -> None:
        super().__init__(stop, plan.running.check_interval)
        services, kafka = plan.services, Kafka(plan.services)
        group = services.group(role)
        self.plan = plan
        self.metrics = metrics
        self.inputs: Inputs[Record] = Inputs(kind, services, plan.outside, plan.mappings)
        self.topics = Topics(kafka, group)
        self.membership = Membership(kafka, group, self.inputs.topics)
        self.reader = Reader(kafka, group)
        self.writer = Writer(kafka, transactions)
        self.rejects = Rejects(self.writer, services.topic("rejects"), services.model, role, metrics)
        self.positioned = False
        """Whether the reader is where the last confirmed work ended."""
        self._prepared = False

    def prepare_topics(self, *written: str) -> None:
        """Make sure of the model's own topics, and learn how large a record they take."""
        if not self._prepared:
            services = self.plan.services
            self.topics.ensure(services.own_topics if services.create_topics else [self.inputs.own, *written])
        if not self._prepared or self.trouble:  # a limit that was lowered may be the trouble
            self.writer.most_bytes = self.topics.largest_record(written)
        self._prepared = True

    def check_in(self) -> None:
        """Stay in the group. Call it with no work in hand: partitions may move."""
        try:
            if self.membership.check_in():
                self.positioned = False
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
