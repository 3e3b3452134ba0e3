"""Reads a file, a folder or standard input as rows of typed records."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cached_property
from itertools import tee
from pathlib import Path
from typing import Any, Self

from msgspec import Struct

from streambayes import limits
from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.features.decoding import Decoder
from streambayes.features.mapping import Mapping
from streambayes.features.records import Article, Statement
from streambayes.files import folders
from streambayes.files.attributes import Attributes
from streambayes.files.formats.base import Reader, Request, Schema
from streambayes.files.formats.choice import reader_for_file, reader_for_member
from streambayes.files.identity import Identities
from streambayes.files.input import Input
from streambayes.files.settings import Reading

_DENSE = 0.75


class Row[Record: (Article, Statement)](Struct, gc=False):
    """A record, or the reason that there is none. With neither, the row was filtered out."""

    place: str
    """`file:line`"""
    record: Record | None = None
    error: BadRecord | None = None
    id_from_name: bool = False


class Source[Record: (Article, Statement)]:
    """The rows of a file or folder, to be iterated once. It closes at the last row, or on leaving `with`.

    A bad row is a row like any other. What spoils the whole file, such as a wrong encoding, raises
    `Misconfigured`, on opening or when the iteration gets there.
    """

    schema: Schema | None = None
    notes: tuple[str, ...] = ()
    """What was decided about the file that the user may want to know, such as the columns left unused."""

    def __init__(self, path: str, request: Request, kind: type[Record]) -> None:
        self._path, self._request = path, request
        self._kind: type[Record] = kind
        self._mapping_decoder: Decoder[Record] = Decoder(kind, request.mapping or None)
        self._decoder: Decoder[Record] = Decoder(kind)
        self._file: Input | None = None
        self._reader: Reader[Any] | None = None
        self._finished_bytes = 0
        self._rows: Iterator[Row[Record]]
        self.bytes_total: int | None
        """The size on disk. None for a pipe."""
        self.is_folder = path != "-" and Path(path).is_dir()

        if self.is_folder:
            members = folders.members(path)
            self.name = _printable(Path(path).resolve().name)
            self.bytes_total = sum(member.size for member in members)
            self._rows = self._read_folder(members)
        else:
            self._file = Input(path, request.reading.encoding)
            try:
                self._reader = reader = reader_for_file(self._file, request)
            except BaseException:
                self.close()
                raise
            self.name = _printable(self._file.name)
            self.bytes_total = self._file.size
            self.schema, self.notes = reader.schema, reader.notes
            self._rows = self._read(reader)

    @property
    def bytes_done(self) -> int:
        return self._finished_bytes + (self._file.position if self._file else 0)

    @property
    def is_waiting(self) -> bool:
        """Whether this is a pipe whose writer has nothing more for now."""
        return self._file is not None and self._file.is_waiting

    @cached_property
    def measurements(self) -> bool:
        """Whether this is a table of dense measurements with no text or tags. Ask before iterating.

        Where no header says so, it reads ahead, and keeps what it has read of a pipe.
        """
        declared = self._reader.measurements if self._reader else False
        if declared is not None:
            return declared
        if self.bytes_total is None:
            self._rows, ahead = tee(self._rows)
            return _is_table(ahead)
        with Source(self._path, self._request, self._kind) as again:
            return _is_table(again._rows)

    def rows(self, identities: Identities, *, zeros: bool = False) -> Iterator[Row[Record]]:
        """`identities` completes the statements. With `zeros`, the numbers that a sparse row omits are filled in."""
        omitted = self._reader.zeros if zeros and self._reader else None
        for row in self._rows:
            record = row.record
            if omitted and record and record.features is not None and omitted.keys() - record.features.keys():
                record.features = omitted | record.features
            if isinstance(record, Statement) and self._file:
                row.id_from_name = identities.complete(record, self.name, self._file.modified)
            yield row

    def close(self) -> None:
        if self._file:
            self._file.close()

    def __iter__(self) -> Iterator[Row[Record]]:
        return self.rows(Identities())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _read_folder(self, members: list[folders.Member]) -> Iterator[Row[Record]]:
        for member in members:
            try:
                self._file = Input(member.path, self._request.reading.encoding, member.folder)
                yield from self._read(reader_for_member(self._file, self._request))
            except Misconfigured as error:  # one file must not stop the rest
                self.close()
                yield Row(f"{_printable(member.path)}:1", error=BadRecord(Cause.MALFORMED, str(error)))
            self._file = None
            self._finished_bytes += member.size

    def _read(self, reader: Reader[Any]) -> Iterator[Row[Record]]:
        path = _printable(reader.file.path)
        with closing(reader.file):
            for line, entry in reader.entries():
                try:
                    row = Row(f"{path}:{line}", self._decode(reader.parse(entry)))
                except BadRecord as error:
                    row = Row(f"{path}:{line}", error=error)
                yield row

    def _decode(self, parsed: dict[str, Any] | bytes | None) -> Record | None:
        if isinstance(parsed, bytes):
            return self._mapping_decoder.decode(parsed)
        record = None if parsed is None else self._decoder.convert(parsed)
        if record is not None and record.text and len(record.text.encode()) > limits.RECORD_BYTES:
            raise BadRecord(Cause.TOO_LARGE, f"The text is over the limit of {limits.RECORD_BYTES:,} bytes.")
        return record


def open_source[Record: (Article, Statement)](
    path: str | os.PathLike[str],
    reading: Reading,
    mapping: Mapping | None,
    kind: type[Record],
    attributes: Attributes | None = None,
) -> Source[Record]:
    """Opens a file, a folder, or `-` for standard input, and reads any header.

    Statements come with an id, a source and a time. Articles have only what the file gives them.
    """
    try:
        "".encode(reading.encoding)
    except LookupError:
        raise Misconfigured(
            f"--encoding {reading.encoding}: there is no such text encoding. Try utf-8 or cp1252."
        ) from None
    mapping = mapping or Mapping({}, None, only_mapped=False)
    request = Request(reading, mapping, kind is Statement, attributes or Attributes())
    return Source(os.fspath(path), request, kind)


def _is_table[Record: (Article, Statement)](rows: Iterable[Row[Record]]) -> bool:
    """The rows of a table have nearly all the same names, and those of word counts do not."""
    names: set[str] = set()
    count = cells = 0
    for record in filter(None, (row.record for row in rows)):
        if record.text or record.tags:
            return False
        if record.features:
            names.update(record.features)
            count, cells = count + 1, cells + len(record.features)
    return cells > _DENSE * count * len(names)


def _printable(name: str) -> str:
    """A file's name may hold bytes that are not text, which no record can carry."""
    return os.fsencode(name).decode(errors="replace")
