"""What the learners' group remembers of a model, in the metadata of its offsets. Notes outlive a wipe of Redis."""

import sys
import time
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from typing import Any

import msgspec
from confluent_kafka import KafkaException
from msgspec import Struct

from streambayes.errors import Misconfigured, StreambayesError
from streambayes.kafka.clients import Kafka
from streambayes.kafka.membership import with_metadata
from streambayes.kafka.topics import LATEST, Committed, Topics
from streambayes.model.metadata import FormerWindow, Window
from streambayes.model.settings import Settings, fingerprint
from streambayes.offsets import Offsets, Partition
from streambayes.roles.learner.metadata_topic import MetadataTopic
from streambayes.settings import Services
from streambayes.store.state import State

_SETTINGS_BYTES = 2_000  # brokers take notes of 4,096 by default
_PATIENCE = 10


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


def admin_fields(model: State | LearnerOffsetMetadata) -> object:
    """What commands change, and learning does not."""
    return model.generation, model.dropped, model.imported, model.window


def windows_of(notes: Mapping[Partition, LearnerOffsetMetadata]) -> dict[str, Any]:
    """The attributes of a state that will go through the model's windows again.

    A partition whose note is from before a change is read to its end under the window before.
    """
    newest = max(
        notes.values(), key=lambda note: max((time for _, time, _ in note.former_windows), default=0)
    )
    ends = {str(p): {time: offset for _, time, offset in note.former_windows} for p, note in notes.items()}
    former = [
        FormerWindow(window, time, {name: offsets.get(time, sys.maxsize) for name, offsets in ends.items()})
        for window, time, _ in newest.former_windows
    ]
    return {"window": newest.window, "former_windows": former}


def write_offset_metadata(state: State, partitions: Collection[Partition]) -> dict[Partition, str]:
    return {
        partition: msgspec.json.encode(LearnerOffsetMetadata.of(state, partition)).decode()
        for partition in partitions
    }


def read_offset_metadata(committed: Mapping[Partition, Committed]) -> dict[Partition, LearnerOffsetMetadata]:
    return _decoded({partition: text for partition, (_, text) in committed.items()})


def find_offset_metadata(
    services: Services, topics: Topics, partitions: Collection[Partition]
) -> dict[Partition, LearnerOffsetMetadata]:
    """The group's, or if it has lost them their lasting copy."""
    return read_offset_metadata(topics.committed(partitions)) or _decoded(
        MetadataTopic(services, topics).read(partitions)
    )


def _decoded(texts: Mapping[Partition, str | bytes]) -> dict[Partition, LearnerOffsetMetadata]:
    notes = {}
    for partition, text in texts.items():
        with suppress(msgspec.DecodeError):  # an operator's tool set this offset
            notes[partition] = msgspec.json.decode(text, type=LearnerOffsetMetadata)
    return notes


def group_offsets(state: State, partitions: Collection[Partition], topics: Topics) -> Offsets:
    """What the group should show for these partitions. A dropped model has no lag."""
    if state.dropped:
        return topics.offsets(partitions, LATEST)
    return {partition: state.cursors[partition] for partition in partitions if partition in state.cursors}


def save_offset_metadata(services: Services, state: State) -> None:
    """For a command that has changed what a model is: see to it that a refill would know. Never raises.

    Kafka refuses our notes while the group has members. Those leave the same within seconds, so wait for that.
    """
    with suppress(StreambayesError):
        kafka, group = Kafka(services), services.group("learner")
        with closing(Topics(kafka, group)) as topics, closing(kafka.consumer(group)) as consumer:
            names = filter(topics.exists, state.topic_ids or [services.topic("samples")])
            offsets = group_offsets(state, topics.partitions(names), topics)
            with suppress(Misconfigured):
                MetadataTopic(services, topics).write(write_offset_metadata(state, offsets))
            deadline = time.monotonic() + _PATIENCE
            while offsets and time.monotonic() < deadline:
                with suppress(KafkaException):
                    consumer.commit(
                        offsets=with_metadata(offsets, write_offset_metadata(state, offsets)),
                        asynchronous=False,
                    )
                notes = read_offset_metadata(topics.committed(offsets))
                if all(
                    p in notes and admin_fields(notes[p]) == admin_fields(LearnerOffsetMetadata.of(state, p))
                    for p in offsets
                ):
                    return
                time.sleep(0.2)
