"""A reject is the original record, with its reason and origin in headers."""

import logging
from dataclasses import dataclass
from typing import Any

from confluent_kafka import Message

from streambayes.errors import BadRecord, Misconfigured
from streambayes.loop import Timer
from streambayes.models.bookkeeping import Partition
from streambayes.monitoring.metrics import Metrics
from streambayes.settings import Role
from streambayes.stream.writer import TooLarge, Writer

log = logging.getLogger(__name__)

_REASON_LENGTH = 500
_REJECT_HEADERS = ("reason", "cause", "model", "role", "truncated")
_KEY_HEADER = "origin.key"


@dataclass(frozen=True)
class Reject:
    """A record on the rejects topic, read back."""

    message: Any
    """The reject, or the record at its origin if the reject was cut short."""
    role: str
    cause: str
    reason: str
    partition: Partition
    offset: int
    topic_id: str
    timestamp: int
    whole: bool = True
    """False if it was cut short, and its origin is gone."""

    @classmethod
    def read(cls, message: Any, model: str) -> Reject | None:
        """None for a record that no worker of this model wrote."""
        headers = {name: (value or b"").decode(errors="replace") for name, value in headers_of(message) or ()}
        if headers.get("model") != model:
            return None
        if _KEY_HEADER in headers:
            message.set_key(dict(message.headers())[_KEY_HEADER] or None)
        try:
            return cls(
                message,
                headers["role"],
                headers["cause"],
                headers["reason"],
                Partition(headers["origin.topic"], int(headers["origin.partition"])),
                int(headers["origin.offset"]),
                headers["origin.topic_id"],
                int(headers["origin.timestamp"]),
                whole=headers.get("truncated") != "true",
            )
        except KeyError, ValueError:
            return None

    @property
    def origin(self) -> str:
        return f"{self.partition}@{self.offset}"

    @property
    def headers(self) -> list[tuple[str, Any]]:
        """Those that the record came with."""
        return [
            (name, value)
            for name, value in headers_of(self.message) or ()
            if name not in _REJECT_HEADERS and not name.startswith("origin.")
        ]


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


def place_of(message: Any) -> str:
    return f"{message.topic()}:{message.partition()}@{message.offset()}"


def headers_of(message: Any) -> list[tuple[str, Any]] | None:
    try:
        return message.headers()  # type: ignore[no-any-return]
    except UnicodeDecodeError, SystemError:  # a header's name is not UTF-8
        return None


def headers_of_all(messages: list[Any]) -> list[Any]:
    try:
        return list(map(Message.headers, messages))
    except UnicodeDecodeError, SystemError:
        return list(map(headers_of, messages))
