"""Places in Kafka, which the store keeps too."""

from collections.abc import Mapping
from typing import NamedTuple


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.number}"


Offsets = Mapping[Partition, int]


class Move(NamedTuple):
    start: int | None
    """The cursor that the records were read from, which need not be the first one's offset. None for no cursor."""
    end: int


Moves = Mapping[Partition, Move]
