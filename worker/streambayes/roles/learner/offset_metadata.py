"""What the learners' group remembers of a model, in the metadata of its offsets. It outlives a wipe of Redis.

The notes topic holds a copy, since Kafka drops the offsets of a group that is empty for a week.
"""

import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from streambayes.errors import Misconfigured
from streambayes.kafka.clients import Kafka
from streambayes.kafka.range_reader import read_topic
from streambayes.kafka.topics import Committed, Topics
from streambayes.kafka.writer import Writer
from streambayes.model.metadata import FormerWindow, Window
from streambayes.model.settings import Settings, fingerprint
from streambayes.offsets import Partition
from streambayes.store.state import State

_SETTINGS_BYTES = 2_000  # brokers take metadata of 4,096 by default


class LearnerOffsetMetadata(Struct, frozen=True, omit_defaults=True):
    generation: str
    dropped: bool = False
    imported: bool = False
    counting: str = ""
    """The fingerprint of the counting settings."""
    topics: int = 1
    """How many topics the model has learned from."""
    topic_id: str = ""
    start: int = 0
    window: Window = Window()
    former_windows: list[tuple[Window, int, int]] = []
    """Each with the time, and this partition's offset, at which it ended."""
    settings: Settings | None = None
    """Left out if they are too long."""

    @classmethod
    def of(cls, state: State, partition: Partition) -> LearnerOffsetMetadata:
        if state.dropped:
            return cls(state.generation, dropped=True)
        settings = state.stated
        short = len(msgspec.json.encode(settings)) < _SETTINGS_BYTES
        return cls(
            state.generation,
            imported=state.imported,
            counting=fingerprint(settings.counting.named),
            topics=len(state.topic_ids),
            topic_id=state.topic_ids[partition.topic],
            start=state.starts.get(partition, 0),
            window=state.window,
            former_windows=[
                (w.window, w.time, w.offsets.get(str(partition), 0)) for w in state.former_windows
            ],
            settings=settings if short else None,
        )

    def describes(self, state: State, partition: Partition) -> bool:
        return (self.generation, self.topic_id) == (state.generation, state.topic_ids.get(partition.topic))


type GroupMetadata = dict[Partition, LearnerOffsetMetadata]


def describe(state: State, partitions: Iterable[Partition]) -> GroupMetadata:
    """For those of the partitions that the model has a word on."""
    return {p: LearnerOffsetMetadata.of(state, p) for p in partitions if state.dropped or p in state.cursors}


def admin_fields(model: State | LearnerOffsetMetadata) -> object:
    """What commands change, and learning does not."""
    return model.generation, model.dropped, model.imported, model.window


def windows_of(metadata: GroupMetadata) -> dict[str, Any]:
    """The attributes of a state that will go through the model's windows again.

    A partition whose metadata is from before a change is read to its end under the window before.
    """
    ends = {p: {time: offset for _, time, offset in each.former_windows} for p, each in metadata.items()}
    newest = metadata[max(ends, key=lambda partition: max(ends[partition], default=0))]
    former = [
        FormerWindow(window, time, {str(p): offsets.get(time, sys.maxsize) for p, offsets in ends.items()})
        for window, time, _ in newest.former_windows
    ]
    return {"window": newest.window, "former_windows": former}


def encode_metadata(state: State, partitions: Iterable[Partition]) -> dict[Partition, str]:
    return {p: msgspec.json.encode(each).decode() for p, each in describe(state, partitions).items()}


def parse_metadata(committed: Mapping[Partition, Committed]) -> GroupMetadata:
    return _decoded({partition: text for partition, (_, text) in committed.items()})


def find_metadata(topics: Topics, partitions: Collection[Partition]) -> GroupMetadata:
    """The group's, or if it has lost them their copy, unless the notes topic is missing or closed to us."""
    if found := parse_metadata(topics.committed(partitions)):
        return found
    wanted = {_key(topics, partition): partition for partition in partitions}
    with suppress(Misconfigured):
        messages = read_topic(topics, topics.services.topic("notes"))
        return _decoded(
            {wanted[each.key()]: each.value() or b"" for each in messages if each.key() in wanted}
        )
    return {}


def copy_metadata(topics: Topics, texts: Mapping[Partition, str]) -> None:
    """Returns once the notes topic holds them. Raises `Misconfigured` if it is missing or closed to us."""
    if not topics.exists(topic := topics.services.topic("notes")):
        if not topics.services.create_topics:
            raise Misconfigured(f"topic {topic!r} does not exist")
        topics.ensure([topic])
    writer = Writer(Kafka(topics.services))
    try:
        for partition, text in texts.items():
            writer.send(topic, text.encode(), _key(topics, partition))
        writer.confirm()
    finally:
        writer.abandon()


def _key(topics: Topics, partition: Partition) -> bytes:
    return f"{topics.group} {partition}".encode()


def _decoded(texts: Mapping[Partition, str | bytes]) -> GroupMetadata:
    metadata = {}
    for partition, text in texts.items():
        with suppress(msgspec.DecodeError):  # an operator's tool set this offset
            metadata[partition] = msgspec.json.decode(text, type=LearnerOffsetMetadata)
    return metadata
