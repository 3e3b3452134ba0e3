"""A whole model as one file: a run of MessagePack values, which holds data and never code.

    ["streambayes model", FORMAT]
    ["header", bytes]
    ["counters", bytes] ...      totals
    ["entries", bytes] ...       samples and markers; last, so that classifying need not read them
    ["end", checksum]            XXH3-128 of all that comes before

Each `bytes` is one *page*, itself in MessagePack.
"""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgpack
import msgspec
import numpy as np
import xxhash
from msgspec import Struct

from streambayes.errors import Misconfigured
from streambayes.model.count_table import CounterBatch
from streambayes.model.file.atomic_write import explaining, put_in_place
from streambayes.model.file.future_times import Redating
from streambayes.model.metadata import FORMAT, Metadata
from streambayes.model.refinement import Refinement
from streambayes.model.samples import Entry
from streambayes.records.times import now_ms

_encode = msgspec.msgpack.Encoder().encode
_MAGIC = _encode(["streambayes model", 0])[:-1]
_CHECKSUM_BYTES = 16
_END = _encode(["end", bytes(_CHECKSUM_BYTES)])[:-_CHECKSUM_BYTES]
_CHUNK = 1 << 20
_PAGE_COUNTERS = 100_000


class Header(Metadata, frozen=True, kw_only=True, omit_defaults=True):
    name: str = "default"
    """What results call the model."""
    refinement: Refinement | None = None


class _CounterPage(Struct, array_like=True):
    features: dict[str, tuple[list[str], list[int]]]
    classes: dict[str, int]
    spellings: dict[str, int]


class ModelWriter:
    """Give it the header, then every page of counters, then every page of entries."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._checksum = xxhash.xxh3_128()
        self._write(_MAGIC + _encode(FORMAT))

    def header(self, header: Header) -> None:
        self._page("header", header)

    def counters(self, totals: CounterBatch) -> None:
        """Any number of totals. One may come twice."""
        if totals.classes or totals.spellings:
            self._page("counters", _CounterPage({}, totals.classes, totals.spellings))
        for class_, (names, values) in totals.features.items():
            for first in range(0, len(names), _PAGE_COUNTERS):
                part = slice(first, first + _PAGE_COUNTERS)
                self._page("counters", _CounterPage({class_: (names[part], values[part].tolist())}, {}, {}))

    def entries(self, entries: Mapping[str, Entry]) -> None:
        """One page: a few thousand at most."""
        self._page("entries", {id_: entry.pack() for id_, entry in entries.items()})

    def end(self) -> None:
        self._file.write(_END + self._checksum.digest())

    def _page(self, kind: str, page: object) -> None:
        self._write(_encode([kind, _encode(page)]))

    def _write(self, data: bytes) -> None:
        self._checksum.update(data)
        self._file.write(data)


class ModelReader:
    """A file whose checksum has been verified. Read one kind of page at a time, as often as needed."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file = file
        self._path = path
        status = os.fstat(file.fileno())
        self.size = status.st_size
        self._check_format()
        self._check_sum()
        header = next(self._pages("header", Header), None)
        if header is None:
            raise self._damaged("it has no header")
        self._redating = Redating(now_ms(), status.st_mtime_ns // 1_000_000, header.horizon)
        self.header = msgspec.structs.replace(header, **self._redating.amendments(header.aliases))

    def counters(self) -> Iterator[CounterBatch]:
        for page in self._pages("counters", _CounterPage):
            features = {
                class_: (names, np.array(values, np.int64))
                for class_, (names, values) in page.features.items()
            }
            if any(len(names) != len(values) for names, values in features.values()):
                raise self._damaged("its counters and their names differ in number")
            yield CounterBatch(features, page.classes, page.spellings)

    def entries(self) -> Iterator[dict[str, Entry]]:
        """An id that the writer was given twice comes twice."""
        for page in self._pages("entries", dict[str, bytes]):
            yield {id_: self._redating.entry(Entry.unpack(packed)) for id_, packed in page.items()}

    def _pages[Page](self, kind: str, shape: type[Page]) -> Iterator[Page]:
        self._file.seek(0)
        order = ["streambayes model", "header", "counters", "entries", "end"]
        try:
            for found, page in msgpack.Unpacker(self._file, read_size=_CHUNK, max_buffer_size=0):
                if found == kind:
                    yield msgspec.msgpack.decode(page, type=shape)
                elif order.index(found) > order.index(kind):
                    return
        except msgspec.ValidationError as error:
            raise Misconfigured(
                f"{self._path} holds what this streambayes does not know ({error}): upgrade it"
            ) from None
        except ValueError, TypeError, msgspec.DecodeError, msgpack.UnpackException:
            raise self._damaged("a page cannot be read") from None

    def _check_format(self) -> None:
        start = self._file.read(len(_MAGIC) + 9)
        if not start:
            raise Misconfigured(f"{self._path} is empty, so it is not a streambayes model file")
        if not _MAGIC.startswith(start[: len(_MAGIC)]):
            raise Misconfigured(
                f"{self._path} is not a streambayes model file; `learn --model-file` and `export` write those"
            )
        found = None
        with suppress(ValueError, msgpack.UnpackException):
            unpacker = msgpack.Unpacker()
            unpacker.feed(start)
            found = unpacker.unpack()[1]
        if isinstance(found, int) and found > FORMAT:
            raise Misconfigured(
                f"{self._path} is in format {found}, and this streambayes reads up to format {FORMAT}: upgrade it"
            )

    def _check_sum(self) -> None:
        body = self._file.seek(max(self.size - len(_END) - _CHECKSUM_BYTES, 0))
        trailer = self._file.read()
        if not trailer.startswith(_END):
            raise self._damaged("its end is missing, as if it were cut short")
        self._file.seek(0)
        checksum = xxhash.xxh3_128()
        for done in range(0, body, _CHUNK):
            checksum.update(self._file.read(min(_CHUNK, body - done)))
        if checksum.digest() != trailer[len(_END) :]:
            raise self._damaged("its checksum does not match")

    def _damaged(self, how: str) -> Misconfigured:
        return Misconfigured(f"{self._path} is damaged: {how}. Copy it again, or make it anew")


@contextmanager
def reading(path: Path) -> Iterator[ModelReader]:
    """Raises `Misconfigured` unless this is a whole model file of a known format."""
    with explaining(f"cannot read the model file {path}"):
        file = path.open("rb")
    with file:
        with explaining(f"cannot read the model file {path}"):
            reader = ModelReader(file, path)
        yield reader


@contextmanager
def writing(path: Path) -> Iterator[ModelWriter]:
    """The file takes the place of any old one when the block ends well, and is then safely on disk.

    Until then it has no name, so a process that is killed in the block leaves no samples lying about.
    """
    target = path.resolve()
    with explaining(f"cannot write the model file {path}"):
        if target.exists() and not target.is_file():
            raise Misconfigured(f"cannot write the model file {path}: it is not a regular file")
        if target.exists():
            with target.open("rb") as former:
                if not _MAGIC.startswith(former.read(len(_MAGIC))):
                    raise Misconfigured(
                        f"{path} exists and is not a model file: remove it, or choose another name"
                    )
        with tempfile.TemporaryFile(dir=target.parent) as nameless:
            writer = ModelWriter(nameless)
            yield writer
            writer.end()
            nameless.seek(0)
            put_in_place(nameless, target)
