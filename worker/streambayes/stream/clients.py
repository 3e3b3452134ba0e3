"""Making Kafka clients, and sorting their errors by what to do about them."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from streambayes.credentials import masked, read_secret
from streambayes.errors import Misconfigured, Outage
from streambayes.settings import Services

log = logging.getLogger(__name__)
Client = TypeVar("Client")

TIMEOUT = 5.0

_CONSUMER = {
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 100,
    "queued.max.messages.kbytes": 32 << 10,
    "queued.min.messages": 25_000,  # a queued record takes some hundred bytes besides its own
}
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
_SERVER = re.compile(r"\s*(\w+://)?([\w.-]+|\[[\w:.%]+\])(:[0-9]{1,5})?\s*")
_PROPERTY = re.compile(r"[a-z][a-z0-9._]*")
_SECRET_PROPERTY = re.compile(r"password|secret|passphrase|private|key\.pem|\.config$|user\.info")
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
        _check_names(services)
        from_files = {
            name: read_secret(path, f"--kafka-property-file {name}")
            for name, path in services.kafka_property_file.items()
        }
        self.properties = services.kafka_property | from_files
        self._secrets = [
            part
            for name, value in self.properties.items()
            if name in from_files or _SECRET_PROPERTY.search(name)
            for part in (value, *re.findall(r"[^\s=]{4,}", value))  # a parser may quote from anywhere in it
        ]
        self._last_error: KafkaError | None = None

    @property
    def incremental(self) -> bool:
        """Whether groups use Kafka 4's `consumer` protocol, in which partitions move a few at a time."""
        return self.properties.get("group.protocol") == "consumer"

    def consumer(self, group: str, **extra: Any) -> Consumer:
        protocol = {} if self.incremental else {"group.protocol": "classic", **_CLASSIC_GROUP}
        return self._make(Consumer, _CONSUMER | protocol, {**_FIXED_CONSUMER, "group.id": group, **extra})

    def producer(self, defaults: dict[str, Any] | None = None, **extra: Any) -> Producer:
        fixed = {**_FIXED_PRODUCER, "allow.auto.create.topics": self.services.create_topics, **extra}
        return self._make(Producer, _PRODUCER | (defaults or {}), fixed)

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
        except SystemError as error:  # the client raised a fatal error, and then went on to call back
            if not isinstance(cause := error.__cause__, KafkaException):
                raise
            raise self.sorted(cause.args[0]) from None

    def sorted(self, error: KafkaError) -> Exception:
        where = f"Kafka at {self.services.kafka}"
        last, self._last_error = self._last_error, None
        for cause in (error, last) if last is not None else (error,):
            if refusal := _refusal(cause):
                return Misconfigured(f"{where} {refusal}: {self._text(cause)}")
        detail = f" ({self._text(last)})" if last is not None else ""
        return Outage(f"{where} is unavailable: {self._text(error)}{detail}")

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
            raise Misconfigured(f"a Kafka property is wrong: {self._text(exception.args[0])}") from None
        except (TypeError, ValueError, AttributeError) as error:  # the property takes a Python object
            raise Misconfigured(f"a Kafka property is wrong: {masked(str(error), self._secrets)}") from None

    def _note(self, error: KafkaError) -> None:
        log.debug("Kafka reported an error", extra={"error": self._text(error)})
        # A refused login is followed by lost connections, which must not hide it.
        hides_refusal = self._last_error is not None and _refusal(self._last_error) and not _refusal(error)
        if error.code() != KafkaError._ALL_BROKERS_DOWN and not hides_refusal:
            self._last_error = error

    def _text(self, error: KafkaError) -> str:
        text = error.str()  # some end where the broker's own words would follow
        return masked(text + error.name() if text.endswith(": ") else text, self._secrets)


def _check_names(services: Services) -> None:
    """What is malformed is not quoted, since a password may have slipped into it."""
    if not all(map(_SERVER.fullmatch, services.kafka.rstrip(",").split(","))):
        raise Misconfigured(
            "--kafka must be HOST:PORT, or several with commas between. Credentials go in --kafka-property "
            "and --kafka-property-file"
        )
    for name in (*services.kafka_property, *services.kafka_property_file):
        if not _PROPERTY.fullmatch(name):
            raise Misconfigured("a Kafka property must be written NAME=VALUE, as in sasl.mechanism=PLAIN")
        if name.removeprefix("topic.") in _RESERVED:
            raise Misconfigured(f"--kafka-property {name} cannot be set: streambayes sets it itself")


def _refusal(error: KafkaError) -> str | None:
    """What the broker will not have, if that is why the request failed."""
    if error.code() == KafkaError._SSL and "certificate verify failed" in error.str():
        return "has an untrusted certificate; set the property ssl.ca.location"
    return _REFUSALS.get(error.code())
