"""Sending a bad record to the rejects topic, with its reason and origin in headers."""

import logging
from typing import Any

from streambayes.errors import BadRecord, Misconfigured
from streambayes.kafka.rejects import _KEY_HEADER, headers_of, place_of
from streambayes.kafka.writer import TooLarge, Writer
from streambayes.loop import Timer
from streambayes.roles.monitoring.metrics import Metrics
from streambayes.settings import Role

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
            "reason": bad.reason[: min(_REASON_LENGTH, self._writer.most_bytes // 16)],
            "cause": bad.cause,
            "model": self._model,
            "role": self._role,
            **{f"origin.{name}": value for name, value in origin.items()},
            "origin.topic_id": topic_id,
            "origin.timestamp": message.timestamp()[1],
        }
        ours: list[tuple[str, Any]] = [(name, str(value).encode()) for name, value in about.items()]
        theirs = [header for header in headers_of(message) or () if header[0] not in (*about, _KEY_HEADER)]
        value, key, own_key = message.value(), message.key(), None
        if self._topic in self._writer.compacted:  # under the record's key, a later reject would remove it
            own_key = f"{self._model} {self._role} {topic_id} {place_of(message)}".encode()
            theirs.append((_KEY_HEADER, key or b""))
            value = value or b""  # and a tombstone would remove itself
        try:
            self._writer.send(self._topic, value, own_key or key, theirs + ours)
        except TooLarge:
            start = (value or b"")[: self._writer.most_bytes // 16]
            try:
                self._writer.send(self._topic, start, own_key, [*ours, ("truncated", b"true")])
            except TooLarge:
                raise Misconfigured(f"raise max.message.bytes of {self._topic!r}: no reject fits") from None
        self._metrics.reject(self._role, bad.cause)
        level = logging.WARNING if self._log_timer.due() else logging.DEBUG
        log.log(level, "rejected a record", extra={"cause": bad.cause, **origin})
