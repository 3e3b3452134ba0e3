"""Making Kafka clients, and sorting their errors by what to do about them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from streambayes.errors import Misconfigured, Outage
from streambayes.settings import Services, read_secret

log = logging.getLogger(__name__)
Client = TypeVar("Client")

TIMEOUT = 5.0

_CONSUMER = {"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 100, "queued.max.messages.kbytes": 32 << 10}
_CLASSIC_GROUP = {"session.timeout.ms": 20_000, "heartbeat.interval.ms": 1_000}
_PRODUCER = {
    "partitioner": "murmur2_random",  # as Java's, so that a key lands where other producers put it
    "message.timeout.ms": 15_000,
    "queue.buffering.max.kbytes": 64 << 10,
    "queue.buffering.max.messages": 500_000,
}
_FIXED_CONSUMER = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": False,
    "auto.offset.reset": "error",  # any other value skips or repeats records silently
    "isolation.level": "read_committed",
    "allow.auto.create.topics": False,
}
_FIXED_PRODUCER = {"enable.idempotence": True, "acks": "all", "delivery.report.only.error": True}
_RESERVED = {
    *_FIXED_CONSUMER,
    *_FIXED_PRODUCER,
    *("request.required.acks", "auto.commit.enable", "group.id", "transactional.id", "bootstrap.servers"),
    *("metadata.broker.list", "partition.assignment.strategy"),
}
_REFUSALS = {
    KafkaError._AUTHENTICATION: "refused the credentials",
    KafkaError.SASL_AUTHENTICATION_FAILED: "refused the credentials",
    KafkaError.TOPIC_AUTHORIZATION_FAILED: "denied access to a topic",
    KafkaError.GROUP_AUTHORIZATION_FAILED: "denied access to the consumer group",
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: "denied a cluster permission",
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: "denied access to the transactional id",
    KafkaError.TOPIC_EXCEPTION: "does not allow the topic's name",
    KafkaError.INVALID_SESSION_TIMEOUT: "does not allow this session.timeout.ms",
    KafkaError.MSG_SIZE_TOO_LARGE: "found a record too large; set the property message.max.bytes to its limit",
}


class Kafka:
    """Makes clients with the user's properties, apart from those that the guarantees rest on."""

    def __init__(self, services: Services) -> None:
        self.services = services
        from_files = {name: read_secret(path) for name, path in services.kafka_property_file.items()}
        self.properties = services.kafka_property | from_files
        if reserved := sorted(_RESERVED & {name.removeprefix("topic.") for name in self.properties}):
            raise Misconfigured(f"--kafka-property {reserved[0]} cannot be set: streambayes sets it itself")
        self._last_error: KafkaError | None = None

    @property
    def incremental(self) -> bool:
        """Whether groups use Kafka 4's `consumer` protocol, in which partitions move a few at a time."""
        return self.properties.get("group.protocol") == "consumer"

    def consumer(self, group: str, **extra: Any) -> Consumer:
        protocol = {} if self.incremental else {"group.protocol": "classic", **_CLASSIC_GROUP}
        return self._make(Consumer, _CONSUMER | protocol, {**_FIXED_CONSUMER, "group.id": group, **extra})

    def producer(self, defaults: dict[str, Any] | None = None, **extra: Any) -> Producer:
        return self._make(Producer, _PRODUCER | (defaults or {}), _FIXED_PRODUCER | extra)

    def admin(self) -> AdminClient:
        return self._make(AdminClient, {}, {"allow.auto.create.topics": False})

    @contextmanager
    def errors(self, client: Consumer | None = None) -> Iterator[None]:
        """Errors leave the block as `Misconfigured` or `Outage`.

        A refused login shows only as a time-out, and in a callback. `client`, which must not be fetching, is
        polled for that.
        """
        try:
            yield
        except KafkaException as exception:
            if client is not None:
                client.poll(0)
            raise self.sorted(exception.args[0]) from None

    def sorted(self, error: KafkaError) -> Exception:
        where = f"Kafka at {self.services.kafka}"
        last, self._last_error = self._last_error, None
        for cause in (error, last) if last is not None else (error,):
            if cause.code() in _REFUSALS:
                return Misconfigured(f"{where} {_REFUSALS[cause.code()]}: {cause.str()}")
            if cause.code() == KafkaError._SSL and "certificate verify failed" in cause.str():
                return Misconfigured(
                    f"{where} has an untrusted certificate; set ssl.ca.location. {cause.str()}"
                )
        return Outage(
            f"{where} is unavailable: {error.str()}" + (f" ({last.str()})" if last is not None else "")
        )

    def _make(self, kind: Callable[..., Client], defaults: dict[str, Any], fixed: dict[str, Any]) -> Client:
        common = {
            "client.id": "streambayes",
            "reconnect.backoff.max.ms": 2_000,
            "topic.metadata.refresh.interval.ms": 30_000,
            "log_level": 2,  # errors reach us by callback and are logged in our own form
        }
        settings = common | defaults | self.properties | fixed
        try:
            return kind(settings | {"bootstrap.servers": self.services.kafka, "error_cb": self._note})
        except KafkaException as exception:
            raise Misconfigured(f"a Kafka property is wrong: {exception.args[0].str()}") from None

    def _note(self, error: KafkaError) -> None:
        log.debug("Kafka reported an error", extra={"error": error.str()})
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_error = error
