"""Asking Kafka about topics, and creating the model's own."""

import logging
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, closing, suppress
from itertools import filterfalse
from typing import Any, NamedTuple

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, ResourceType

from streambayes.errors import Misconfigured, Outage
from streambayes.kafka.clients import TIMEOUT, Kafka, discard
from streambayes.offsets import Partition
from streambayes.settings import Role, Services

log = logging.getLogger(__name__)

EARLIEST, LATEST = OFFSET_BEGINNING, OFFSET_END
LASTING = {"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete"}
"""What lets a samples topic refill a wiped Redis, whatever the broker's defaults are."""
_REPLICAS, _BROKERS_DEFAULT = 3, -1
_NO_ID = "A" * 22
_DEFAULT_RECORD, _LARGEST_RECORD = 1 << 20, 1 << 24
_SETTLING_SECONDS, _GRACE_SECONDS = 15, 1
"""How long a broker may take to hear of a topic: one that is known to exist, and any other."""
_PAUSE = 0.05
_UNANSWERED = (
    KafkaError._TIMED_OUT,
    KafkaError._TIMED_OUT_QUEUE,
    KafkaError._TRANSPORT,
    KafkaError.REQUEST_TIMED_OUT,
)
_UNSETTLED = (
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.NOT_COORDINATOR,
)
"""The broker that was asked has yet to catch up with the cluster."""


class Committed(NamedTuple):
    offset: int
    metadata: str


