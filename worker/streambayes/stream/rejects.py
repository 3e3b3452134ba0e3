"""A reject is the original record, with its reason and origin in headers."""

import logging
from typing import Any

from confluent_kafka import Message

from streambayes.errors import BadRecord
from streambayes.loop import Timer
from streambayes.monitoring.metrics import Metrics
from streambayes.settings import Role
from streambayes.stream.writer import TooLarge, Writer

log = logging.getLogger(__name__)

_REASON_LENGTH = 500


class Rejects:
    def __init__(self, writer: Writer, topic: str, model: str, role: Role, metrics: Metrics) -> None:
        self._writer = writer
        self._topic = topic
        self._model = model
        self._role = role
        self._metrics = metrics
        self._log_timer = Timer(1)

    def send(self, message: Any, bad: BadRecord, topic_id: str) -> None:
        """A record that is too large with the headers is cut, and says so. Its origin still finds the whole."""
        origin = {"topic": message.topic(), "partition": message.partition(), "offset": message.offset()}
        about = {
            "reason": bad.reason[:_REASON_LENGTH],
            "cause": bad.cause,
            "model": self._model,
            "role": self._role,
            **{f"origin.{name}": value for name, value in origin.items()},
            "origin.topic_id": topic_id,
            "origin.timestamp": message.timestamp()[1],
        }
        ours: list[tuple[str, Any]] = [(name, str(value).encode()) for name, value in about.items()]
        theirs = [header for header in headers_of(message) or () if header[0] not in about]
        value, key = message.value(), message.key()
        try:
            self._writer.send(self._topic, value, key, theirs + ours)
        except TooLarge:
            start = value and value[: self._writer.most_bytes // 16]
            self._writer.send(self._topic, start, None, [*ours, ("truncated", b"true")])
        self._metrics.reject(self._role, bad.cause)
        level = logging.WARNING if self._log_timer.due() else logging.DEBUG
        log.log(level, "rejected a record", extra={"cause": bad.cause, **origin})


def headers_of(message: Any) -> list[tuple[str, Any]] | None:
    try:
        return message.headers()  # type: ignore[no-any-return]
    except (UnicodeDecodeError, SystemError):  # a header's name is not UTF-8
        return None


def headers_of_all(messages: list[Any]) -> list[Any]:
    try:
        return list(map(Message.headers, messages))
    except (UnicodeDecodeError, SystemError):
        return list(map(headers_of, messages))
