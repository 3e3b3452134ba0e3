"""What a format is asked for, and what it gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from streambayes import limits
from streambayes.errors import BadRecord
from streambayes.files.input_file import InputFile, too_long
from streambayes.files.settings import Reading
from streambayes.files.tables.attributes import Attributes
from streambayes.files.tables.profile import FeatureSurvey
from streambayes.records.decoding import typed
from streambayes.records.mapping import FieldMapping
from streambayes.records.types import Article, Document, Statement, Value


class Options[Record: (Article, Statement)]:
    """How to read a file, and the kind of record to make. `stated` may name fields that articles lack."""

    def __init__(
        self, kind: type[Record], reading: Reading, stated: FieldMapping, attributes: Attributes
    ) -> None:
        self.kind: type[Record] = kind
        self.reading, self.stated, self.attributes = reading, stated, attributes
        self.samples = kind is Statement
        self.mapping = stated if self.samples else stated.for_articles()
        self.mapped_names = {
            name.casefold() for field in stated.fields for name in stated.reads.get(field, ())
        }
        """Those that `--map` reads, case-folded."""

    def record(self, mapped: dict[str, Any] | None) -> Record | None:
        """Checks fields that have been mapped. Raises `BadRecord`."""
        if (
            mapped
            and isinstance(text := mapped.get("text"), str)
            and len(text.encode()) > limits.RECORD_BYTES
        ):
            raise too_long("text", limits.RECORD_BYTES)
        return typed(mapped, self.kind)

    def document(self, file: InputFile, fields: dict[str, Any]) -> Record | None:
        """A text or a mail. Its class is its folder's name, and expressions can use its `file` name."""
        return self.record(self.mapping.apply({"class": file.folder, "file": file.name, **fields}))


@dataclass
class Schema:
    """What is known of a file before its rows are learned."""

    classes: tuple[str, ...] = ()
    """Those that it declares, whether or not its rows bear them out."""
    nominal: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The declared values of each feature that has a fixed set of them."""
    zeros: dict[str, Value] = field(default_factory=dict)
    """What the numeric features are where a row omits them."""
    measurements: bool | None = False
    """Whether this is a dense table with no text or tags. None if only the rows can tell."""
    survey: FeatureSurvey | None = None
    """Once a pass over all the rows has been taken, so that there need be no second."""
    notes: list[str] = field(default_factory=list)
    """What was decided that the user may want to know, such as the columns left unused."""


class Contents[Part](NamedTuple):
    """A file in parts, each parsed on its own so that a bad one spoils no other.

    What is wrong with the whole file raises `Misconfigured`, on opening or when the reading gets there.
    """

    schema: Schema
    parts: Callable[[], Iterable[tuple[int, Part | BadRecord]]]
    """From the top: each, with the line that it starts on."""
    parse: Callable[[Part], Document | None]
    """Gives None for a part that is filtered out. Raises `BadRecord`."""
