"""A copy of the notes in a compacted topic, since Kafka drops the offsets of a group that is empty for a week."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from streambayes.errors import Misconfigured
from streambayes.kafka.clients import Kafka
from streambayes.kafka.range_reader import RangeReader
from streambayes.kafka.topics import EARLIEST, LATEST, Topics
from streambayes.kafka.writer import Writer
from streambayes.offsets import Partition
from streambayes.settings import Services


class MetadataTopic:
    def __init__(self, services: Services, topics: Topics) -> None:
        self._kafka = Kafka(services)
        self._topics = topics
        self._topic = services.topic("notes")

    def write(self, notes: Mapping[Partition, str]) -> None:
        """Returns once Kafka holds them. Raises `Misconfigured` if the topic is missing or closed to us."""
        if not self._topics.exists(self._topic):
            if not self._kafka.services.create_topics:
                raise Misconfigured(f"topic {self._topic!r} does not exist")
            self._topics.ensure([self._topic])
        writer = Writer(self._kafka)
        try:
            for partition, note in notes.items():
                writer.send(self._topic, note.encode(), self._key(partition))
            writer.confirm()
        finally:
            writer.abandon()

    def read(self, partitions: Collection[Partition]) -> dict[Partition, bytes]:
        """The latest for each. None at all if the topic is missing or closed to us."""
        archive, wanted = RangeReader(self._kafka, self._topics), {self._key(p): p for p in partitions}
        with suppress(Misconfigured):
            messages = archive.read(
                archive.offsets(self._topic, EARLIEST), archive.offsets(self._topic, LATEST)
            )
            return {wanted[m.key()]: m.value() or b"" for m in messages if m.key() in wanted}
        return {}

    def _key(self, partition: Partition) -> bytes:
        return f"{self._topics.group} {partition}".encode()
