"""Asking Kafka about topics, and creating the model's own."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, ResourceType

from streambayes.errors import Misconfigured, Outage
from streambayes.models.bookkeeping import Partition
from streambayes.stream.clients import TIMEOUT, Kafka

log = logging.getLogger(__name__)

EARLIEST, LATEST = OFFSET_BEGINNING, OFFSET_END
LASTING = {"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete"}
"""What lets a samples topic refill a wiped Redis, whatever the broker's defaults are."""
_REPLICAS, _BROKERS_DEFAULT = 3, -1
_NO_ID = "A" * 22
_DEFAULT_RECORD, _LARGEST_RECORD = 1 << 20, 1 << 24
_UNANSWERED = (
    KafkaError._TIMED_OUT,
    KafkaError._TIMED_OUT_QUEUE,
    KafkaError._TRANSPORT,
    KafkaError.REQUEST_TIMED_OUT,
    KafkaError.UNKNOWN_TOPIC_OR_PART,  # this broker has yet to hear of a new topic
)
_COORDINATOR_STARTING = (
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.NOT_COORDINATOR,
)


class Committed(NamedTuple):
    offset: int
    note: str


class Topics:
    """Joins no group and fetches nothing. Methods block for a few seconds at most, then raise `Outage`."""

    def __init__(self, kafka: Kafka, group: str) -> None:
        self._kafka = kafka
        self.group = group
        self._consumer = kafka.consumer(group)
        self._cluster_id = ""
        self._has_admin = False
        self._proven_admin: AdminClient | None = None

    def close(self) -> None:
        self._consumer.close()

    def partitions(self, topics: Iterable[str]) -> list[Partition]:
        """Raises `Misconfigured` if a topic is missing."""
        found = []
        for topic in topics:
            if not (numbers := self._numbers(topic)):
                raise Misconfigured(
                    f"topic {topic!r} does not exist in Kafka at {self._kafka.services.kafka}"
                )
            found += [Partition(topic, number) for number in numbers]
        return found

    def exists(self, topic: str) -> bool:
        return bool(self._numbers(topic))

    def ensure(self, topics: Iterable[str]) -> None:
        """Create those of the model's own topics that are missing, if the settings allow."""
        missing = [topic for topic in topics if not self.exists(topic)]
        for topic in missing:
            self.create(topic)
        for _ in range(50):  # a new topic takes a moment to show
            if all(map(self.exists, missing)):
                with suppress(Outage):  # and its leaders a moment more
                    self.offsets(self.partitions(missing), LATEST)
                    return
            self._consumer.poll(0.1)
        raise Outage(f"Kafka has yet to show the new topic {missing[0]!r}")

    def create(self, topic: str, *, rehearse: bool = False) -> None:
        """Call `exists` first. A rehearsal raises what the real thing would, and creates nothing."""
        services = self._kafka.services
        if not services.create_topics:
            raise Misconfigured(f"topic {topic!r} does not exist; create it, or allow --create-topics")
        if not self._has_admin:
            if not rehearse:
                with self._kafka.errors():  # such a broker creates what a producer asks for
                    self._kafka.producer().list_topics(topic, TIMEOUT)
            return
        config = LASTING if topic == services.topic("samples") else {}
        # The brokers' own default is one copy, however many of them there are.
        replicas = _REPLICAS if len(self.brokers()) >= _REPLICAS else _BROKERS_DEFAULT
        try:
            new = NewTopic(topic, services.partitions, replicas, config=config)
            with self._admin() as admin:
                admin.create_topics([new], request_timeout=TIMEOUT, validate_only=rehearse)[topic].result()
            if not rehearse:
                log.info("created a topic", extra={"topic": topic, "partitions": services.partitions})
        except KafkaException as exception:
            error = exception.args[0]
            if error.code() in (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.POLICY_VIOLATION):
                raise Misconfigured(
                    f"Kafka refused to create topic {topic!r}; create it yourself. {error.str()}"
                ) from None
            if error.code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise self._kafka.sorted(error) from None

    def ids(self, topics: Sequence[str]) -> dict[str, str]:
        """For each topic, a text that changes if it is created anew, as far as the broker lets that be seen."""
        self.partitions(topics)
        ids = dict.fromkeys(topics, "")
        if self._has_admin:
            with self._kafka.errors(), self._admin() as admin:
                described = admin.describe_topics(TopicCollection(list(topics)), request_timeout=TIMEOUT)
                ids = {topic: str(future.result().topic_id) for topic, future in described.items()}
        return {topic: f"{self._cluster_id}/{'' if id_ == _NO_ID else id_}" for topic, id_ in ids.items()}

    def setting(self, topic: str, name: str) -> str | None:
        """A topic's configuration value, or None if the broker will not say. Failing to ask it is an `Outage`."""
        if not (self.exists(topic) and self._has_admin):
            return None
        resource = ConfigResource(ResourceType.TOPIC, topic)
        try:
            with self._admin() as admin:
                entry = (
                    admin.describe_configs([resource], request_timeout=TIMEOUT)[resource].result().get(name)
                )
        except KafkaException as exception:
            error = exception.args[0]
            if error.code() in _UNANSWERED:
                raise self._kafka.sorted(error) from None
            return None
        return None if entry is None else str(entry.value)

    def largest_record(self, topics: Iterable[str]) -> int:
        """The bytes that a record may have in all of these topics, with room for its batch's own."""
        limits = [int(self.setting(topic, "max.message.bytes") or _DEFAULT_RECORD) for topic in topics]
        return max(min(*limits, _LARGEST_RECORD) - 1024, 1000)

    def offsets(self, partitions: Iterable[Partition], time: int) -> dict[Partition, int]:
        """The offset at `EARLIEST`, at `LATEST`, or of the first record from a time on, in epoch milliseconds."""
        asked = [TopicPartition(*partition, time) for partition in partitions]
        with self._kafka.errors(self._consumer):
            answers = _checked(self._consumer.offsets_for_times(asked, TIMEOUT)) if asked else []
        found = {Partition(answer.topic, answer.partition): answer.offset for answer in answers}
        past_the_end = [partition for partition, offset in found.items() if offset < 0]
        if past_the_end and time < 0:
            raise Outage(f"Kafka gave no offset for {past_the_end[0]}")
        return found | self.offsets(past_the_end, LATEST) if past_the_end else found

    def committed(self, partitions: Iterable[Partition]) -> dict[Partition, Committed]:
        """The group's offsets, where it has any."""
        asked = [TopicPartition(*partition) for partition in partitions]
        with self._kafka.errors(self._consumer):
            try:
                answers = _checked(self._consumer.committed(asked, TIMEOUT)) if asked else []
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
        cluster = self._cluster(self._kafka.services.topic("samples"))
        return [f"{broker.host}:{broker.port}" for broker in cluster.brokers.values()]

    def topic_rights(self, topic: str) -> set[str] | None:
        """The operations that are allowed on a topic that exists, or None if the broker will not say."""
        return self._rights(AdminClient.describe_topics, TopicCollection([topic]))

    def group_rights(self, group: str) -> set[str] | None:
        """Likewise for a group, which need not exist."""
        return self._rights(AdminClient.describe_consumer_groups, [group])

    def _are_held(self, asked: list[TopicPartition]) -> bool:
        """Whether offsets that timed out are given at once to a client that ignores transactions."""
        consumer = self._kafka.uncommitted_consumer(self.group)
        with closing(consumer), suppress(KafkaException):
            return bool(_checked(consumer.committed(asked, 1)))
        return False

    @contextmanager
    def _admin(self) -> Iterator[AdminClient]:
        """A client is kept only while it gets answers: it would wait for a dead broker until its metadata expire."""
        admin = self._kafka.admin() if self._proven_admin is None else self._proven_admin
        self._proven_admin = None
        yield admin
        self._proven_admin = admin

    def _rights(self, describe: Callable[..., Any], asked: object) -> set[str] | None:
        if not self._has_admin:
            return None
        deadline = time.monotonic() + 6 * TIMEOUT
        with self._kafka.errors(), self._admin() as admin:
            while True:
                (future,) = describe(
                    admin, asked, include_authorized_operations=True, request_timeout=3 * TIMEOUT
                ).values()
                code = (error := future.exception()) and error.args[0].code()
                if code not in _COORDINATOR_STARTING or time.monotonic() > deadline:
                    break
                time.sleep(0.2)
            if code == KafkaError.GROUP_AUTHORIZATION_FAILED:
                return set()
            allowed = None if code == KafkaError.GROUP_ID_NOT_FOUND else future.result().authorized_operations
        return {operation.name.title().replace("_", "") for operation in allowed} if allowed else None

    def _cluster(self, topic: str) -> Any:
        with self._kafka.errors(self._consumer):
            cluster = self._consumer.list_topics(topic, TIMEOUT)
        self._consumer.poll(0)  # callbacks pile up otherwise
        self._cluster_id = cluster.cluster_id or ""
        self._has_admin = cluster.controller_id in cluster.brokers  # the embedded broker has no controller
        return cluster

    def _numbers(self, topic: str) -> list[int]:
        cluster = self._cluster(topic)
        error = cluster.topics[topic].error
        if error is not None and error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
            sorted_error = self._kafka.sorted(error)
            raise type(sorted_error)(f"topic {topic!r}: {sorted_error}")
        return sorted(cluster.topics[topic].partitions)


def _checked(answers: list[TopicPartition]) -> list[TopicPartition]:
    for answer in answers:
        if answer.error is not None:
            raise KafkaException(answer.error)
    return answers