class Topics:
    """Joins no group and fetches nothing. Methods block for some seconds at most, then raise `Outage`.

    Brokers hear of a new topic one by one, so questions about a topic that is known to exist wait for them.
    """

    def __init__(self, services: Services, role: Role = "learner") -> None:
        self.services, self.group = services, services.group(role)
        self.kafka = Kafka(services)
        self._consumer = self.kafka.consumer(self.group)
        self._cluster_id = ""
        self._known: set[str] = set()
        self._has_admin = False
        self._admin: AdminClient | None = None
        self._admin_stack = ExitStack()

    def close(self) -> None:
        self._close_admin()
        self._consumer.close()

    def partitions(self, topics: Iterable[str]) -> list[Partition]:
        """Raises `Misconfigured` if a topic is missing."""
        found = []
        for topic in topics:
            if not (numbers := self._numbers(topic, _GRACE_SECONDS)):
                raise Misconfigured(f"topic {topic!r} does not exist in Kafka at {self.services.kafka}")
            found += [Partition(topic, number) for number in numbers]
        return found

    def exists(self, topic: str) -> bool:
        return bool(self._numbers(topic))

    def ensure(self, topics: Iterable[str]) -> None:
        """Create those of the model's own topics that are missing, if the settings allow."""
        grace = 0 if self.services.create_topics else _GRACE_SECONDS
        missing = [topic for topic in topics if not self._numbers(topic, grace)]
        for topic in missing:
            self.create(topic)
        if unseen := list(filterfalse(self.exists, missing)):
            raise Outage(f"Kafka has yet to show the new topic {unseen[0]!r}")
        self.offsets(self.partitions(missing), LATEST)  # waits for the leaders

    def create(self, topic: str, *, rehearse: bool = False) -> None:
        """Call `exists` first. A rehearsal raises what the real thing would, and creates nothing."""
        if not self.services.create_topics:
            raise Misconfigured(f"topic {topic!r} does not exist; create it, or allow --create-topics")
        with self.kafka.errors():
            if self._has_admin:
                self._create(topic, _REPLICAS, rehearse)
            elif not rehearse:  # such a broker creates what a producer asks for
                producer = self.kafka.producer()
                try:
                    producer.list_topics(topic, TIMEOUT)
                finally:
                    discard(producer)
        if not rehearse:
            self._known.add(topic)

    def ids(self, topics: Iterable[str]) -> dict[str, str]:
        """For each topic, a text that changes if it is created anew, as far as the broker lets that be seen."""
        ids = dict.fromkeys(topics, "")
        self.partitions(ids)
        if ids and self._has_admin:
            with self.kafka.errors():
                described = self._ask(AdminClient.describe_topics, TopicCollection(list(ids)))
            ids = {topic.name: str(topic.topic_id) for topic in described}
        return {topic: f"{self._cluster_id}/{'' if id_ == _NO_ID else id_}" for topic, id_ in ids.items()}

    def setting(self, topic: str, name: str) -> str | None:
        """A topic's configuration value, or None if the broker will not say. Failing to ask it is an `Outage`."""
        if not (self.exists(topic) and self._has_admin):
            return None
        try:
            (config,) = self._ask(AdminClient.describe_configs, [ConfigResource(ResourceType.TOPIC, topic)])
        except KafkaException as exception:
            if exception.args[0].code() in _UNANSWERED + _UNSETTLED:
                raise self.kafka.sorted(exception.args[0]) from None
            return None
        return str(config[name].value) if name in config else None

    def is_compacted(self, topic: str) -> bool:
        return "compact" in (self.setting(topic, "cleanup.policy") or "")

    def largest_record(self, topics: Iterable[str]) -> int:
        """The bytes that a record may have in all of these topics, with room for its batch's own."""
        limits = [int(self.setting(topic, "max.message.bytes") or _DEFAULT_RECORD) for topic in topics]
        return max(min(*limits, _LARGEST_RECORD) - 1024, 1000)

    def offsets(self, partitions: Iterable[Partition], time: int) -> dict[Partition, int]:
        """The offset at `EARLIEST`, at `LATEST`, or of the first record from a time on, in epoch milliseconds.

        `LATEST` stops at the first transaction that is still open.
        """
        return self._offsets(self._consumer, partitions, time)

    def limits(self, partitions: Collection[Partition]) -> tuple[dict[Partition, int], dict[Partition, int]]:
        """The offsets at `EARLIEST`, and those at `LATEST`."""
        return self.offsets(partitions, EARLIEST), self.offsets(partitions, LATEST)

    def ends(self, partitions: Iterable[Partition]) -> dict[Partition, int]:
        """Past the last record, even if an open transaction hides that from readers for now."""
        with closing(self.kafka.uncommitted_consumer(self.group)) as consumer:
            return self._offsets(consumer, partitions, LATEST)

    def committed(self, partitions: Iterable[Partition]) -> dict[Partition, Committed]:
        """The group's offsets, where it has any."""
        asked = [TopicPartition(*partition) for partition in partitions]
        with self.kafka.errors(self._consumer):
            try:
                answers = checked(self._consumer.committed(asked, TIMEOUT)) if asked else []
            except KafkaException as exception:
                if exception.args[0].code() == KafkaError._TIMED_OUT and self._are_held(asked):
                    raise Outage(
                        f"an open transaction holds the offsets of group {self.group!r}. It should time out; "
                        "if it does not, find and abort it with Kafka's kafka-transactions.sh"
                    ) from None
                raise
        return {
            Partition(a.topic, a.partition): Committed(a.offset, a.metadata or "")
            for a in answers
            if a.offset >= 0
        }

    def brokers(self) -> list[str]:
        """The addresses that the brokers advertise."""
        cluster = self._cluster(self.services.topic("samples"))
        return [f"{broker.host}:{broker.port}" for broker in cluster.brokers.values()]

    def topic_rights(self, topic: str) -> set[str] | None:
        """The operations that are allowed on a topic that exists, or None if the broker will not say."""
        return self._rights(AdminClient.describe_topics, TopicCollection([topic]))

    def group_rights(self, group: str) -> set[str] | None:
        """Likewise for a group, which need not exist."""
        return self._rights(AdminClient.describe_consumer_groups, [group])

    def _are_held(self, asked: list[TopicPartition]) -> bool:
        """Whether offsets that timed out are given at once to a client that ignores transactions."""
        consumer = self.kafka.uncommitted_consumer(self.group)
        with closing(consumer), suppress(KafkaException):
            return bool(checked(consumer.committed(asked, 1)))
        return False

    def _offsets(
        self, consumer: Consumer, partitions: Iterable[Partition], time: int
    ) -> dict[Partition, int]:
        asked = [TopicPartition(*partition, time) for partition in partitions]
        if not asked:
            return {}
        with self.kafka.errors(consumer):
            answers = _once_settled(lambda: checked(consumer.offsets_for_times(asked, TIMEOUT)))
        found = {Partition(answer.topic, answer.partition): answer.offset for answer in answers}
        past_the_end = [partition for partition, offset in found.items() if offset < 0]
        if past_the_end and time < 0:
            raise Outage(f"Kafka gave no offset for {past_the_end[0]}")
        return found | self.offsets(past_the_end, LATEST)

    def _create(self, topic: str, replicas: int, rehearse: bool) -> None:
        """The brokers' default is one copy, however many they are. Only the controller counts those that are down."""
        config, partitions = (
            LASTING if topic == self.services.topic("samples") else {},
            self.services.partitions,
        )
        if topic == self.services.topic("notes"):
            config, partitions = {"cleanup.policy": "compact"}, 1
        try:
            new = NewTopic(topic, partitions, replicas, config=config)
            self._ask(AdminClient.create_topics, [new], validate_only=rehearse)
            if not rehearse:
                log.info("created a topic", extra={"topic": topic, "partitions": partitions})
        except KafkaException as exception:
            error = exception.args[0]
            if error.code() == KafkaError.INVALID_REPLICATION_FACTOR and replicas != _BROKERS_DEFAULT:
                self._create(topic, _BROKERS_DEFAULT, rehearse)
            elif error.code() in (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.POLICY_VIOLATION):
                raise Misconfigured(
                    f"Kafka refused to create topic {topic!r}; create it yourself. {error.str()}"
                ) from None
            elif error.code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise

    def _ask(
        self, request: Callable[..., Any], about: object, patience: int = 1, **options: Any
    ) -> list[Any]:
        """The answers to an admin request. Raises `KafkaException`."""

        def attempt() -> list[Any]:
            if self._admin is None:
                self._admin = self._admin_stack.enter_context(self.kafka.admin())
            try:
                futures = request(self._admin, about, request_timeout=patience * TIMEOUT, **options)
                return [future.result() for future in futures.values()]
            except KafkaException as exception:
                if exception.args[0].code() in _UNANSWERED:
                    self._close_admin()  # it would wait for a dead broker until its metadata expire
                raise

        return _once_settled(attempt, patience * _SETTLING_SECONDS)

    def _close_admin(self) -> None:
        self._admin_stack.close()
        self._admin = None

    def _rights(self, describe: Callable[..., Any], asked: object) -> set[str] | None:
        if not self._has_admin:
            return None
        with self.kafka.errors():
            try:
                (described,) = self._ask(describe, asked, patience=3, include_authorized_operations=True)
            except KafkaException as exception:
                if exception.args[0].code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                    return set()
                if exception.args[0].code() == KafkaError.GROUP_ID_NOT_FOUND:
                    return None
                raise
        return {each.name.title().replace("_", "") for each in described.authorized_operations or ()} or None

    def _cluster(self, topic: str) -> Any:
        with self.kafka.errors(self._consumer):
            cluster = self._consumer.list_topics(topic, TIMEOUT)
        self._consumer.poll(0)  # callbacks pile up otherwise
        self._cluster_id = cluster.cluster_id or ""
        self._has_admin = cluster.controller_id in cluster.brokers  # the embedded broker has no controller
        return cluster

    def _numbers(self, topic: str, grace: float = 0) -> list[int]:
        deadline = time.monotonic() + (_SETTLING_SECONDS if topic in self._known else grace)
        while True:
            found = self._cluster(topic).topics[topic]
            if found.error is not None and found.error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                error = self.kafka.sorted(found.error)
                raise type(error)(f"topic {topic!r}: {error}")
            if found.partitions:
                self._known.add(topic)
                return sorted(found.partitions)
            if time.monotonic() >= deadline:
                self._known.discard(topic)  # it was deleted
                return []
            time.sleep(_PAUSE)


def _once_settled[Answer](question: Callable[[], Answer], seconds: float = _SETTLING_SECONDS) -> Answer:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return question()
        except KafkaException as exception:
            if exception.args[0].code() not in _UNSETTLED or time.monotonic() > deadline:
                raise
        time.sleep(_PAUSE)


def checked(answers: list[TopicPartition]) -> list[TopicPartition]:
    """Raises `KafkaException` if any partition's answer is an error."""
    for answer in answers:
        if answer.error is not None:
            raise KafkaException(answer.error)
    return answers
