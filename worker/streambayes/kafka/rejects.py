"""A reject is the original record, with its reason and origin in headers."""

from dataclasses import dataclass
from typing import Any

from confluent_kafka import Message

from streambayes.offsets import Partition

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
