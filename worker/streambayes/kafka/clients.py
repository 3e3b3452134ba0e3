"""Making Kafka clients, and sorting their errors by what to do about them."""

import logging
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from streambayes.credentials import masked
from streambayes.errors import Denied, Misconfigured, Outage
from streambayes.kafka.properties import FIXED_CONSUMER, FIXED_PRODUCER, read_properties
from streambayes.settings import Services

log = logging.getLogger(__name__)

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
_NO_MECHANISM = (
    "Kafka's login needs the property sasl.mechanism: PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER. "
    "This client has no Kerberos"
)
_CERTIFICATE_ALERT = re.compile(r"alert (\w+ )?(certificate|unknown ca)")
_DENIALS = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED: "denied access to a topic",
    KafkaError.GROUP_AUTHORIZATION_FAILED: "denied access to the consumer group",
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: "denied a cluster permission",
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: "denied access to the transactional id",
}
_REFUSALS = {
    KafkaError._AUTHENTICATION: "refused the credentials",
    KafkaError.SASL_AUTHENTICATION_FAILED: "refused the credentials",
    **_DENIALS,
    KafkaError.TOPIC_EXCEPTION: "does not allow the topic's name",
    KafkaError.INVALID_SESSION_TIMEOUT: "does not allow this session.timeout.ms",
    KafkaError.MSG_SIZE_TOO_LARGE: "found a record too large; set the property message.max.bytes to its limit",
    KafkaError.RECORD_LIST_TOO_LARGE: "found records larger than the topic's segment.bytes",
    KafkaError.INVALID_TIMESTAMP: "refused a record's time; check this machine's clock and the topic's limits",
    **dict.fromkeys(
        (
            KafkaError.INVALID_RECORD,
            KafkaError._INVALID_DIFFERENT_RECORD,
            KafkaError.INVALID_MSG,
            KafkaError.INVALID_REQUIRED_ACKS,
            KafkaError.INVALID_PARTITIONS,
            KafkaError.INVALID_CONFIG,
            KafkaError.INVALID_TRANSACTION_TIMEOUT,
            KafkaError.POLICY_VIOLATION,
            KafkaError.UNSUPPORTED_COMPRESSION_TYPE,
            KafkaError.UNSUPPORTED_FOR_MESSAGE_FORMAT,
            KafkaError.UNSUPPORTED_VERSION,
        ),
        "refuses this, and will until its settings or ours change",
    ),
}

warnings.filterwarnings("ignore", r"Producer \w+ failed during close", RuntimeWarning)  # see `discard`


class Kafka:
    """Makes clients with the user's properties, apart from those that the guarantees rest on.

    Close every client: `discard` a producer, and use an admin client in a `with` block. One that is left to the
    garbage collector may be freed on its own callback thread, which aborts the process.
    """

    def __init__(self, services: Services) -> None:
        self.services = services
        self.properties, self._secrets = read_properties(services)
        self._last_error: KafkaError | None = None

    @property
    def incremental(self) -> bool:
        """Whether groups use Kafka 4's `consumer` protocol, in which partitions move a few at a time."""
        return self.properties.get("group.protocol") == "consumer"

    def consumer(self, group: str, **extra: Any) -> Consumer:
        protocol = {} if self.incremental else {"group.protocol": "classic", **_CLASSIC_GROUP}
        return self._make(Consumer, _CONSUMER | protocol, {**FIXED_CONSUMER, "group.id": group, **extra})

    def uncommitted_consumer(self, group: str) -> Consumer:
        """One that no open transaction holds back. It is for asking about offsets, and must not fetch."""
        return self.consumer(group, **{"isolation.level": "read_uncommitted"})

    def producer(self, defaults: dict[str, Any] | None = None, **extra: Any) -> Producer:
        fixed = {**FIXED_PRODUCER, "allow.auto.create.topics": self.services.create_topics, **extra}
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
            if denial := _DENIALS.get(_code(cause)):
                return Denied(f"{where} {denial}. `streambayes check` lists the rights that are needed")
            if refusal := _refusal(cause):
                return Misconfigured(f"{where} {refusal}: {self._text(cause)}")
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            return Outage(f"{where} no longer holds the offset that was being read")
        detail = f" ({self._text(last)})" if last is not None else ""
        return Outage(f"{where} is unavailable: {self._text(error)}{detail}")

    def _make[Client](
        self, kind: Callable[..., Client], defaults: dict[str, Any], fixed: dict[str, Any]
    ) -> Client:
        common = {
            "client.id": "streambayes",
            "reconnect.backoff.max.ms": 2_000,
            "topic.metadata.refresh.interval.ms": 30_000,
            "log_level": 2,  # errors reach us by callback and are logged in our own form
        }
        settings = common | defaults | self.properties | fixed
        try:
            return kind(settings | {"bootstrap.servers": self.services.kafka, "error_cb": self._remember})
        except KafkaException as exception:
            text = self._text(exception.args[0])
            raise Misconfigured(
                _NO_MECHANISM if "GSSAPI" in text else f"a Kafka property is wrong: {text}"
            ) from None
        except (TypeError, ValueError, AttributeError) as error:  # the property takes a Python object
            raise Misconfigured(f"a Kafka property is wrong: {masked(str(error), self._secrets)}") from None

    def _remember(self, error: KafkaError) -> None:
        log.debug("Kafka reported an error", extra={"error": self._text(error)})
        # A refused login is followed by lost connections, which must not hide it.
        hides_refusal = self._last_error is not None and _refusal(self._last_error) and not _refusal(error)
        if error.code() != KafkaError._ALL_BROKERS_DOWN and not hides_refusal:
            self._last_error = error

    def _text(self, error: KafkaError) -> str:
        text = error.str()  # some end where the broker's own words would follow
        return masked(text + error.name() if text.endswith(": ") else text, self._secrets)


def discard(producer: Producer) -> None:
    """Close a producer, and abort its transaction. If that fails, the next client of its id aborts it."""
    wait([in_background(producer.close)], 2)  # it has no time limit, and waits for any call that hangs


def in_background(call: Callable[..., object], *args: object) -> Future[object]:
    """For a call that may never return. Unlike an executor's thread, this one does not keep the process alive."""
    outcome: Future[object] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(call(*args))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, name="kafka call", daemon=True).start()
    return outcome


def _refusal(error: KafkaError) -> str | None:
    """What the broker will not have, if that is why the request failed."""
    if error.code() == KafkaError._SSL and "certificate verify failed" in error.str():
        return "has an untrusted certificate, or one for another host; check ssl.ca.location and --kafka"
    if _CERTIFICATE_ALERT.search(error.str()):
        return (
            "wants a client certificate that it trusts; check ssl.certificate.location and ssl.key.location"
        )
    return _REFUSALS.get(_code(error))


def _code(error: KafkaError) -> int:
    """A fatal error gives its cause only in words."""
    if error.code() != KafkaError._FATAL:
        return error.code()
    return next((code for code in _REFUSALS if KafkaError(code).str() in error.str()), error.code())
