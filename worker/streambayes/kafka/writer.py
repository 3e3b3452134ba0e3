"""Publishing, and knowing that it arrived."""

import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from itertools import repeat
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition

from streambayes.errors import Outage, Refused, StreambayesError
from streambayes.kafka.clients import Kafka, discard, in_background

Headers = list[tuple[str, Any]] | None

_TRANSACTION_SECONDS = 20
_SMALLEST_LIMIT = 1_000
_INVALID = (KafkaError.INVALID_RECORD, KafkaError._INVALID_DIFFERENT_RECORD, KafkaError.INVALID_MSG)
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)


class TooLarge(Exception):
    """The record is larger than its topic takes."""


class Writer:
    """Records are sent in the background. None is sure to have arrived until `confirm` returns.

    With a `transaction_prefix`, all that is sent between two confirmations becomes visible together, or never.
    """

    def __init__(self, kafka: Kafka, transaction_prefix: str | None = None) -> None:
        self._kafka = kafka
        self._transactional_id = transaction_prefix and f"{transaction_prefix}.{secrets.token_hex(6)}"
        self._producer: Producer | None = None
        self._failures: list[tuple[KafkaError, str]] = []
        self._in_transaction = False
        self.most_bytes = 1_000_000
        """The largest record that the topics take. Set it before the first `send`."""
        self.compacted: set[str] = set()
        """The topics that take no record without a key, and keep only the last one of each key."""

    @property
    def transactional(self) -> bool:
        return bool(self._transactional_id)

    def send(
        self,
        topic: str,
        value: bytes | None,
        key: bytes | None = None,
        headers: Headers = None,
        **options: Any,
    ) -> None:
        """Blocks while the queue is full. Raises `TooLarge`."""
        produce = self._open().produce
        while True:
            try:
                return produce(topic, value, key, headers=headers, **options)
            except BufferError:
                self.confirm()
            except KafkaException as exception:
                if exception.args[0].code() == KafkaError.MSG_SIZE_TOO_LARGE:
                    raise TooLarge from None
                self.confirm()  # a record that was refused ends a transaction, and is the better reason
                raise self._kafka.sorted(exception.args[0]) from None

    def send_all(
        self, topic: str, values: Sequence[bytes], keys: Sequence[bytes | None], headers: Sequence[Headers]
    ) -> list[int]:
        """As `send` for each. Gives the places of those that are too large."""
        producer, too_large = self._open(), []
        with self._kafka.errors():
            producer.poll(0)  # frees what has been delivered, while it is still in the processor's cache
        sent: list[None] = []
        if not any(headers):
            with suppress(BufferError, KafkaException):  # `send` deals with that record and the rest
                sent.extend(map(producer.produce, repeat(topic), values, keys))
        for at in range(len(sent), len(values)):
            try:
                self.send(topic, values[at], keys[at], headers[at])
            except TooLarge:
                too_large.append(at)
        return too_large

    def confirm(self) -> None:
        """Block until Kafka holds all that was sent. After an error, `abandon`."""
        if self._producer is None:
            return
        deadline = time.monotonic() + 60
        with self._kafka.errors():
            while self._producer.flush(0.5) and not self._failures:
                if time.monotonic() > deadline:
                    raise Outage(f"Kafka at {self._kafka.services.kafka} has confirmed nothing for a minute")
        if self._failures:  # `flush` counts a failed delivery as done
            raise self._failure()

    def commit_transaction(self, offsets: list[TopicPartition], group: Any) -> None:
        """Make what was sent visible, together with the group's new offsets."""
        producer = self._open()
        with self._kafka.errors():
            self._in_time(producer.send_offsets_to_transaction, offsets, group)
            self._in_time(producer.commit_transaction)
        self._in_transaction = False

    def abandon(self) -> None:
        """Give up on whatever is unconfirmed. Outside a transaction, some of it may arrive all the same."""
        producer, self._producer = self._producer, None
        if producer is not None:
            if not self._in_transaction:
                with suppress(KafkaException):
                    producer.purge()
            discard(producer)
        self._failures, self._in_transaction = [], False

    def _open(self) -> Producer:
        if self._producer is None:
            self._producer = self._connect()
            if self.transactional:
                try:
                    with self._kafka.errors():
                        self._in_time(self._producer.init_transactions)
                except StreambayesError:
                    self.abandon()
                    raise
        if self._transactional_id and not self._in_transaction:
            with self._kafka.errors():
                self._producer.begin_transaction()
            self._in_transaction = True
        return self._producer

    def _connect(self) -> Producer:
        failures = self._failures
        extra: dict[str, Any] = {
            "on_delivery": lambda error, message: failures.append((error, message.topic()))
        }
        defaults: dict[str, Any] = {"message.max.bytes": self.most_bytes}
        if self.transactional:
            extra["transactional.id"] = self._transactional_id
            timeout = self._kafka.properties.get("transaction.timeout.ms", 1000 * _TRANSACTION_SECONDS)
            # A message's time-out may be no longer than its transaction's.
            defaults |= {"transaction.timeout.ms": timeout, "message.timeout.ms": timeout}
        return self._kafka.producer(defaults, **extra)

    def _in_time(self, call: Callable[..., object], *args: object) -> None:
        """After a broker's restart a transaction's call can outlast its own timeout for good. Leave it behind then."""
        outcome = in_background(call, *args, _TRANSACTION_SECONDS)
        if not wait([outcome], _TRANSACTION_SECONDS + 2).done:
            raise Outage(f"Kafka at {self._kafka.services.kafka} has left a transaction unanswered")
        outcome.result()

    def _failure(self) -> Exception:
        """Where a topic's settings could not be read, or have changed, its refusals show them."""
        for error, topic in self._failures:
            refused = f"Kafka at {self._kafka.services.kafka} refused a record for topic {topic!r}"
            if error.code() in _INVALID and topic not in self.compacted:
                self.compacted.add(topic)
                return Refused(f"{refused}, which may be compacted, and so need keys: {error.str()}")
            if error.code() in _TOO_LARGE and self.most_bytes > _SMALLEST_LIMIT:
                self.most_bytes = max(self.most_bytes // 2, _SMALLEST_LIMIT)
                return Refused(f"{refused} as too large; grant DescribeConfigs, which shows its limit")
        return self._kafka.sorted(self._failures[0][0])
