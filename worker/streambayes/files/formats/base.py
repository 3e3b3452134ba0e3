"""What the readers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from streambayes.features.mapping import Mapping
from streambayes.features.records import Value
from streambayes.files.attributes import Attributes
from streambayes.files.input import Input
from streambayes.files.settings import Reading


@dataclass(frozen=True)
class Request:
    """What is wanted of a file."""

    reading: Reading
    given: Mapping
    """The mapping as the user gave it, which may name fields that articles lack."""
    samples: bool
    """Whether statements are wanted, or else articles."""
    attributes: Attributes = field(default_factory=Attributes)

    @cached_property
    def mapping(self) -> Mapping:
        return self.given if self.samples else self.given.for_articles()


@dataclass(frozen=True)
class Schema:
    """What a file declares before its rows, whether or not they bear it out."""

    classes: tuple[str, ...]
    nominal: dict[str, tuple[str, ...]]
    """The values of each feature that has a fixed set of them."""


class Reader[Entry](ABC):
    """Splits a file into entries, and parses each on its own so that a bad one spoils no other.

    A header is read on construction. What is wrong with the whole file raises `Misconfigured`.
    """

    schema: Schema | None = None
    measurements: bool | None = False
    """Whether this is a dense table with no text or tags. None if only the rows can tell."""
    notes: tuple[str, ...] = ()
    """What the reader decided that the user may want to know."""
    zeros: dict[str, Value] | None = None
    """What the numeric features are where a row omits them."""

    def __init__(self, file: Input, request: Request) -> None:
        self.file = file
        self.request = request

    @abstractmethod
    def entries(self) -> Iterator[tuple[int, Entry]]:
        """Each entry, with the line that it starts on."""

    @abstractmethod
    def parse(self, entry: Entry) -> dict[str, Any] | bytes | None:
        """The record after mapping, None if it is filtered out, or JSON that is still to be mapped.

        Raises `BadRecord`.
        """

    def map_document(self, fields: dict[str, Any]) -> dict[str, Any] | None:
        """Maps a text or a mail. Its class is its folder's name, and expressions can use its `file` name."""
        return self.request.mapping.apply({"class": self.file.folder, "file": self.file.name, **fields})
