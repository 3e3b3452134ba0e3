"""The topics that a role reads: the model's own, and other people's."""

from typing import Generic

from streambayes.errors import BadRecord, Misconfigured
from streambayes.features.decoding import Decoder, Record
from streambayes.features.mapping import Mapping
from streambayes.features.records import Statement
from streambayes.models.claims import milliseconds
from streambayes.settings import Mappings, Outside, Services
from streambayes.store.state import Partition
from streambayes.stream.topics import EARLIEST, LATEST, Topics


class Inputs(Generic[Record]):
    def __init__(self, kind: type[Record], services: Services, outside: Outside, mappings: Mappings) -> None:
        learns = kind is Statement
        self.own = services.topic("samples" if learns else "articles")
        self.decoders: dict[str, Decoder[Record]] = {self.own: Decoder(kind)}
        for topic in outside.samples_from if learns else outside.articles_from:
            if topic in services.own_topics:
                raise Misconfigured(
                    f"{topic!r} is one of the model's own topics, so it cannot be an outside one too"
                )
            given = mappings.of(topic)
            mapping = Mapping(given.map, given.where, only_mapped=True)
            self.decoders[topic] = Decoder(kind, (mapping if learns else mapping.for_articles()) or None)
        self.topics = list(self.decoders)
        self._start = start_time(outside.start)

    def first_offsets(self, topics: Topics, partitions: list[Partition]) -> dict[Partition, int]:
        """Where to start on topics that have never been read. The model's own is always read whole."""
        own = [partition for partition in partitions if partition.topic == self.own]
        return topics.offsets(own, EARLIEST) | topics.offsets(set(partitions) - set(own), self._start)


def start_time(start: str) -> int:
    if start in ("earliest", "latest"):
        return EARLIEST if start == "earliest" else LATEST
    try:
        return max(milliseconds(start), 0)
    except BadRecord:
        raise Misconfigured(f"--start must be earliest, latest or an ISO 8601 time, not {start!r}") from None
