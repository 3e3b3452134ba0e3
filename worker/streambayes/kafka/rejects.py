"""The rejects topic. A reject is the original record, with its reason and origin in headers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from confluent_kafka import TIMESTAMP_CREATE_TIME, Message

from streambayes.errors import BadRecord, Misconfigured
from streambayes.kafka.range_reader import read_range, read_topic
from streambayes.kafka.reader import partition_of
from streambayes.kafka.topics import Topics
from streambayes.kafka.writer import TooLarge, Writer
from streambayes.offsets import Offsets
from streambayes.settings import Role, Services

_OUR_HEADERS = ("reason", "cause", "model", "role", "truncated")
_KEY_HEADER = "origin.key"
_REASON_LENGTH = 500


class Reject(NamedTuple):
    message: Any
    """The record as it was in its own topic."""
    cause: str
    reason: str
    topic_id: str
    whole: bool
    """False if it was cut short, and its origin is gone."""


def send_reject(
    writer: Writer, services: Services, role: Role, message: Any, bad: BadRecord, topic_id: str
) -> None:
    """A record that is too large with the headers is cut, and says so. Its origin still finds the whole."""
    topic = services.topic("rejects")
    about = {
        "reason": bad.reason[: min(_REASON_LENGTH, writer.most_bytes // 16)],
        "cause": bad.cause,
        "model": services.model,
        "role": role,
        "origin.topic": message.topic(),
        "origin.partition": message.partition(),
        "origin.offset": message.offset(),
        "origin.topic_id": topic_id,
        "origin.timestamp": message.timestamp()[1],
    }
    ours: list[tuple[str, Any]] = [(name, str(value).encode()) for name, value in about.items()]
    theirs = [header for header in headers_of(message) or () if header[0] not in (*about, _KEY_HEADER)]
    value, key, own_key = message.value(), message.key(), None
    if topic in writer.compacted:  # under the record's key, a later reject would remove it
        own_key = f"{services.model} {role} {topic_id} {place_of(message)}".encode()
        theirs.append((_KEY_HEADER, key or b""))
        value = value or b""  # and a tombstone would remove itself
    try:
        writer.send(topic, value, own_key or key, theirs + ours)
    except TooLarge:
        start = (value or b"")[: writer.most_bytes // 16]
        try:
            writer.send(topic, start, own_key, [*ours, ("truncated", b"true")])
        except TooLarge:
            raise Misconfigured(f"raise max.message.bytes of {topic!r}: no reject fits") from None


def read_rejects(topics: Topics, role: Role, since: Offsets | None = None) -> Iterator[Reject]:
    """A role's rejects up to now, each origin once. Those that were cut short are fetched whole."""
    seen: set[tuple[str, str]] = set()
    for message in read_topic(topics, topics.services.topic("rejects"), since):
        reject = _parsed(message, topics.services.model, role)
        if reject and (origin := (reject.topic_id, place_of(reject.message))) not in seen:
            seen.add(origin)
            yield reject if reject.whole else _fetched(reject, topics)


def _parsed(message: Any, model: str, role: Role) -> Reject | None:
    """None for a record that this role of this model did not write."""
    headers = dict(headers_of(message) or ())
    about = {name: (value or b"").decode(errors="replace") for name, value in headers.items()}
    try:
        original = Message(
            topic=about["origin.topic"],
            partition=int(about["origin.partition"]),
            offset=int(about["origin.offset"]),
            timestamp=(TIMESTAMP_CREATE_TIME, int(about["origin.timestamp"])),
            key=(headers[_KEY_HEADER] or None) if _KEY_HEADER in headers else message.key(),
            value=message.value(),
            headers=message.headers(),
        )
        whole = about.get("truncated") != "true"
        reject = Reject(original, about["cause"], about["reason"], about["origin.topic_id"], whole)
        return reject if (about["model"], about["role"]) == (model, role) else None
    except KeyError, ValueError, OverflowError:
        return None


def _fetched(reject: Reject, topics: Topics) -> Reject:
    partition, offset = partition_of(reject.message), reject.message.offset()
    ids = topics.ids(filter(topics.exists, [partition.topic]))
    firsts, ends = topics.limits(topics.partitions(ids))
    if reject.topic_id in ids.values() and firsts.get(partition, 0) <= offset < ends.get(partition, 0):
        for message in list(read_range(topics, {partition: offset}, {partition: offset + 1})):
            return reject._replace(message=message, whole=True)
    return reject


def original_headers(reject: Reject) -> list[tuple[str, Any]]:
    headers = headers_of(reject.message) or ()
    return [each for each in headers if each[0] not in _OUR_HEADERS and not each[0].startswith("origin.")]


def place_of(message: Any) -> str:
    return f"{partition_of(message)}@{message.offset()}"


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
